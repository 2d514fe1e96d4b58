import re
import subprocess
import sys

import numpy as np
import pytest
from support.files import run_cli

from siam_tracker_ros import extras
from siam_tracker_ros.cli.options import parse_model
from siam_tracker_ros.errors import InputError, SettingsError
from siam_tracker_ros.media.sources import factory


def make_open_source_raise(monkeypatch, error):
    def raise_error(*arguments):
        raise error

    monkeypatch.setattr(factory, "open_source", raise_error)


@pytest.mark.parametrize("error", [InputError("bad input"), OSError(28, "No space left on device")])
def test_main_prints_user_and_system_errors_in_one_line(monkeypatch, error):
    make_open_source_raise(monkeypatch, error)
    assert run_cli("track", "clip.mp4", "--device", "cpu", fails=True) == f"Error: {error}\n"


def test_main_does_not_catch_another_value_error(monkeypatch):
    make_open_source_raise(monkeypatch, ValueError("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        run_cli("track", "clip.mp4")


@pytest.mark.slow
def test_demo_keeps_an_earlier_video_and_shows_the_van_tracked_after_the_tunnel(tmp_path, monkeypatch, scene):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo.mp4").write_text("mine")
    output = run_cli("demo")
    assert (tmp_path / "demo.mp4").read_text() == "mine"
    assert 5 < int(re.search(r"(\d+)% lost", output)[1]) < 25
    (last_frame,) = factory.open_source("demo-2.mp4").read_frames(239)
    x, y, w, h = map(round, scene.box(239))
    surroundings = last_frame.frame.get_bgr()[y - 5 : y + h + 5, x - 5 : x + w + 5].astype(int)
    assert np.count_nonzero(surroundings[..., 1] - surroundings[..., 2] > 90) > 2 * (w + h)


@pytest.mark.parametrize("command", [[], ["label"]])
def test_help_imports_no_heavy_library(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "siam_tracker_ros", *command, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert modules & {"click", "numpy", "cv2", "av", "onnxruntime", "torch"} == {"click"}


def test_command_with_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert "pip install '.[torch]'" in run_cli("train", tmp_path, "--out", tmp_path, fails=True)


def test_parse_model_converts_settings_and_rejects_unknown_ones():
    assert parse_model("dba:attention=false,size-rate=0.5") == ("dba", {"attention": False, "size_rate": 0.5})
    assert parse_model("models/a:b") == ("models/a:b", {})
    with pytest.raises(SettingsError, match="unknown setting speed"):
        parse_model("fast:speed=1")
