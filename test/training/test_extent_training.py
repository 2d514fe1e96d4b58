import cv2
import numpy as np
import pytest
from support.files import run_cli
from support.images import render_scene

from siam_tracker_ros.engines.extent_engine import EXTENT_CROP_SIZE, ExtentEngine
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.training.extent import create_sample

pytestmark = pytest.mark.slow


def test_sample_distances_give_the_edges_of_the_object_in_the_crop():
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:180, 150:200] = 255
    random = np.random.default_rng(0)
    samples = [create_sample(Frame(image), (150, 100, 50, 80), random) for _ in range(60)]
    matched = [sample for sample in samples if sample.is_scale_matched and sample.distances.max() < 0.5]
    assert len(matched) > 15
    for crop, distances, _ in matched:
        x, y, w, h = cv2.boundingRect((crop[..., 0] > 128).astype(np.uint8))
        assert (x, y, x + w, y + h) == pytest.approx((0.5 + distances * (-1, -1, 1, 1)) * EXTENT_CROP_SIZE, abs=2.5)


def test_train_extent_writes_a_network_that_the_engine_runs(tmp_path):
    for name in ("images", "labels"):
        (tmp_path / name).mkdir()
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"images/{index}.png"), render_scene((index, 288, 148, 64)))
        (tmp_path / f"labels/{index}.txt").write_text(f"0 0.5 0.5 0.1 {64 / 360}\n")
    run_cli("train-extent", tmp_path, "--out", tmp_path / "extent.onnx", "--steps", 20)
    outputs = ExtentEngine(tmp_path / "extent.onnx").predict_extent(np.zeros((EXTENT_CROP_SIZE,) * 2 + (3,), np.uint8))
    assert outputs.shape == (5,)
    assert ((outputs >= 0) & (outputs <= 1)).all()
