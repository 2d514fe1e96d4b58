import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from support.files import write_images
from support.images import render_scene

from siam_tracker_ros import Tracker
from siam_tracker_ros.cli import main
from siam_tracker_ros.errors import InputError
from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.training.verifier import Samples, fit_verifier


def test_fit_on_gaussian_classes_recovers_log_likelihood_ratio_despite_imbalance():
    random = np.random.default_rng(0)
    is_target = np.arange(200) < 40
    trials = [Samples(random.normal(size=(200, 8)) + np.outer(is_target, np.eye(8)[0]), is_target) for _ in range(200)]
    settings = fit_verifier(trials).settings
    # For N(1, 1) against N(0, 1), the ratio is x - 1/2.
    assert (settings.pop("verifier.score"), settings.pop("verifier.bias")) == pytest.approx((1, -0.5), abs=0.06)
    assert list(settings.values()) == pytest.approx([0] * 7, abs=0.06)


def test_fit_with_too_few_trials_raises():
    with pytest.raises(InputError, match="fitting needs 20 objects"):
        fit_verifier([Samples(np.zeros((2, 8)), np.array([True, False]))])


@pytest.mark.slow
def test_command_stores_coefficients_that_tracker_uses(tmp_path):
    for clip_index in range(24):
        directory = tmp_path / "data" / f"clip{clip_index}"
        objects = [[(clip_index + 1, 10 + index, 10, 32), (clip_index + 1, 100 - index, 70, 32)] for index in range(30)]
        images = [render_scene(*pair, size=(160, 120)) for pair in objects]
        for image in images:
            image[70:] = image[70:, :, ::-1]
        directory.mkdir(parents=True)
        write_images(directory / "img", images)
        np.savetxt(directory / "groundtruth.txt", [(10 + index, 10, 32, 32) for index in range(30)], delimiter=",")
    model = shutil.copytree(open_model("fast").path, tmp_path / "model")
    arguments = ["fit-verifier", str(tmp_path / "data"), "--model", str(model), "--device", "cpu", "--jobs", "2"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    stored = json.loads((model / "model.json").read_text())["settings"]
    assert stored["verifier.bias"] != Tracker(device="cpu").settings.tuning.verifier.bias
    assert stored["verifier.color"] > 0
    assert Tracker(model, "cpu").settings.tuning.verifier.bias == stored["verifier.bias"]
