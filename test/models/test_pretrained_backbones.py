"""Our backbones against timm's, on the pretrained weights. The first run downloads them."""

import pytest
import timm
import torch

from siam_tracker_ros.model_store.architecture import PADDING_VALUE, PRESETS
from siam_tracker_ros.model_store.hub import HUB_BACKBONES
from siam_tracker_ros.models import light_backbone, vit_backbone
from siam_tracker_ros.models.layers import IMAGENET_MEAN, IMAGENET_STD

pytestmark = pytest.mark.slow


def normalize_crops(crops):
    return ((crops.flip(-1) - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)).permute(0, 3, 1, 2)


@torch.no_grad()
def test_vit_backbone_with_initial_adapters_equals_dinov2(images):
    crops = torch.tensor(images[0][120:232, 80:192])[None]
    backbone = vit_backbone.VitBackbone(PRESETS["accurate"])
    backbone.load_pretrained()
    reference = timm.create_model(HUB_BACKBONES["vit"].repository.removeprefix("timm/"), pretrained=True, img_size=112)
    expected = reference.eval().forward_features(normalize_crops(crops))[:, vit_backbone.PREFIX_TOKEN_COUNT :]
    torch.testing.assert_close(backbone.embed_template(crops)[0], expected, atol=1e-3, rtol=0)


@torch.no_grad()
def test_light_backbone_equals_mobilenet_away_from_the_border(images):
    # The first layer pads with PADDING_VALUE instead of ImageNet's mean, so cells that see the border differ.
    crops = torch.full((1, 512, 512, 3), PADDING_VALUE, dtype=torch.uint8)
    crops[0, 192:320, 192:320] = torch.tensor(images[0][120:248, 70:198])
    backbone = light_backbone.LightBackbone()
    backbone.load_pretrained()
    reference = timm.create_model(light_backbone.PRETRAINED_NAME, pretrained=True).eval()
    shallow = reference.blocks[:2](reference.bn1(reference.conv_stem(normalize_crops(crops))))
    before_last = reference.blocks[2][:-1](shallow)
    deep = before_last + (reference.blocks[2][-1](before_last) - before_last) / light_backbone.LAST_BRANCH_DIVISOR
    for actual, expected in zip(backbone(crops)[::2], (shallow, deep), strict=True):
        center = slice(3 * actual.shape[-1] // 8, 5 * actual.shape[-1] // 8)
        torch.testing.assert_close(actual[..., center, center], expected[..., center, center], atol=5e-3, rtol=1e-3)
