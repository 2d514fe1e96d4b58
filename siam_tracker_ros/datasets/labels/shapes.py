"""Tests on the values of a file without a header, which decide its format or show it to be ambiguous."""

import numpy as np

MOT_COLUMN_COUNTS = range(7, 11)
MAX_DIAGONAL_OFFSET_RATIO = 0.15
"""In a rotated box, the distance between the midpoints of the two diagonals, relative to their mean length."""
MIN_ROTATED_BOX_RATIO = 0.9
MAX_CORNER_SPREAD_RATIO = 1.25
"""The spread of column 3 minus column 1, relative to column 3's. It is 1.5 for x, w of a box that grows in place."""
MIN_RELIABLE_ROW_COUNT = 10
"""With fewer rows, half of that ratio applies."""


def is_mot(values: np.ndarray) -> bool:
    """Whether the rows are frame, id, x, y, w, h, confidence, with one row for each frame and id."""
    if values.shape[1] not in MOT_COLUMN_COUNTS or not np.isfinite(values).all():
        return False
    keys = values[:, :2]
    has_integer_keys = (keys == keys.round()).all() and (keys >= (0, -1)).all()
    return bool(has_integer_keys and (np.abs(values[:, 6]) <= 1).all() and len(np.unique(keys, axis=0)) == len(keys))


def is_rotated_box(values: np.ndarray) -> bool:
    """Whether nearly all rows are the four corners of a rectangle, as in VOT."""
    if values.shape[1] != 8:
        return False
    corners = values[np.isfinite(values).all(1)].reshape(-1, 4, 2)
    diagonal_lengths = np.linalg.norm(corners[:, :2] - corners[:, 2:], axis=2).mean(1)
    midpoints = (corners[:, :2] + corners[:, 2:]) / 2
    offsets = np.linalg.norm(midpoints[:, 0] - midpoints[:, 1], axis=1)
    return bool((offsets <= MAX_DIAGONAL_OFFSET_RATIO * diagonal_lengths).sum() >= MIN_ROTATED_BOX_RATIO * len(corners))


def resembles_corners(values: np.ndarray) -> bool:
    """Whether the last two columns exceed the first two and move with them, as x2, y2 do and w, h do not."""
    values = values[(values[:, 2:] > 0).all(1) & np.isfinite(values).all(1)]
    sizes = values[:, 2:] - values[:, :2]
    if len(values) < 2 or not (sizes > 0).all():
        return False
    max_ratio = MAX_CORNER_SPREAD_RATIO if len(values) >= MIN_RELIABLE_ROW_COUNT else MAX_CORNER_SPREAD_RATIO / 2
    return bool(sizes.std(0).sum() < max_ratio * values[:, 2:].std(0).sum())
