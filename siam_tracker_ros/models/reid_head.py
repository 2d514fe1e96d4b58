"""The re-ID head of the light presets. It separates instances of one class, which the tracking head tolerates."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from .layers import FeatureMaps, create_conv_bn

WIDTH, PART_COUNT = 64, 4


class ReidHead(nn.Module):
    """A unit vector for the object at the center of a template crop, pooled over a few learned parts."""

    def __init__(self, architecture: Architecture, channels: tuple[int, ...]) -> None:
        super().__init__()
        shallow, _, deep = channels
        self.shallow = create_conv_bn(shallow, WIDTH, relu=False)
        self.deep = create_conv_bn(deep, WIDTH, relu=False)
        self.mix = nn.Sequential(
            nn.ReLU(), *create_conv_bn(WIDTH, WIDTH, 3, padding=1), *create_conv_bn(WIDTH, WIDTH, 3, padding=1)
        )
        self.locate = nn.Conv2d(WIDTH, PART_COUNT, 1)
        self.prior = nn.Parameter(torch.zeros(PART_COUNT, (architecture.template_size // architecture.stride) ** 2))
        self.describe = nn.Linear(PART_COUNT * WIDTH, architecture.embedding_dim)

    def forward(self, maps: FeatureMaps) -> Tensor:
        shallow, _, deep = maps
        cells = self.mix(self.shallow(shallow) + functional.interpolate(self.deep(deep), scale_factor=2.0))
        parts = torch.softmax(self.locate(cells).flatten(2) + self.prior, -1) @ cells.flatten(2).transpose(1, 2)
        return functional.normalize(self.describe(parts.flatten(1)).float(), dim=1)
