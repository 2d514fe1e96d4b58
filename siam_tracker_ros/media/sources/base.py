"""The interface of every frame source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...tracking.frame import Frame

DEFAULT_FRAME_RATE = 30.0
NANOSECONDS_PER_SECOND = 10**9
MAX_WARNING_COUNT = 20


class StampedFrame(NamedTuple):
    frame_index: int
    """From 0 at the start of the source. An unreadable or dropped frame leaves a gap."""
    nanoseconds: int
    frame: Frame
    frame_id: str = "camera"

    @property
    def stamp(self) -> float:
        """In seconds."""
        return self.nanoseconds / NANOSECONDS_PER_SECOND


class Source(ABC):
    """Frames are read one at a time, so memory does not grow with the frame count."""

    is_live = False
    """A live source cannot be read twice, and drops the frames that its reader is too slow for."""

    def __init__(self, name: str, frame_count: int | None = None, frame_rate: float = DEFAULT_FRAME_RATE) -> None:
        self.name = name
        self.frame_rate = frame_rate
        self.estimated_frame_count = frame_count
        """Known without reading the source; good enough for a progress bar."""
        self._warnings: list[str] = []

    @property
    def frame_count(self) -> int | None:
        """Exact for an intact recording, and None for a live source."""
        return self.estimated_frame_count

    @property
    def warnings(self) -> list[str]:
        """Why frames are missing or damaged. Complete once the source has been read."""
        return self._warnings

    @abstractmethod
    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        """Yield the readable frames whose index is at least `start_index`."""

    def get_files(self) -> list[Path]:
        """The local files that make up the source."""
        return []

    def get_nominal_nanoseconds(self, frame_index: int) -> int:
        """The time of a frame at a constant `frame_rate`."""
        return round(frame_index / self.frame_rate * NANOSECONDS_PER_SECOND)

    def add_warning(self, warning: str) -> None:
        if warning in self._warnings or len(self._warnings) > MAX_WARNING_COUNT:
            return
        is_over_limit = len(self._warnings) == MAX_WARNING_COUNT
        self._warnings.append(f"further warnings about {self.name} are omitted" if is_over_limit else warning)


def format_stamp(nanoseconds: int) -> str:
    """Seconds with nine decimals, without the rounding error of a float."""
    seconds, remainder = divmod(abs(nanoseconds), NANOSECONDS_PER_SECOND)
    return f"{'-' if nanoseconds < 0 else ''}{seconds}.{remainder:09d}"
