import math
from dataclasses import replace

import pytest
import torch

from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.models.boxes import Candidates, to_corners
from siam_tracker_ros.models.correlation_head import CorrelationHead, correlate
from siam_tracker_ros.models.dual_branch import DualBranchBlock
from siam_tracker_ros.models.network import create_network
from siam_tracker_ros.models.quantization import equalize_channels
from siam_tracker_ros.models.storage import load_network
from siam_tracker_ros.models.updater import ChannelwiseUpdater, DenseUpdater
from siam_tracker_ros.models.vit_backbone import LoraLinear

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.mark.parametrize("updater_class", [DenseUpdater, ChannelwiseUpdater])
def test_updater_follows_equations_19_to_21(updater_class):
    first, cumulative, result = ([torch.tensor(values).view(1, 2, 1, 1)] for values in ([3.0, 0], [0.0, 3], [3.0, 6]))
    # U = (2, 3), lambda = 6 / 9, and first + lambda U = (13/3, 2), which is then scaled to length 3.
    expected = torch.tensor([13 / 3, 2])
    torch.testing.assert_close(
        updater_class((2,), (1 / 3,) * 3)(result, cumulative, first)[0].flatten(), 3 * expected / expected.norm()
    )


def test_dual_branch_block_starts_as_the_identity_and_follows_equations_5_to_7():
    block, template, search = DualBranchBlock(4, "both"), torch.randn(1, 4, 2, 2), torch.randn(1, 4, 3, 3)
    attended, attention = block.attend_template(template)
    assert torch.equal(attended, template)
    assert torch.equal(block.attend_search(search, attention), search)

    def compute_attention(branch, features):
        branch.alpha.data.fill_(0.7)
        query, key, value = branch.query_key_value(features)[0].flatten(1).chunk(3)
        return torch.stack([torch.stack([(q * k).mean() for k in key]).softmax(0) for q in query]), value

    (a_z, v_z), (a_x, v_x) = (
        compute_attention(block.template_branch, template),
        compute_attention(block.search_branch, search),
    )
    attended, attention = block.attend_template(template)
    torch.testing.assert_close(attended[0].flatten(1), 0.7 * a_z @ v_z + template[0].flatten(1))
    torch.testing.assert_close(
        block.attend_search(search, attention)[0].flatten(1), 0.7 * (a_z + a_x) @ v_x / 2 + search[0].flatten(1)
    )


def test_correlation_is_per_example_and_per_channel():
    search, kernel = torch.randn(2, 3, 5, 5), torch.randn(2, 3, 2, 2)
    torch.testing.assert_close(correlate(search, kernel)[:, :, 1, 2], (search[:, :, 1:3, 2:4] * kernel).sum((2, 3)))


def test_candidates_decode_as_the_published_networks_do():
    def decode_corners(preset, raw, index):
        candidates = Candidates(PRESETS[preset])
        return to_corners(
            candidates.decode(torch.tensor(raw)[None, :, None].expand(1, 5, candidates.count))[0, 1:, index]
        )

    assert decode_corners("siamsdp", [0.0, 1, 2, 3, 4], 1).tolist() == [-88 - 1, -96 - 2, -88 + 3, -96 + 4]
    assert decode_corners("dba-r50", [0, 0.5, 0, 0, math.log(2)], 625 + 312).tolist() == pytest.approx([0, -40, 88, 40])


@pytest.mark.parametrize(
    ("architecture", "published"),
    [(PRESETS["siamsdp"], 53_932_123), (replace(PRESETS["dba-r50"], dual_branch=None), 53_950_624)],
)
def test_resnet_presets_have_the_published_sizes(architecture, published):
    with torch.device("meta"):
        weights = create_network(architecture).named_parameters()
    assert sum(weight.numel() for name, weight in weights if not name.startswith("updater")) == published


def test_correlation_head_gives_finite_boxes_for_huge_features():
    head = CorrelationHead(PRESETS["siamsdp"], (4, 4, 4)).eval()
    kernels = head.prepare_kernels([], [1e4 * torch.randn(1, 4, 7, 7)] * 3, None)
    assert head([1e4 * torch.randn(1, 4, 31, 31)] * 3, kernels)[0].isfinite().all()


def test_equalize_channels_preserves_the_backbone_output():
    backbone, crops = load_network(open_model("fast")).backbone, torch.randint(256, (2, 64, 64, 3))
    before, weight = backbone(crops), backbone.stem[0].weight.clone()
    equalize_channels(backbone, crops)
    assert not torch.equal(weight, backbone.stem[0].weight)
    torch.testing.assert_close(backbone(crops), before, atol=2e-3, rtol=1e-3)


def test_positives_are_the_central_cells_of_the_box():
    candidates = Candidates(PRESETS["siamsdp"])
    is_positive = candidates.select_positives(torch.tensor([[-24.0, -8, 40, 8]]))[0]
    assert candidates.points.T[is_positive].tolist() == [[x, 0] for x in (-8, 0, 8, 16, 24)]


def test_positives_use_the_anchor_of_the_nearest_aspect_ratio():
    candidates = Candidates(PRESETS["dba"])
    is_positive = candidates.select_positives(torch.tensor([[-10.0, -30, 10, 30]]))[0]
    assert candidates.sides.T[is_positive].unique(dim=0).tolist() == [[19, 54]]


def test_merging_an_adapter_preserves_the_output():
    layer = LoraLinear(6, 5, rank=2)
    tokens = torch.randn(3, 6)
    initial = layer(tokens)
    torch.nn.init.normal_(layer.lora_up)
    expected = layer(tokens)
    layer.merge_adapter()
    assert not torch.allclose(initial, expected, atol=1e-3)
    torch.testing.assert_close(layer(tokens), expected)
    assert layer.state_dict().keys() == {"weight", "bias"}
