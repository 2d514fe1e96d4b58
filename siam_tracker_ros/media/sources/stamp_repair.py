"""Replaces isolated wrong header stamps in a recording."""

from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median_low
from typing import Protocol, TypeVar

from .base import NANOSECONDS_PER_SECOND

WINDOW_RADIUS = 3
"""The longest run of outliers that is repaired. A longer one is taken for a real clock change."""
MAX_DEVIATION_NANOSECONDS = NANOSECONDS_PER_SECOND


class Recorded(Protocol):
    @property
    def nanoseconds(self) -> int: ...

    @property
    def recorded_nanoseconds(self) -> int: ...


RecordedT = TypeVar("RecordedT", bound=Recorded)


def repair_stamps(messages: Iterable[RecordedT]) -> Iterator[tuple[RecordedT, int]]:
    """Yield each message with its stamp in nanoseconds, reading `WINDOW_RADIUS` messages ahead."""
    window: deque[tuple[int, int]] = deque(maxlen=2 * WINDOW_RADIUS + 1)
    pending: deque[RecordedT] = deque()
    for message in messages:
        window.append((message.nanoseconds, message.nanoseconds - message.recorded_nanoseconds))
        pending.append(message)
        if len(pending) > WINDOW_RADIUS:
            oldest = pending.popleft()
            yield oldest, _compute_stamp(oldest, window)
    for message in pending:
        yield message, _compute_stamp(message, window)


def _compute_stamp(message: Recorded, window: deque[tuple[int, int]]) -> int:
    """An outlier disagrees both with the neighboring stamps and with the recorder's clock.

    A pause of the camera or a clock change agrees with its neighbors, and so does a message that was delivered late.
    """
    stamps, offsets = zip(*window, strict=True)
    expected_nanoseconds = message.recorded_nanoseconds + median_low(offsets)
    deviation = min(abs(message.nanoseconds - median_low(stamps)), abs(message.nanoseconds - expected_nanoseconds))
    return expected_nanoseconds if len(window) > 2 and deviation > MAX_DEVIATION_NANOSECONDS else message.nanoseconds
