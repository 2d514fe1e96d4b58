"""Image messages: a queue of those that await processing, and a cache of earlier ones for stamped inits."""

import itertools
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..media.sources.base import NANOSECONDS_PER_SECOND
from .node_settings import NodeSettings
from .stamp_filter import StampStatus

MAX_FRAME_COUNT = 2000
"""For the queue and for the cache. It bounds the overhead of messages with few bytes."""


@dataclass(frozen=True)
class ReceivedImage:
    message: Any
    index: int
    """The position in the order of arrival."""
    nanoseconds: int
    """The header stamp."""
    time: float
    """Seconds on the timeline of `StampFilter`."""
    stamp_status: StampStatus
    arrival_time: float
    """Seconds on the monotonic clock."""


class FrameBuffer:
    """Thread-safe. The queue and the cache each keep their newest frame, whatever its size."""

    def __init__(self) -> None:
        self.queue_bytes = 0
        self.cache_bytes = 0
        self._queue: deque[ReceivedImage] = deque()
        self._cache: deque[ReceivedImage] = deque()
        self._min_cached_index = 0
        self._lock = threading.Lock()

    def enqueue(self, image: ReceivedImage, settings: NodeSettings) -> int:
        """Return the number of older frames that were dropped from the queue. They remain in the cache."""
        max_count = 1 if settings.drop_frames else MAX_FRAME_COUNT
        dropped_count = 0
        with self._lock:
            self._queue.append(image)
            self.queue_bytes += len(image.message.data)
            while len(self._queue) > 1 and (
                len(self._queue) > max_count or self.queue_bytes > settings.queue_megabytes << 20
            ):
                self._move_to_cache(settings)
                dropped_count += 1
        return dropped_count

    def dequeue(self, settings: NodeSettings) -> ReceivedImage | None:
        with self._lock:
            return self._move_to_cache(settings) if self._queue else None

    def _move_to_cache(self, settings: NodeSettings) -> ReceivedImage:
        image = self._queue.popleft()
        self.queue_bytes -= len(image.message.data)
        cache = self._cache
        cache.append(image)
        self.cache_bytes += len(image.message.data)
        while len(cache) > 1 and (
            self.cache_bytes > settings.cache_megabytes << 20
            or len(cache) > MAX_FRAME_COUNT
            or image.time - cache[0].time > settings.cache_seconds
            or cache[0].index < self._min_cached_index <= image.index
        ):
            self.cache_bytes -= len(cache.popleft().message.data)
        return image

    def invalidate_before(self, index: int) -> None:
        """Evict the frames before `index` once a later one is cached: their stamps belong to another timeline."""
        with self._lock:
            self._min_cached_index = index

    def peek_queue(self) -> ReceivedImage | None:
        with self._lock:
            return self._queue[0] if self._queue else None

    def is_stamp_queued(self, nanoseconds: int) -> bool:
        with self._lock:
            return any(image.nanoseconds >= nanoseconds for image in self._queue)

    def get_cached_frames(self, after_index: int = -1) -> list[ReceivedImage]:
        with self._lock:
            return list(itertools.takewhile(lambda image: image.index > after_index, reversed(self._cache)))[::-1]

    def is_stamp_ahead(self, nanoseconds: int) -> bool:
        """Return whether the frame with this stamp has yet to reach the cache."""
        with self._lock:
            for image in reversed(self._cache):
                if image.nanoseconds == nanoseconds or image.stamp_status is StampStatus.MISSING:
                    return False
                if image.stamp_status is not StampStatus.DISCONTINUOUS:
                    return image.nanoseconds < nanoseconds
        return True

    def find_frames(self, nanoseconds: int) -> list[ReceivedImage]:
        """Return the cached frames that an init with this stamp may use, in order of preference."""
        images = self.get_cached_frames()[::-1]
        if not nanoseconds or not images or images[0].stamp_status is StampStatus.MISSING:
            return images
        if matches := [image for image in images if image.nanoseconds == nanoseconds]:
            return matches
        images = [image for image in images if image.stamp_status is not StampStatus.DISCONTINUOUS] or images
        if (offset := images[-1].nanoseconds - nanoseconds) > 0:
            raise InputError(
                f"the stamp is {offset / NANOSECONDS_PER_SECOND:.3f} s older than the oldest cached frame; "
                "use a newer frame, or increase cache_seconds and cache_megabytes"
            )
        if (offset := nanoseconds - images[0].nanoseconds) > 0:
            raise InputError(
                f"the stamp is {offset / NANOSECONDS_PER_SECOND:.3f} s newer than any frame; "
                "use an image's stamp, or zero"
            )
        return [min(images, key=lambda image: abs(image.nanoseconds - nanoseconds))]
