"""A box in center format, with a score."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .crop import compute_context_size
from .frame import Frame
from .track import Box

MIN_BOX_SIDE = 4
MAX_COORDINATE = 1e9
EDGE_DISTANCE = 0.55
"""A box whose center is nearer to the frame's border than this fraction of its side touches that border."""


class ScoredBox(NamedTuple):
    x: float
    y: float
    w: float
    h: float
    score: float = 1.0

    @property
    def context_size(self) -> float:
        return compute_context_size(self.w, self.h)

    def to_box(self) -> Box:
        return Box(self.x - self.w / 2, self.y - self.h / 2, self.w, self.h)

    def with_center(self, other: "ScoredBox") -> "ScoredBox":
        """Return this size with the center and score of `other`."""
        return ScoredBox(other.x, other.y, self.w, self.h, other.score)

    def interpolate_size(self, other: "ScoredBox", rate: float) -> "ScoredBox":
        """Return the center and score of `other`, with this size moved toward its size by `rate`."""
        width, height = self.w + rate * (other.w - self.w), self.h + rate * (other.h - self.h)
        return ScoredBox(other.x, other.y, width, height, other.score)

    def rescale(self, scale_x: float, scale_y: float) -> "ScoredBox":
        return ScoredBox(self.x * scale_x, self.y * scale_y, self.w * scale_x, self.h * scale_y, self.score)

    def transform_center(self, homography: np.ndarray) -> "ScoredBox":
        """Map the center through a 3x3 matrix. A center that it maps behind the camera is unchanged."""
        x, y, depth = (homography @ (self.x, self.y, 1.0)).tolist()
        is_valid = depth > 0 and max(abs(x), abs(y)) < MAX_COORDINATE * depth
        return self._replace(x=x / depth, y=y / depth) if is_valid else self

    def clip_to_frame(self, frame: Frame) -> "ScoredBox":
        """Clamp the center to the frame, and each side between `MIN_BOX_SIDE` and the frame's."""
        x, y, w, h, score = self
        width, height = frame.width, frame.height
        if 0 <= x <= width and 0 <= y <= height and MIN_BOX_SIDE <= w <= width and MIN_BOX_SIDE <= h <= height:
            return self
        return ScoredBox(
            float(min(max(x, 0), width)),
            float(min(max(y, 0), height)),
            float(max(min(w, width), MIN_BOX_SIDE)),
            float(max(min(h, height), MIN_BOX_SIDE)),
            score,
        )

    def touches_edge(self, frame: Frame) -> bool:
        x, y, w, h, _ = self
        return min(x, frame.width - x) < EDGE_DISTANCE * w or min(y, frame.height - y) < EDGE_DISTANCE * h

    def compute_distance(self, other: "ScoredBox") -> float:
        """Return the distance between the centers, in context sides of this box."""
        return math.hypot(other.x - self.x, other.y - self.y) / compute_context_size(self.w, self.h)

    def compute_iou(self, other: "ScoredBox") -> float:
        x, y, w, h, _ = self
        other_x, other_y, other_w, other_h, _ = other
        width = min(w, other_w, (w + other_w) / 2 - abs(x - other_x))
        height = min(h, other_h, (h + other_h) / 2 - abs(y - other_y))
        if width <= 0 or height <= 0:
            return 0.0
        return width * height / (w * h + other_w * other_h - width * height)


BoxTransform = Callable[[ScoredBox], ScoredBox]
"""Maps a stored box to the current frame's coordinates, after camera motion or a change of resolution."""
