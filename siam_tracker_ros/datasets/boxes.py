"""Conversions and overlaps of arrays of boxes. A box is x, y, w, h."""

import sys

import numpy as np


def convert_corners(corners: np.ndarray) -> np.ndarray:
    """Convert rows of x1, y1, x2, y2."""
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def convert_centers(centers: np.ndarray) -> np.ndarray:
    """Convert rows of cx, cy, w, h."""
    return np.hstack([centers[:, :2] - centers[:, 2:] / 2, centers[:, 2:]])


def compute_bounding_boxes(regions: np.ndarray) -> np.ndarray:
    """Return the boxes around rows of polygon points. Rows of four values are already boxes."""
    if regions.shape[1] == 4:
        return regions
    points = regions.reshape(len(regions), -1, 2)
    return np.hstack([points.min(1), np.ptp(points, axis=1)])


def compute_ious(boxes: np.ndarray, other_boxes: np.ndarray) -> np.ndarray:
    """Return the intersection over union row by row; 0 where either box is NaN."""
    top_left = np.maximum(boxes[:, :2], other_boxes[:, :2])
    bottom_right = np.minimum(boxes[:, :2] + boxes[:, 2:], other_boxes[:, :2] + other_boxes[:, 2:])
    intersections = np.maximum(bottom_right - top_left, 0).prod(1)
    unions = boxes[:, 2:].prod(1) + other_boxes[:, 2:].prod(1) - intersections
    return np.fmin(np.fmax(intersections / (unions + sys.float_info.epsilon), 0), 1)


def convert_box_format(values: np.ndarray, box_format: str) -> np.ndarray:
    """Convert rows of `xywh`, `xyxy` or `cxcywh` to `xywh`."""
    return {"xywh": np.array, "xyxy": convert_corners, "cxcywh": convert_centers}[box_format](values)


def convert_to_polygons(boxes: np.ndarray) -> np.ndarray:
    """Return the four corners of each box as one row."""
    return (boxes[:, None, :2] + boxes[:, None, 2:] * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])).reshape(-1, 8)


def has_area(boxes: np.ndarray) -> np.ndarray:
    return np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1)
