from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.ros.frame_buffer import FrameBuffer, ReceivedImage
from siam_tracker_ros.ros.node_settings import NodeSettings
from siam_tracker_ros.ros.stamp_filter import StampStatus

MEGABYTE = 1 << 20


def create_image(index, byte_count=1, nanoseconds=None, status=StampStatus.VALID):
    message = SimpleNamespace(data=range(byte_count))
    return ReceivedImage(message, index, nanoseconds or 100 * (index + 1), float(index), status, float(index))


def fill_cache(images, **settings):
    buffer = FrameBuffer()
    for image in images:
        buffer.enqueue(image, NodeSettings(**settings))
        buffer.dequeue(NodeSettings(**settings))
    return buffer


@given(st.lists(st.integers(0, 2 * MEGABYTE), max_size=30), st.booleans())
def test_queue_and_cache_stay_within_their_byte_limits_and_count_every_drop(byte_counts, drop_frames):
    settings = NodeSettings(drop_frames=drop_frames, queue_megabytes=3, cache_megabytes=4, cache_seconds=600)
    buffer = FrameBuffer()
    dropped_count = 0
    for index, byte_count in enumerate(byte_counts):
        dropped_count += buffer.enqueue(create_image(index, byte_count), settings)
        assert buffer.queue_bytes <= 3 * MEGABYTE
        assert buffer.cache_bytes <= 4 * MEGABYTE
    indices = [image.index for image in iter(lambda: buffer.dequeue(settings), None)]
    assert indices == list(range(dropped_count, len(byte_counts)))
    assert buffer.queue_bytes == 0


def test_cache_evicts_frames_older_than_cache_seconds():
    buffer = fill_cache(map(create_image, range(10)), cache_seconds=2)
    assert [image.index for image in buffer.get_cached_frames()] == [7, 8, 9]


def test_find_frames_returns_the_nearest_stamp_or_the_latest_for_zero():
    buffer = fill_cache(map(create_image, range(3)))
    assert [image.index for image in buffer.find_frames(240)] == [1]
    assert [image.index for image in buffer.find_frames(0)] == [2, 1, 0]


@pytest.mark.parametrize(("nanoseconds", "cause"), [(99, "older than"), (301, "newer than")])
def test_stamp_outlier_does_not_extend_the_cached_range(nanoseconds, cause):
    outlier = create_image(3, nanoseconds=10**18, status=StampStatus.DISCONTINUOUS)
    buffer = fill_cache([*map(create_image, range(3)), outlier])
    assert buffer.is_stamp_ahead(301)
    assert buffer.find_frames(10**18) == [outlier]
    with pytest.raises(InputError, match=cause):
        buffer.find_frames(nanoseconds)
