"""The model directories that earlier releases shipped, read from this repository's history."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from siam_tracker_ros import Tracker

pytestmark = pytest.mark.slow
COMMITS = {1: "0d1b804", 2: "6f8c529", 3: "6d47305"}
EXPECTED_CANDIDATES = {
    (1, "fast"): [0.9009, 7.3536, -8.1125, 29.9146, 40.1628],
    (1, "dba"): [0.6789, 7.4108, -7.685, 28.3515, 40.8849],
    (2, "fast"): [0.8801, 7.9937, -8.3394, 30.3406, 39.017],
    (2, "dba"): [0.7171, 8.4694, -8.3693, 29.7464, 39.7004],
    (3, "fast"): [0.8801, 7.9937, -8.3394, 30.3406, 39.017],
    (3, "dba"): [0.7171, 8.4694, -8.3693, 29.7464, 39.7004],
}
"""The best score and its box, computed by the PyTorch engine of each commit on the inputs of `search_once`."""


def extract_model(commit, preset, directory):
    archive = subprocess.run(
        ["git", "archive", f"{commit}:siam_tracker_ros/weights/{preset}"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"the checkout lacks the commit {commit}")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)


def search_once(engine):
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    levels, attention, _ = engine.embed(pixels[24:88, 40:104].copy())
    _, kernel = engine.update_template(levels, levels, levels, attention, np.array([[30, 40], [32, 38]], np.float32))
    candidates = engine.search([pixels], [kernel])[0]
    return candidates[:, candidates[0].argmax()]


@pytest.mark.parametrize(("version", "preset"), EXPECTED_CANDIDATES)
def test_released_model_gives_its_original_output_on_both_engines(tmp_path, version, preset):
    extract_model(COMMITS[version], preset, tmp_path)
    assert f'"format_version": {version}' in (tmp_path / "model.json").read_text()
    expected = EXPECTED_CANDIDATES[version, preset]
    assert search_once(Tracker(tmp_path, "torch-cpu").engine) == pytest.approx(expected, abs=2e-3)
    quantized = search_once(Tracker(tmp_path, "cpu").engine)
    assert quantized[0] == pytest.approx(expected[0], abs=0.05)
    assert quantized[1:] == pytest.approx(expected[1:], abs=2)
