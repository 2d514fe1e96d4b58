"""Accuracy on seeded scenes against a stored baseline. `UPDATE_BASELINE=1 pytest` rewrites the baseline."""

import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.images import compute_iou, create_texture

from siam_tracker_ros import Tracker

pytestmark = pytest.mark.slow
BASELINE_PATH = Path(__file__).with_name("accuracy_baseline.json")
TOLERANCE = 0.02
"""Of the mean IoU. It covers the differences between 8-bit kernels on different CPUs."""
SIZE = (400, 300)
SEED_COUNT = 10
FRAME_COUNT = 70


def render_sequence(seed):
    """Yield (image, box). The target turns, scales and changes its texture, among clutter and behind a pole."""
    random = np.random.default_rng(seed)
    background = create_texture(seed, SIZE[0] + FRAME_COUNT, SIZE[1], 14) // 2 + 60
    width, height = random.integers(28, 56, 2).tolist()
    first, last, distractor = (create_texture(100 * index + seed, width, height, 9) for index in (1, 2, 3))
    mask = cv2.ellipse(np.zeros((height, width), np.uint8), ((width / 2, height / 2), (width, height), 0), 255, -1)
    phase, final_angle, final_log_scale = random.uniform((0, -50, -0.5), (6, 50, 0.5))
    for index in range(FRAME_COUNT):
        progress = index / FRAME_COUNT
        image = background[:, index : index + SIZE[0]].copy()
        center = np.array((70 + 260 * progress, 150 + 60 * np.sin(phase + 7 * progress)))
        target = cv2.addWeighted(first, 1 - 0.7 * progress, last, 0.7 * progress, 0)
        for patch, position in ((distractor, (SIZE[0] - center[0], 130)), (target, center)):
            scale = np.exp(final_log_scale * progress)
            matrix = cv2.getRotationMatrix2D((width / 2, height / 2), final_angle * progress, scale)
            matrix[:, 2] += np.subtract(position, (width / 2, height / 2))
            visible = cv2.warpAffine(mask, matrix, SIZE, flags=cv2.INTER_NEAREST)
            cv2.copyTo(cv2.warpAffine(patch, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE), visible, image)
        image[:, 270:280] = 70
        yield image, cv2.boundingRect(visible)


def measure_mean_iou(tracker):
    ious = []
    for seed in range(SEED_COUNT):
        frames = render_sequence(seed)
        tracker.init(*next(frames))
        ious += [compute_iou(tracker.update(image)[0].box, box) for image, box in frames]
    return float(np.mean(ious))


@pytest.mark.parametrize("model", ["fast", "dba"])
def test_mean_iou_is_not_below_baseline(model):
    mean_iou = measure_mean_iou(Tracker(model, "cpu"))
    baseline = json.loads(BASELINE_PATH.read_text())
    if os.environ.get("UPDATE_BASELINE"):
        BASELINE_PATH.write_text(json.dumps(baseline | {model: round(mean_iou, 3)}, indent=2) + "\n")
    else:
        assert mean_iou >= baseline[model] - TOLERANCE


def test_mean_iou_with_degraded_setting_is_below_baseline(tracker):
    tracker.configure(template_update=False, size_rate=0.0)
    assert measure_mean_iou(tracker) < json.loads(BASELINE_PATH.read_text())["fast"] - TOLERANCE
