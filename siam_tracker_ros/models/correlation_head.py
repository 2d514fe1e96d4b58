"""The head of SiamBAN and SiamRPN++: depthwise correlation on three levels, with learned fusion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from .boxes import MAX_EXPONENT, CandidateSets
from .layers import FeatureMaps, create_conv_bn


def correlate(search: Tensor, kernel: Tensor) -> Tensor:
    """Slide each channel of each example's kernel over the same channel of its search features."""
    batch, channels, rows, columns = map(int, search.shape)
    kernels = kernel.reshape(batch * channels, 1, *map(int, kernel.shape[2:]))
    response = functional.conv2d(search.reshape(1, -1, rows, columns), kernels, groups=batch * channels)
    return response.reshape(batch, channels, *map(int, response.shape[2:]))


class CorrelationBranch(nn.Module):
    def __init__(self, width: int, outputs: int, initial_bias: Tensor) -> None:
        super().__init__()
        self.template = create_conv_bn(width, width, 3)
        self.search = create_conv_bn(width, width, 3)
        self.hidden = create_conv_bn(width, width)
        self.predict = nn.Conv2d(width, outputs, 1)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(initial_bias.repeat_interleave(outputs // len(initial_bias)))

    def forward(self, features: Tensor, kernel: Tensor) -> Tensor:
        return self.predict(self.hidden(correlate(self.search(features), kernel))).float()


class CorrelationHead(nn.Module):
    def __init__(self, architecture: Architecture, channels: tuple[int, ...]) -> None:
        super().__init__()
        self.candidates = CandidateSets(architecture)
        self.template_channels = channels
        per_cell = architecture.candidates_per_cell
        # Start at a low score, and at a box of the usual size.
        score, shape = torch.tensor([2.0, -2.0]), torch.tensor([3.4 if per_cell == 1 else 0.0])
        self.scores = nn.ModuleList(CorrelationBranch(width, 2 * per_cell, score) for width in channels)
        self.shapes = nn.ModuleList(CorrelationBranch(width, 4 * per_cell, shape) for width in channels)
        self.score_weights = nn.Parameter(torch.ones(len(channels)))
        self.shape_weights = nn.Parameter(torch.ones(len(channels)))
        if per_cell == 1:
            self.shape_scales = nn.Parameter(torch.ones(len(channels)))

    def embed(self, maps: FeatureMaps) -> FeatureMaps:
        return maps

    def prepare_kernels(self, first: FeatureMaps, cumulative: FeatureMaps, sizes: Tensor) -> FeatureMaps:
        branches = [*self.scores, *self.shapes]
        return [branch.template(level) for branch, level in zip(branches, cumulative * 2, strict=True)]  # type: ignore[operator]

    def forward(self, maps: FeatureMaps, kernels: FeatureMaps) -> FeatureMaps:
        branches = [*self.scores, *self.shapes]
        outputs = [branch(level, kernel) for branch, level, kernel in zip(branches, maps * 2, kernels, strict=True)]
        scores, shapes = torch.stack(outputs[: len(maps)], -1), torch.stack(outputs[len(maps) :], -1)
        candidates = self.candidates.get_for_map(outputs[0])
        if candidates.per_cell == 1:
            shapes = (shapes * self.shape_scales).clamp(max=MAX_EXPONENT).exp()
        classes = (scores * self.score_weights.softmax(0)).sum(-1).reshape(-1, 2, candidates.count)
        shape = (shapes * self.shape_weights.softmax(0)).sum(-1).reshape(-1, 4, candidates.count)
        return [candidates.decode(torch.cat([classes[:, 1:] - classes[:, :1], shape], 1))]
