"""YCrCb histograms. They are robust to changes of pose, and complement the network, which uses little color."""

import cv2
import numpy as np

from ..crop import crop_square
from ..frame import Frame
from ..scored_box import ScoredBox

BIN_COUNTS = [8, 25, 25]
"""Of Y, Cr and Cb."""
INNER_RATIO = 0.8
"""The fraction of each side that is sampled; a box's border is mostly background."""
SAMPLE_COUNT = 24
"""Samples along the box's longer side."""
_CHANNELS = [0, 1, 2]
_RANGES = [0, 256] * 3
_LUMA_ROWS = (np.arange(256) * BIN_COUNTS[0] // 256 * BIN_COUNTS[1]).astype(np.uint8)
_RED_ROWS = (np.arange(256) * BIN_COUNTS[1] // 256).astype(np.uint8)


def _compute_frequencies(image: np.ndarray) -> np.ndarray:
    return cv2.calcHist([image], _CHANNELS, None, BIN_COUNTS, _RANGES) * np.float32(3 / image.size)


def compute_histogram(frame: Frame, box: ScoredBox) -> np.ndarray:
    """Return the square root of each bin's frequency, so that a dot product is the Bhattacharyya coefficient."""
    longer_side = max(box.w, box.h)
    pixels = crop_square(frame, box.x, box.y, INNER_RATIO * longer_side / SAMPLE_COUNT, SAMPLE_COUNT)
    left, top = (int((1 - side / longer_side) * (SAMPLE_COUNT - 1) / 2) for side in (box.w, box.h))
    inner = pixels[top : SAMPLE_COUNT - top, left : SAMPLE_COUNT - left]
    return np.sqrt(_compute_frequencies(cv2.cvtColor(inner, cv2.COLOR_BGR2YCrCb))).ravel()


def backproject_histogram(image: np.ndarray, histogram: np.ndarray, area_ratio: float) -> np.ndarray:
    """Return, from 0 to 255, how much more frequent each pixel's color is in `histogram` than in the BGR `image`.

    `area_ratio` is the fraction of the image that the target would cover.
    """
    image = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
    roots = histogram.reshape(BIN_COUNTS)
    ratios = roots / np.sqrt(_compute_frequencies(image) + np.float32(area_ratio) * roots * roots + np.float32(1e-6))
    # A table with three axes would need cv2.Mat, which not every build has, so Y and Cr share one axis.
    table = ratios.reshape(-1, BIN_COUNTS[2])
    luma, red, blue = cv2.split(image)
    rows = cv2.add(cv2.LUT(luma, _LUMA_ROWS), cv2.LUT(red, _RED_ROWS))
    return cv2.calcBackProject([rows, blue], [0, 1], table, [0, len(table), 0, 256], 255 / float(ratios.max()))
