import json
import re
import socket
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from support.files import run_cli, write_ground_truth, write_images

from siam_tracker_ros import Tracker
from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.models.storage import load_network
from siam_tracker_ros.training.config import TrainingConfig
from siam_tracker_ros.training.data.dataset import BatchDataset
from siam_tracker_ros.training.distributed import create_distributed_context
from siam_tracker_ros.training.trainer import Trainer

pytestmark = pytest.mark.slow
QUICK_OPTIONS = ("--batch", 4, "--no-pretrained", "--no-quantise", "--device", "cpu")
RELEASED_RUN_ID = (
    "stage whole from None of Architecture(backbone='light', head='dense-matching', template_size=64, "
    "search_size=128, context_size=72, anchors=(), dual_branch=None, widths=(256, 256, 256), glance_size=80) "
    "on ['data']"
)
"""As 6d47305 wrote it."""


@pytest.fixture
def train(data_directory):
    def run_train(output_directory, step_count, *options, fails=False):
        arguments = (data_directory, "--out", output_directory, "--steps", step_count, *QUICK_OPTIONS, *options)
        return run_cli("train", *arguments, fails=fails)

    return run_train


def get_changed_names(base, trained):
    before, after = (load_network(open_model(model)).state_dict() for model in (base, trained))
    return {name for name in after if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_thaw_trains_the_stem_with_workers_and_reuse(train, tmp_path, device):
    train(tmp_path / "out", 2, "--from", "fast", "--thaw", "--reuse", 2, "--workers", 1, "--device", device)
    assert "backbone.stem.2.weight" in get_changed_names("fast", tmp_path / "out")


def test_interrupted_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    train(tmp_path / "complete", 4)
    save_and_validate = Trainer.save_and_validate

    def save_and_interrupt(*arguments):
        save_and_validate(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "save_and_validate", save_and_interrupt)
        train(resumed := tmp_path / "resumed", 4, "--save-every", 2, fails=True)
    assert open_model(resumed).provenance["steps"] == 2
    checkpoint = torch.load(resumed / "checkpoint.pt")
    assert checkpoint.keys() == {"identity", "step", "history", "network", "optimiser"}
    assert checkpoint["identity"] == RELEASED_RUN_ID
    train(resumed, 4)
    assert open_model(resumed).files["weights"] == open_model(tmp_path / "complete").files["weights"]

    assert "contains another run" in train(resumed, 4, "--model", "dba", fails=True)
    (resumed / "checkpoint.pt").write_bytes((resumed / "checkpoint.pt").read_bytes()[:100_000])
    assert "checkpoint.pt is damaged" in train(resumed, 4, fails=True)
    (resumed / "checkpoint.pt").unlink()
    assert "contains a model but no checkpoint.pt" in train(resumed, 4, fails=True)


def test_model_of_an_older_architecture_keeps_it_and_can_gain_a_reid_head(train, tmp_path, monkeypatch, images):
    released = replace(PRESETS["fast"], head="matching", small_search_size=96, embedding_dim=0)
    with monkeypatch.context() as patch:
        patch.setitem(PRESETS, "fast", released)
        train(old := tmp_path / "old", 1)
    train(old, 2)
    assert (open_model(old).architecture, open_model(old).provenance["steps"]) == (released, 2)
    train(tmp_path / "dba", 1, "--model", "dba", "--stage", "template-branch", "--from", old)
    assert open_model(tmp_path / "dba").architecture.head == "matching"
    train(tmp_path / "reid", 1, "--from", old, "--stage", "identity")
    assert open_model(tmp_path / "reid").architecture == replace(released, embedding_dim=96)
    assert np.linalg.norm(Tracker(tmp_path / "reid", "cpu").engine.embed(images[0][:64, :64]).reid) == pytest.approx(1)


def test_training_runs_under_torchrun(data_directory, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        rendezvous = ("--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}")
    launcher = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous)
    command = ("-m", "siam_tracker_ros", "train", data_directory, "--out", tmp_path / "out", "--steps", 2)
    subprocess.run(list(map(str, (*launcher, *command, *QUICK_OPTIONS))), check=True, timeout=300)
    assert open_model(tmp_path / "out").provenance["steps"] == 2


def test_fine_tuning_reports_the_data_and_the_scores_of_eval(tmp_path, scene, images):
    data, model = tmp_path / "data", tmp_path / "model"
    write_ground_truth(write_images(data / "van", images[:12]) / "groundtruth.txt", list(map(scene.box, range(12))))
    output = run_cli("train", data, "--from", "fast", "--val", data, "--steps", 4, "--batch", 16, "--out", model)
    assert "12 images, 1 objects (1 in video), 12 boxes (0 with masks)" in output
    assert cv2.imread(str(model / "samples.jpg")).shape == (150, 1536, 3)
    assert cv2.imread(str(model / "curves.png")) is not None
    assert open_model(model).optimized

    scores = re.search(r"Validation AUC on 1 sequences: (\S+) at the start \(fast\), (\S+) at the end", output).groups()
    run_cli("eval", data, "--model", "fast", "--model", model, "--jobs", 1, "--out", tmp_path / "report")
    trackers = json.loads((tmp_path / "report/report.json").read_text())["trackers"]
    assert scores == tuple(f"{tracker['auc']:.3f}" for tracker in trackers.values())
    assert float(scores[1]) > 0.6


@pytest.mark.parametrize(
    ("base", "stage", "expected_modules"),
    [
        ("fast", "whole", {"backbone", "head", "identity"}),
        ("fast", "updater", {"updater"}),
        ("fast", "identity", {"identity"}),
        ("dba", "template-branch", {"neck", "template_branch", "head"}),
        ("dba", "search-branch", {"search_branch", "head"}),
    ],
)
def test_stage_changes_only_its_modules(train, tmp_path, base, stage, expected_modules):
    train(tmp_path / "out", 2, "--from", base, "--stage", stage)
    changed = get_changed_names(base, tmp_path / "out")
    assert {name.removeprefix("block.").split(".")[0] for name in changed} == expected_modules
    assert not any(name.startswith("backbone.stem") for name in changed)


@pytest.mark.parametrize("preset", ["siamsdp", "dba-r50"])
def test_resnet_head_overfits_two_samples(preset, data_directory, tmp_path, monkeypatch):
    # Narrow levels keep the steps short; the other tests cover the published widths.
    monkeypatch.setitem(PRESETS, preset, replace(PRESETS[preset], widths=(48, 48, 48)))
    with create_distributed_context("cpu") as context:
        trainer = Trainer(TrainingConfig([data_directory], tmp_path / "out", preset, pretrained=False), context)
    # The backbone runs once for each input, to keep a CPU run short.
    backbone = trainer.network.backbone.requires_grad_(False)
    run_backbone = backbone.forward
    features = {}

    def get_cached_features(crops):
        if (key := crops.numpy().tobytes()) not in features:
            features[key] = run_backbone(crops)
        return features[key]

    monkeypatch.setattr(backbone, "forward", get_cached_features)
    batches = BatchDataset(trainer.create_generators(), 2, "seed")
    batch = next(batch for step in range(99) if (batch := batches[step]).is_present.all())
    ious = [trainer.run_step(trainer.objective, batch, 4e-3 * (1 - step / 25))["overlap"] for step in range(25)]
    assert ious[0] < 0.5
    assert ious[-1] > 0.7


def test_directory_without_labels_is_named(tmp_path, images):
    write_images(tmp_path / "unlabeled", images[:2])
    output = run_cli("train", tmp_path / "unlabeled", *QUICK_OPTIONS, "--out", tmp_path / "out", fails=True)
    assert "found no labeled objects in" in output
