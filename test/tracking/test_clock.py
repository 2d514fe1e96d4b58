import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.tracking.clock import FrameClock
from siam_tracker_ros.tuning import MotionConfig

CONFIG = MotionConfig()


def run_clock(stamps):
    """Return (time, interval, elapsed_frames) after each stamp but the first."""
    clock = FrameClock(stamps[0])
    return [clock.advance(stamp, CONFIG) or (clock.time, clock.interval, clock.elapsed_frames) for stamp in stamps[1:]]


@pytest.mark.parametrize("rate", [0.2, 1, 10, 30, 1000])
def test_clock_at_constant_rate_finds_interval_and_time(rate):
    time, interval, elapsed_frames = run_clock([100 + index / rate for index in range(20)])[-1]
    assert (time, interval, elapsed_frames) == pytest.approx((19 / rate, 1 / rate, 1))


@pytest.mark.parametrize("spacing", [0, 0.001, 0.005])
@pytest.mark.parametrize("burst_length", [2, 3, 5])
def test_clock_with_bursts_finds_mean_interval_and_no_gaps(burst_length, spacing):
    stamps = [(index - index % burst_length) / 30 + index % burst_length * spacing for index in range(80)]
    for _, interval, elapsed_frames in run_clock(stamps)[3 * burst_length :]:
        assert (interval, elapsed_frames) == pytest.approx((1 / 30, 1))


def test_clock_with_dropped_frames_counts_them():
    indices = [index for index in range(200) if index % 16 < 10]
    for before, after, result in list(
        zip(indices, indices[1:], run_clock([index / 30 for index in indices]), strict=False)
    )[2:]:
        assert result[1:] == pytest.approx((1 / 30, after - before))


@pytest.mark.parametrize("outlier", [0, 1e9, 95, 103])
def test_clock_with_one_outlier_is_unchanged(outlier):
    stamps = [100 + index / 30 for index in range(30)]
    for actual, expected in zip(run_clock([*stamps[:10], outlier, *stamps[11:]]), run_clock(stamps), strict=True):
        assert actual == pytest.approx(expected)


@pytest.mark.parametrize(("offset", "expected_time"), [(60, 60 + 29 / 30), (-60, 29 / 30)])
def test_clock_after_lasting_jump_counts_only_forward_time(offset, expected_time):
    stamps = [100 + index / 30 + (offset if index >= 10 else 0) for index in range(30)]
    assert run_clock(stamps)[-1] == pytest.approx((expected_time, 1 / 30, 1))


def test_clock_with_stuck_stamp_keeps_advancing():
    assert run_clock([5.0] * 61)[-1] == pytest.approx((2, 1 / 30, 1))


@given(st.lists(st.floats(-1e12, 1e12) | st.floats(0, 1), min_size=2, max_size=60))
def test_clock_with_any_stamps_is_monotonic_with_positive_interval(stamps):
    times, intervals, _ = zip(*run_clock(stamps), strict=True)
    assert list(times) == sorted(times)
    assert min(intervals) >= 1e-6
