import re
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from support.node_harness import create_header, create_image, patch_node
from visualization_msgs.msg import MarkerArray

from siam_tracker_ros.media.decoding import decode_message
from siam_tracker_ros.media.messages import get_box

INTRINSICS = [500.0, 0.0, 319.5, 0.0, 500.0, 179.5, 0.0, 0.0, 1.0]
FAIL_AFTER_BLACK_FRAME = """
from siam_tracker_ros import Tracker
update = Tracker.update
def fail_on_black_frame(self, frame, *arguments, **options):
    if not frame.pixels.any():
        raise RuntimeError("CUDA out of memory")
    return update(self, frame, *arguments, **options)
Tracker.update = fail_on_black_frame"""


def test_detections_equal_the_python_api_and_carry_the_image_header(start_tracking, tracker, scene, images):
    harness = start_tracking()
    tracker.init(images[0], scene.box(0), stamp=0)
    for index, image in enumerate(images[1:], 1):
        (track,) = harness.publish_and_wait(create_image(image, index))
        (expected,) = tracker.update(image, index / 20)
        detection = harness.wait_for_message("detection", create_header(index))
        assert get_box(detection.bbox) == get_box(track.bbox) == pytest.approx(expected.box, abs=1e-3)
        assert (detection.id, detection.results[0].hypothesis.class_id) == ("target", "van")
        assert detection.results[0].hypothesis.score == track.confidence == pytest.approx(expected.confidence, abs=1e-3)
    assert track.velocity.x == pytest.approx(expected.velocity[0], abs=0.1)
    assert harness.tracker.stop() == 0
    assert "Traceback" not in harness.tracker.output
    assert "the preset that suits this device is fast" in harness.tracker.output


def test_lost_track_publishes_no_detection(start_tracking, images):
    harness = start_tracking()
    tracks = [harness.publish_and_wait(create_image(images[0] * 0, index))[0] for index in range(1, 11)]
    assert tracks[-1].state == "lost"
    assert tracks[-1].lost_for == pytest.approx(0.35, abs=0.11)
    harness.wait_for_message("detections", create_header(10))
    assert not harness.received["detection"]
    assert not any(message.detections for message in harness.received["detections"])


def test_camera_info_gives_bearings_and_ray_markers(start_tracking, images):
    harness = start_tracking()
    image = create_image(images[1], 1)
    assert not harness.publish_and_wait(image)[0].has_bearing
    harness.subscribe("markers", MarkerArray)
    camera_info = harness.advertise(CameraInfo, "camera_info")

    def has_ray_marker():
        camera_info.publish(CameraInfo(width=640, height=360, k=INTRINSICS))
        return any(len(message.markers) == 2 for message in harness.received["markers"])

    harness.publish_until(image, has_ray_marker)
    (track,) = harness.publish_and_wait(create_image(images[2], 2))
    ray = np.array([track.bbox.center.position.x - 320, track.bbox.center.position.y - 180, 500])
    assert (track.bearing.x, track.bearing.y, track.bearing.z) == pytest.approx(ray / np.linalg.norm(ray))
    harness.wait_until(lambda: harness.received["markers"][-1].markers[-1].header == create_header(2))
    tip = harness.received["markers"][-1].markers[-1].points[1]
    assert tip.x / tip.z == pytest.approx(ray[0] / 500)


def test_debug_topics_show_the_frame_and_limit_the_jpeg_rate(start_tracking, images):
    harness = start_tracking(jpeg_rate=0.01)
    harness.subscribe("debug/image", Image)
    harness.subscribe("debug/response_map", Image)
    harness.subscribe("debug/image/compressed", CompressedImage, qos_profile_sensor_data)
    topics = ("debug/image", "debug/response_map", "debug/image/compressed")
    harness.publish_until(create_image(images[1], 1), lambda: all(harness.received[topic] for topic in topics))
    harness.publish_and_wait(create_image(images[2], 2))
    debug_image = decode_message(harness.wait_for_message("debug/image", create_header(2))).get_bgr()
    assert 0 < (debug_image != images[2]).mean() < 0.05
    assert decode_message(harness.wait_for_message("debug/response_map", create_header(2))).get_bgr().std() > 10
    assert [decode_message(message).width for message in harness.received["debug/image/compressed"]] == [640]


def test_engine_fault_is_published_as_lost_and_reported_as_an_error(start_tracking, images):
    harness = start_tracking(*patch_node(FAIL_AFTER_BLACK_FRAME))
    assert harness.publish_and_wait(create_image(images[1] * 0, 1))[0].state == "lost"
    assert harness.publish_and_wait(create_image(images[2], 2))[0].state == "tracking"
    status = harness.wait_for_status("out of memory")
    assert status.level == DiagnosticStatus.ERROR
    values = {entry.key: entry.value for entry in status.values}
    assert values["engine_faults"] == "1"
    section = (Path(__file__).parents[2] / "docs/node.md").read_text().split("### Diagnostics")[1].split("###")[0]
    documented_keys = {key for cell in re.findall(r"^\| (`.*?) \|", section, re.M) for key in re.findall(r"\w+", cell)}
    assert documented_keys == set(values)
