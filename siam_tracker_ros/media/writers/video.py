"""Writes H.264 video with the tracks drawn in."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from ...errors import OutputError
from ...tracking.track import ResponseMap, Track
from ..drawing import draw_response_maps, draw_tracks, stack_horizontally
from ..sources.base import StampedFrame
from .base import Writer

CONTAINER_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "23"}
"""Slower presets would take several times as long as the tracker."""
BT601_COLORSPACE = 6
"""FFmpeg's AVCOL_SPC_SMPTE170M, which OpenCV converts to. Without the tag, players assume BT.709 for HD video."""
LIMITED_COLOR_RANGE = 1


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in CONTAINER_FORMATS:
        raise OutputError(f"the video {path} must end in one of {', '.join(CONTAINER_FORMATS)}")


class VideoWriter(Writer):
    """Writes 8-bit 4:2:0 H.264 at a constant frame rate, which browsers play from an MP4 file."""

    def __init__(self, path: Path, frame_rate: float, with_response_maps: bool = False) -> None:
        check_video_path(path)
        self.needs_response_maps = with_response_maps
        self._path = path
        self._frame_rate = Fraction(max(frame_rate, 0.001)).limit_denominator(1001)
        self._container: av.container.OutputContainer | None = None
        self._next_pts = 0
        self._first_frame_index: int | None = None

    def write(self, stamped_frame: StampedFrame, tracks: list[Track], maps: dict[str, ResponseMap]) -> None:
        image = draw_tracks(stamped_frame.frame, tracks)
        if self.needs_response_maps:
            image = stack_horizontally(image, draw_response_maps(maps, stamped_frame.frame, tracks))
        if self._first_frame_index is None:
            self._first_frame_index = stamped_frame.frame_index
        # A dropped or unreadable frame keeps its time, so that the video plays at the source's speed.
        self._next_pts = max(self._next_pts, stamped_frame.frame_index - self._first_frame_index)
        self.write_image(image)

    def write_image(self, image: np.ndarray) -> None:
        """Append a BGR image. One of another size than the first is resized."""
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 needs even sides.
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        with self._translate_errors():
            container = self._container or self._open_container(image.shape[1], image.shape[0])
            stream = container.streams.video[0]
            size = (stream.codec_context.width, stream.codec_context.height)
            if image.shape[1::-1] != size:
                image = cv2.resize(image, size)
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = self._next_pts
            self._next_pts += 1
            container.mux(stream.encode(frame))

    def close(self) -> None:
        container = self._container
        self._container = None
        if container is not None:
            with self._translate_errors(), container:
                container.mux(container.streams.video[0].encode(None))

    def _open_container(self, width: int, height: int) -> av.container.OutputContainer:
        container_format = CONTAINER_FORMATS[self._path.suffix.lower()]
        # With the index at the start, a browser plays the file while it loads.
        options = {"movflags": "+faststart"} if container_format in ("mp4", "mov") else {}
        container = av.open(f"file:{self._path.absolute()}", "w", container_format, container_options=options)
        encoder = container.add_stream("h264", self._frame_rate, dict(ENCODER_OPTIONS)).codec_context
        encoder.width = width
        encoder.height = height
        encoder.pix_fmt = "yuv420p"
        encoder.colorspace = BT601_COLORSPACE
        encoder.color_range = LIMITED_COLOR_RANGE
        encoder.thread_count = 1
        container.start_encoding()
        self._container = container
        return container

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OutputError(f"cannot write the video {self._path}: {error.strerror}") from error
