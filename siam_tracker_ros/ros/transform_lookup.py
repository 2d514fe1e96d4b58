"""Looks the camera's pose up in TF."""

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from ..errors import DependencyError, InputError
from ..media.messages import get_nanoseconds
from .sensor_inputs import PoseSample


class TransformLookup:
    def __init__(self, node: Node, fixed_frame: str) -> None:
        try:
            import tf2_ros
        except ImportError as error:
            raise DependencyError(
                f"fixed_frame requires tf2_ros ({error}): install ros-$ROS_DISTRO-tf2-ros-py, or publish camera_pose"
            ) from error
        self._fixed_frame = fixed_frame.lstrip("/")
        self._exception_type = tf2_ros.TransformException
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def close(self) -> None:
        self._listener.unregister()

    def look_up_pose(self, header: Header) -> PoseSample:
        """Return the pose at the image's stamp, or the latest if TF has not reached that stamp."""
        for time in (Time.from_msg(header.stamp), Time()):
            try:
                result = self._buffer.lookup_transform(self._fixed_frame, header.frame_id.lstrip("/"), time)
            except self._exception_type as error:
                reason = str(error)
            else:
                nanoseconds = time.nanoseconds or get_nanoseconds(result.header.stamp)
                return PoseSample(
                    nanoseconds, self._fixed_frame, result.transform.translation, result.transform.rotation
                )
        raise InputError(f"TF: {reason}")
