"""Adaptive template updating: SiamSDP's equations 19 to 21."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from .layers import FeatureMaps

EPSILON = 1e-8


def _compute_inner_product(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).mean((1, 2, 3), keepdim=True)


def match_norm(template: Tensor, reference: Tensor) -> Tensor:
    """Scale each example of `template` to the norm of the same example of `reference`."""
    squared_norm = _compute_inner_product(template, template) + EPSILON
    return template * torch.sqrt(_compute_inner_product(reference, reference) / squared_norm)


class TemplateUpdater(nn.Module, ABC):
    """Subclasses start as a weighted sum of the result, the cumulative and the first template, in that order."""

    @abstractmethod
    def combine(self, level_index: int, templates: FeatureMaps) -> Tensor:
        """Equation 19: the convolution over one level of the three templates."""

    def forward(self, result: FeatureMaps, cumulative: FeatureMaps, first: FeatureMaps) -> FeatureMaps:
        updated = []
        for index, original in enumerate(first):
            proposal = self.combine(index, [result[index], cumulative[index], original])
            squared_norm = _compute_inner_product(original, original) + EPSILON
            agreement = _compute_inner_product(proposal, original) / squared_norm
            # The sum is several times as large as the templates that the head was trained on.
            updated.append(match_norm(original + agreement * proposal, original))
        return updated


class DenseUpdater(TemplateUpdater):
    """A 1x1 convolution for each level."""

    def __init__(self, channels: tuple[int, ...], initial_weights: tuple[float, float, float]) -> None:
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(3 * width, width, 1, bias=False) for width in channels)
        for weight in self.parameters():
            blocks = [factor * torch.eye(len(weight)) for factor in initial_weights]
            weight.data.copy_(torch.cat(blocks, 1)[..., None, None])

    def combine(self, level_index: int, templates: FeatureMaps) -> Tensor:
        return self.convs[level_index](torch.cat(templates, 1))


class ChannelwiseUpdater(TemplateUpdater):
    """A depthwise 1x1 convolution, for levels so wide that a dense one would outweigh the rest of the model."""

    def __init__(self, channels: tuple[int, ...], initial_weights: tuple[float, float, float]) -> None:
        super().__init__()
        initial = torch.tensor(initial_weights, dtype=torch.float32)[:, None, None, None]
        self.weights = nn.ParameterList(initial.repeat(1, width, 1, 1) for width in channels)

    def combine(self, level_index: int, templates: FeatureMaps) -> Tensor:
        weights = self.weights[level_index]
        return weights[0] * templates[0] + weights[1] * templates[1] + weights[2] * templates[2]
