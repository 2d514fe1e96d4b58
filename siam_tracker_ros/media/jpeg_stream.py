"""Encodes images as JPEG within a frame rate and a bit rate."""

import math

import cv2
import numpy as np

MIN_QUALITY = 10
QUALITY_DECREASE_RATIO = 0.75
QUALITY_INCREASE_STEP = 3


class JpegPacer:
    """Lowers the quality until an image fits its share of the bit rate. At `MIN_QUALITY`, it lowers the frame rate.

    The bits of any interval exceed the bit rate by at most one image.
    """

    def __init__(self) -> None:
        self._quality = 100
        self._last_time = -math.inf
        self._last_kilobits = 0.0

    def is_due(self, now: float, frame_rate: float, kilobit_rate: float) -> bool:
        return now - self._last_time >= max(1 / frame_rate, self._last_kilobits / kilobit_rate)

    def encode_image(
        self, image: np.ndarray, now: float, frame_rate: float, kilobit_rate: float, max_quality: int
    ) -> np.ndarray:
        self._quality = min(self._quality + QUALITY_INCREASE_STEP, max_quality)
        while True:
            data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self._quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[
                1
            ]
            self._last_kilobits = 8 * len(data) / 1000
            if self._last_kilobits <= kilobit_rate / frame_rate or self._quality <= MIN_QUALITY:
                self._last_time = now
                return data
            self._quality = max(MIN_QUALITY, int(QUALITY_DECREASE_RATIO * self._quality))
