"""What the bridge knows of the tracker node: its recent frames and the selected target."""

from collections import deque

from ..tracking.track import Box, State
from .settings import MAX_VIDEO_LATENCY

TRACKER_TIMEOUT = 2.0
"""Seconds without a message until the tracker counts as stopped. A running one reports a silent camera by itself."""


class TrackerState:
    """Times are seconds on the monotonic clock."""

    def __init__(self) -> None:
        self.image_size: tuple[int, int] | None = None
        """Width and height in pixels."""
        self.box: Box | None = None
        self._state: State | None = None
        self._frames: deque[tuple[float, int]] = deque()

    def add_frame(self, now: float, nanoseconds: int, state: State | None = None, box: Box | None = None) -> None:
        """Record the tracker's output for one frame. `state` and `box` are None if the target has no track."""
        self._state = state
        self.box = box
        self._frames.append((now, nanoseconds))
        while now - self._frames[0][0] > MAX_VIDEO_LATENCY:
            self._frames.popleft()

    def is_running(self, now: float) -> bool:
        return bool(self._frames) and now - self._frames[-1][0] <= TRACKER_TIMEOUT

    def get_state(self, now: float) -> State | None:
        """Return None if the target has no track."""
        return self._state if self._state is None or self.is_running(now) else State.LOST

    def find_stamp(self, arrival_time: float) -> int:
        """Return the stamp of the frame that arrived nearest `arrival_time`.

        Matching by arrival needs no agreement between the camera's clock and this one, in offset or in rate.
        """
        return min(self._frames, key=lambda frame: abs(frame[0] - arrival_time))[1]
