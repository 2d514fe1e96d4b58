"""Selects a range of a source by frame index or by time."""

import re
from collections.abc import Generator

from ...errors import SettingsError
from .base import NANOSECONDS_PER_SECOND, Source, StampedFrame

Position = int | float
"""An int is a frame index, and a float is seconds from the first frame."""
TIME_TOLERANCE_SECONDS = 1e-6


def parse_position(text: str) -> Position:
    """`120` is a frame index; `4.5s`, `4.5`, `1:30` and `1:00:30` are times."""
    text = text.strip().lower()
    if text.isdecimal():
        return int(text)
    if not (match := re.fullmatch(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?", text)):
        raise SettingsError(f"{text!r} is neither a frame index, such as 120, nor a time, such as 4.5s or 1:30")
    return 3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3])


def slice_frames(
    source: Source, start: Position = 0, end: Position | None = None
) -> Generator[StampedFrame, None, None]:
    """Yield the frames from `start` up to, but not including, `end`."""
    first_nanoseconds = None

    def has_reached(stamped_frame: StampedFrame, position: Position) -> bool:
        if isinstance(position, int):
            return stamped_frame.frame_index >= position
        elapsed_seconds = (stamped_frame.nanoseconds - (first_nanoseconds or 0)) / NANOSECONDS_PER_SECOND
        return elapsed_seconds >= position - TIME_TOLERANCE_SECONDS

    needs_first_stamp = isinstance(start, float) or isinstance(end, float)
    has_started = False
    for stamped_frame in source.read_frames(0 if needs_first_stamp else int(start)):
        if first_nanoseconds is None:
            first_nanoseconds = stamped_frame.nanoseconds
        if end is not None and has_reached(stamped_frame, end):
            return
        has_started = has_started or has_reached(stamped_frame, start)
        if has_started:
            yield stamped_frame
