"""MobileNetV4-Conv-Small, cut after stride 16, with its batch norms folded away."""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ..model_store.architecture import PADDING_VALUE
from .layers import FeatureMaps, create_depthwise_conv, fold_imagenet_normalization

PRETRAINED_NAME = "mobilenetv4_conv_small.e2400_r224_in1k"
LAST_BRANCH_DIVISOR = 8


def _create_conv_relu(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU(inplace=True)]


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class _WideDepthwise(nn.Conv2d):
    """A frozen 5x5 kernel, kept in float32: on a CPU its other gradients cost as much as the network."""

    def __init__(self, channels: int, stride: int = 1) -> None:
        super().__init__(channels, channels, 5, stride, 2, groups=channels)
        self.requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.to(self.weight.dtype)).to(features.dtype)


class LightBackbone(nn.Module):
    """Maps BGR crops (batch, height, width, 3; 0 to 255) to features at strides 8, 16 and 16.

    Defined here instead of in timm, so that tracking on CUDA needs PyTorch alone.
    """

    channels = (64, 96, 96)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            *_create_conv_relu(3, 32, 3, 2), *_create_conv_relu(32, 32, 3, 2), *_create_conv_relu(32, 32)
        )
        self.shallow = nn.Sequential(*_create_conv_relu(32, 96, 3, 2), *_create_conv_relu(96, 64))
        downsample = nn.Sequential(
            _WideDepthwise(64), *_create_conv_relu(64, 192), _WideDepthwise(192, 2), nn.ReLU(inplace=True),
            nn.Conv2d(192, 96, 1),
        )  # fmt: skip
        blocks = [
            _Residual(
                *_create_conv_relu(96, 192), create_depthwise_conv(192), nn.ReLU(inplace=True), nn.Conv2d(192, 96, 1)
            )
            for _ in range(4)
        ]
        last = _Residual(create_depthwise_conv(96), *_create_conv_relu(96, 384), nn.Conv2d(384, 96, 1))
        self.middle = nn.Sequential(downsample, *blocks[:2])
        self.deep = nn.Sequential(*blocks[2:], last)
        self.stem.requires_grad_(False)

    def unfreeze(self) -> None:
        """Also train the layers that are slow on a CPU. The first stays frozen: its weights are too small."""
        self.requires_grad_(True)
        self.stem[0].requires_grad_(False)

    def forward(self, crops: Tensor) -> FeatureMaps:
        pixels = crops.permute(0, 3, 1, 2).to(next(self.parameters()).dtype) - PADDING_VALUE
        shallow = self.shallow(self.stem(pixels))
        middle = self.middle(shallow)
        return [shallow, middle, self.deep(middle)]

    @torch.no_grad()
    def load_pretrained(self) -> None:
        """Load ImageNet weights from timm, which downloads them on first use."""
        import timm

        source = timm.create_model(PRETRAINED_NAME, pretrained=True).eval()
        convs = [layer for layer in source.modules() if isinstance(layer, nn.Conv2d)]
        norms = [layer for layer in source.modules() if isinstance(layer, nn.BatchNorm2d)]
        own = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        for index, (target, conv, norm) in enumerate(zip(own, convs, norms, strict=False)):
            weight, bias = (tensor.detach() for tensor in fuse_conv_bn_eval(conv, norm).parameters())
            if index == 0:
                weight, offset = fold_imagenet_normalization(weight, PADDING_VALUE)
                bias = bias + offset
            if target is own[-1]:
                # This branch has ten times the magnitude of the others, to suit the removed layers.
                weight, bias = weight / LAST_BRANCH_DIVISOR, bias / LAST_BRANCH_DIVISOR
            target.load_state_dict({"weight": weight, "bias": bias})
