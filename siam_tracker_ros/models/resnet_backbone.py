"""ResNet-50 at stride 8, as SiamRPN++ and SiamBAN dilate it."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import Bottleneck

from .layers import FeatureMaps, fold_imagenet_normalization

PRETRAINED_NAME = "resnet50.a1_in1k"


def _create_stage(inputs: int, width: int, blocks: int, stride: int, dilation: int, shortcut: int = 3) -> nn.Sequential:
    entry_dilation = max(1, dilation // 2)
    padding = entry_dilation if stride == 1 else 0
    projection = nn.Conv2d(inputs, 4 * width, shortcut, stride, padding * (shortcut // 2), entry_dilation, bias=False)
    entry = Bottleneck(
        inputs, width, stride, nn.Sequential(projection, nn.BatchNorm2d(4 * width)), dilation=entry_dilation
    )
    entry.conv2.padding = (padding, padding)
    return nn.Sequential(entry, *(Bottleneck(4 * width, width, dilation=dilation) for _ in range(blocks - 1)))


class ResNetBackbone(nn.Module):
    """Maps BGR crops (batch, height, width, 3; 0 to 255) to three feature maps at stride 8."""

    channels = (512, 1024, 2048)

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool = nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.layer1 = _create_stage(64, 64, 3, stride=1, dilation=1, shortcut=1)
        self.layer2 = _create_stage(256, 128, 4, stride=2, dilation=1)
        self.layer3 = _create_stage(512, 256, 6, stride=1, dilation=2)
        self.layer4 = _create_stage(1024, 512, 3, stride=1, dilation=4)
        for early in (self.conv1, self.bn1, self.layer1):
            early.requires_grad_(False)

    def train(self, mode: bool = True) -> "ResNetBackbone":
        """Keep the pretrained statistics: template and search batches have different distributions."""
        return super().train(False)

    def forward(self, crops: Tensor) -> FeatureMaps:
        pixels = crops.permute(0, 3, 1, 2).to(self.conv1.weight.dtype)
        shallow = self.layer2(self.layer1(self.pool(self.bn1(self.conv1(pixels)))))
        middle = self.layer3(shallow)
        return [shallow, middle, self.layer4(middle)]

    @torch.no_grad()
    def load_pretrained(self) -> None:
        """Load ImageNet weights from timm, which downloads them on first use."""
        import timm

        weights = timm.create_model(PRETRAINED_NAME, pretrained=True, num_classes=0).state_dict()
        for name, own in self.state_dict().items():
            if own.shape != weights[name].shape:
                weights[name] = nn.functional.pad(weights[name], (1, 1, 1, 1))
        weights["conv1.weight"], offset = fold_imagenet_normalization(weights["conv1.weight"], 0)
        weights["bn1.running_mean"] -= offset
        self.load_state_dict(weights)
