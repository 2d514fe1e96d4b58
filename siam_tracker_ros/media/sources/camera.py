"""A local camera, through OpenCV."""

import time
from collections.abc import Generator
from functools import partial

import cv2

from ...errors import InputError
from ...tracking.frame import Frame
from .base import DEFAULT_FRAME_RATE
from .live import LiveSource, ReceivedFrame


class Camera(LiveSource):
    def __init__(self, device: str) -> None:
        """`device` is an index or a device path."""
        self._device = device
        self._capture: cv2.VideoCapture | None = self._open_capture()
        frame_rate = self._capture.get(cv2.CAP_PROP_FPS)
        super().__init__(f"camera {device}", frame_rate=frame_rate if frame_rate > 0 else DEFAULT_FRAME_RATE)

    def _open_capture(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(int(self._device)) if self._device.isdecimal() else cv2.VideoCapture(self._device)
        if not capture.isOpened():
            raise InputError(f"cannot open camera {self._device}")
        return capture

    def _receive_frames(self) -> Generator[ReceivedFrame, None, None]:
        capture = self._capture or self._open_capture()
        self._capture = None
        try:
            while True:
                has_frame, pixels = capture.read()
                if not has_frame:
                    return
                yield time.time_ns(), partial(Frame, pixels)
        finally:
            capture.release()
