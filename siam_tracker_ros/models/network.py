"""The Siamese networks. They are stateless: `embed` a template, `prepare_kernels` from two, then `search`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..extras import require_modules
from ..model_store.architecture import Architecture
from . import vit_backbone
from .correlation_head import CorrelationHead
from .dual_branch import DualBranchBlock
from .folding import fold_batch_norms
from .layers import FeatureMaps, to_feature_map, to_tokens
from .light_backbone import LightBackbone
from .matching_head import MatchingHead
from .necks import AdjustingNeck, JoiningNeck
from .reid_head import ReidHead
from .transformer_head import TokenReidHead, TransformerHead
from .updater import ChannelwiseUpdater, DenseUpdater, TemplateUpdater


class TemplateOutputs(NamedTuple):
    levels: FeatureMaps
    attention: list[Tensor]
    """DBA-Siam's template attention matrix if the search branch uses it, otherwise empty."""
    reid: list[Tensor]
    """The re-ID embedding if there is a re-ID head, otherwise empty."""


class SiameseNetwork(nn.Module, ABC):
    """Attribute names are keys of the stored weights: `identity` is the re-ID head, `block` DBA-Siam's block."""

    backbone: nn.Module
    head: MatchingHead | CorrelationHead | TransformerHead
    updater: TemplateUpdater
    identity: nn.Module | None

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    @abstractmethod
    def embed(self, crops: Tensor) -> TemplateOutputs: ...

    @abstractmethod
    def prepare_kernels(self, first: FeatureMaps, cumulative: FeatureMaps, sizes: Tensor) -> list[Tensor]:
        """Compute everything that depends on the templates alone. `sizes` is (batch, 2 templates, width and height)."""

    @abstractmethod
    def search(self, crops: Tensor, kernels: list[Tensor]) -> list[Tensor]:
        """Return (batch, 5, candidates): logit, center from the crop center, and size. In training, a mask may follow.

        `kernels` is the output of `prepare_kernels`, followed by the first template's attention matrix.
        """

    @abstractmethod
    def fuse_layers(self) -> None:
        """Merge layers for inference, in place. The outputs do not change, and the network cannot be saved after it."""

    def load_pretrained_backbone(self) -> None:
        self.backbone.load_pretrained()  # type: ignore[operator]

    def get_stored_weights(self) -> dict[str, Tensor]:
        """Return the state that a model directory or a checkpoint stores."""
        return self.state_dict()

    def load_stored_weights(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(weights)


class ConvolutionalNetwork(SiameseNetwork):
    """Backbone, neck, dual-branch block and head."""

    head: MatchingHead | CorrelationHead

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.neck: AdjustingNeck | JoiningNeck | None
        if architecture.backbone == "light":
            self.backbone = LightBackbone()
            channels = LightBackbone.channels
            self.neck = JoiningNeck(channels) if architecture.dual_branch else None
        else:
            require_modules("torch", "the ResNet-50 backbone", "torchvision")
            from .resnet_backbone import ResNetBackbone

            self.backbone = ResNetBackbone()
            channels = ResNetBackbone.channels
            self.neck = AdjustingNeck(channels, architecture.widths)
        self.block = DualBranchBlock(self.neck.joined_channels if self.neck else 0, architecture.dual_branch)
        head_class = MatchingHead if architecture.has_matching_head else CorrelationHead
        self.head = head_class(architecture, self.neck.channels if self.neck else channels)
        # The matching head also reads the first template, so its cumulative template should be mostly recent.
        initial_weights = (2, 3, 0) if architecture.has_matching_head else (1 / 3, 1 / 3, 1 / 3)
        self.updater = DenseUpdater(self.head.template_channels, initial_weights)
        self.identity = ReidHead(architecture, channels) if architecture.embedding_dim else None

    def embed(self, crops: Tensor) -> TemplateOutputs:
        maps = self._run_backbone(crops)
        # The re-ID loss lowers tracking accuracy if it reaches a backbone this small.
        reid = [self.identity([level.detach() for level in maps])] if self.identity else []
        attention: list[Tensor] = []
        if self.neck:
            attended, attention = self.block.attend_template(self.neck.join(maps, is_template=True))
            maps = self.neck.split(attended, maps)
        return TemplateOutputs(self.head.embed(maps), attention, reid)

    def prepare_kernels(self, first: FeatureMaps, cumulative: FeatureMaps, sizes: Tensor) -> list[Tensor]:
        return self.head.prepare_kernels(first, cumulative, sizes)

    def search(self, crops: Tensor, kernels: list[Tensor]) -> list[Tensor]:
        maps = self._run_backbone(crops)
        kernel_count = len(kernels) - self.architecture.attention_count
        if self.neck:
            joined = self.neck.join(maps, is_template=False)
            maps = self.neck.split(self.block.attend_search(joined, kernels[kernel_count:]), maps)
        return self.head(maps, kernels[:kernel_count])

    def fuse_layers(self) -> None:
        fold_batch_norms(self)

    def _run_backbone(self, crops: Tensor) -> FeatureMaps:
        maps = self.backbone(crops)
        # On CUDA the backbone runs in half precision, in which the head's sums of products would overflow.
        return [level.float() for level in maps] if next(self.backbone.parameters()).element_size() == 2 else maps


class TransformerNetwork(SiameseNetwork):
    """A level of a template is the cached state of three consecutive blocks, concatenated along the channels."""

    backbone: vit_backbone.VitBackbone
    head: TransformerHead
    identity: TokenReidHead

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        width, block_count = vit_backbone.WIDTH, vit_backbone.ADAPTED_BLOCK_COUNT
        self._level_width = width * block_count // architecture.level_count
        self.backbone = vit_backbone.VitBackbone(architecture)
        self.head = TransformerHead(architecture, width, block_count)
        self.updater = ChannelwiseUpdater((self._level_width,) * architecture.level_count, (3, 2, 0))
        self.identity = TokenReidHead(architecture, width)

    def embed(self, crops: Tensor) -> TemplateOutputs:
        tokens, states = self.backbone.embed_template(crops)
        levels = to_feature_map(torch.cat(states, -1).float()).split(self._level_width, 1)
        return TemplateOutputs(list(levels), [], [self.identity(tokens.float())])

    def prepare_kernels(self, first: FeatureMaps, cumulative: FeatureMaps, sizes: Tensor) -> list[Tensor]:
        templates = [torch.cat([to_tokens(level) for level in levels], -1) for levels in (first, cumulative)]
        states = torch.cat(templates, 1) + self.head.encode_boxes(sizes)
        return [self.backbone.project_memory(list(states.split(vit_backbone.WIDTH, -1)))]

    def search(self, crops: Tensor, kernels: list[Tensor]) -> list[Tensor]:
        return self.head(self.backbone(crops, *kernels).float())

    def fuse_layers(self) -> None:
        for module in self.modules():
            if isinstance(module, vit_backbone.LoraLinear):
                module.merge_adapter()

    def get_stored_weights(self) -> dict[str, Tensor]:
        pretrained = self._get_pretrained_weights()
        return {name: tensor for name, tensor in self.state_dict().items() if name not in pretrained}

    def load_stored_weights(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(self._get_pretrained_weights() | weights)

    def _get_pretrained_weights(self) -> dict[str, Tensor]:
        return {f"backbone.{name}": self.backbone.get_parameter(name) for name in self.backbone.pretrained_names}


def create_network(architecture: Architecture) -> SiameseNetwork:
    """Return a network with initial weights."""
    return (TransformerNetwork if architecture.backbone == "vit" else ConvolutionalNetwork)(architecture)
