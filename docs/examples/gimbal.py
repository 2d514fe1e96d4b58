"""Turns a gimbal toward the tracked target, and stops it whenever the state is not `tracking`."""

import contextlib
import math

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from siam_tracker_ros.msg import Track, TrackArray

GAIN = 1.5  # rad/s per radian of pointing error.


def compute_command(message: TrackArray) -> Twist:
    command = Twist()
    for track in message.tracks:
        if track.id == "target" and track.state == Track.TRACKING and track.has_bearing:
            # The optical frame has x right and y down; positive yaw turns left and positive pitch down.
            command.angular.z = -GAIN * math.atan2(track.bearing.x, track.bearing.z)
            command.angular.y = GAIN * math.atan2(track.bearing.y, math.hypot(track.bearing.x, track.bearing.z))
    return command


rclpy.init()
node = rclpy.create_node("gimbal_example")
publisher = node.create_publisher(Twist, "gimbal/cmd_vel", 1)
node.create_subscription(
    TrackArray, "siam_tracker/tracks", lambda message: publisher.publish(compute_command(message)), 1
)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
