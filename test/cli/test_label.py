import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.display import drag_box, find_window, press_keys, start_virtual_display
from support.files import format_box, read_csv, run_cli, write_bag, write_images
from support.images import compute_iou

WINDOW_TITLE = "siam-tracker label.*"


@contextmanager
def start_labeling(environment, *arguments):
    command = [sys.executable, "-m", "siam_tracker_ros", "label", "--key-frame-interval", "5", *arguments]
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def press_and_wait(environment, keys, expected_frame_index):
    press_keys(environment, WINDOW_TITLE, *keys)
    find_window(environment, f"siam-tracker label: stopped at frame {expected_frame_index}")


def get_box(row):
    return tuple(float(row[column]) for column in "xywh")


@pytest.mark.slow
def test_label_in_a_window_draws_steps_back_marks_absent_and_resumes_after_a_kill(tmp_path, scene, images):
    arguments = (write_bag(tmp_path / "bag", images[:14]), "--out", path := tmp_path / "labels/truth.csv")
    with start_virtual_display() as environment:
        with start_labeling(environment, *arguments):
            drag_box(environment, WINDOW_TITLE, (129, 238), (191, 278))
            press_and_wait(environment, ["Return"], 5)
            press_and_wait(environment, ["Left", "Left"], 3)
            drag_box(environment, WINDOW_TITLE, (133, 236), (196, 275))
            press_and_wait(environment, ["Return"], 5)
        assert [row["labeled_by"] for row in read_csv(path)] == ["user", "model", "model", "user", "model", "model"]
        with start_labeling(environment, *arguments, "--box", format_box(scene.box(0))) as process:
            find_window(environment, "siam-tracker label: stopped at frame 5")
            press_and_wait(environment, ["Return"], 10)
            press_and_wait(environment, ["a", "space"], 13)
            press_keys(environment, WINDOW_TITLE, "Escape")
            assert process.wait(30) == 0
        rows = read_csv(path)
        with start_labeling(environment, *arguments) as process:
            press_and_wait(environment, ["Prior"], 8)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
    assert read_csv(path) == rows
    assert [int(row["frame"]) for row in rows if row["labeled_by"] == "user"] == [0, 3, 5, 10]
    assert (get_box(rows[0]), get_box(rows[3])) == ((129, 238, 62, 40), (133, 236, 63, 39))
    assert min(compute_iou(get_box(row), scene.box(index)) for index, row in enumerate(rows[:10])) > 0.6
    assert [row["w"] for row in rows[10:]] == [""] * 4


def test_label_with_an_unusable_output_or_no_display_changes_nothing(tmp_path, images, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    directory = write_images(tmp_path / "frames", images[:2])
    (path := tmp_path / "notes.csv").write_text("mine")
    assert "--overwrite" in run_cli("label", directory, "--out", path, fails=True)
    assert "needs a display" in run_cli(
        "label", directory, "--out", path, "--overwrite", "--box", "9,9,9,9", fails=True
    )
    assert "the source" in run_cli("label", directory, "--out", directory / "1.png", "--overwrite", fails=True)
    assert path.read_text() == "mine"
