import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.ros.stamp_filter import StampFilter, StampStatus


def filter_stamps(stamps, arrival_interval=0.1):
    stamp_filter = StampFilter()
    return [
        stamp_filter.filter_stamp(round(stamp * 1e9), index * arrival_interval) for index, stamp in enumerate(stamps)
    ]


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize("arrival_interval", [0.001, 0.1, 3])
def test_regular_stamps_pass_unchanged_at_any_replay_speed(start, arrival_interval):
    stamps = [start + index / 10 for index in range(10)]
    results = filter_stamps(stamps, arrival_interval)
    assert [result.time for result in results] == pytest.approx(stamps)
    assert {result[1:] for result in results} == {(StampStatus.VALID, 0, 0)}


@pytest.mark.parametrize("outlier", [0, 3, 99.9, 105, 4e9])
def test_single_outlier_does_not_change_the_timeline(outlier):
    results = filter_stamps([100, 100.1, 100.2, outlier, 100.4, 100.5])
    assert [result.time for result in results] == pytest.approx([100, 100.1, 100.2, 100.3, 100.4, 100.5])
    assert [index for index, result in enumerate(results) if result.outlier_seconds] == [4]
    assert not any(result.jump_seconds for result in results)


@pytest.mark.parametrize("new_start", [0, 50, 500])
def test_jump_is_reported_once_and_the_timeline_stays_continuous(new_start):
    results = filter_stamps([100, 100.1, new_start, new_start + 0.1, new_start + 0.2])
    assert [result.time for result in results] == pytest.approx([100, 100.1, 100.2, 100.3, 100.4])
    assert [result.jump_seconds for result in results] == pytest.approx([0, 0, 0, new_start - 100.1, 0])


def test_gap_that_the_arrival_times_confirm_is_kept():
    assert filter_stamps([100, 130], arrival_interval=30)[1] == (130, StampStatus.VALID, 0, 0)


def test_repeated_zero_stamps_use_the_arrival_time():
    results = filter_stamps([0, 0, 0], arrival_interval=0.25)
    assert [result.time for result in results] == [0, 0.25, 0.5]
    assert [result.status for result in results] == [StampStatus.VALID, StampStatus.MISSING, StampStatus.MISSING]


@given(st.lists(st.sampled_from([0, 1, 1.1, 1.2, 2, 50, 4e9]) | st.floats(0, 5), min_size=2))
def test_time_never_decreases(stamps):
    times = [result.time for result in filter_stamps(stamps)]
    assert times == sorted(times)


def test_late_first_frame_followed_by_current_ones_is_no_outlier():
    assert not any(result.outlier_seconds for result in filter_stamps([100, 101.5, 101.6], arrival_interval=0.4))
