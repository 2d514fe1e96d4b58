from dataclasses import dataclass

import numpy as np
import pytest
from support.files import write_images

from siam_tracker_ros.datasets.sequence import Sequence
from siam_tracker_ros.errors import InputError
from siam_tracker_ros.evaluation import runner
from siam_tracker_ros.evaluation.adapters import TrackerAdapter, TrackerDescription
from siam_tracker_ros.evaluation.protocols import ProtocolOptions
from siam_tracker_ros.evaluation.results import FrameResult
from siam_tracker_ros.evaluation.sequence_runner import run_sequence
from siam_tracker_ros.tracking.track import State

BOX = (10.0, 10, 20, 20)
ELSEWHERE = (60.0, 10, 20, 20)
FRAME_COUNT = 20
ABSENT_INDICES = [10, 11, 19]


@dataclass(frozen=True)
class ScriptedAdapter(TrackerAdapter):
    miss_indices: tuple = ()
    rejected_indices: tuple = ()
    device: str = "cpu"

    def describe(self):
        return TrackerDescription("scripted", "", device=self.device)

    def start_track(self, sequence, stamped):
        if stamped.frame_index in self.rejected_indices:
            raise InputError("the box is too small")
        return lambda stamped: FrameResult(
            ELSEWHERE if stamped.frame_index in self.miss_indices else BOX, 1.0, State.TRACKING
        )


@pytest.fixture
def run_script(tmp_path):
    write_images(tmp_path, [np.zeros((50, 100, 3), np.uint8)] * FRAME_COUNT, "{:02d}.png")
    ground_truth = np.array([BOX] * FRAME_COUNT)
    ground_truth[ABSENT_INDICES] = np.nan
    sequence = Sequence("clip", sorted(tmp_path.iterdir()), ground_truth, np.ones(FRAME_COUNT, bool), "test")
    return lambda options, **script: run_sequence(sequence, [ScriptedAdapter("scripted", **script)], options)[0]


@pytest.mark.parametrize(
    ("backward", "expected_ranges"),
    [(False, [(0, 19), (5, 19), (12, 19), (15, 19)]), (True, [(18, 0), (14, 0), (9, 0), (4, 0)])],
)
def test_multi_start_is_evenly_spaced_and_waits_for_a_visible_frame(run_script, backward, expected_ranges):
    result = run_script(ProtocolOptions(starts=4, backward=backward))
    assert [(run.frame_indices[0], run.frame_indices[-1]) for run in result.runs] == expected_ranges


def test_reset_restarts_five_frames_after_a_failure(run_script):
    result = run_script(ProtocolOptions(restarts=True), miss_indices=(3, 10))
    assert [(len(run.ious), run.has_failed) for run in result.reset_runs] == [(4, True), (9, False)]
    assert [image.frame_index for image in result.failure_images] == [3]


def test_rejected_first_box_delays_the_start_with_a_warning(run_script):
    result = run_script(ProtocolOptions(), rejected_indices=(0, 1))
    assert result.one_pass.frame_indices[0] == 2
    assert result.warnings == ["scripted could not start on the first box of clip: the box is too small"]


def test_sequence_without_an_accepted_box_is_an_error(run_script):
    with pytest.raises(InputError, match=r"no frame of clip could start a track.*too small"):
        run_script(ProtocolOptions(), rejected_indices=range(FRAME_COUNT))


@pytest.mark.parametrize(("device", "expected_count"), [("cpu", 16), ("cuda:1", 4)])
def test_default_process_count_is_limited_on_cuda(monkeypatch, device, expected_count):
    monkeypatch.setattr(runner.os, "sched_getaffinity", lambda _: range(16))
    assert runner.get_default_process_count([ScriptedAdapter("scripted", device=device)]) == expected_count
