"""Reduces one run to the lines and bands of an SVG timeline, with a size that does not depend on its length."""

from typing import NamedTuple

import numpy as np

from ...datasets.boxes import compute_ious
from ...datasets.sequence import Sequence
from ...tracking.track import State
from ..reliability import compute_durations, find_intervals, find_wrong_frames, trim_to_labels
from ..results import FailureImage, SequenceResult

MAX_BIN_COUNT = 500


class Band(NamedTuple):
    css_class: str
    start_index: int
    frame_count: int


class Timeline(NamedTuple):
    frame_count: int
    seconds: float
    iou_points: str
    confidence_points: str
    label_bands: list[Band]
    state_bands: list[Band]
    """In drawing order, so that the more serious state is on top."""
    failure_images: list[FailureImage]


def build_timeline(sequence: Sequence, result: SequenceResult) -> Timeline:
    run = result.one_pass
    bin_size = -(-sequence.frame_count // MAX_BIN_COUNT)
    labeled = run.select_frames(sequence.is_scored[run.frame_indices])
    ious = compute_ious(labeled.boxes, sequence.boxes[labeled.frame_indices])
    judged = trim_to_labels(sequence, run)

    def find_bands(css_class: str, frame_indices: np.ndarray) -> list[Band]:
        is_set = np.bincount(frame_indices // bin_size) > 0
        return [Band(css_class, start, end - start) for start, end in (find_intervals(is_set) * bin_size).tolist()]

    state_bands = [band for state in State for band in find_bands(state.value, run.frame_indices[run.has_state(state)])]
    return Timeline(
        frame_count=sequence.frame_count,
        seconds=float(compute_durations(run).sum()),
        iou_points=_format_points(labeled.frame_indices, ious, bin_size),
        confidence_points=_format_points(run.frame_indices, run.confidences, bin_size),
        label_bands=find_bands("absent", np.flatnonzero(sequence.is_scored & ~sequence.visible)),
        state_bands=state_bands + find_bands("wrong", judged.frame_indices[find_wrong_frames(sequence, judged)]),
        failure_images=result.failure_images,
    )


def _format_points(frame_indices: np.ndarray, values: np.ndarray, bin_size: int) -> str:
    """Each bin is drawn by its minimum, so that no failure disappears."""
    minima = np.full(frame_indices.max(initial=0) // bin_size + 1, np.inf)
    np.minimum.at(minima, frame_indices // bin_size, values.clip(0, 1))
    return " ".join(
        f"{(index + 0.5) * bin_size:.1f},{100 - 100 * minima[index]:.0f}" for index in np.flatnonzero(minima <= 1)
    )
