"""Building blocks that several modules share."""

import math

import torch
from torch import Tensor, nn

FeatureMaps = list[Tensor]
IMAGENET_MEAN = tuple(255 * value for value in (0.485, 0.456, 0.406))
IMAGENET_STD = tuple(255 * value for value in (0.229, 0.224, 0.225))
"""Of red, green and blue."""


def create_conv_bn(
    input_width: int, output_width: int, kernel_size: int = 1, *, padding: int = 0, relu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(input_width, output_width, kernel_size, padding=padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_width), *([nn.ReLU(inplace=True)] if relu else []))


def create_depthwise_conv(channels: int, *, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=bias)


def create_cell_grid(cell_count: int, pitch: float, first_offset: float) -> Tensor:
    """Return the x, y of each cell in row-major order, in pixels from the crop center."""
    axis = first_offset + pitch * torch.arange(cell_count, dtype=torch.float32)
    return torch.cartesian_prod(axis, axis).flip(1)


def to_tokens(feature_map: Tensor) -> Tensor:
    """(batch, channels, rows, columns) to (batch, cells, channels)."""
    return feature_map.permute(0, 2, 3, 1).flatten(1, 2)


def to_feature_map(tokens: Tensor) -> Tensor:
    """(batch, cells, channels) to a square (batch, channels, rows, columns)."""
    side = math.isqrt(int(tokens.shape[1]))
    return tokens.reshape(-1, side, side, int(tokens.shape[2])).permute(0, 3, 1, 2)


def normalize_tokens(tokens: Tensor) -> Tensor:
    """Scale the last axis to unit length, in the form that ONNX Runtime fuses into one operator."""
    width = int(tokens.shape[-1])
    scale = torch.full((width,), width**-0.5, dtype=tokens.dtype, device=tokens.device)
    return tokens / torch.sqrt(tokens.pow(2).mean(-1, keepdim=True) + 1e-4 / width) * scale


def fold_imagenet_normalization(weight: Tensor, pixel_offset: float) -> tuple[Tensor, Tensor]:
    """Convert a first convolution for normalized RGB to a weight and a bias for BGR bytes minus `pixel_offset`."""
    mean, deviation = (torch.tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_STD))
    weight = weight / deviation
    return weight.flip(1), (weight * (pixel_offset - mean)).sum((1, 2, 3))
