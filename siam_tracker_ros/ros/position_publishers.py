"""Publishes the primary track's pose, odometry and line of sight, each only for subscribers.

Constructing a nested rclpy message costs more than the geometry. `publish` serializes at once, so messages are reused.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovariance, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.lifecycle import LifecycleNode
from std_msgs.msg import Header

from ..geometry.ranging import Position
from ..geometry.spatial_tracker import SpatialTrack

QUEUE_DEPTH = 10
UNKNOWN_VARIANCE = 1e6
"""Of the target's orientation and angular velocity, which are not measured."""
_INITIAL_COVARIANCE = np.diag([UNKNOWN_VARIANCE] * 6).ravel()


def fill_vector(message: Any, values: Sequence[float]) -> Any:
    """Set and return a Point or a Vector3."""
    message.x, message.y, message.z = map(float, values)
    return message


def _fill_linear_covariance(message: Any, covariance: Any) -> None:
    message.covariance.reshape(6, 6)[:3, :3] = covariance


class PositionPublishers:
    def __init__(self, node: LifecycleNode) -> None:
        self._pose = node.create_lifecycle_publisher(PoseStamped, "~/pose", QUEUE_DEPTH)
        self._odometry = node.create_lifecycle_publisher(Odometry, "~/odometry", QUEUE_DEPTH)
        self._line_of_sight = node.create_lifecycle_publisher(Vector3Stamped, "~/line_of_sight", QUEUE_DEPTH)
        self._line_of_sight_rate = node.create_lifecycle_publisher(Vector3Stamped, "~/line_of_sight_rate", QUEUE_DEPTH)
        self._detection_poses: list[PoseWithCovariance] = []
        self._pose_message = PoseStamped()
        self._fixed_header = Header()
        self._vector_message = Vector3Stamped(header=self._fixed_header)
        self._odometry_message = Odometry(header=self._fixed_header)
        self._odometry_message.pose.covariance = _INITIAL_COVARIANCE.copy()
        self._odometry_message.twist.covariance = _INITIAL_COVARIANCE.copy()

    def fill_detection_pose(self, index: int, position: Position) -> PoseWithCovariance:
        """Return the pose of a frame's detection number `index`. It is valid until the next frame."""
        while len(self._detection_poses) <= index:
            self._detection_poses.append(PoseWithCovariance(covariance=_INITIAL_COVARIANCE.copy()))
        message = self._detection_poses[index]
        fill_vector(message.pose.position, position.point)
        _fill_linear_covariance(message, position.covariance)
        return message

    def publish_track(self, header: Header, fixed_frame: str, spatial_track: SpatialTrack) -> None:
        if spatial_track.position and self._pose.get_subscription_count():
            self._pose_message.header = header
            fill_vector(self._pose_message.pose.position, spatial_track.position.point)
            self._pose.publish(self._pose_message)
        if not spatial_track.line_of_sight:
            return
        self._fixed_header.stamp = header.stamp
        self._fixed_header.frame_id = fixed_frame
        publishers = (self._line_of_sight, self._line_of_sight_rate)
        for publisher, vector in zip(publishers, spatial_track.line_of_sight, strict=True):
            if publisher.get_subscription_count():
                fill_vector(self._vector_message.vector, vector)
                publisher.publish(self._vector_message)
        if (odometry := spatial_track.odometry) and self._odometry.get_subscription_count():
            message = self._odometry_message
            message.child_frame_id = spatial_track.track.id
            fill_vector(message.pose.pose.position, odometry.position)
            fill_vector(message.twist.twist.linear, odometry.velocity)
            _fill_linear_covariance(message.pose, np.diag(odometry.position_variance))
            _fill_linear_covariance(message.twist, np.diag(odometry.velocity_variance))
            self._odometry.publish(message)
