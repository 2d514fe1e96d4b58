import json
import os
import re

import numpy as np
import pytest
from support.files import format_box, read_csv, run_cli, write_bag, write_ground_truth, write_video

from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.evaluation.validation import compute_model_auc

pytestmark = pytest.mark.slow

FRAME_COUNT = 30
JUMP_INDEX = 12
OFFSET = np.array([300, 0, 0, 0])
FORMAT_1_KEYS = {"format_version", "data", "protocol", "warnings", "trackers", "differences", "versions", "hardware"}
FORMAT_1_TRACKER_KEYS = {"model", "weights", "settings", "device", "auc", "precision", "normalised_precision"}
FORMAT_1_TRACKER_KEYS |= {"long_term", "milliseconds", "groups", "curves", "sequences", "starts", "restarts"}


@pytest.fixture
def boxes(scene):
    return np.array([scene.box(index) for index in range(FRAME_COUNT)])


@pytest.fixture
def data(tmp_path, images, boxes):
    """In the second sequence, the ground truth jumps to an empty region."""
    jumping_boxes = np.vstack([boxes[:JUMP_INDEX], boxes[JUMP_INDEX:] + OFFSET])
    for name, rows in (("aerial/plain", boxes), ("ground/<b>jump", jumping_boxes)):
        write_video(tmp_path / "data" / name / "video.avi", images[:FRAME_COUNT], "MJPG")
        write_ground_truth(tmp_path / "data" / name / "groundtruth.txt", rows)
    return tmp_path / "data"


@pytest.fixture
def evaluate(tmp_path):
    def run_eval(data, *options):
        run_cli("eval", data, "--out", tmp_path / "out", "--device", "cpu", "--jobs", 1, *options)
        return json.loads((tmp_path / "out/report.json").read_text())

    return run_eval


def test_comparison_reports_every_protocol(evaluate, data, tmp_path, boxes):
    for name in ("plain", "<b>jump"):
        write_ground_truth(tmp_path / "oracle" / f"{name}.txt", boxes)
    variant = "fast:attention=false,search.wide_zoom=1.75"
    tracker_options = ("--model", "fast", "--model", variant, "--opencv", "mil", "--results", tmp_path / "oracle")
    report = evaluate(data, *tracker_options, "--starts", 2, "--restarts")
    fast, changed, _, oracle = report["trackers"].values()
    assert list(report["trackers"]) == ["fast", variant, "opencv_mil", "oracle"]
    assert (report["format_version"], set(report)) == (1, FORMAT_1_KEYS)
    assert set(fast) >= FORMAT_1_TRACKER_KEYS
    assert (oracle["auc"], oracle["precision"]) == pytest.approx((20 / 21 * (1 + JUMP_INDEX / FRAME_COUNT) / 2, 0.7))
    assert oracle["reliability"]["wrong_object_seconds"] == pytest.approx((FRAME_COUNT - JUMP_INDEX) / 25)
    assert oracle["reliability"]["false_locks_per_minute"] == pytest.approx(60 / (2 * FRAME_COUNT / 25))
    assert fast["groups"]["aerial"]["auc"] == fast["sequences"]["plain"]["auc"] > 0.7
    assert fast["restarts"]["failures"] >= 1
    assert fast["starts"]["auc"] == pytest.approx(np.mean([row["starts_auc"] for row in fast["sequences"].values()]))
    assert (fast["model"], fast["settings"]["attention"]) == ("fast", True)
    assert (changed["settings"]["attention"], changed["settings"]["search.wide_zoom"]) == (False, 1.75)
    assert report["differences"]["oracle"]["mean"] == pytest.approx(oracle["auc"] - fast["auc"])
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;jump" in page
    assert "<b>jump" not in page
    assert f"<figcaption>frame {JUMP_INDEX}<" in page
    assert f'<rect class="wrong" x="{JUMP_INDEX}"' in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_written_results_and_validation_reproduce_the_auc(evaluate, data, tmp_path):
    auc = evaluate(data)["trackers"]["fast"]["auc"]
    assert compute_model_auc("fast", find_sequences(data)) == auc
    for name in ("tracks", "boxes"):
        (tmp_path / "out" / name / "fast").rename(tmp_path / name)
    trackers = evaluate(data, "--results", tmp_path / "boxes", tmp_path / "tracks")["trackers"]
    assert [tracker["auc"] for tracker in trackers.values()] == pytest.approx([auc] * 2, abs=1e-3)


def test_stored_results_are_reused_only_for_the_same_inputs(evaluate, data, tmp_path, boxes):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out/runs").iterdir()}

    first_report = evaluate(data)
    first_times = get_modification_times()
    assert evaluate(data) == first_report
    assert get_modification_times() == first_times
    evaluate(data, "--size-rate", 0.1)
    write_ground_truth(data / "ground/<b>jump/groundtruth.txt", boxes)
    assert evaluate(data)["trackers"]["fast"]["auc"] > first_report["trackers"]["fast"]["auc"]
    assert len(get_modification_times()) == 5


def test_edited_result_file_is_scored_again(evaluate, data, tmp_path, boxes):
    for rows, auc in ((boxes, 20 / 21), (boxes + OFFSET, 20 / 21 / FRAME_COUNT)):
        write_ground_truth(tmp_path / "theirs/plain.txt", rows)
        report = evaluate(data / "aerial", "--results", tmp_path / "theirs")
        assert report["trackers"]["theirs"]["auc"] == pytest.approx(auc)
    assert "miss the target" in report["warnings"][0]


def test_processes_and_a_dask_cluster_give_the_same_scores(evaluate, data, tmp_path):
    from distributed import LocalCluster

    def get_scores(*options):
        scores = evaluate(data, *options)["trackers"]["fast"]["sequences"]
        for path in (tmp_path / "out/runs").iterdir():
            path.write_text("{")
        return scores

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        cluster_scores = get_scores("--scheduler", cluster.scheduler_address)
    assert cluster_scores == get_scores("--jobs", 2) == get_scores()


def test_backward_pass_equals_a_forward_pass_on_the_reversed_recording(evaluate, tmp_path, images, boxes):
    write_video(tmp_path / "forward/video.avi", images[:22], "MJPG")
    write_ground_truth(tmp_path / "forward/groundtruth.txt", [*boxes[:20], *np.full((2, 4), np.nan)])
    write_video(tmp_path / "reversed/video.avi", images[19::-1], "MJPG")
    write_ground_truth(tmp_path / "reversed/groundtruth.txt", boxes[19::-1])
    backward = evaluate(tmp_path / "forward", "--backward", "--starts", 2)["trackers"]["fast"]
    expected = evaluate(tmp_path / "reversed", "--starts", 2)["trackers"]["fast"]
    assert backward["starts"] == pytest.approx(expected["starts"], abs=0.01)
    backward_rows, expected_rows = (
        np.loadtxt(tmp_path / f"out/boxes/fast/{name}.txt", delimiter=",") for name in ("forward", "reversed")
    )
    np.testing.assert_allclose(backward_rows[19::-1, :4], expected_rows[:, :4], atol=1)


def test_recording_without_labels_reports_states_and_losses(evaluate, tmp_path, images, boxes):
    video = write_video(tmp_path / "flight.avi", [*images[:10], *[np.zeros_like(images[0])] * 20], "MJPG")
    assert "--box" in run_cli("eval", video, "--out", tmp_path / "out", fails=True)
    fast = evaluate(video, "--box", format_box(boxes[0]))["trackers"]["fast"]
    assert (fast["auc"], fast["sequences"]) == (None, {})
    assert fast["states"]["ratios"]["tracking"] == pytest.approx(1 / 3)
    (loss,) = fast["states"]["sequences"]["flight"]["losses"]
    states = [row["state"] for row in read_csv(tmp_path / "out/tracks/fast/flight.csv")]
    assert (loss["frame"], loss["is_recovered"]) == (states.index("lost"), False)
    assert f'<rect class="lost" x="{loss["frame"]}"' in (tmp_path / "out/report.html").read_text()


def test_track_output_is_accepted_as_ground_truth(evaluate, data, tmp_path, boxes):
    video = data / "aerial/plain/video.avi"
    run_cli("track", video, "--box", format_box(boxes[0]), "--out", tmp_path / "track.csv", "--device", "cpu")
    assert evaluate(video, "--truth", tmp_path / "track.csv")["trackers"]["fast"]["auc"] > 0.9


def test_row_count_mismatch_fails_with_both_counts(data, tmp_path, boxes):
    write_ground_truth(data / "aerial/plain/groundtruth.txt", boxes[:20])
    output = run_cli("eval", data / "aerial", "--out", tmp_path / "out", "--device", "cpu", fails=True)
    assert "groundtruth.txt labels 20 frames, but plain has 30" in output
    assert not (tmp_path / "out/report.json").exists()


def test_bag_is_scored_from_a_topic_or_a_file_and_truncation_is_reported(evaluate, tmp_path, images, boxes):
    bag = write_bag(tmp_path / "bag", images[:FRAME_COUNT], ground_truth=boxes)
    label_path = write_ground_truth(tmp_path / "labels.txt", boxes)
    from_topic = evaluate(bag)
    from_file = evaluate(bag, "--truth", label_path)
    assert from_topic["trackers"]["fast"]["auc"] == pytest.approx(from_file["trackers"]["fast"]["auc"], abs=1e-3)
    assert from_file["warnings"] == []
    os.truncate(bag / "bag.mcap", (bag / "bag.mcap").stat().st_size // 2)
    assert re.search(r"scored on 1\d of 30 frames", " ".join(evaluate(bag, "--truth", label_path)["warnings"]))
    assert "truncated" in (tmp_path / "out/report.html").read_text()


def test_bench_prints_a_row_for_the_model_and_device():
    header, row = run_cli("bench", "--model", "fast:attention=false", "--device", "cpu", "--seconds", 0.1).splitlines()
    model, device, _, _, median_ms, p99_ms, megabytes = row.split()
    assert "median ms" in header
    assert (model, device) == ("fast:attention=false", "cpu")
    assert 0 < float(median_ms) <= float(p99_ms)
    assert 20 < float(megabytes) < 1000
