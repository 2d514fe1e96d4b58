"""Converts stamps to elapsed time and frames, robustly against bursts, outliers, repeats and jumps."""

from collections import deque
from statistics import median_low

from ..tuning import MotionConfig

DEFAULT_FRAME_INTERVAL = 1 / 30
WINDOW_LENGTH = 24
"""Stamp differences that the interval is estimated from."""
MAX_BURST_LENGTH = 8


class FrameClock:
    def __init__(self, stamp: float) -> None:
        self.time = 0.0
        """Seconds since the start. Unlike stamps, it is monotonic."""
        self.interval = DEFAULT_FRAME_INTERVAL
        """Seconds between the camera's frames."""
        self.elapsed_frames = 1
        """Frame intervals since the previous image: more than 1 after dropped frames."""
        self._stamp = stamp
        self._suspect_stamp: float | None = None
        self._burst_length = 1
        self._differences: deque[float] = deque(maxlen=WINDOW_LENGTH)

    def advance(self, stamp: float, config: MotionConfig) -> None:
        """A stamp far from its predecessor counts as one interval, until the next stamp shows that it was right."""
        max_gap = config.outlier_gap * self.interval
        if (suspect := self._suspect_stamp) is not None:
            self._suspect_stamp = None
            if stamp >= suspect and not 0 <= stamp - self._stamp <= max_gap:
                if suspect > self._stamp:
                    self.time += suspect - self._stamp - self.interval
                    self._add_difference(suspect - self._stamp, config)
                self._stamp = suspect
            else:
                self._stamp = min(self._stamp + self.interval, stamp)
        difference = stamp - self._stamp
        if not 0 <= difference <= config.outlier_gap * self.interval:
            self._suspect_stamp = stamp
            self.time += self.interval
            self.elapsed_frames = 1
            return
        self._stamp = stamp
        self._add_difference(difference, config)
        # A stuck stamp still advances the time. Equal stamps within a burst do not.
        self.time += difference if difference or self._burst_length > 1 else self.interval
        self.elapsed_frames = max(1, min(round(difference / self.interval) - self._burst_length + 1, config.max_gap))

    def _add_difference(self, difference: float, config: MotionConfig) -> None:
        """Estimate the interval as the median, over bursts, of a burst's period divided by its length."""
        differences = self._differences
        differences.append(difference)
        if self._burst_length == 1 and abs(difference - self.interval) < 1e-3 * self.interval:
            return
        ordered = sorted(differences)
        self._burst_length = 1
        if len(ordered) == 1:
            self.interval = max(difference, self.interval)
            return
        if ordered[0] > config.burst_ratio * ordered[-1]:
            self.interval = ordered[(len(ordered) - 1) // 2]
            return
        # Differences that are rarer than the longest burst's period are pauses, and must not raise the mean.
        cap = ordered[-max(1, len(ordered) // MAX_BURST_LENGTH)]
        threshold = config.burst_ratio * sum(min(value, cap) for value in ordered) / len(ordered)
        bursts: list[list[float]] = []
        for value in differences:
            if value > threshold:
                bursts.append([value])
            elif bursts:
                bursts[-1].append(value)
        if len(bursts) > 1:
            bursts.pop()  # The latest may be incomplete.
        if bursts := [burst for burst in bursts if len(burst) <= MAX_BURST_LENGTH]:
            self.interval = median_low(sum(burst) / len(burst) for burst in bursts)
            self._burst_length = median_low(map(len, bursts))
        elif typical := median_low(ordered):
            self.interval = typical
