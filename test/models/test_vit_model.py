"""A model of the preset `accurate` through training, storage, both engines and export.

The first run downloads the backbone.
"""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from support.exports import assert_export_matches_network
from support.files import run_cli, write_ground_truth, write_images

from siam_tracker_ros import Tracker
from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.model_store.hub import HUB_BACKBONES, WEIGHTS_FILE_NAME
from siam_tracker_ros.models.network import create_network
from siam_tracker_ros.models.storage import load_network, save_network

pytestmark = pytest.mark.slow
SETTINGS = {"attention_views": 0}
OFFLINE_SCRIPT = """
import sys
import numpy as np
from siam_tracker_ros import Tracker
np.save(sys.argv[2], Tracker(sys.argv[1], "cpu").engine.embed(np.zeros((112, 112, 3), "u1")).reid)
assert not {"torch", "huggingface_hub"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    """The pretrained backbone, with seeded random adapters and heads."""
    torch.manual_seed(0)
    network = create_network(PRESETS["accurate"])
    network.load_pretrained_backbone()
    for name, parameter in network.named_parameters():
        if name.endswith("lora_up"):
            torch.nn.init.normal_(parameter, std=0.02)
    torch.nn.init.normal_(network.head.predict.weight, std=0.3)
    return save_network(network, tmp_path_factory.mktemp("vit"), SETTINGS, {}).path


@pytest.fixture
def run_offline(tmp_path):
    """Runs Python with an empty hub cache, and with the hub at a closed loopback port."""
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        environment = os.environ | {
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_ENDPOINT": f"http://127.0.0.1:{closed_socket.getsockname()[1]}",
        }
        yield lambda *arguments: subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
        )


def test_directory_stores_no_backbone(model_path):
    assert sum(file.stat().st_size for file in model_path.iterdir()) < 11e6


@pytest.mark.parametrize("device", ["torch-cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_both_engines_give_the_same_responses_in_the_tracking_loop(model_path, device, scene, images):
    maps = []
    for name in ("cpu", device):
        tracker = Tracker(model_path, name)
        tracker.init(images[0], scene.box(0))
        tracker.update(images[1])
        maps.append(tracker.response_maps()["target"])
    assert maps[0].scores.std() > 0.1 * maps[0].scores.mean()
    np.testing.assert_allclose(maps[0].scores, maps[1].scores, rtol=0.05 if device == "cuda" else 1e-3)
    assert maps[0].area == pytest.approx(maps[1].area, abs=0.5)


def test_export_matches_the_network(model_path, tmp_path, images):
    assert_export_matches_network(model_path, tmp_path, images[0])


def test_pulled_directory_runs_offline_without_torch(model_path, tmp_path, run_offline):
    run_cli("pull", model_path, "--out", tmp_path / "model")
    result = run_offline("-c", OFFLINE_SCRIPT, tmp_path / "model", tmp_path / "reid.npy")
    assert result.returncode == 0, result.stderr
    (expected,) = load_network(open_model(model_path)).embed(torch.zeros(1, 112, 112, 3)).reid
    np.testing.assert_allclose(np.load(tmp_path / "reid.npy"), expected[0].detach(), atol=1e-4)


def test_download_without_network_names_the_cause(model_path, run_offline):
    result = run_offline("-m", "siam_tracker_ros", "pull", model_path)
    assert result.returncode == 1
    assert "cannot download the backbone" in result.stderr
    assert "siam-tracker pull MODEL --out DIRECTORY" in result.stderr
    assert "Traceback" not in result.stderr


def test_cached_backbone_with_wrong_checksum_is_rejected(model_path, tmp_path, run_offline):
    backbone = HUB_BACKBONES["vit"]
    repository = tmp_path / "cache" / f"models--{backbone.repository.replace('/', '--')}"
    for name, content in (("refs/main", "0" * 40), (f"snapshots/{'0' * 40}/{WEIGHTS_FILE_NAME}", "other weights")):
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(content)
    assert f"expected {backbone.sha256}" in run_offline("-m", "siam_tracker_ros", "pull", model_path).stderr


def test_fine_tuning_changes_only_adapters_heads_and_updater(model_path, tmp_path, scene, images):
    sequence = write_images(tmp_path / "data/van", images[:4])
    write_ground_truth(sequence / "groundtruth.txt", [scene.box(index) for index in range(4)])
    options = ("--steps", 2, "--batch", 2, "--rate", 0.01, "--device", "cpu")
    run_cli("train", tmp_path / "data", "--from", model_path, *options, "--out", tmp_path / "out")
    before, after = (load_network(open_model(path)).state_dict() for path in (model_path, tmp_path / "out"))
    changed = {name for name in after if not torch.equal(before[name], after[name])}
    assert {name.split(".")[0] for name in changed} == {"backbone", "head", "identity", "updater"}
    backbone_names = {name.rpartition(".")[2] for name in changed if name.startswith("backbone")}
    assert backbone_names == {"lora_down", "lora_up", "search_embedding"}
    assert open_model(tmp_path / "out").settings == SETTINGS
