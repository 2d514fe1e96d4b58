"""A head on the frozen light backbone that predicts the box of the object at a crop's center."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import create_conv_bn
from .light_backbone import LightBackbone

FINE_WIDTH = 24
COARSE_WIDTH = 48
COARSE_CELLS = 7
HIDDEN_WIDTH = 128
MAX_EDGE_DISTANCE = 0.75
"""As a fraction of the crop's side."""


def _create_downsample(input_width: int, output_width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(input_width, output_width, 3, 2, 1, bias=False), nn.BatchNorm2d(output_width), nn.ReLU(inplace=True)
    )


def _subtract_center(features: Tensor) -> Tensor:
    """Return each cell's absolute difference from the center cell, which is small on the same object."""
    center = int(features.shape[-1]) // 2
    return (features - features[..., center : center + 1, center : center + 1]).abs()


class ExtentHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shallow_width, _, deep_width = LightBackbone.channels
        self.fine = create_conv_bn(shallow_width, FINE_WIDTH, relu=False)
        self.downsample = _create_downsample(2 * FINE_WIDTH, COARSE_WIDTH)
        self.coarse = create_conv_bn(deep_width, COARSE_WIDTH, relu=False)
        self.position = nn.Parameter(torch.zeros(1, COARSE_WIDTH, COARSE_CELLS, COARSE_CELLS))
        self.fuse = create_conv_bn(3 * COARSE_WIDTH, COARSE_WIDTH)
        self.mix = create_conv_bn(COARSE_WIDTH, COARSE_WIDTH, 3, padding=1)
        self.output = nn.Sequential(
            _create_downsample(COARSE_WIDTH, 64),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(64 * ((COARSE_CELLS + 1) // 2) ** 2, HIDDEN_WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(HIDDEN_WIDTH, 5),
        )

    def forward(self, shallow: Tensor, deep: Tensor) -> tuple[Tensor, Tensor]:
        """Return the distances to the left, top, right and bottom edges, and the logit of the box's IoU."""
        fine = self.fine(shallow)
        fine = self.downsample(torch.cat([functional.relu(fine), _subtract_center(fine)], 1))
        coarse = self.coarse(deep)
        features = self.fuse(torch.cat([fine, functional.relu(coarse + self.position), _subtract_center(coarse)], 1))
        outputs = self.output(features + self.mix(features))
        return MAX_EDGE_DISTANCE * (outputs[:, :4] - 1).sigmoid(), outputs[:, 4]


class ExtentNetwork(nn.Module):
    """Maps BGR crops to the rows of `ExtentEngine.predict_extent`."""

    def __init__(self, backbone: LightBackbone, head: ExtentHead) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        shallow, _, deep = self.backbone(crops)
        distances, logits = self.head(shallow, deep)
        return (torch.cat([distances, logits.sigmoid()[:, None]], 1),)
