import itertools

import cv2
import pytest
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from siam_tracker_ros.srv import InitPoint
from support.display import click_point, drag_box, find_window, run_xdotool, start_virtual_display
from support.images import compute_iou
from support.node_harness import create_header, create_image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import ImageMarker

from siam_tracker_ros.media.decoding import decode_message
from siam_tracker_ros.media.messages import get_box
from siam_tracker_ros.ros.message_factory import message_factory
from siam_tracker_ros.tracking.track import Box, State, Track

VAN_CENTER = Point(x=160.0, y=258.0)


def test_point_starts_a_track_by_topic_and_by_service(harness, scene, images):
    image = create_image(images[0], 0)
    harness.start_tracker().connect_camera().publish_first_frame(image)
    harness.advertise(PointStamped, "siam_tracker/init_point").publish(PointStamped(point=VAN_CENTER))
    (track,) = harness.wait_until(lambda: harness.publish_and_wait(image))
    assert compute_iou(get_box(track.bbox), scene.box(0)) > 0.6
    response = harness.call_service("init_point", InitPoint, id="van", point=VAN_CENTER)
    assert (response.success, response.message) == (True, "tracking van")
    response = harness.call_service("init_point", InitPoint, point=Point(x=-5.0))
    assert (response.success, response.message) == (False, "the point (-5, 0) lies outside the 640x360 image")


def test_init_on_a_blank_image_replies_that_the_box_has_no_texture(harness, scene, images):
    harness.start_tracker().connect_camera().publish_first_frame(create_image(images[0] * 0 + 128, 0))
    response = harness.init_target(scene.box(0))
    assert response.success
    assert "no texture" in response.message


def test_detector_starts_one_track_of_a_listed_class(harness, scene, images):
    image = create_image(images[0], 0)
    harness.start_tracker(auto_start="largest", detector_classes="[van, car]").connect_camera()
    harness.publish_first_frame(image)
    tracks = [Track("7", scene.box(0), State.TRACKING, 0.9), Track("8", Box(0, 0, 300, 200), State.TRACKING, 0.9)]
    message = message_factory.build_detection_array(create_header(0), tracks, {"7": "van", "8": "tree"})
    harness.advertise(Detection2DArray, "detector/detections").publish(message)
    (track,) = harness.wait_until(lambda: harness.publish_and_wait(image))
    assert (track.id, track.class_id) == ("target", "van")
    assert compute_iou(get_box(track.bbox), scene.box(0)) > 0.8


def test_annotations_outline_the_track(start_tracking, images):
    harness = start_tracking()
    harness.subscribe("annotations", ImageMarker)
    harness.publish_until(create_image(images[1], 1), lambda: harness.received["annotations"])
    (track,) = harness.publish_and_wait(create_image(images[2], 2))
    marker = harness.wait_for_message("annotations", create_header(2))
    x, y, w, h = get_box(track.bbox)
    assert (marker.type, len(marker.points), len(marker.outline_colors)) == (ImageMarker.LINE_LIST, 8, 8)
    assert (marker.points[0].x, marker.points[0].y) == pytest.approx((x, y))
    assert (marker.points[4].x, marker.points[4].y) == pytest.approx((x + w, y + h))


@pytest.mark.parametrize("gesture", ["click", "zoomed_drag"])
def test_select_target_on_the_reduced_debug_image_selects_in_camera_pixels(harness, scene, images, gesture):
    pixels = cv2.resize(images[0], (1280, 720))
    indices = itertools.count()
    harness.start_tracker(allow_repeated_frames=True).connect_camera()
    jpegs = []
    topic = "siam_tracker/debug/image/compressed"
    harness.node.create_subscription(CompressedImage, topic, jpegs.append, qos_profile_sensor_data)
    harness.publish_until(create_image(pixels, next(indices)), lambda: jpegs)
    assert decode_message(jpegs[0]).width == 640
    with start_virtual_display() as environment:
        remappings = [f"image:={harness.namespace}/siam_tracker/debug/image"]
        harness.run_program(
            "select_target", environment=environment, remappings=remappings, image_transport="compressed"
        )
        harness.wait_until(lambda: harness.node.count_subscribers(f"{harness.namespace}/{topic}") == 2)
        window = find_window(environment, "select_target")
        x, y, w, h = map(round, scene.box(0))

        def select_and_get_tracks():
            if gesture == "click":
                click_point(environment, "select_target", (x + w // 2, y + h // 2))
            else:  # Button 5 zooms out, and two steps of button 4 double the size around the box's corner.
                command = f"mousemove --window {window} {x} {y} click --repeat 2 5 click --repeat 2 4"
                run_xdotool(environment, command.split())
                drag_box(environment, "select_target", (x, y), (x + 2 * w, y + 2 * h))
            tracks = harness.publish_and_wait(create_image(pixels, next(indices)))
            return tracks and compute_iou(get_box(tracks[0].bbox), (2 * x, 2 * y, 2 * w, 2 * h)) > 0.6

        harness.wait_until(select_and_get_tracks)
        assert harness.node.count_subscribers(f"{harness.namespace}/siam_tracker/tracks") == 1
