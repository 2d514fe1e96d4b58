"""Moves back and forth in a source that can only be read forward."""

from collections import deque
from collections.abc import Iterator

from ...errors import InputError
from ..sources.base import Source, StampedFrame

MAX_CACHE_BYTES = 256 * 2**20
REWIND_FRAME_COUNT = 30
"""A step back past the cache reads this many frames, so that the next steps are instant."""


class FrameCursor:
    """Caches consecutive frames up to the last one read. Unreadable frames are passed over."""

    def __init__(self, source: Source, max_cache_bytes: int = MAX_CACHE_BYTES) -> None:
        self._source = source
        self._max_cache_bytes = max_cache_bytes
        self._frames: Iterator[StampedFrame] = source.read_frames()
        self._cache: deque[StampedFrame] = deque()
        if not self._read_next():
            raise InputError(f"{source.name} has no readable frames")
        self.current = self._cache[0]
        self._first_index = self.current.frame_index

    def move_next(self) -> bool:
        """Return False, without moving, at the last frame."""
        previous_index = self.current.frame_index
        self.move_to(previous_index + 1)
        return self.current.frame_index > previous_index

    def move_previous(self) -> bool:
        """Return False, without moving, at the first frame."""
        frame_index = self.current.frame_index
        if frame_index == self._first_index:
            return False
        rewind_count = REWIND_FRAME_COUNT
        while self._cache[0].frame_index >= frame_index:
            self._rewind(frame_index - rewind_count)
            self._read_until(frame_index)
            rewind_count *= 2
        self.current = next(frame for frame in reversed(self._cache) if frame.frame_index < frame_index)
        return True

    def move_to(self, frame_index: int) -> None:
        """Move to the first readable frame from `frame_index` on, or else to the last frame."""
        frame_index = max(frame_index, self._first_index)
        if not self._cache[0].frame_index <= frame_index <= self._cache[-1].frame_index + REWIND_FRAME_COUNT:
            self._rewind(frame_index)
        self._read_until(frame_index)
        later_frames = (frame for frame in self._cache if frame.frame_index >= frame_index)
        self.current = next(later_frames, self._cache[-1])

    def _rewind(self, frame_index: int) -> None:
        """Restart at `frame_index`. If no frame follows it, keep the present position."""
        frames = self._source.read_frames(max(0, frame_index))
        if first_frame := next(frames, None):
            self._frames = frames
            self._cache = deque([first_frame])

    def _read_until(self, frame_index: int) -> None:
        while self._cache[-1].frame_index < frame_index and self._read_next():
            pass

    def _read_next(self) -> bool:
        if (stamped_frame := next(self._frames, None)) is None:
            return False
        self._cache.append(stamped_frame)
        while len(self._cache) > max(2, self._max_cache_bytes // stamped_frame.frame.pixels.nbytes):
            self._cache.popleft()
        return True
