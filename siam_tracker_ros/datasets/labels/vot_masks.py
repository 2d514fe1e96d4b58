"""The run-length masks of VOT 2020 and later: `mX,Y,W,H,RUN,RUN,...`."""

import re

import numpy as np

MASK_PATTERN = re.compile(r"m-?\d+")


def compute_mask_box(cells: list[str]) -> list[float]:
    """Return the bounding box of a mask; NaN if it is empty. Runs alternate, background first, row by row."""
    left, top, width, height, *runs = (int(cell.removeprefix("m")) for cell in cells)
    if min(width, height, *runs) < 0 or sum(runs) > width * height:
        raise ValueError("the runs do not fit the mask's size")
    lengths = np.array(runs[1::2], float)
    last = np.cumsum(np.array(runs, float))[1::2][lengths > 0] - 1
    if not len(last):
        return [np.nan] * 4
    first = last - lengths[lengths > 0] + 1
    wraps = (first // width != last // width).any()
    x1, x2 = (0, width - 1) if wraps else ((first % width).min(), (last % width).max())
    y1, y2 = first[0] // width, last[-1] // width
    return [left + x1, top + y1, x2 - x1 + 1, y2 - y1 + 1]
