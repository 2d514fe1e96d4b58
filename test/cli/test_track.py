import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from support.display import drag_box, start_virtual_display
from support.files import format_box, get_stamp, read_csv, run_cli, write_bag, write_images, write_video
from support.images import compute_iou
from support.streams import MjpegHandler, start_server

from siam_tracker_ros.media.messages import get_box
from siam_tracker_ros.media.sources.factory import open_source
from siam_tracker_ros.media.sources.rosbag import Bag

COMMAND = [sys.executable, "-m", "siam_tracker_ros"]
BOX_OPTION = ("--box", "129,238,62,40")


@pytest.fixture
def directory(tmp_path, images):
    return write_images(tmp_path / "frames", images[:8])


def read_boxes(path):
    return [tuple(float(row[column]) for column in "xywh") for row in read_csv(path)]


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_track_on_a_directory_a_video_and_a_bag_equals_python(directory, tmp_path, scene, images, tracker):
    expected = [tracker.init(images[0], scene.box(0)).box] + [tracker.update(image)[0].box for image in images[1:8]]
    path = tmp_path / "tracks.csv"
    video = write_video(tmp_path / "clip.avi", images[:8])
    for source in (directory, video, write_bag(tmp_path / "bag", images[:8], encoding="rgb8")):
        run_cli("track", source, "--box", format_box(scene.box(0)), "--out", path, "--overwrite")
        assert read_boxes(path) == [pytest.approx(box, abs=1e-3) for box in expected]
    header, first_row, *_ = path.read_text().splitlines()
    assert header == "frame,stamp,id,x,y,w,h,state,confidence"
    assert first_row.startswith("0,1700000000.000000000,target,")


def test_track_of_a_range_writes_the_same_results_to_every_output(tmp_path, scene, images):
    arguments = (write_bag(tmp_path / "bag", images[:12]), "--box", format_box(scene.box(2)), "--start", 2)
    outputs = ("--out", tmp_path / "t.csv", "--video", tmp_path / "t.mp4", "--bag", tmp_path / "t")
    run_cli("track", *arguments, "--end", 4, *outputs)
    run_cli("track", *arguments, "--end", "0.5s", *outputs, "--overwrite")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "t", "t.csv", "t.mp4"]
    assert [int(row["frame"]) for row in read_csv(tmp_path / "t.csv")] == list(range(2, 10))
    boxes = read_boxes(tmp_path / "t.csv")
    detections = list(Bag(tmp_path / "t").read_messages("/siam_tracker/detection"))
    assert [detection.nanoseconds for detection in detections] == [get_stamp(index) for index in range(2, 10)]
    assert [get_box(detection.message.bbox) for detection in detections] == [pytest.approx(b, abs=1e-3) for b in boxes]
    for source in (open_source(tmp_path / "t.mp4"), open_source(tmp_path / "t", "/siam_tracker/debug/image")):
        for frame, (x, y, w, h) in zip(source.read_frames(), boxes, strict=True):
            blue, green, red = frame.frame.get_bgr()[round(y) + round(h), round(x + w / 2)].tolist()
            assert green > max(blue, red) + 60


def test_track_of_a_video_into_a_bag_has_no_zero_stamp(tmp_path, images):
    run_cli("track", write_video(tmp_path / "clip.avi", images[:2]), *BOX_OPTION, "--bag", tmp_path / "t")
    stamps = [entry.message.header.stamp for entry in Bag(tmp_path / "t").read_messages("/siam_tracker/detections")]
    assert [(stamp.sec, stamp.nanosec) for stamp in stamps] == [(0, 1), (0, 40_000_000)]


def test_track_of_a_live_stream_stops_at_the_end_time(tmp_path, monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)
    with start_server(MjpegHandler) as server:
        url = f"http://{server.address}/camera"
        run_cli("track", url, "--box", "40,40,30,30", "--end", "0.3s", "--out", tmp_path / "t.csv")
    stamps = [float(row["stamp"]) for row in read_csv(tmp_path / "t.csv")]
    assert stamps[-1] - stamps[0] < 0.3
    assert stamps[0] == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("frames --out old.csv", "--overwrite"),
        ("frames --out old.csv --overwrite --box 900,10,40,40", "outside"),
        ("frames --out old.csv --overwrite --box 1,2,3", "four numbers"),
        ("frames --out old.csv --overwrite --start 99", "between --start and --end"),
        ("frames --out old.csv --overwrite --video clip.txt", "must end in"),
        ("frames --overwrite --bag frames", "replace the source"),
        ("frames --overwrite --bag .", "replace the source"),
        ("frames --overwrite --out frames/1.png", "replace the source"),
        ("frames --overwrite --bag old.csv", "more than a bag"),
        ("bag --overwrite --bag frames", "more than a bag"),
        ("bag/metadata.yaml --overwrite --out bag/bag.mcap", "replace the source"),
        ("bag/bag.mcap --overwrite --out bag/metadata.yaml", "replace the source"),
        ("clip.avi --overwrite --video hard_link.avi", "replace the source"),
        ("clip.avi --overwrite --video symlink.avi", "replace the source"),
        ("clip.avi --overwrite --bag bag --out frames", "is a directory"),
        ("clip.avi --overwrite --bag bag --out bag/t.csv", "inside the output"),
        ("clip.avi --overwrite --bag new.mp4 --video new.mp4", "two outputs"),
        ("clip.avi --overwrite --bag bag --out old.csv/t.csv", "old.csv"),
        ("clip.avi --overwrite --bag bag --out /dev/full", "No space left"),
    ],
)
def test_track_that_fails_changes_no_file(tmp_path, monkeypatch, images, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_images(tmp_path / "frames", images[:2])
    write_bag(tmp_path / "bag", images[:2])
    write_video(tmp_path / "clip.avi", images[:1], "MJPG")
    os.link("clip.avi", "hard_link.avi")
    os.symlink("clip.avi", "symlink.avi")
    (tmp_path / "old.csv").write_text("mine")
    expected = read_tree(tmp_path)
    assert cause in run_cli("track", *BOX_OPTION, *arguments.split(), fails=True)
    assert read_tree(tmp_path) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("option", "name"), [("--video", "t.mp4"), ("--video", "t.mkv"), ("--bag", "t")])
def test_track_on_a_full_disk_prints_one_error_and_keeps_the_old_output(directory, tmp_path, option, name):
    arguments = ["track", directory, *BOX_OPTION, "--device", "cpu", option, tmp_path / name, "--overwrite"]
    run_cli(*arguments)
    expected = read_tree(tmp_path)
    result = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert "File too large" in result.stderr
    assert read_tree(tmp_path) == expected


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_track_interrupted_keeps_its_results(directory, tmp_path, signal_number):
    for index in range(8, 3000):
        (directory / f"{index}.png").symlink_to(directory / "7.png")
    path = tmp_path / "t.csv"
    (video := tmp_path / "t.mp4").write_text("old")
    process = subprocess.Popen(
        [*COMMAND, "track", directory, *BOX_OPTION, "--out", path, "--video", video, "--overwrite"]
    )
    while process.poll() is None and not (path.exists() and path.stat().st_size > 1000):
        time.sleep(0.05)
    process.send_signal(signal_number)
    assert process.wait(30) == 130
    assert open_source(video).frame_count == pytest.approx(len(read_csv(path)), abs=1)


@pytest.mark.slow
def test_track_without_a_box_uses_the_dragged_one(directory, tmp_path, scene):
    with start_virtual_display() as environment:
        process = subprocess.Popen([*COMMAND, "track", directory, "--out", tmp_path / "t.csv"], env=environment)
        drag_box(environment, "siam-tracker", (191, 278), (129, 238))
        assert process.wait(30) == 0
    boxes = read_boxes(tmp_path / "t.csv")
    assert boxes[0] == (129, 238, 62, 40)
    assert compute_iou(boxes[7], scene.box(7)) > 0.6


def test_track_from_a_point_follows_the_object_under_it(directory, tmp_path, scene):
    run_cli("track", directory, "--point", "160,258", "--out", tmp_path / "tracks.csv")
    assert compute_iou(read_boxes(tmp_path / "tracks.csv")[-1], scene.box(7)) > 0.6


def test_track_warns_of_a_box_without_texture(tmp_path, images):
    assert "no texture" in run_cli("track", write_images(tmp_path / "blank", [images[0] * 0]), *BOX_OPTION)
