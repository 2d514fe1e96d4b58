"""The forward pass of training, and the parameters that each stage trains."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..models.boxes import compute_iou, to_corners
from ..models.layers import FeatureMaps
from ..models.network import SiameseNetwork, TemplateOutputs
from ..models.updater import match_norm
from ..tracking.crop import TEMPLATE_SIZE_RATE
from .config import Stage
from .data.dataset import Batch
from .losses import compute_mask_loss, compute_reid_loss, compute_tracking_losses

FIRST_ONLY_PROBABILITY = 0.2
MIN_BLEND_RATE = 0.55
UPDATER_STAGE_RESULT_COUNT = 4
TRAINED_MODULES = {
    Stage.WHOLE: ("backbone", "neck", "block", "head", "identity"),
    Stage.UPDATER: ("updater",),
    Stage.IDENTITY: ("identity",),
    Stage.BASELINE: ("neck", "head"),
    Stage.TEMPLATE_BRANCH: ("neck", "block.template_branch", "head"),
    Stage.SEARCH_BRANCH: ("block.search_branch", "head"),
}


class StepResult(NamedTuple):
    """The keys of both dictionaries are stored in `history.json`."""

    losses: dict[str, Tensor]
    metrics: dict[str, Tensor]


class TrainingObjective(nn.Module):
    """Runs a batch as the tracker would: embed the templates, update the cumulative one, and search."""

    def __init__(self, network: SiameseNetwork, stage: Stage) -> None:
        super().__init__()
        self.network = network
        self._stage = stage
        self._trained_modules: tuple[str, ...] = TRAINED_MODULES[stage]
        self.result_count = UPDATER_STAGE_RESULT_COUNT if stage is Stage.UPDATER else 1
        if stage is Stage.WHOLE and network.architecture.backbone == "vit":
            # The updater trains with the rest. It merges the latest result into a blend of the first and an older one.
            self._trained_modules += ("updater",)
            self.result_count = 2
        for name, parameter in network.named_parameters():
            parameter.requires_grad &= name.startswith(self._trained_modules)

    def train(self, mode: bool = True) -> "TrainingObjective":
        """Frozen modules also keep their batch-norm statistics."""
        super().train(False)
        for name, module in self.network.named_children():
            module.train(mode and name in self._trained_modules)
        return self

    def forward(self, batch: Batch) -> StepResult:
        architecture = self.network.architecture
        first, results = self._embed_templates(batch.templates)
        kernels = self._prepare_kernels(first.levels, results, batch.sizes)
        boxes, *mask_logits = self.network.search(batch.search, kernels + first.attention)
        with torch.autocast(boxes.device.type, enabled=False):
            candidates = self.network.head.candidates.get_for_crops(batch.search)
            is_positive = candidates.select_positives(batch.box) & batch.is_present[:, None]
            losses = dict(zip(("score", "box"), compute_tracking_losses(boxes, batch.box, is_positive), strict=True))
            if mask_logits:
                typical_side = architecture.context_size / 2 * architecture.mask_upsampling / architecture.stride
                losses["silhouette"] = compute_mask_loss(mask_logits[0], batch.mask, typical_side**2)
            if first.reid:
                losses["identity"] = compute_reid_loss(first.reid[0], batch.instance_id, batch.reid_valid)
            best = boxes.detach().take_along_dim(boxes[:, :1].argmax(2, keepdim=True), 2)[:, 1:, 0]
            iou, _ = compute_iou(to_corners(best), batch.box)
            mean_iou = (iou * batch.is_present).sum() / batch.is_present.sum().clamp(min=1)
        return StepResult(losses, {"overlap": mean_iou})

    def _embed_templates(self, templates: Tensor) -> tuple[TemplateOutputs, list[FeatureMaps]]:
        """Return the first template's outputs, and the levels of each result without gradients.

        If the re-ID head is being trained, `reid` contains the embeddings of all templates; otherwise it is empty.
        """
        network = self.network
        result_indices = range(1, 1 + self.result_count)
        if network.identity and "identity" in self._trained_modules:
            levels, attention, reid = (
                [tensor.unflatten(0, templates.shape[:2]) for tensor in group]
                for group in network.embed(templates.flatten(0, 1))
            )
            first = TemplateOutputs([level[:, 0] for level in levels], [matrix[:, 0] for matrix in attention], reid)
            return first, [[level[:, index].detach() for level in levels] for index in result_indices]
        first = network.embed(templates[:, 0])._replace(reid=[])
        with torch.no_grad():
            return first, [network.embed(templates[:, index]).levels for index in result_indices]

    def _prepare_kernels(self, first: FeatureMaps, results: list[FeatureMaps], sizes: Tensor) -> list[Tensor]:
        cumulative = first
        first_size, *result_sizes = sizes.unbind(1)
        size = first_size
        updates = list(zip(results, result_sizes, strict=True))
        is_updated = torch.ones_like(size[:, :1], dtype=torch.bool)
        if self._stage is not Stage.UPDATER:
            # A random blend stands for the earlier updates, so that the head works after any number of them.
            result, result_size = updates.pop(0)
            is_updated = torch.rand_like(size[:, :1]) > FIRST_ONLY_PROBABILITY
            rate = is_updated * torch.empty_like(size[:, :1]).uniform_(MIN_BLEND_RATE, 1)
            blends = [old + rate[..., None, None] * (new - old) for old, new in zip(first, result, strict=True)]
            cumulative = list(map(match_norm, blends, first))
            size = torch.lerp(size, result_size, rate)
        for result, result_size in updates:
            updated = self.network.updater(result, cumulative, first)
            pairs = zip(updated, cumulative, strict=True)
            cumulative = [torch.where(is_updated[..., None, None], new, old) for new, old in pairs]
            size = torch.where(is_updated, torch.lerp(size, result_size, TEMPLATE_SIZE_RATE), size)
        return self.network.prepare_kernels(first, cumulative, torch.stack([first_size, size], 1))
