"""Crop geometry, shared by tracking and training."""

import math

import cv2
import numpy as np

from ..model_store.architecture import PADDING_VALUE
from .frame import WARP_NEAREST, Frame

PADDING_COLOR = (PADDING_VALUE,) * 4
"""The color outside the image."""
WARP_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
SUPERSAMPLING_SCALE = 3.0
"""Image pixels per crop pixel from which four evenly spread samples alias less than bilinear interpolation."""
TEMPLATE_SIZE_RATE = 0.5
"""Weight of a result's size in the size of the cumulative template. Networks are trained with this value."""


def compute_context_size(width: float, height: float) -> float:
    """Return the side of the square that contains a box and its context, as in SiamFC and SiamBAN."""
    margin = (width + height) / 2
    return math.sqrt((width + margin) * (height + margin))


def crop_square(frame: Frame, x: float, y: float, scale: float, size: int) -> np.ndarray:
    """Return a BGR square of `size` pixels centered on `x`, `y`. Each pixel covers `scale` pixels of the frame."""
    radius = scale * size / 2
    left, top = max(0, int(x - radius) - 1), max(0, int(y - radius) - 1)
    right, bottom = min(frame.width, int(x + radius) + 2), min(frame.height, int(y + radius) + 2)
    if left >= right or top >= bottom:
        return np.full((size, size, 3), PADDING_COLOR[0], np.uint8)
    supersample = scale >= SUPERSAMPLING_SCALE
    sample_count = 2 * size if supersample else size
    flags = WARP_NEAREST if supersample else WARP_BILINEAR
    pitch = scale * size / sample_count
    start = (pitch - 1) / 2 - radius
    matrix = np.array(((pitch, 0, x + start - left), (0, pitch, y + start - top)))
    region = frame.get_region(left, top, right, bottom)
    pixels = cv2.warpAffine(region, matrix, (sample_count, sample_count), None, flags, 0, PADDING_COLOR)
    return frame.to_bgr(cv2.resize(pixels, (size, size)) if supersample else pixels)
