"""Whether the reported state can be trusted: time on a wrong object, false locks, re-acquisition and losses."""

from dataclasses import dataclass

import numpy as np

from ..datasets.boxes import compute_ious
from ..datasets.sequence import Sequence
from ..media.sources.base import DEFAULT_FRAME_RATE
from ..tracking.track import State
from .results import Run

OFF_TARGET_IOU = 0.1
ON_TARGET_IOU = 0.4
FALSE_LOCK_FRAMES = 15
MAX_FRAME_INTERVAL_RATIO = 100
"""Relative to the median. A longer step between stamps is a clock jump."""


@dataclass(frozen=True)
class Reliability:
    """Against the ground truth, summed over sequences. The field names are keys of `report.json`."""

    seconds: float
    wrong_object_seconds: float
    wrong_tracking_ratio: float | None
    """Of the time in the state `tracking`."""
    false_locks: int
    false_locks_per_minute: float | None
    returns: int
    reacquisitions: int
    median_reacquisition_seconds: float | None


@dataclass(frozen=True)
class Loss:
    frame: int
    """The index of the first frame in the state `lost`."""
    start_seconds: float
    """Since the start of the run."""
    seconds: float
    is_recovered: bool


@dataclass(frozen=True)
class StateSummary:
    """Needs no ground truth. The field names are keys of `report.json`."""

    seconds: float
    ratios: dict[str, float]
    """The fraction of frames in each state."""
    mean_confidence: float
    loss_count: int
    lost_seconds: float


def find_intervals(flags: np.ndarray) -> np.ndarray:
    """Return the start and the exclusive end of each run of true values."""
    return np.flatnonzero(np.diff(np.pad(flags, 1))).reshape(-1, 2)


def compute_durations(run: Run) -> np.ndarray:
    """Return the seconds from each frame to the next."""
    intervals = np.diff(run.stamps)
    median = np.median(intervals[intervals > 0]) if (intervals > 0).any() else 1 / DEFAULT_FRAME_RATE
    is_plausible = (intervals >= 0) & (intervals <= MAX_FRAME_INTERVAL_RATIO * median) & intervals.any()
    return np.append(np.where(is_plausible, intervals, median), median)


def _hold_labeled_values(values: np.ndarray, is_labeled: np.ndarray) -> np.ndarray:
    """Give each unlabeled frame the value of the last labeled one, or of the first frame."""
    return values[np.maximum.accumulate(np.where(is_labeled, np.arange(len(values)), 0))]


def trim_to_labels(sequence: Sequence, run: Run) -> Run:
    """Return the run without the frames after its last labeled one."""
    last_position = np.flatnonzero(sequence.is_scored[run.frame_indices]).max(initial=0)
    return run.select_frames(np.arange(last_position + 1))


def find_wrong_frames(sequence: Sequence, run: Run) -> np.ndarray:
    """Return where the state is `tracking` while the box is off the target, or the target is absent."""
    is_labeled = sequence.is_scored[run.frame_indices]
    is_tracking = run.has_state(State.TRACKING)
    is_wrong = is_tracking & (compute_ious(run.boxes, sequence.boxes[run.frame_indices]) < OFF_TARGET_IOU)
    return is_tracking & _hold_labeled_values(is_wrong, is_labeled)


def compute_reliability(entries: list[tuple[Sequence, Run]]) -> Reliability:
    total_seconds = tracking_seconds = wrong_seconds = 0.0
    false_lock_count = 0
    delays: list[float | None] = []
    for sequence, whole_run in entries:
        run = trim_to_labels(sequence, whole_run)
        durations = compute_durations(run)
        is_wrong = find_wrong_frames(sequence, run)
        total_seconds += float(durations.sum())
        tracking_seconds += float(durations[run.has_state(State.TRACKING)].sum())
        wrong_seconds += float(durations[is_wrong].sum())
        false_lock_count += int((np.diff(find_intervals(is_wrong)) >= FALSE_LOCK_FRAMES).sum())
        delays += _measure_reacquisitions(sequence, run, durations)
    finite_delays = [delay for delay in delays if delay is not None]
    return Reliability(
        seconds=total_seconds,
        wrong_object_seconds=wrong_seconds,
        wrong_tracking_ratio=wrong_seconds / tracking_seconds if tracking_seconds else None,
        false_locks=false_lock_count,
        false_locks_per_minute=60 * false_lock_count / total_seconds if total_seconds else None,
        returns=len(delays),
        reacquisitions=len(finite_delays),
        median_reacquisition_seconds=float(np.median(finite_delays)) if finite_delays else None,
    )


def _measure_reacquisitions(sequence: Sequence, run: Run, durations: np.ndarray) -> list[float | None]:
    """For each return after an absence, return the seconds until it is tracked, or None if it leaves again first."""
    is_visible = _hold_labeled_values(sequence.visible[run.frame_indices], sequence.is_scored[run.frame_indices])
    ious = compute_ious(run.boxes, sequence.boxes[run.frame_indices])
    is_acquired = run.has_state(State.TRACKING) & (ious >= ON_TARGET_IOU)
    return [
        float(durations[start:][: is_acquired[start:end].argmax()].sum()) if is_acquired[start:end].any() else None
        for start, end in find_intervals(is_visible)[1:]
    ]


def find_losses(run: Run) -> list[Loss]:
    times = np.append(0, compute_durations(run).cumsum())
    return [
        Loss(
            int(run.frame_indices[start]), float(times[start]), float(times[end] - times[start]), end < len(run.states)
        )
        for start, end in find_intervals(run.has_state(State.LOST)).tolist()
    ]


def summarize_states(runs: list[Run]) -> StateSummary:
    losses = [loss for run in runs for loss in find_losses(run)]
    states = np.concatenate([run.states for run in runs])
    return StateSummary(
        seconds=sum(float(compute_durations(run).sum()) for run in runs),
        ratios={state.value: float((states == state.value).mean()) for state in State},
        mean_confidence=float(np.concatenate([run.confidences for run in runs]).mean()),
        loss_count=len(losses),
        lost_seconds=sum((loss.seconds for loss in losses), 0.0),
    )
