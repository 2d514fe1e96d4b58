from types import SimpleNamespace

import numpy as np
import pytest

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.ros.tracking_worker import MAX_PENDING_INITS


def test_silence_publishes_lost_once_per_timeout(create_driver):
    driver = create_driver().start_tracking()
    result_count = len(driver.results)
    for elapsed, expected_count in ((0.4, 0), (0.2, 1), (0.3, 1), (0.3, 2)):
        driver.now += elapsed
        driver.run_until_idle()
        assert len(driver.results) - result_count == expected_count
    assert driver.get_states() == ["lost"]
    assert driver.results[-1].tracks[0].lost_for == pytest.approx(0.7)
    assert driver.log == ["no image on /image for 0.6 s"]


def test_slow_camera_is_not_silence(create_driver):
    driver = create_driver().start_tracking()
    driver.run_frames(range(4, 12), interval=2)
    driver.now += 1.9
    driver.run_until_idle()
    assert driver.get_states() == ["tracking"]


@pytest.mark.parametrize("has_backlog", [False, True])
def test_undecodable_frames_publish_lost_after_the_timeout(create_driver, has_backlog):
    driver = create_driver(drop_frames=False).start_tracking()
    driver.run_frames(range(4, 13), encoding="h264")
    assert driver.get_states() == ["tracking"]
    for index in range(13, 16):
        driver.submit_frame(index, encoding="h264")
    for _ in range(2 if has_backlog else 3):
        driver.worker.run_iteration()
    assert driver.get_states() == ["lost"]
    assert "h264" in driver.log[0]


def test_backlog_of_live_frames_is_not_silence(create_driver):
    driver = create_driver(drop_frames=False).start_tracking()
    for index in range(4, 30):
        driver.submit_frame(index)
    for _ in range(26):
        driver.worker.run_iteration()
        assert driver.get_states() == ["tracking"]


@pytest.mark.parametrize("allow_repeated_frames", [False, True])
@pytest.mark.parametrize("repeated", ["image", "stamp", "image and stamp"])
def test_frozen_stream_is_lost_unless_repeats_are_allowed(create_driver, scene, repeated, allow_repeated_frames):
    driver = create_driver(allow_repeated_frames=allow_repeated_frames).start_tracking()
    for index in range(4, 20):
        image = scene.picture(3 if "image" in repeated else index)
        driver.run_frames([3 if "stamp" in repeated else index], image=image)
    assert driver.get_states() == ["tracking" if allow_repeated_frames else "lost"]
    assert any(f"repeated the same {repeated.split()[0]}" in entry for entry in driver.log) != allow_repeated_frames


def test_duplicated_frames_and_one_changing_pixel_are_live(create_driver, scene):
    driver = create_driver().start_tracking()
    image = scene.picture(3)
    for index in range(4, 30):
        image[7, 11, 1] = index // 3
        driver.run_frames([index], image=image)
        assert driver.get_states() == ["tracking"]


def test_stamp_outlier_leaves_the_cache_and_the_velocity_intact(create_driver, scene):
    driver = create_driver().start_tracking()
    driver.run_frames([10**9], image=scene.picture(4))
    driver.run_frames([5, 6])
    assert driver.results[-1].tracks[0].velocity[0] == pytest.approx(26, abs=20)
    future = driver.submit_init(1, "second")
    driver.run_until_idle()
    assert future.exception(0) is None
    counts = driver.get_counts()
    assert (counts["stamp_outliers"], counts["time_jumps"]) == (1, 0)


def test_backward_jump_clears_the_cache(create_driver):
    driver = create_driver().start_tracking()
    driver.run_frames([-40, -39, -38])
    assert [image.index for image in driver.worker.buffer.get_cached_frames()] == [4, 5, 6]
    assert driver.log == ["time jumped back by 2.150 s on /image"]


def test_alternating_frame_ids_keep_the_first_camera_until_it_is_silent(create_driver, scene):
    driver = create_driver().start_tracking()
    for index in range(4, 10):
        driver.run_frames([index + 0.5], image=scene.picture(index - 1), frame_id="rear", interval=0)
        driver.run_frames([index + 1], image=scene.picture(index))
    assert [result.frame_id for result in driver.results].count("rear") == 1
    assert driver.get_counts()["other_camera_frames"] == 5
    driver.run_frames(range(11, 23), frame_id="rear")
    assert driver.results[-1].frame_id == "rear"


def test_frame_ids_that_never_return_are_all_accepted(create_driver):
    driver = create_driver()
    for index in range(5):
        driver.run_frames([index], frame_id=str(index))
    assert [result.frame_id for result in driver.results] == list("01234")


def test_init_waits_for_its_frame_until_a_deadline(create_driver):
    driver = create_driver().start_tracking()
    early_init = driver.submit_init(4, "early")
    future_init = driver.submit_init(30, "future")
    driver.run_until_idle()
    assert not early_init.done()
    driver.run_frames([4])
    assert early_init.exception(0) is None
    assert not future_init.done()
    driver.now += 1
    driver.run_until_idle()
    assert "newer than any frame" in str(future_init.exception(0))


def test_unstamped_init_uses_the_latest_received_frame(create_driver, scene):
    driver = create_driver(drop_frames=False)
    for index in (0, 10, 20):
        driver.submit_frame(index)
    future = driver.submit_init(20, is_stamped=False)
    while not future.done():
        driver.worker.run_iteration()
    assert len(driver.results) == 3


def test_newest_init_of_an_id_supersedes_older_ones_and_the_backlog_is_bounded(create_driver):
    driver = create_driver().start_tracking()
    futures = [driver.submit_init(2, "second") for _ in range(MAX_PENDING_INITS + 1)]
    driver.run_until_idle()
    assert "superseded" in str(futures[0].exception(0))
    assert futures[-2].exception(0) is None
    assert "already pending" in str(futures[-1].exception(0))
    assert driver.get_counts()["inits_dropped"] == MAX_PENDING_INITS


def test_running_track_gets_every_frame_during_a_catch_up(create_driver, scene, monkeypatch):
    driver = create_driver().start_tracking()
    driver.run_frames(range(4, 20))
    live_indices = iter(range(20, 40))
    decode_frame = driver.worker._decode_frame

    def decode_slowly(message):
        if message.header.stamp.sec == 1000:  # A cached frame: each takes one frame interval.
            driver.submit_frame(next(live_indices))
        return decode_frame(message)

    monkeypatch.setattr(driver.worker, "_decode_frame", decode_slowly)
    start_time = driver.now
    future = driver.submit_init(0, "second")
    driver.run_until_idle()
    assert future.exception(0) is None
    assert 0.3 < driver.now - start_time < 0.7
    counts = driver.get_counts()
    assert counts["frames_processed"] > 25
    assert counts["frames_received"] - counts["frames_processed"] == counts["frames_dropped"] <= 1
    driver.run_frames([next(live_indices)])
    first, second = driver.results[-1].tracks
    assert second.box == pytest.approx(first.box, abs=6)


def test_init_that_delayed_a_frame_postpones_the_next_init(create_driver, monkeypatch):
    driver = create_driver().start_tracking()
    init = driver.tracker.init

    def init_slowly(*arguments, **options):
        driver.submit_frame(4, interval=0.1)
        return init(*arguments, **options)

    monkeypatch.setattr(driver.tracker, "init", init_slowly)
    futures = [driver.submit_init(3, id) for id in ("second", "third")]
    driver.run_until_idle()
    driver.run_frames(range(5, 12))
    assert [future.done() for future in futures] == [True, False]
    driver.run_frames(range(12, 14))
    assert futures[1].done()


def test_reset_cancels_a_pending_init(create_driver):
    driver = create_driver().start_tracking()
    init = driver.submit_init(4, "second")
    reset = driver.worker.submit_reset("second")
    driver.run_frames([4, 5])
    assert "canceled" in str(init.exception(0))
    assert reset.exception(0) is None
    assert [track.id for track in driver.results[-1].tracks] == ["target"]


def test_stop_rejects_pending_requests(create_driver):
    driver = create_driver()
    driver.worker.start()
    future = driver.submit_init(5)
    driver.worker.stop()
    with pytest.raises(InputError, match="not active"):
        future.result(0)


def test_publishing_error_is_an_internal_error_and_the_thread_continues(create_driver):
    driver = create_driver()
    driver.results = None
    driver.submit_frame(0)
    driver.worker.start()
    assert driver.worker.submit_reset(None).result(10) is None
    driver.worker.stop()
    counts = driver.get_counts()
    assert (counts["internal_errors"], counts["engine_faults"]) == (1, 0)
    assert "Traceback" in driver.log[0]


def test_mismatched_camera_info_gives_a_warning_and_no_bearing(create_driver):
    driver = create_driver().start_tracking()
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    fields = {
        "k": np.array([500.0, 0, 320, 0, 500, 240, 0, 0, 1]),
        "p": np.zeros(12),
        "d": [],
        "distortion_model": "",
        "roi": roi,
    }
    for index, height in enumerate((360, 480), 4):
        info = SimpleNamespace(width=640, height=height, binning_x=0, binning_y=0, **fields)
        driver.processor.sensor_inputs.set_camera_info(info)
        driver.run_frames([index])
    assert [result.spatial_tracks[0].bearing is None for result in driver.results[-2:]] == [False, True]
    assert "camera_info describes 640x480 images, but the images are 640x360" in driver.log[0]


def test_confirm_is_rejected_while_the_stream_is_dead(create_driver):
    driver = create_driver().start_tracking()
    driver.now += 1
    future = driver.worker.submit_confirm("target")
    driver.run_until_idle()
    assert "is dead" in str(future.exception(0))


@pytest.mark.parametrize(("primary_id", "expected_id"), [("", "target"), ("second", "second"), ("unknown", None)])
def test_primary_track_is_the_named_one_or_the_oldest(create_driver, primary_id, expected_id):
    driver = create_driver(primary_id=primary_id).start_tracking()
    driver.submit_init(3, "second")
    driver.run_frames([4, 5])
    primary_track = driver.results[-1].primary_track
    assert (primary_track and primary_track.track.id) == expected_id
