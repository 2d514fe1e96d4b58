"""A video recording, decoded by PyAV."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

from av.container import InputContainer

from .base import NANOSECONDS_PER_SECOND, Source, StampedFrame
from .video_decoding import FrameConverter, get_frame_rate, get_video_stream, open_container
from .video_reader import DecodedFrame, SeekPoint, VideoReader

MIN_SEEK_POINT_SPACING = 30
"""In frames."""


class Video(Source):
    def __init__(self, name: str, open_input: Callable[[], InputContainer], path: Path | None = None) -> None:
        self._open_input = open_input
        self._path = path
        self._seek_points: list[SeekPoint] = []
        with open_input() as container:
            super().__init__(name, frame_rate=get_frame_rate(get_video_stream(container)))
            self.estimated_frame_count = self._create_reader(container).estimate_frame_count()

    @cached_property
    def frame_count(self) -> int:
        """Reads the whole file, since headers give only an estimate."""
        with self._open_input() as container:
            return self._create_reader(container).count_frames()

    def get_files(self) -> list[Path]:
        return [self._path] if self._path else []

    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        converter = FrameConverter()
        for frame_index, seconds, decoded in self._decode_from(start_index):
            last_seek_index = self._seek_points[-1].frame_index if self._seek_points else 0
            if frame_index >= last_seek_index + MIN_SEEK_POINT_SPACING and decoded.key_frame and decoded.pts:
                self._seek_points.append(SeekPoint(frame_index, seconds, decoded.pts))
            if frame_index >= start_index:
                yield StampedFrame(frame_index, round(seconds * NANOSECONDS_PER_SECOND), converter.convert(decoded))

    def _decode_from(self, start_index: int) -> Iterator[DecodedFrame]:
        """An index cannot be computed from a time, so only key frames that an earlier pass has numbered are sought."""
        count = bisect_right(self._seek_points, start_index, key=lambda point: point.frame_index)
        # In some formats a seek lands one key frame late, or nowhere.
        for seek_point in [*reversed(self._seek_points[max(0, count - 2) : count]), None]:
            with self._open_input() as container:
                frames = self._create_reader(container).read_frames(seek_point)
                if first_frame := next(frames, None):
                    yield first_frame
                    yield from frames
                    return

    def _create_reader(self, container: InputContainer) -> VideoReader:
        return VideoReader(container, self.frame_rate, lambda text: self.add_warning(f"{self.name} {text}"))


def open_video_file(path: Path) -> Video:
    """A local file may refer to other local files, as a playlist does, but never to the network."""
    options = {"protocol_whitelist": "file"}
    if path.suffix.lower() == ".avi":
        # Read by the index. Otherwise the frames that follow damage take the timestamps of the lost ones.
        options["fflags"] = "+sortdts"
    # The prefix keeps a colon in the name from being read as a protocol.
    return Video(str(path), partial(open_container, f"file:{path.absolute()}", str(path), options), path)
