"""The evaluation protocols. Each receives a sequence's frames in playback order, for one tracker."""

import time
from dataclasses import dataclass

import numpy as np

from ..datasets.sequence import Sequence
from ..errors import InputError
from ..media.sources.base import StampedFrame
from ..tracking.track import State
from .adapters import TrackerAdapter, UpdateFunction
from .metrics import compute_polygon_iou
from .results import FrameResult, ResetRun, Run

RESET_DELAY_FRAMES = 5


@dataclass(frozen=True)
class ProtocolOptions:
    """One pass always runs. The field names are keys of `report.json`."""

    starts: int = 1
    restarts: bool = False
    backward: bool = False


class OnePass:
    """OPE: initialize on the ground truth, and track to the end."""

    def __init__(self, adapter: TrackerAdapter, sequence: Sequence, stamped: StampedFrame) -> None:
        self._update = adapter.start_track(sequence, stamped)
        self.last_result = FrameResult(tuple(sequence.boxes[stamped.frame_index]), 1.0, State.TRACKING)
        self._records = [(stamped.frame_index, stamped.stamp, self.last_result, np.nan)]

    def process_frame(self, stamped: StampedFrame) -> None:
        start_time = time.perf_counter()
        self.last_result = self._update(stamped)
        self._records.append((stamped.frame_index, stamped.stamp, self.last_result, time.perf_counter() - start_time))

    def build_run(self) -> Run:
        frame_indices, stamps, results, update_seconds = zip(*self._records, strict=True)
        return Run(
            frame_indices=np.array(frame_indices),
            stamps=np.array(stamps),
            boxes=np.array([result.box for result in results], float),
            confidences=np.array([result.confidence for result in results], float),
            states=np.array([result.state.value for result in results]),
            update_seconds=np.array(update_seconds),
        )


class MultiStart:
    """TRE: a `OnePass` from the first visible frame at or after each of the evenly spaced positions."""

    def __init__(self, adapter: TrackerAdapter, sequence: Sequence, start_count: int, frame_count: int) -> None:
        self.passes: list[OnePass] = []
        self.warning: str | None = None
        self._adapter = adapter
        self._sequence = sequence
        self._pending_positions = [frame_count * index // start_count for index in range(start_count)]

    def process_frame(self, stamped: StampedFrame, position: int) -> None:
        for one_pass in self.passes:
            one_pass.process_frame(stamped)
        is_due = self._pending_positions and position >= self._pending_positions[0]
        if not is_due or not self._sequence.visible[stamped.frame_index]:
            return
        try:
            self.passes.append(OnePass(self._adapter, self._sequence, stamped))
        except InputError as error:
            if not self.passes and not self.warning:
                self.warning = (
                    f"{self._adapter.name} could not start on the first box of {self._sequence.name}: {error}"
                )
        else:
            self._pending_positions = [pending for pending in self._pending_positions if pending > position]


class Reset:
    """VOT's supervised protocol: an overlap of 0 is a failure, and the tracker is initialized again after a delay."""

    def __init__(self, adapter: TrackerAdapter, sequence: Sequence) -> None:
        self.runs: list[ResetRun] = []
        self._adapter = adapter
        self._sequence = sequence
        self._update: UpdateFunction | None = None
        self._start_position = 0

    def process_frame(self, stamped: StampedFrame, position: int) -> None:
        is_visible = self._sequence.visible[stamped.frame_index]
        if self._update:
            box = np.array(self._update(stamped).box)
            if is_visible:
                region = self._sequence.ground_truth[stamped.frame_index]
                iou = compute_polygon_iou(box, region, stamped.frame.width, stamped.frame.height)
                self.runs[-1].ious.append(iou)
                # A result file fails where it says so: its toolkit rasterizes, and finds other overlaps to be 0.
                if np.isnan(box).any() if self._adapter.is_recorded else iou == 0:
                    self._end_run(position)
        elif is_visible and position >= self._start_position:
            try:
                self._update = self._adapter.start_track(self._sequence, stamped)
            except InputError:
                return
            self.runs.append(ResetRun([1.0]))

    def _end_run(self, failure_position: int) -> None:
        self.runs[-1].has_failed = True
        self._update = None
        self._start_position = failure_position + RESET_DELAY_FRAMES
