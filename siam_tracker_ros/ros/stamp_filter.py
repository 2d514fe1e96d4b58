"""Converts header stamps, which may be missing, repeated, corrupt or discontinuous, into a monotonic timeline."""

from collections import deque
from enum import Enum, auto
from statistics import median_low
from typing import NamedTuple

from ..media.sources.base import NANOSECONDS_PER_SECOND

MAX_LEAD_SECONDS = 1.0
MAX_LEAD_FRAMES = 10
"""A stamp may advance by the larger of these two beyond the time between arrivals, as it does in a fast replay."""


class StampStatus(Enum):
    VALID = auto()
    MISSING = auto()
    """Zero, like the previous stamp. A single zero is valid: a replayed video starts there."""
    REPEATED = auto()
    DISCONTINUOUS = auto()
    """The next stamp decides whether this is an outlier or the first stamp after a jump."""


class FilteredStamp(NamedTuple):
    time: float
    """Seconds. Equal to the header stamp until the first jump, and never decreasing."""
    status: StampStatus = StampStatus.VALID
    outlier_seconds: float = 0.0
    """If the previous stamp has proved an outlier: its offset."""
    jump_seconds: float = 0.0
    """If the clock has proved to have jumped at the previous stamp: by how much."""


class IntervalEstimator:
    """The median of the latest intervals; 0 before the first."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._intervals: deque[float] = deque(maxlen=9)

    def add_interval(self, seconds: float) -> None:
        self._intervals.append(seconds)
        self.seconds = median_low(self._intervals)


class _Sample(NamedTuple):
    nanoseconds: int
    arrival_time: float
    time: float

    def get_seconds_until(self, nanoseconds: int) -> float:
        return (nanoseconds - self.nanoseconds) / NANOSECONDS_PER_SECOND


class StampFilter:
    def __init__(self) -> None:
        self._interval = IntervalEstimator()
        self._reference: _Sample | None = None
        """The latest accepted stamp."""
        self._discontinuous: _Sample | None = None

    def filter_stamp(self, nanoseconds: int, arrival_time: float) -> FilteredStamp:
        if self._reference is None:
            self._reference = _Sample(nanoseconds, arrival_time, nanoseconds / NANOSECONDS_PER_SECOND)
            return FilteredStamp(self._reference.time)
        previous = self._discontinuous or self._reference
        if nanoseconds != previous.nanoseconds:
            result = self._filter_new_stamp(nanoseconds, arrival_time, self._reference, previous)
            if (interval := previous.get_seconds_until(nanoseconds)) > 0:
                self._interval.add_interval(interval)
            return result
        if nanoseconds:
            return FilteredStamp(previous.time, StampStatus.REPEATED)
        self._reference = _Sample(0, arrival_time, previous.time + arrival_time - previous.arrival_time)
        self._discontinuous = None
        return FilteredStamp(self._reference.time, StampStatus.MISSING)

    def _filter_new_stamp(
        self, nanoseconds: int, arrival_time: float, reference: _Sample, previous: _Sample
    ) -> FilteredStamp:
        previous_offset = reference.get_seconds_until(previous.nanoseconds)
        max_lead = max(MAX_LEAD_SECONDS, MAX_LEAD_FRAMES * self._interval.seconds)
        for origin in (reference, previous):
            if 0 < (elapsed := origin.get_seconds_until(nanoseconds)) <= arrival_time - origin.arrival_time + max_lead:
                time = max(origin.time + elapsed, previous.time)
                self._reference = _Sample(nanoseconds, arrival_time, time)
                self._discontinuous = None
                if origin is reference:
                    is_in_sequence = 0 < previous_offset < elapsed
                    return FilteredStamp(time, outlier_seconds=0.0 if is_in_sequence else previous_offset)
                return FilteredStamp(time, jump_seconds=previous_offset)
        time = previous.time + min(self._interval.seconds, arrival_time - previous.arrival_time)
        self._discontinuous = _Sample(nanoseconds, arrival_time, time)
        return FilteredStamp(time, StampStatus.DISCONTINUOUS, outlier_seconds=previous_offset)
