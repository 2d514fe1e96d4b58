"""Assigns the rows of a label table to the frames of a recording."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...media.sources.base import Source
from .table import LabelTable

NO_ROW, ABSENT = -1, -2
"""Entries of `align_rows`: the frame is unlabeled, or the file marks an absence without a row of numbers."""
ALL_OBJECTS = "all"
MAX_LISTED_IDS = 20
MAX_FRAME_COUNT = 10**7


def select_objects(table: LabelTable, object_id: str | None) -> dict[str, np.ndarray]:
    """Return a row mask for each selected object. The key is empty unless `object_id` is `ALL_OBJECTS`."""
    if table.object_ids is None or (len(ids := list(dict.fromkeys(table.object_ids))) == 1 and object_id is None):
        return {"": np.ones(len(table.regions), bool)}
    if object_id in ids or (object_id == ALL_OBJECTS and len(ids) == 1):
        return {"": table.object_ids == (object_id if object_id in ids else ids[0])}
    if object_id == ALL_OBJECTS:
        return {id: table.object_ids == id for id in ids}
    cause = f"has no object {object_id!r}" if object_id else f"has {len(ids)} objects"
    listed_ids = ", ".join(ids[:MAX_LISTED_IDS] + (["..."] if len(ids) > MAX_LISTED_IDS else []))
    raise InputError(f"{table.path} {cause}; pass --id with {ALL_OBJECTS} or one of: {listed_ids}")


def align_rows(
    table: LabelTable,
    selection: np.ndarray,
    frame_count: int,
    open_source: Callable[[], Source],
    first_frame_number: int | None = None,
) -> np.ndarray:
    """Return, for each frame, the index of its row among `selection`, `NO_ROW` or `ABSENT`.

    The result is longer or shorter than `frame_count` if the file has another number of frames.
    """
    rows = np.flatnonzero(selection)
    if table.frame_numbers is not None:
        frame_indices = _convert_frame_numbers(table, table.frame_numbers, frame_count, first_frame_number)
        row_of_frame = _assign_by_index(table, rows, frame_indices, frame_count)
    elif table.stamps is not None and len(rows) == frame_count:
        # With a row for each frame, the order suffices, and the stamps may be from another clock.
        order: np.ndarray = np.argsort(table.stamps[rows], kind="stable")
        row_of_frame = rows[order]
    elif table.stamps is not None:
        row_of_frame = _assign_by_stamp(table.path, rows, table.stamps[rows], frame_count, open_source())
    else:
        row_of_frame = _insert_empty_rows(rows, table.empty_row_positions, frame_count)
    return row_of_frame


def gather_rows(values: np.ndarray, row_of_frame: np.ndarray, default: float | str) -> np.ndarray:
    """Return each frame's entry of `values`, and `default` for a frame without a row."""
    gathered = values[row_of_frame.clip(0)]
    gathered[row_of_frame < 0] = default
    return gathered


def _insert_empty_rows(rows: np.ndarray, positions: list[int], frame_count: int) -> np.ndarray:
    """A row of empty cells is an absence in some files and padding in others. The frame count decides."""
    missing_count = frame_count - len(rows)
    if 0 < missing_count <= len(positions) and all(position == len(rows) for position in positions[missing_count:]):
        return np.insert(rows, positions[:missing_count], ABSENT)
    return rows


def _convert_frame_numbers(table: LabelTable, numbers: np.ndarray, frame_count: int, first: int | None) -> np.ndarray:
    lowest, highest = int(numbers.min()), int(numbers.max())
    if first is None:
        first = table.first_frame_number
        if highest - lowest + 1 == frame_count:
            first = lowest
        elif first is None and highest == frame_count:
            first = 1
        elif first is None and lowest == 1:
            raise InputError(f"{table.path} starts at frame 1 and may count from 0 or 1; pass --first-frame 0 or 1")
    indices = numbers - (first or 0)
    if indices.min() < 0 or indices.max() >= max(frame_count, MAX_FRAME_COUNT):
        raise InputError(
            f"{table.path} has frames {lowest} to {highest}, but the recording has {frame_count}, counted from "
            f"{first or 0}; --first-frame sets the number of its first frame"
        )
    return indices


def _assign_by_index(table: LabelTable, rows: np.ndarray, frame_indices: np.ndarray, frame_count: int) -> np.ndarray:
    row_of_frame = np.full(max(frame_count, frame_indices.max() + 1), NO_ROW)
    # A file without two consecutive frames is sparse, whatever its format.
    if table.omits_absences and (np.diff(np.unique(frame_indices)) == 1).any():
        row_of_frame[frame_indices.min() : frame_indices.max() + 1] = ABSENT
    row_of_frame[frame_indices[rows]] = rows
    assigned = np.nan_to_num(table.regions[row_of_frame[frame_indices[rows]]])
    if (conflicts := (assigned != np.nan_to_num(table.regions[rows])).any(1)).any():
        assert table.frame_numbers is not None
        raise InputError(f"{table.path} has different boxes for frame {table.frame_numbers[rows][conflicts][0]}")
    return row_of_frame


def _assign_by_stamp(path: Path, rows: np.ndarray, stamps: np.ndarray, frame_count: int, source: Source) -> np.ndarray:
    frame_stamps = np.array([(stamped.frame_index, stamped.stamp) for stamped in source.read_frames()]).reshape(-1, 2)
    if not len(frame_stamps):
        raise InputError(f"{source.name} has no readable frame")
    if len(np.unique(stamps)) < len(stamps):
        raise InputError(f"{path} has several rows with one stamp; save the stamps with all their digits")
    matches, is_near_frame = match_stamps(frame_stamps[:, 1], stamps)
    if not is_near_frame.all() and not source.warnings:
        raise InputError(
            f"{path}: no frame has the stamp {stamps[is_near_frame.argmin()]:.3f} s; "
            f"the stamps of {source.name} run from {frame_stamps[0, 1]:.3f} to {frame_stamps[-1, 1]:.3f} s"
        )
    row_of_frame = np.full(max(frame_count, int(frame_stamps[-1, 0]) + 1), NO_ROW)
    row_of_frame[frame_stamps[:, 0].astype(int)] = gather_rows(rows, matches, NO_ROW)
    return row_of_frame


def match_stamps(frame_stamps: np.ndarray, label_stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's nearest label or `NO_ROW`, and whether each label is within half a frame interval of one."""
    order = np.argsort(frame_stamps, kind="stable")
    times = frame_stamps[order]
    tolerance = np.median(np.diff(times)) / 2 if len(times) > 1 else 0
    nearest = np.searchsorted(times[:-1] + np.diff(times) / 2, label_stamps)
    distances = np.abs(times[nearest] - label_stamps)
    is_near_frame = distances <= tolerance + 1e-6
    labels = np.flatnonzero(is_near_frame)[np.argsort(distances[is_near_frame], kind="stable")]
    frames, first_positions = np.unique(order[nearest[labels]], return_index=True)
    matches = np.full(len(times), NO_ROW)
    matches[frames] = labels[first_positions]
    return matches, is_near_frame
