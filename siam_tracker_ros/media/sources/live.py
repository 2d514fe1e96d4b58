"""The base of live sources: a thread receives frames, and the reader gets only the newest one."""

import itertools
import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from ...errors import InputError
from ...tracking.frame import Frame
from .base import Source, StampedFrame

RECONNECT_INTERVAL_SECONDS = 0.5
RECONNECT_TIMEOUT_SECONDS = 30.0

ReceivedFrame = tuple[int, Callable[[], Frame]]
"""A stamp in nanoseconds, and a conversion that runs only if the frame is not dropped."""

logger = logging.getLogger(__name__)


class LatestFrameSlot:
    """Passes frames between two threads. A new frame replaces one that has not been taken."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._item: tuple[int, ReceivedFrame] | None = None
        self._error: Exception | None = None

    def put(self, frame_index: int, received_frame: ReceivedFrame) -> None:
        with self._condition:
            self._item = (frame_index, received_frame)
            self._condition.notify()

    def set_error(self, error: Exception) -> None:
        with self._condition:
            self._error = error
            self._condition.notify()

    def take(self) -> tuple[int, ReceivedFrame]:
        """Wait for a frame. Once none is left, raise the error that was set."""
        with self._condition:
            while self._item is None:
                if self._error:
                    raise self._error
                self._condition.wait()
            item = self._item
            self._item = None
            return item


class LiveSource(Source):
    """Reconnects after an interruption, and raises `InputError` after `reconnect_timeout` seconds without a frame."""

    is_live = True
    reconnect_timeout = RECONNECT_TIMEOUT_SECONDS

    @abstractmethod
    def _receive_frames(self) -> Generator[ReceivedFrame, None, None]:
        """Connect, and yield frames until the connection ends. Raise `InputError` if it fails."""

    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        slot = LatestFrameSlot()
        stop_event = threading.Event()
        thread = threading.Thread(target=self._run_receiver, args=(slot, stop_event), daemon=True)
        thread.start()
        previous_nanoseconds = 0
        try:
            while True:
                frame_index, (nanoseconds, convert) = slot.take()
                if frame_index >= start_index:
                    previous_nanoseconds = max(nanoseconds, previous_nanoseconds + 1)
                    yield StampedFrame(frame_index, previous_nanoseconds, convert())
        finally:
            stop_event.set()
            thread.join(RECONNECT_INTERVAL_SECONDS)

    def _run_receiver(self, slot: LatestFrameSlot, stop_event: threading.Event) -> None:
        try:
            self._receive_until_stopped(slot, stop_event)
        except Exception as error:
            slot.set_error(error)

    def _receive_until_stopped(self, slot: LatestFrameSlot, stop_event: threading.Event) -> None:
        frame_indices = itertools.count()
        last_frame_time = time.monotonic()
        while not stop_event.is_set():
            frame_index = None
            cause = "the stream ended"
            try:
                with closing(self._receive_frames()) as received_frames:
                    for received_frame in received_frames:
                        if stop_event.is_set():
                            return
                        frame_index = next(frame_indices)
                        slot.put(frame_index, received_frame)
                        last_frame_time = time.monotonic()
            except InputError as error:
                cause = str(error)
            if frame_index is not None:
                logger.warning("%s was interrupted (%s); reconnecting", self.name, cause)
                self.add_warning(f"{self.name} was interrupted after frame {frame_index}")
            if time.monotonic() - last_frame_time > self.reconnect_timeout:
                raise InputError(f"{self.name} sent no frame for {self.reconnect_timeout:g} s: {cause}")
            stop_event.wait(RECONNECT_INTERVAL_SECONDS)
