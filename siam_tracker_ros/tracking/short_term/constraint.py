"""SiamSDP's flexible spatiotemporal constraint, equations 12 to 18."""

import math
from functools import lru_cache

import numpy as np

from ...engines.base import FeatureMaps
from ...model_store.architecture import Architecture


def compute_feature_distance(first: FeatureMaps, result: FeatureMaps) -> float:
    """Equation 13: the sum over channels of the Euclidean distance between maps, averaged over levels."""
    distances = [(((a - b) ** 2).sum((2, 3)) ** 0.5).sum() for a, b in zip(first, result, strict=True)]
    return float(sum(distances)) / len(distances)


@lru_cache(maxsize=256)
def create_window(architecture: Architecture, relaxation: float) -> tuple[float, ...]:
    """Equations 16 to 18, over all candidates: a Hann window at 0, flat at 1, geometric in between."""
    offsets = architecture.first_cell_offset / architecture.stride + np.arange(architecture.response_size)
    hann = np.cos(np.pi * offsets / (architecture.response_size + 1)) ** 2
    relaxed = np.outer(hann, hann).ravel() ** (1 - relaxation)
    return tuple(relaxed.tolist()) * architecture.candidates_per_cell


class FlexibleConstraint:
    """Counts the consecutive frames whose result is unusually far from the first template."""

    def __init__(self) -> None:
        self.triggered_frames = 0
        self._count = 0
        self._mean = 0.0
        self._squared_error = 0.0

    def observe_distance(self, distance: float, margin: float, frame_count: int = 1) -> None:
        """Equations 12 and 14, where the paper has a margin of 0. The result stands for `frame_count` frames."""
        deviation = math.sqrt(self._squared_error / self._count) if self._count else math.inf
        triggered = self._count > 0 and distance > self._mean + margin * deviation
        self.triggered_frames = self.triggered_frames + frame_count if triggered else 0
        self._count += 1
        delta = distance - self._mean
        self._mean += delta / self._count
        self._squared_error += delta * (distance - self._mean)

    def get_relaxation(self, frames_to_flat: int) -> float:
        return min(self.triggered_frames, frames_to_flat) / frames_to_flat
