import math

import pytest
from siam_tracker_ros.srv import ConfirmTarget, InitTarget
from support.images import compute_iou
from support.node_harness import create_header, create_image
from vision_msgs.msg import Detection2D

from siam_tracker_ros.media.messages import get_box
from siam_tracker_ros.ros.message_factory import message_factory
from siam_tracker_ros.tracking.track import State, Track


def test_invalid_requests_are_rejected_and_leave_the_track_running(start_tracking, scene, images):
    harness = start_tracking()
    for box, cause in (((9, 9, 0, 0), "empty"), ((math.nan, 9, 9, 9), "not finite"), ((900, 9, 9, 9), "outside")):
        response = harness.init_target(box)
        assert not response.success
        assert cause in response.message
    rotated_bbox = message_factory.build_bbox(scene.box(0))
    rotated_bbox.center.theta = 0.5
    assert "rotated" in harness.call_service("init", InitTarget, bbox=rotated_bbox).message
    assert "no track" in harness.reset_target("unknown").message
    assert compute_iou(get_box(harness.publish_and_wait(create_image(images[1], 1))[0].bbox), scene.box(1)) > 0.6
    assert harness.get_diagnostics()["engine_faults"] == "0"


def test_reset_ends_one_track_or_all(start_tracking, images):
    harness = start_tracking()
    assert harness.init_target((400, 40, 40, 40), id="tree").id == "tree"
    assert harness.reset_target("target").success
    assert [track.id for track in harness.publish_and_wait(create_image(images[1], 1))] == ["tree"]
    assert harness.reset_target().success
    assert not harness.publish_and_wait(create_image(images[2], 2))


def test_init_box_starts_a_track_with_its_class(start_tracking, scene, images):
    harness = start_tracking()
    detector = harness.advertise(Detection2D, "siam_tracker/init_box")
    track = Track("7", scene.box(1), State.TRACKING, 0.9)

    def has_second_track():
        detector.publish(message_factory.build_detection(create_header(1), track, "truck"))
        return len(harness.received["tracks"][-1].tracks) == 2

    harness.publish_until(create_image(images[1], 1), has_second_track)
    tracks = harness.publish_and_wait(create_image(images[2], 2))
    assert [(track.id, track.class_id) for track in tracks] == [("target", "van"), ("7", "truck")]


def test_stamped_init_catches_up_and_a_stamp_outside_the_cache_is_rejected(harness, tracker, scene, images):
    harness.start_tracker(cache_megabytes=14).connect_camera()
    assert "no readable image has arrived" in harness.init_target(scene.box(0)).message
    harness.publish_first_frame(create_image(images[0], 0))
    for index in range(1, 30):
        harness.publish_and_wait(create_image(images[index], index))
    assert "older than" in harness.init_target(scene.box(3), 3).message
    assert "newer than" in harness.init_target(scene.box(3), 500).message
    assert harness.init_target(scene.box(12), 12).success
    (track,) = harness.publish_and_wait(create_image(images[30], 30))
    tracker.init(images[12], scene.box(12))
    expected = [tracker.update(image) for image in images[13:31]][-1][0]
    assert get_box(track.bbox) == pytest.approx(expected.box, abs=3)
    assert 13 << 20 < int(harness.get_diagnostics()["cache_bytes"]) <= 14 << 20


def test_confirm_takes_the_candidate_that_is_offered_while_lost(offer_candidate, scene, images):
    harness, index = offer_candidate()
    (candidate,) = harness.received["candidates"][-1].detections
    assert (candidate.id, candidate.results[0].hypothesis.class_id) == ("target", "van")
    assert compute_iou(get_box(candidate.bbox), scene.box(0)) > 0.5
    assert harness.received["tracks"][-1].tracks[0].state == "lost"
    assert not harness.received["detection"]
    assert "no track" in harness.call_service("confirm", ConfirmTarget, id="unknown").message
    assert harness.call_service("confirm", ConfirmTarget).success
    assert harness.publish_and_wait(create_image(images[1], index))[0].state == "tracking"
    assert not harness.wait_for_message("candidates", create_header(index)).detections
    assert "candidate" in harness.call_service("confirm", ConfirmTarget).message
