"""The mixing layers of the head `matching`, which model directories of format 1 use."""

from torch import Tensor, nn

from .layers import create_conv_bn, create_depthwise_conv


class MixingBlock(nn.Module):
    """A residual block with a receptive field of `radius` cells in every direction."""

    def __init__(self, channels: int, radius: int) -> None:
        super().__init__()
        spatial = [create_depthwise_conv(channels, bias=False) for _ in range(radius)]
        self.body = nn.Sequential(*spatial, create_conv_bn(channels, channels), nn.Conv2d(channels, channels, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


def create_depthwise_mixing(width: int) -> list[nn.Module]:
    return [nn.ReLU(), MixingBlock(width, 2), MixingBlock(width, 2), MixingBlock(width, 1)]
