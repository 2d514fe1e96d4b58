from types import SimpleNamespace

import pytest
from support.images import compute_iou

from siam_tracker_ros.errors import InputError


def submit_detection(driver, index, box=None):
    x, y, w, h = box or driver.scene.box(index)
    bbox = SimpleNamespace(center=SimpleNamespace(x=x + w / 2, y=y + h / 2), size_x=w, size_y=h)
    results = [SimpleNamespace(hypothesis=SimpleNamespace(class_id="van", score=0.9))]
    detections = [SimpleNamespace(bbox=bbox, results=results)]
    driver.worker.submit_detections(SimpleNamespace(header=driver.create_header(index), detections=detections))
    driver.run_until_idle()


def test_auto_start_catches_up_from_a_late_detection_and_starts_one_track(create_driver, scene):
    driver = create_driver(auto_start="largest")
    driver.run_frames(range(10))
    submit_detection(driver, 2)
    submit_detection(driver, 6, (300, 20, 200, 200))
    driver.run_frames([10])
    (track,) = driver.results[-1].tracks
    assert compute_iou(track.box, scene.box(10)) > 0.7
    assert driver.results[-1].class_ids == {"target": "van"}


def test_detection_that_precedes_its_frame_waits_for_it(create_driver, scene):
    driver = create_driver(auto_start="central")
    driver.run_frames([0])
    submit_detection(driver, 1)
    assert not driver.tracker.tracks
    driver.run_frames([1])
    assert driver.tracker.tracks[0].box == pytest.approx(scene.box(1))


def test_reset_disarms_auto_start_until_the_next_init(create_driver):
    driver = create_driver(auto_start="largest").start_tracking()
    driver.worker.submit_reset(None)
    driver.run_until_idle()
    submit_detection(driver, 3)
    assert not driver.tracker.tracks
    driver.submit_init(3)
    driver.run_until_idle()
    driver.tracker.reset()  # As give_up_after does.
    submit_detection(driver, 3)
    assert driver.tracker.tracks


def test_detection_older_than_the_cache_is_counted_and_ignored(create_driver):
    driver = create_driver(auto_start="largest", cache_seconds=0.1)
    driver.run_frames(range(10))
    submit_detection(driver, 0)
    assert not driver.tracker.tracks
    assert driver.get_counts()["bad_detections"] == 1


def test_click_takes_the_detection_under_it(create_driver):
    driver = create_driver()
    driver.run_frames([0])
    submit_detection(driver, 0, (100, 200, 150, 100))
    reply = driver.worker.submit_init("target", "", (160.0, 258.0), 0)
    driver.run_until_idle()
    assert reply.result(0) is None
    assert driver.tracker.tracks[0].box == (100, 200, 150, 100)


def test_click_outside_the_image_is_rejected(create_driver):
    driver = create_driver()
    driver.run_frames([0])
    reply = driver.worker.submit_init("target", "", (700.0, 10.0), 0)
    driver.run_until_idle()
    with pytest.raises(InputError, match="outside the 640x360 image"):
        reply.result(0)
