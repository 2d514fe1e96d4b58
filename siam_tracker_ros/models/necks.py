"""Necks bring the backbone's levels to one size for the dual-branch block, and pass them to the head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import FeatureMaps, create_conv_bn

TEMPLATE_CELLS = 7


class AdjustingNeck(nn.Module):
    """SiamRPN++'s neck: it narrows each level and keeps the center of the template."""

    def __init__(self, channels: tuple[int, ...], widths: tuple[int, ...]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(create_conv_bn(*pair, relu=False) for pair in zip(channels, widths, strict=True))
        self.channels, self.joined_channels = widths, sum(widths)

    def join(self, maps: FeatureMaps, is_template: bool) -> Tensor:
        joined = torch.cat([adjust(level) for adjust, level in zip(self.levels, maps, strict=True)], 1)
        border = (int(joined.shape[-1]) - TEMPLATE_CELLS) // 2
        return joined[..., border:-border, border:-border] if is_template else joined

    def split(self, joined: Tensor, maps: FeatureMaps) -> FeatureMaps:
        return list(joined.split(list(self.channels), 1))


class JoiningNeck(nn.Module):
    """Joins the light backbone's levels at the deepest one's width and size, which the result replaces."""

    def __init__(self, channels: tuple[int, ...]) -> None:
        super().__init__()
        shallow, _, deep = self.channels = channels
        self.joined_channels = 3 * deep
        self.widen = nn.Conv2d(shallow, deep, 1)
        self.fuse = nn.Conv2d(3 * deep, deep, 1, bias=False)
        # Start by passing the deepest level through, so that a trained `fast` model is the baseline.
        self.fuse.weight = nn.Parameter(functional.pad(torch.eye(deep), (2 * deep, 0))[..., None, None])

    def join(self, maps: FeatureMaps, is_template: bool) -> Tensor:
        shallow, middle, deep = maps
        return torch.cat([self.widen(functional.avg_pool2d(shallow, 2)), middle, deep], 1)

    def split(self, joined: Tensor, maps: FeatureMaps) -> FeatureMaps:
        return [*maps[:2], self.fuse(joined)]
