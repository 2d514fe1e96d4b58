"""Detects a dead image stream: silent, undecodable or frozen. All times are passed in, on the monotonic clock."""

import numpy as np

from .frame_buffer import ReceivedImage
from .stamp_filter import IntervalEstimator, StampStatus

MIN_TIMEOUT_FRAMES = 3
COMPARISON_SAMPLE_COUNT = 512


def find_repetition(image: ReceivedImage, previous: ReceivedImage | None) -> str | None:
    """Return the part of `previous` that `image` repeats: "image", "stamp" or None."""
    if previous is None:
        return None
    data, previous_data = (np.frombuffer(received.message.data, np.uint8) for received in (image, previous))
    # A sparse comparison settles it for any sensor with noise, in microseconds.
    stride = len(data) // COMPARISON_SAMPLE_COUNT | 1
    if data[::stride].tobytes() == previous_data[::stride].tobytes() and np.array_equal(data, previous_data):
        return "image"
    return "stamp" if image.stamp_status is StampStatus.REPEATED else None


class Watchdog:
    def __init__(self, start_time: float) -> None:
        self.frame_interval = IntervalEstimator()
        self.last_arrival_time: float | None = None
        self.last_live_time = start_time
        """The arrival time of the latest frame that was both decodable and new."""

    def record_arrival(self, arrival_time: float) -> None:
        if self.last_arrival_time is not None:
            self.frame_interval.add_interval(arrival_time - self.last_arrival_time)
        self.last_arrival_time = arrival_time

    def get_timeout(self, silence_timeout: float) -> float:
        return max(silence_timeout, MIN_TIMEOUT_FRAMES * self.frame_interval.seconds)

    def get_timeout_excess(self, now: float, silence_timeout: float) -> float:
        """Return the seconds since the timeout expired; negative while the stream is live."""
        return now - self.last_live_time - self.get_timeout(silence_timeout)


class CameraSelector:
    """Selects one camera when the frame ids on a topic alternate. A frame id that changes once is accepted."""

    def __init__(self) -> None:
        self.frame_id: str | None = None
        self._arrival_time = 0.0
        self._previous_frame_id: str | None = None
        self._switch_time = 0.0
        self._has_conflict = False

    def accept_frame(self, frame_id: str, arrival_time: float, timeout: float) -> bool:
        if frame_id != self.frame_id:
            if self._has_conflict and arrival_time - self._arrival_time <= timeout:
                return False
            self._has_conflict = frame_id == self._previous_frame_id and arrival_time - self._switch_time <= timeout
            self._previous_frame_id = self.frame_id
            self._switch_time = arrival_time
            self.frame_id = frame_id
        self._arrival_time = arrival_time
        return True
