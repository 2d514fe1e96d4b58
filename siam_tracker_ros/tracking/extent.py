"""Estimates the box of the object under a point, and checks that a box has something to track."""

import math
import re
from collections.abc import Sequence

import cv2
import numpy as np

from ..engines.extent_engine import EXTENT_CROP_SIZE, ExtentEngine, load_extent_engine
from ..errors import InputError
from .crop import crop_square
from .frame import Frame
from .scored_box import MIN_BOX_SIDE, ScoredBox
from .track import Box

MIN_CROP_SIDE = 24.0
"""In pixels of the frame."""
MAX_CROP_RATIO = 1.6
"""The largest crop's side, as a multiple of the frame's shorter side."""
SCALE_COUNT = 20
VOTE_EXPONENT = 2
"""Weights each scale's box by this power of its expected IoU."""
TEXTURE_MARGIN = 0.25
"""Of the box's side. A plain object has texture at its outline, which the margin includes."""
TEXTURE_GRID_SIZE = 16
MIN_TEXTURE_DEVIATION = 2.0
"""In 8-bit levels, after the grid's cells have averaged out the sensor noise."""
NO_TEXTURE_WARNING = "the box has no texture, so the track and its confidence are unreliable"


def parse_point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, re.split(r"[\s,;]+", text.strip(" []()")))
    except ValueError:
        raise InputError(f"a point is two numbers X,Y, not {text!r}") from None
    return x, y


def validate_point(point: Sequence[float], frame: Frame) -> tuple[float, float]:
    try:
        x, y = map(float, () if isinstance(point, str | bytes) else point)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the point must be two numbers x, y, not {point!r}") from None
    if not (0 <= x <= frame.width and 0 <= y <= frame.height):
        raise InputError(f"the point ({x:g}, {y:g}) lies outside the {frame.width}x{frame.height} image")
    return x, y


def estimate_box(frame: Frame, point: Sequence[float], engine: ExtentEngine | None = None) -> Box:
    """Predict a box at each of `SCALE_COUNT` scales, and average those that agree with the best-supported one."""
    x, y = validate_point(point, frame)
    engine = engine or load_extent_engine()
    max_side = max(MIN_CROP_SIDE, MAX_CROP_RATIO * min(frame.width, frame.height))
    boxes = []
    for index, side in enumerate(np.geomspace(MIN_CROP_SIDE, max_side, SCALE_COUNT)):
        crop = crop_square(frame, x, y, side / EXTENT_CROP_SIZE, EXTENT_CROP_SIZE)
        # Mirroring every second crop makes the errors of neighboring scales less correlated.
        is_mirrored = index % 2 == 1
        *distances, score = engine.predict_extent(cv2.flip(crop, 1) if is_mirrored else crop).tolist()
        left, top, right, bottom = (side * distance for distance in distances)
        if is_mirrored:
            left, right = right, left
        boxes.append(ScoredBox(x + (right - left) / 2, y + (bottom - top) / 2, left + right, top + bottom, score))
    weights = np.array([box.score for box in boxes]) ** VOTE_EXPONENT
    votes = np.array([[box.compute_iou(other) for other in boxes] for box in boxes]) ** 2 * weights
    best_votes = votes[np.argmax(votes.sum(1) * weights)]
    center_x, center_y, width, height, _ = np.average(boxes, 0, best_votes).tolist()
    left, right = _clip_interval(center_x, width, frame.width)
    top, bottom = _clip_interval(center_y, height, frame.height)
    return Box(left, top, right - left, bottom - top)


def _clip_interval(center: float, length: float, limit: int) -> tuple[float, float]:
    """Return the part of an interval between 0 and `limit`, extended to `MIN_BOX_SIDE` if it is shorter."""
    start = max(0.0, min(center - max(length, MIN_BOX_SIDE) / 2, limit - MIN_BOX_SIDE))
    return start, min(float(limit), max(center + length / 2, start + MIN_BOX_SIDE))


def has_texture(frame: Frame, box: Sequence[float]) -> bool:
    """Return whether a box that overlaps the frame contains more than a linear gradient and noise."""
    x, y, w, h = box
    left, top = int(max(0, x - TEXTURE_MARGIN * w)), int(max(0, y - TEXTURE_MARGIN * h))
    right = math.ceil(min(frame.width, x + (1 + TEXTURE_MARGIN) * w))
    bottom = math.ceil(min(frame.height, y + (1 + TEXTURE_MARGIN) * h))
    region = frame.get_region(left, top, right, bottom)
    grid = frame.to_bgr(cv2.resize(region, (TEXTURE_GRID_SIZE, TEXTURE_GRID_SIZE), interpolation=cv2.INTER_AREA))
    values = grid.reshape(-1, 3).astype(float)
    plane_basis = np.column_stack([*np.indices(grid.shape[:2]).reshape(2, -1), np.ones(len(values))])
    residuals = values - plane_basis @ np.linalg.lstsq(plane_basis, values, rcond=None)[0]
    return bool(residuals.std(0).max() >= MIN_TEXTURE_DEVIATION)
