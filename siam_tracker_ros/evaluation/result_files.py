"""Another tracker's result files, as the public toolkits and `siam-tracker track` write them."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..datasets.boxes import compute_bounding_boxes, compute_ious, convert_box_format, has_area
from ..datasets.labels.alignment import NO_ROW, align_rows, gather_rows
from ..datasets.labels.columns import BOX_FORMATS
from ..datasets.labels.reader import FileFormat, read_label_table
from ..datasets.labels.table import FAILURE_MARKER, NO_MARKER, LabelTable
from ..datasets.labels.text import Row, parse_numbers, read_text
from ..datasets.layouts.otb import TIGER1_FRAME_COUNT
from ..datasets.sequence import Benchmark, Sequence
from ..errors import InputError
from ..media.sources.base import StampedFrame
from ..tracking.track import State
from .adapters import TrackerAdapter, TrackerDescription, UpdateFunction, hash_files
from .results import MISSING_BOX, FrameResult

RESULT_SUFFIXES = (".txt", ".csv", ".tsv")
MIN_FIRST_PREDICTION_IOU = 0.6
"""Mean over sequences. Any tracker reaches it on the frame after initialization."""


class RecordedTrack(NamedTuple):
    """Each array has an entry for each frame of the sequence."""

    boxes: np.ndarray
    scores: np.ndarray
    states: np.ndarray
    is_failure: np.ndarray
    """Where VOT's reset protocol stopped the tracker."""
    is_convention_stated: bool


class ResultDirectory:
    """Finds a sequence's file at any depth. Case is ignored, and `-`, `_` and `.` in a name are equivalent."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._paths_by_name = defaultdict(list)
        for file in sorted(self.path.rglob("[!.]*")):
            if file.suffix.lower() in RESULT_SUFFIXES and file.is_file():
                self._paths_by_name[_normalize_name(file.stem)].append(file)

    def find_file(self, sequence: Sequence) -> Path | None:
        for name in (sequence.name, *sequence.result_names):
            paths = [path for suffix in ("", "_001") for path in self._paths_by_name[_normalize_name(name + suffix)]]
            if len(paths) > 1:
                min_depth = min(len(path.parts) for path in paths)
                paths = [path for path in paths if len(path.parts) == min_depth]
                paths = [path for path in paths if path.stem == name] or paths
            if len(paths) > 1:
                raise InputError(f"{paths[0]} and {paths[1]} are both results for {name}; pass one run to --results")
            if paths:
                return paths[0]
        return None


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]", "-", name.lower())


def select_covered_sequences(
    sequences: list[Sequence], directories: list[ResultDirectory]
) -> tuple[list[Sequence], list[str]]:
    """Return the sequences to evaluate, and warnings. UAV20L comes with UAV123, but its results are published apart."""
    long_term = [sequence for sequence in sequences if sequence.benchmark is Benchmark.UAV20L]
    for directory in directories if len(long_term) < len(sequences) else ():
        if not all(map(directory.find_file, long_term)):
            warning = f"UAV20L is left out, since {directory.path} has no results for it"
            return [sequence for sequence in sequences if sequence not in long_term], [warning]
    return sequences, []


@dataclass(frozen=True)
class ResultFileAdapter(TrackerAdapter):
    paths: dict[str, Path]
    """By sequence name."""
    content_hash: str
    file_format: FileFormat
    box_format: str = "xywh"
    """Of the files that do not state theirs."""
    has_resets: bool = False

    @classmethod
    def open(
        cls, directory: ResultDirectory, sequences: list[Sequence], format_name: str | None = None
    ) -> tuple["ResultFileAdapter", list[str]]:
        """Check every file, and return the adapter with warnings."""
        file_format = FileFormat(format_name, is_result=True)
        paths = {}
        first_predictions = []
        has_resets = False
        for sequence in sequences:
            if not (path := directory.find_file(sequence)):
                raise InputError(f"{directory.path} has no results for {sequence.name} ({sequence.name}.txt)")
            paths[sequence.name] = path
            track = read_recorded_track(path, sequence, file_format)
            has_resets |= bool(track.is_failure.any())
            if not track.is_convention_stated and (prediction := _get_first_prediction(track, sequence)):
                first_predictions.append(prediction)
        score_paths = [path for path in map(_get_score_path, paths.values()) if path.is_file()]
        content_hash = hash_files([*paths.values(), *score_paths])
        adapter = cls(directory.path.name, paths, content_hash, file_format, has_resets=has_resets)
        warnings = []
        if has_resets:
            warnings.append(
                f"{directory.path} was recorded with VOT's resets: --restarts scores them, and the one-pass figures "
                "count every frame after the first failure as a miss"
            )
        if first_predictions:
            box_format = _match_box_format(first_predictions)
            adapter = replace(adapter, box_format=box_format or "xywh")
            if box_format is None:
                warnings.append(
                    f"the first predictions in {directory.path} miss the target; they are read as x,y,w,h. "
                    f"If that is wrong, {file_format.advice}"
                )
            elif box_format != "xywh":
                warnings.append(
                    f"{directory.path} is read as {BOX_FORMATS[box_format]}, "
                    "since only then do its first predictions lie on the target"
                )
        return adapter, warnings

    @property
    def is_recorded(self) -> bool:
        return True

    @property
    def supports_reset(self) -> bool:
        return self.has_resets

    def describe(self) -> TrackerDescription:
        settings = {"format": self.file_format.name or self.box_format}
        return TrackerDescription(f"result files in {self.name}", self.content_hash, settings)

    def start_track(self, sequence: Sequence, stamped: StampedFrame) -> UpdateFunction:
        track = read_recorded_track(self.paths[sequence.name], sequence, self.file_format)
        boxes = track.boxes if track.is_convention_stated else convert_box_format(track.boxes, self.box_format)
        is_valid = has_area(boxes)
        first_index = stamped.frame_index + 1
        if (later_failures := track.is_failure[first_index:]).any():
            failure_index = first_index + int(later_failures.argmax())
            is_valid[failure_index:] = False

        def update(stamped: StampedFrame) -> FrameResult:
            index = stamped.frame_index
            if not is_valid[index]:
                return FrameResult(MISSING_BOX, 0.0, State.LOST)
            return FrameResult(tuple(boxes[index].tolist()), track.scores[index], State(track.states[index]))

        return update


def _get_first_prediction(track: RecordedTrack, sequence: Sequence) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the row after the initial one, and its ground truth. Some trackers' initial row has another convention."""
    start_index = int(sequence.visible.argmax())
    index = min(start_index + 1, sequence.frame_count - 1)
    label_index: int = index if sequence.visible[index] else start_index
    row: np.ndarray = track.boxes[index]
    return (row, sequence.boxes[label_index]) if np.isfinite(row).all() else None


def _match_box_format(first_predictions: list[tuple[np.ndarray, np.ndarray]]) -> str | None:
    """Return the convention in which the first predictions lie on the target, if there is one."""
    first_rows, true_boxes = map(np.array, zip(*first_predictions, strict=True))
    ious = {name: compute_ious(convert_box_format(first_rows, name), true_boxes).mean() for name in BOX_FORMATS}
    best_format = max(ious, key=ious.__getitem__)
    return best_format if ious[best_format] >= MIN_FIRST_PREDICTION_IOU else None


def _get_score_path(path: Path) -> Path:
    """VOT's long-term results have their confidences in a second file."""
    return path.with_name(f"{path.stem}_confidence.value")


def _read_score_file(path: Path, row_count: int) -> np.ndarray:
    rows = [Row(number, [line.strip()]) for number, line in enumerate(read_text(path).splitlines(), 1)]
    if len(rows) != row_count:
        raise InputError(f"{path} has {len(rows)} rows, but its boxes have {row_count}")
    return parse_numbers(path, rows, [0])[:, 0]


def read_recorded_track(path: Path, sequence: Sequence, file_format: FileFormat) -> RecordedTrack:
    table = read_label_table(path, file_format)
    row_count = len(table.regions)
    if table.object_ids is not None and len(set(table.object_ids)) > 1:
        raise InputError(f"{path} has the results of several targets; keep the rows of one id")
    row_of_frame = align_rows(table, np.ones(row_count, bool), sequence.frame_count, sequence.open)
    row_of_frame = _fit_published_length(row_of_frame, sequence)
    if len(row_of_frame) != sequence.frame_count:
        raise InputError(f"{path} has {len(row_of_frame)} rows, but {sequence.name} has {sequence.frame_count} frames")
    scores = table.scores
    if scores is None:
        score_path = _get_score_path(path)
        scores = _read_score_file(score_path, row_count) if score_path.is_file() else np.ones(row_count)
    markers = np.full(row_count, NO_MARKER) if table.markers is None else table.markers
    return RecordedTrack(
        gather_rows(compute_bounding_boxes(table.regions), row_of_frame, np.nan),
        gather_rows(np.nan_to_num(scores, posinf=1, neginf=0), row_of_frame, 0.0),
        gather_rows(_get_states(table), row_of_frame, State.LOST.value),
        gather_rows(markers, row_of_frame, NO_MARKER) == FAILURE_MARKER,
        table.is_convention_stated,
    )


def _get_states(table: LabelTable) -> np.ndarray:
    if table.states is None:
        return np.full(len(table.regions), State.TRACKING.value, object)
    if unknown_states := set(table.states) - {state.value for state in State}:
        raise InputError(f"{table.path} has the state {min(unknown_states)!r}; expected {', '.join(State)}")
    return table.states


def _fit_published_length(row_of_frame: np.ndarray, sequence: Sequence) -> np.ndarray:
    """Correct the sequences whose length differs between releases or toolkits."""
    name = (sequence.benchmark, sequence.name.lower())
    if name == (Benchmark.OTB, "tiger1") and len(row_of_frame) == TIGER1_FRAME_COUNT:
        return row_of_frame[TIGER1_FRAME_COUNT - sequence.frame_count :]
    if (
        name in ((Benchmark.OTB, "board"), (Benchmark.OTB, "twinnings"))
        and abs(len(row_of_frame) - sequence.frame_count) == 1
    ):
        # Their last row is 0,0,0,0, and some releases omit it.
        return np.append(row_of_frame, NO_ROW)[: sequence.frame_count]
    if name == (Benchmark.LASOT, "monkey-17"):
        return row_of_frame[: sequence.frame_count]
    return row_of_frame
