"""Counters, timings and faults for /diagnostics and the log. One lock guards them all."""

import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from enum import IntEnum
from statistics import median
from typing import NamedTuple

COUNTERS = (
    "frames_received",
    "frames_processed",
    "frames_dropped",
    "bad_frames",
    "bad_detections",
    "repeated_frames",
    "other_camera_frames",
    "inits_dropped",
    "engine_faults",
    "internal_errors",
    "time_jumps",
    "stamp_outliers",
    "resolution_changes",
    "zero_stamps",
    "missing_ranges",
)
ERROR_KINDS = ("engine_faults", "internal_errors")
RATE_COUNTERS = {"input_rate_hz": "frames_received", "output_rate_hz": "frames_processed"}
LOG_INTERVAL_SECONDS = 5.0
TIMING_SAMPLE_COUNT = 64


class Level(IntEnum):
    """The values of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Report(NamedTuple):
    level: Level
    message: str
    values: dict[str, float]


def _get_level(kind: str) -> Level:
    return Level.ERROR if kind in ERROR_KINDS else Level.WARN


class Diagnostics:
    def __init__(self, log: Callable[[Level, str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._log = log
        self._clock = clock
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(COUNTERS, 0)
        self._timings: deque[tuple[float, float]] = deque(maxlen=TIMING_SAMPLE_COUNT)
        self._faults: dict[str, str] = {}
        self._log_times: dict[str, float] = {}
        self._period_start_time = clock()
        self._period_start_counts = dict(self._counts)

    def increment_counter(self, name: str, count: int = 1) -> None:
        with self._lock:
            self._counts[name] += count

    def record_frame(self, update_seconds: float, latency_seconds: float) -> None:
        with self._lock:
            self._counts["frames_processed"] += 1
            self._timings.append((update_seconds, latency_seconds))

    def report_fault(self, kind: str, message: str) -> None:
        """Include `message` in the next report, log it at a limited rate, and count it if `kind` is a counter."""
        now = self._clock()
        with self._lock:
            if kind in self._counts:
                self._counts[kind] += 1
            self._faults[kind] = message
            if now - self._log_times.get(kind, -math.inf) < LOG_INTERVAL_SECONDS:
                return
            self._log_times[kind] = now
        self._log(_get_level(kind), message)

    def report_exception(self) -> None:
        """Report the exception that is being handled as a bug, with its traceback."""
        self.report_fault("internal_errors", traceback.format_exc())

    def finish_period(self) -> Report:
        """Return the totals, with the rates and faults since the previous call."""
        now = self._clock()
        with self._lock:
            values: dict[str, float] = dict(self._counts)
            duration = max(now - self._period_start_time, 1e-9)
            for key, counter in RATE_COUNTERS.items():
                values[key] = round((self._counts[counter] - self._period_start_counts[counter]) / duration, 1)
            for column, key in enumerate(("update_ms", "latency_ms")):
                values[key] = round(1000 * median([timing[column] for timing in self._timings] or [0]), 3)
            level = max(map(_get_level, self._faults), default=Level.OK)
            report = Report(level, "; ".join(self._faults.values()) or "OK", values)
            self._faults.clear()
            self._period_start_time = now
            self._period_start_counts = dict(self._counts)
        return report
