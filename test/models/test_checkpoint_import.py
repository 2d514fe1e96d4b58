import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.files import run_cli

from siam_tracker_ros import Tracker
from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.models.checkpoint_import import read_checkpoint
from siam_tracker_ros.models.network import create_network

pytestmark = pytest.mark.slow


def create_published_tensors(architecture):
    """Return a random network, and its tensors under the names of the public checkpoints."""
    torch.manual_seed(0)
    network = create_network(architecture)
    head, level = ("rpn_head", "rpn") if architecture.anchors else ("head", "box")
    published_names = {
        "scores": "cls",
        "shapes": "loc",
        "template": "conv_kernel",
        "search": "conv_search",
        "hidden": "head",
        "predict": "head.3",
    }
    fusion = {"score_weights": "cls_weight", "shape_weights": "loc_weight", "shape_scales": "loc_scale"}
    tensors = {}
    for name, tensor in network.state_dict().items():
        name = re.sub(r"^neck\.levels\.(\d)", lambda m: f"neck.downsample{int(m[1]) + 2}.downsample", name)
        name = re.sub(
            r"^head\.(\w+)\.(\d)\.(\w+)",
            lambda m: f"{head}.{level}{int(m[2]) + 2}.{published_names[m[1]]}.{published_names[m[3]]}",
            name,
        )
        name = re.sub(r"^head\.(\w+)$", lambda m: f"{head}.{fusion[m[1]]}", name)
        if not name.startswith("updater") and not name.endswith("num_batches_tracked"):
            tensors[name] = tensor
    return network, tensors


def test_imported_model_has_the_published_settings_and_agrees_on_both_engines(tmp_path, images):
    _, tensors = create_published_tensors(PRESETS["siamsdp"])
    torch.save({"state_dict": {f"module.{name}": tensor for name, tensor in tensors.items()}}, tmp_path / "model.pth")
    run_cli("import", tmp_path / "model.pth", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/model.json").read_text())["origin"]["colour_order"] == "bgr"
    tracker = Tracker(tmp_path / "out", "cpu")
    assert (tracker.settings.window_weight, tracker.settings.attention_steps) == (0.463253, 500)
    responses = []
    for engine in (tracker.engine, Tracker(tmp_path / "out", "torch-cpu").engine):
        levels = engine.embed(images[0][120:247, 70:197]).levels
        _, kernel = engine.update_template(levels, levels, levels, [], np.full((2, 2), 64, "f"))
        responses += engine.search([images[1][60:315, :255]], [kernel])
    assert responses[0][0].std() > 0
    np.testing.assert_allclose(*responses, rtol=1e-3, atol=1e-3)
    assert "--overwrite" in run_cli("import", tmp_path / "model.pth", "--out", tmp_path / "out", fails=True)


@pytest.mark.parametrize("kind", ["siamrpn", "siamrpn-otb", "siamrpn-lt"])
def test_each_siamrpn_variant_is_detected(tmp_path, kind):
    widths = (128, 256, 512) if kind.endswith("lt") else (256,) * 3
    network, tensors = create_published_tensors(replace(PRESETS["dba-r50"], dual_branch=None, widths=widths))
    torch.save(
        {name: tensor for name, tensor in tensors.items() if not (kind.endswith("otb") and name.endswith("_weight"))},
        tmp_path / "model.pth",
    )
    loaded, detected_kind = read_checkpoint(tmp_path / "model.pth")
    assert detected_kind == kind
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())


def test_mismatched_tensors_are_named(tmp_path):
    torch.save({"backbone.conv1.weight": torch.zeros(3), "mask.weight": torch.zeros(1)}, tmp_path / "model.pth")
    with pytest.raises(
        ValueError,
        match=r"missing.*backbone.bn1.bias.*1 unexpected: mask.weight.*conv1.weight \(3,\), not \(64, 3, 7, 7\)",
    ):
        read_checkpoint(tmp_path / "model.pth")


def test_only_tensors_are_loaded(tmp_path):
    torch.save({"layer": torch.nn.ReLU()}, tmp_path / "objects.pth")
    (tmp_path / "text.pth").write_text("not a checkpoint")
    for name in ("objects.pth", "text.pth"):
        with pytest.raises(ValueError, match="tensors only"):
            read_checkpoint(tmp_path / name)
