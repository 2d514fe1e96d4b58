"""`mavlink_camera` and the real tracker node, with a ground station on loopback."""

import itertools
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from pymavlink.dialects.v20 import common as mavlink
from support.files import get_stamp
from support.images import compute_iou, render_scene
from support.mavlink import AUTOPILOT, UdpPeer, create_positions, encode_message, find_free_port, normalize_corners
from support.node_harness import create_header, create_image

from siam_tracker_ros.media.messages import get_box, get_nanoseconds

RECTANGLE = mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE
STATUS = "CAMERA_TRACKING_IMAGE_STATUS"
SQUARE = (200, 120, 64, 64)
IMAGE = render_scene((1, *SQUARE[:3]))


@pytest.fixture
def station():
    with closing(UdpPeer()) as peer:
        yield peer


@pytest.fixture
def stream_until(harness):
    """Start the tracker. The returned function publishes frames of a still square until a condition holds."""
    harness.start_tracker(allow_repeated_frames=True).connect_camera().publish_first_frame(create_image(IMAGE, 0))
    frame_indices = itertools.count(1)

    def stream(condition):
        def publish_and_check():
            harness.publish_and_wait(create_image(IMAGE, next(frame_indices)))
            harness.spin_for(0.03)
            return condition()

        return harness.wait_until(publish_and_check)

    return stream


def run_command(station, wait_until, *command):
    """Return the acknowledgment's result, retrying while the bridge is still discovering the tracker."""
    for _ in range(100):
        station.send_command(*command)
        (ack,) = wait_until(lambda: station.pop_messages("COMMAND_ACK"))
        if ack.result != mavlink.MAV_RESULT_TEMPORARILY_REJECTED:
            break
    return ack.result


def request_capabilities(station, wait_until):
    run_command(station, wait_until, mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_CAMERA_INFORMATION)
    return wait_until(lambda: station.pop_messages("CAMERA_INFORMATION"))[0].flags


def start_bridge(harness, station, stream_until, **parameters):
    """Start the bridge, and a track on the square."""
    bridge = harness.run_program("mavlink_camera", connection=station.connection, **parameters)
    stream_until(lambda: station.pop_messages("HEARTBEAT"))
    assert run_command(station, stream_until, RECTANGLE, *normalize_corners(SQUARE, IMAGE)) == 0
    return bridge


def test_mavsdk_discovers_the_camera_and_starts_and_stops_a_track(harness, stream_until):
    mavsdk = pytest.importorskip("mavsdk")
    from mavsdk.plugins.camera import Camera
    from mavsdk.plugins.mavlink_direct import MavlinkDirect

    port = find_free_port()
    harness.run_program("mavlink_camera", connection=f"udpout:127.0.0.1:{port}")
    sdk = mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION))
    try:
        sdk.add_any_connection(f"udpin://127.0.0.1:{port}")
        (system,) = stream_until(sdk.get_systems)
        camera = Camera(system)
        direct = MavlinkDirect(system)
        statuses = []
        direct.subscribe_message(STATUS, lambda message, _: statuses.append(json.loads(message.fields_json)))
        (information,) = stream_until(lambda: camera.camera_list().cameras)
        assert (information.component_id, information.vendor_name) == (100, "siam_tracker_ros")

        def call_method(method, *arguments):
            with ThreadPoolExecutor() as executor:
                future = executor.submit(method, 100, *arguments)
                stream_until(future.done)
            return future.exception() is None

        corners = normalize_corners(SQUARE, IMAGE)
        stream_until(lambda: call_method(camera.track_rectangle, *corners))
        status = stream_until(lambda: [status for status in statuses if status["tracking_status"] == 1])[-1]
        reported = [status[f"rec_{corner}_{axis}"] for corner in ("top", "bottom") for axis in "xy"]
        assert reported == pytest.approx(corners, abs=0.02)

        assert not call_method(camera.track_rectangle, 0.5, 0.5, 0.5, 0.5)
        assert call_method(camera.track_stop)
        stream_until(lambda: statuses[-1]["tracking_status"] == 0)
        assert harness.received["tracks"][-1].tracks == []
    finally:
        sdk.destroy()


def test_rectangle_on_late_video_starts_on_the_object_that_was_there(harness, station, stream_until):
    start_bridge(harness, station, stream_until, video_latency=3.0)
    harness.reset_target()
    # The square moves 120 px, and another takes its position. The times leave 1.5 s for scheduling delays.
    frame_indices = itertools.count(get_frame_index(harness) + 1)
    start_time = time.monotonic()
    while time.monotonic() - start_time < 3:
        harness.publish_and_wait(create_image(IMAGE, next(frame_indices)))
        harness.spin_for(0.2)
    start_time = time.monotonic()
    for x in range(200, 321, 12):
        harness.publish_and_wait(create_image(render_scene((1, x, 120, 64)), next(frame_indices)))
    final_image = render_scene((1, 320, 120, 64), (2, 200, 120, 64))
    harness.publish_and_wait(create_image(final_image, next(frame_indices)))
    harness.spin_for(start_time + 1.5 - time.monotonic())
    harness.publish_and_wait(create_image(final_image, next(frame_indices)))

    assert run_command(station, harness.wait_until, RECTANGLE, *normalize_corners((201, 120, 64, 64), IMAGE)) == 0
    (track,) = harness.publish_and_wait(create_image(final_image, next(frame_indices)))
    assert compute_iou(get_box(track.bbox), (320, 120, 64, 64)) > 0.6


def get_frame_index(harness):
    """Return the index of the last frame that the tracker processed."""
    nanoseconds = get_nanoseconds(harness.received["tracks"][-1].header.stamp)
    return (nanoseconds - get_stamp(0)) // (get_stamp(1) - get_stamp(0))


def test_point_starts_a_track_on_the_object_under_it_after_malformed_packets(harness, station, stream_until):
    bridge = start_bridge(harness, station, stream_until)
    stream_until(lambda: request_capabilities(station, stream_until) & mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT)
    assert run_command(station, stream_until, mavlink.MAV_CMD_CAMERA_STOP_TRACKING) == 0
    stream_until(lambda: not harness.received["tracks"][-1].tracks)
    generator = random.Random(0)
    for _ in range(50):
        station.send_bytes(generator.choice([b"", b"\xfd", b"\xfe"]) + generator.randbytes(generator.randrange(200)))

    assert run_command(station, stream_until, mavlink.MAV_CMD_CAMERA_TRACK_POINT, 232 / 640, 152 / 360, 0.1) == 0
    (track,) = stream_until(lambda: harness.received["tracks"][-1].tracks)
    x, y, w, h = get_box(track.bbox)
    assert track.id == "target"
    assert x < 232 < x + w
    assert y < 152 < y + h
    assert bridge.stop() == 0
    assert "Traceback" not in bridge.output


def test_follow_target_and_gimbal_rates_are_sent_until_the_target_is_lost(harness, station, stream_until):
    bridge = start_bridge(harness, station, stream_until, follow_target=True, gimbal=True)
    odometry = Odometry(header=create_header(0, "map"), child_frame_id="target")
    odometry.pose.pose.position.y = 111.171
    twist = Twist()
    twist.angular.z = 0.5
    odometry_publisher = harness.advertise(Odometry, "siam_tracker/odometry")
    twist_publisher = harness.advertise(Twist, "gimbal/cmd_vel")

    def publish_and_pop(message_type):
        for message in create_positions():
            station.send_bytes(encode_message(message, AUTOPILOT))
        odometry_publisher.publish(odometry)
        twist_publisher.publish(twist)
        return station.pop_messages(message_type)

    target = stream_until(lambda: publish_and_pop("FOLLOW_TARGET"))[-1]
    assert (target.get_srcSystem(), target.lat, target.lon) == (200, pytest.approx(470010000, abs=2), 80000000)
    assert stream_until(lambda: publish_and_pop("GIMBAL_MANAGER_SET_ATTITUDE"))[-1].angular_velocity_z == -0.5

    assert harness.change_state("DEACTIVATE")
    harness.wait_until(lambda: [command for command in publish_and_pop("COMMAND_LONG") if command.param1 == -3])
    assert station.pop_messages("GIMBAL_MANAGER_SET_ATTITUDE")[-1].angular_velocity_z == 0
    station.messages.clear()
    for _ in range(10):
        assert publish_and_pop("FOLLOW_TARGET") == station.pop_messages("GIMBAL_MANAGER_SET_ATTITUDE") == []
        harness.spin_for(0.05)
    assert bridge.stop() == 0


def test_missing_connection_exits_with_one_message(harness):
    bridge = harness.run_program("mavlink_camera")
    harness.wait_until(lambda: bridge.process.poll() is not None)
    assert bridge.process.returncode == 1
    assert "connection must be" in bridge.output
    assert "Traceback" not in bridge.output
