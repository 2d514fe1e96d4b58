"""A target's depth, from a registered depth image that has holes, background and occluders inside the box."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..errors import InputError
from ..tracking.track import Box
from .camera import MAX_ASPECT_RATIO_ERROR, Camera

DEPTH_TYPES = {"16UC1": "u2", "MONO16": "u2", "32FC1": "f4"}
MILLIMETER = 0.001
SURFACE_DEPTH_RATIO = 1.12
"""Samples whose depths differ by less than this factor belong to one surface."""
MIN_SURFACE_SCORE = 0.2
SURROUND_WEIGHT = -0.5
"""A surface that also surrounds the box is probably background. Above -1, a flat target on a wall still scores."""
GATE_RATIO = 0.1
GATE_METERS = 0.15
GATE_SPEED = 2.0
INITIAL_GATE_SPEED = 15.0
"""m/s of unexplained change in depth that the gate admits; the second applies until the rate is measured."""
RATE_SMOOTHING = 0.3
MAX_MEMORY_SECONDS = 3.0
"""The previous depth is forgotten after this time, so that a wrong one cannot block a target forever."""

# A fixed grid over the box and its surround, in box sizes from the center, makes the cost independent of resolution.
_GRID_SIZE = 16
_GRID_EXTENT = 1.4
_GRID = np.linspace(-_GRID_EXTENT / 2, _GRID_EXTENT / 2, _GRID_SIZE)
_IS_INSIDE = np.outer(abs(_GRID) < 0.5, abs(_GRID) < 0.5).ravel()
_INNER_WEIGHTS = _IS_INSIDE * np.exp(-8 * np.add.outer(_GRID**2, _GRID**2)).ravel()
_WEIGHTS = np.where(_IS_INSIDE, _INNER_WEIGHTS / _INNER_WEIGHTS.sum(), SURROUND_WEIGHT / (~_IS_INSIDE).sum())


class DepthImage(NamedTuple):
    pixels: np.ndarray
    """Depth along the optical axis: uint16 in millimeters, or floats in meters. 0, NaN and inf are holes."""
    age: float = 0.0
    """Seconds by which it precedes the tracked image; negative if it is newer."""


def decode_depth_message(message: Any) -> np.ndarray:
    """Return a view of the pixels of a sensor_msgs/Image."""
    if not (type_code := DEPTH_TYPES.get(message.encoding.upper())):
        raise InputError(f"the depth encoding must be 16UC1 or 32FC1, not {message.encoding!r}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + type_code)
    height, width, step = message.height, message.width, message.step
    if not 0 < width * dtype.itemsize <= step or not 0 < height * step <= len(message.data):
        raise InputError(f"a {width}x{height} depth image with step {step} cannot have {len(message.data)} bytes")
    return np.ndarray((height, width), dtype, message.data, strides=(step, dtype.itemsize))


def validate_depth_image(pixels: np.ndarray, camera: Camera) -> None:
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.char not in "Hfd":
        raise InputError(f"depth must be a 2-D array of uint16 or floats, not {pixels.dtype} of shape {pixels.shape}")
    height, width = pixels.shape
    if abs(width * camera.height / (height * camera.width) - 1) > MAX_ASPECT_RATIO_ERROR:
        raise InputError(f"the {width}x{height} depth is not registered to the {camera.width}x{camera.height} image")


def _sample_grid(pixels: np.ndarray, box: Box, camera: Camera) -> np.ndarray:
    if not (pixels.dtype.isnative and pixels.flags.aligned):
        pixels = pixels.astype(np.float32)
    scale_x = pixels.shape[1] / camera.width
    scale_y = pixels.shape[0] / camera.height
    step = _GRID_EXTENT / (_GRID_SIZE - 1)
    offset = (1 - _GRID_EXTENT) / 2
    matrix = (
        (step * box.w * scale_x, 0.0, (box.x + offset * box.w) * scale_x - 0.5),
        (0.0, step * box.h * scale_y, (box.y + offset * box.h) * scale_y - 0.5),
    )
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(pixels, np.array(matrix), (_GRID_SIZE, _GRID_SIZE), None, flags, cv2.BORDER_REPLICATE)
    return samples.astype(np.float64).ravel()


def measure_depth(
    pixels: np.ndarray, box: Box, camera: Camera, gate: tuple[float, float] = (0, math.inf)
) -> float | None:
    """Return the median depth in meters of the box's main surface, preferring one inside `gate`, or None."""
    samples = _sample_grid(pixels, box, camera)
    order = samples.argsort()
    samples = samples[order]
    unit = MILLIMETER if pixels.dtype.kind == "u" else 1.0
    # 65535 is a saturated 16-bit sample. NaN sorts last.
    limits = (1e-6, 65535 if unit == MILLIMETER else math.inf, gate[0] / unit, gate[1] / unit)
    first, end, gate_first, gate_end = samples.searchsorted(limits).tolist()
    if first >= end:
        return None
    depths = samples[first:end]
    weights = _WEIGHTS[order[first:end]]
    # A surface begins at each sample and extends over SURFACE_DEPTH_RATIO. Equal samples share their surface.
    starts = depths.searchsorted(depths)
    stops = depths.searchsorted(depths * SURFACE_DEPTH_RATIO)
    sums = np.zeros(len(depths) + 1)
    np.add.accumulate(weights, out=sums[1:])
    scores = sums[stops] - sums[starts]
    for offset, stop in ((max(gate_first - first, 0), max(gate_end - first, 0)), (0, len(scores))):
        if not len(gated_scores := scores[offset:stop]):
            continue
        best = offset + int(gated_scores.argmax())
        if scores.item(best) >= MIN_SURFACE_SCORE:
            start = starts.item(best)
            inner_sums = np.add.accumulate(np.maximum(weights[start : stops.item(best)], 0.0))
            return unit * depths.item(start + int(inner_sums.searchsorted(inner_sums.item(-1) / 2)))
    return None


class DepthGate:
    """The interval in which one target's next depth is plausible. A nearer surface is an occluder."""

    def __init__(self) -> None:
        self.rate: float | None = None
        """m/s."""
        self._depth = 0.0
        self._time = -math.inf
        self._occlusion_time = -math.inf

    def get_interval(self, time: float) -> tuple[float, float]:
        if time - self._time > MAX_MEMORY_SECONDS:
            return 0.0, math.inf
        speed = INITIAL_GATE_SPEED if self.rate is None else GATE_SPEED + abs(self.rate)
        tolerance = GATE_RATIO * self._depth + GATE_METERS
        # A target cannot pass through its occluder, so the near limit does not advance during an occlusion.
        near_seconds = abs(time - max(self._time, self._occlusion_time))
        return self._depth - tolerance - speed * near_seconds, self._depth + tolerance + speed * abs(time - self._time)

    def record_occlusion(self, time: float) -> None:
        self._occlusion_time = time

    def record_depth(self, time: float, depth: float) -> None:
        elapsed = time - self._time
        if elapsed > MAX_MEMORY_SECONDS:
            self.rate = None
        elif elapsed > 1e-3:
            rate = (depth - self._depth) / elapsed
            self.rate = rate if self.rate is None else self.rate + RATE_SMOOTHING * (rate - self.rate)
        self._depth = depth
        self._time = time
