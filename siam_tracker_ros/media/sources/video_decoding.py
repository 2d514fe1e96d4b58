"""PyAV plumbing that video files and live streams share."""

import math
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ...errors import InputError
from ...tracking.frame import Frame
from ..decoding import MAX_DECODED_PIXELS
from ..frames import PlainFrame
from .base import DEFAULT_FRAME_RATE

MAX_FRAME_RATE = 1000
OPEN_ARGUMENTS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith(("17.", "18.")) else {}
"""Older PyAV, which Python 3.10 is limited to, otherwise fails on a tag that is not UTF-8."""
ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
"""By the number of clockwise quarter turns."""


def open_container(url: str, name: str, options: dict[str, str], timeout: float | None = None) -> InputContainer:
    """Open `url` with FFmpeg's `options`. `name` is for error messages, and `timeout` is in seconds."""
    size_limit = {"max_pixels": str(MAX_DECODED_PIXELS)}
    try:
        container = av.open(url, container_options=options, options=size_limit, timeout=timeout, **OPEN_ARGUMENTS)
    except av.FFmpegError as error:
        cause = f"no answer in {timeout} s" if isinstance(error, av.ExitError) else error.strerror
        raise InputError(f"{name} is not a readable video: {cause}") from None  # The original shows any password.
    stream = get_video_stream(container)
    if stream is None or stream.codec_context is None:
        container.close()
        raise InputError(f"{name} is not a readable video: it has no video stream in a supported codec")
    stream.codec_context.options = dict(size_limit)
    stream.codec_context.thread_count = 1
    return container


def get_video_stream(container: InputContainer) -> av.VideoStream:
    """FFmpeg's choice, which passes over cover images and thumbnails."""
    return container.streams.best("video")  # type: ignore[return-value]


def get_frame_rate(stream: av.VideoStream) -> float:
    # A raw stream has no duration, and an average rate that is only FFmpeg's default.
    rates = (stream.average_rate if stream.duration else None, stream.guessed_rate, stream.average_rate)
    return next((float(rate) for rate in rates if rate and 0 < rate <= MAX_FRAME_RATE), DEFAULT_FRAME_RATE)


class FrameConverter:
    """Converts the decoded frames of one stream to upright frames."""

    def __init__(self) -> None:
        # One reformatter keeps its scaler, which is slow to set up.
        self._reformatter = VideoReformatter()
        self._orientation: tuple[bool, int] | None = None

    def convert(self, decoded: av.VideoFrame) -> Frame:
        if self._orientation is None:
            self._orientation = _read_orientation(decoded)
        is_mirrored, quarter_turns = self._orientation
        is_thermal = decoded.format.name.startswith("gray1")  # 10 to 16 bits.
        pixel_format = "gray16le" if is_thermal else "bgr24"
        pixels: np.ndarray = self._reformatter.reformat(decoded, format=pixel_format, threads=1).to_ndarray()
        if is_mirrored:
            pixels = cv2.flip(pixels, 1)
        if quarter_turns:
            pixels = cv2.rotate(pixels, ROTATIONS[quarter_turns])
        return PlainFrame(pixels)


def _read_orientation(decoded: av.VideoFrame) -> tuple[bool, int]:
    """From the display matrix: whether to mirror left to right, and then how many clockwise quarter turns to make."""
    side_data = decoded.side_data.get("DISPLAYMATRIX")  # type: ignore[call-overload]
    if side_data is None:
        return False, 0
    # The matrix maps (x, y) to (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    return a * d - b * c < 0, round(math.atan2(-c, d) / (math.pi / 2)) % 4
