import importlib.util
import itertools
import math
import signal

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosbags import rosbag2
from support.files import format_box, get_stamp
from support.node_harness import create_header, create_image
from support.spatial_harness import (
    SpatialCamera,
    create_camera_info,
    create_depth_message,
    create_pose_message,
    to_array,
)
from support.spatial_scene import Cylinder, aim_camera, create_camera, render_view
from visualization_msgs.msg import Marker, MarkerArray

from siam_tracker_ros.geometry.pose import Pose
from siam_tracker_ros.media.typestores import get_ros2_typestore

CAMERA = create_camera()
LEVEL_POSE = Pose.from_yaw_pitch((0, 0, 1), 0, 0)
HAS_TF2 = importlib.util.find_spec("tf2_ros") is not None


def render_walk(index):
    """A person walks away to the left, 0.05 s per frame."""
    return render_view(CAMERA, LEVEL_POSE, Cylinder(5 + 0.03 * index, 0.04 * index))


def test_depth_gives_a_pose_with_covariance_only_while_fresh_and_tracking(harness):
    harness.start_tracker(range_source="depth", sync_timeout=1)
    outputs = {"pose": PoseStamped, "markers": MarkerArray}
    camera = SpatialCamera(harness, CAMERA, render_walk(0), LEVEL_POSE, outputs, has_depth=True)
    for index in range(1, 9):
        view = render_walk(index)
        camera.publish_view(index, view, LEVEL_POSE, view.depth[::2, ::2].copy(), "16UC1")
        point = to_array(harness.wait_for_message("pose", create_header(index)).pose.position)
        assert math.dist(point, (-0.04 * index, 0.15, 4.75 + 0.03 * index)) < 0.03 * 4.75
    pose = harness.wait_for_message("detection", create_header(8)).results[0].pose
    assert (to_array(pose.pose.position) == point).all()
    assert pose.pose.orientation.w == 1
    assert 0.01 < pose.covariance[0] ** 0.5 < pose.covariance[14] ** 0.5 < 0.2
    assert any(marker.type == Marker.SPHERE for message in harness.received["markers"] for marker in message.markers)

    assert camera.publish_view(20, view, LEVEL_POSE)[0].state == "tracking"
    harness.wait_for_status("the depth is stale")
    assert camera.publish_view(21, view._replace(image=view.image * 0), LEVEL_POSE, view.depth)[0].state != "tracking"
    harness.get_diagnostics()
    assert harness.received["pose"][-1].header == create_header(8)


def test_ground_plane_gives_odometry_and_the_line_of_sight_in_the_fixed_frame(harness):
    def render_flight(index):
        pose = aim_camera((0.05 * index, 0, 6), (6 * math.sqrt(3), 0, 0.5))
        return render_view(CAMERA, pose, Cylinder(6 * math.sqrt(3) + 0.05 * index, 0.05 * index)), pose

    harness.start_tracker(range_source="ground_plane", sync_timeout=1)
    outputs = {"odometry": Odometry, "line_of_sight": Vector3Stamped, "line_of_sight_rate": Vector3Stamped}
    camera = SpatialCamera(harness, CAMERA, *render_flight(0), outputs)
    for index in range(1, 21):
        camera.publish_view(index, *render_flight(index))
    odometry, direction, rate = (harness.wait_for_message(topic, create_header(20, "odom")) for topic in outputs)
    assert odometry.child_frame_id == "target"
    assert 0 < odometry.pose.covariance[0] < 1 < odometry.pose.covariance[21]
    assert math.dist(to_array(odometry.pose.pose.position), (6 * math.sqrt(3) + 1, 1, 0)) < 0.02 * 12
    assert to_array(odometry.twist.twist.linear) == pytest.approx((1, 1, 0), abs=0.3)
    assert to_array(direction.vector) == pytest.approx(np.array((10.39, 1, -5.15)) / 11.64, abs=0.02)
    assert to_array(rate.vector) == pytest.approx(np.cross((10.39, 1, -5.15), (0, 1, 0)) / 11.64**2, abs=0.03)


def test_bag_player_replays_camera_info_depth_and_poses(harness, tmp_path):
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        connections = {}
        for index in range(8):
            view = render_walk(index)
            for topic, type_name, message in (
                ("/rgb/image", "sensor_msgs/msg/Image", create_image(view.image, index)),
                ("/rgb/camera_info", "sensor_msgs/msg/CameraInfo", create_camera_info(CAMERA)),
                ("/aligned_depth", "sensor_msgs/msg/Image", create_depth_message(view.depth, index)),
                ("/camera_pose", "geometry_msgs/msg/PoseStamped", create_pose_message(LEVEL_POSE, index)),
            ):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, type_name, typestore=get_ros2_typestore())
                writer.write(connections[topic], get_stamp(index), serialize_message(message))
    harness.start_tracker(range_source="depth", drop_frames=False).subscribe("odometry", Odometry)
    box = format_box(render_walk(0).box)
    player = harness.run_program(
        "bag_player", bag=tmp_path / "bag", box=box, topic="/rgb/image", depth_topic="/aligned_depth"
    )
    odometry = harness.wait_for_message("odometry", create_header(7, "odom"))
    assert to_array(odometry.pose.pose.position) == pytest.approx((4.96, 0.27, 0.85), abs=0.1)
    assert player.process.wait(30) == 0


def test_gimbal_follower_turns_toward_the_target_and_stops_on_loss_silence_and_exit(harness):
    view = render_view(CAMERA, LEVEL_POSE, Cylinder(8, 2, height=1))
    follower = harness.run_program("gimbal_follower")
    commands = []
    harness.node.create_subscription(Twist, "gimbal/cmd_vel", commands.append, 1000)
    camera = SpatialCamera(harness.start_tracker(), CAMERA, view, LEVEL_POSE, {"line_of_sight": Vector3Stamped})
    indices = itertools.count(1)

    def is_turning(view):
        camera.publish_view(next(indices), view, LEVEL_POSE)
        return bool(commands) and commands[-1].angular.z > 0.3

    harness.wait_until(lambda: is_turning(view))
    assert commands[-1].angular.y > 0
    harness.wait_until(lambda: commands[-1] == Twist())
    harness.wait_until(lambda: is_turning(view))
    harness.wait_until(lambda: not is_turning(view._replace(image=view.image * 0)) and commands[-1] == Twist())
    harness.wait_until(lambda: is_turning(view))
    follower.process.send_signal(signal.SIGTERM)
    harness.wait_until(lambda: follower.process.poll() is not None and commands[-1] == Twist())
    assert follower.process.returncode == 0


@pytest.mark.skipif(HAS_TF2, reason="tf2_ros is installed")
def test_fixed_frame_without_tf2_ros_exits_with_the_remedy(harness):
    program = harness.run_program("tracker_node", fixed_frame="odom")
    assert program.process.wait(30) == 1
    assert "fixed_frame requires tf2_ros" in program.output


@pytest.mark.skipif(not HAS_TF2, reason="the ROS wheels lack tf2_ros")
def test_fixed_frame_takes_the_pose_from_tf_at_each_stamp(harness):
    from geometry_msgs.msg import TransformStamped
    from sensor_msgs.msg import CameraInfo
    from tf2_msgs.msg import TFMessage

    harness.start_tracker(fixed_frame="odom", remappings=[f"/tf:={harness.namespace}/tf"], sync_timeout=1)
    harness.subscribe("line_of_sight", Vector3Stamped)
    transforms = harness.advertise(TFMessage, "tf")
    camera_info = harness.advertise(CameraInfo, "camera_info")
    harness.connect_camera().publish_first_frame(create_image(render_walk(0).image, 0))
    assert harness.init_target(render_walk(0).box).success
    harness.wait_for_status("no camera pose: TF")

    def get_pose(index):
        return Pose.from_yaw_pitch((0, 0, 1), 0.03 * index, 0)

    for index in range(1, 13):
        camera_info.publish(create_camera_info(CAMERA))
        if index < 12:  # Transforms lie between the images, and the last image is extrapolated.
            transform = TransformStamped(header=create_header(index + 0.5, "odom"), child_frame_id="optical")
            transform.transform.rotation = create_pose_message(get_pose(index + 0.5), index).pose.orientation
            transforms.publish(TFMessage(transforms=[transform]))
        harness.publish_and_wait(create_image(render_view(CAMERA, get_pose(index), Cylinder(5, 0)).image, index))
    for index in (11, 12):
        direction = harness.wait_for_message("line_of_sight", create_header(index, "odom")).vector
        assert to_array(direction) == pytest.approx((1, 0, -0.03), abs=0.01)
