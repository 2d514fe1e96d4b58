"""The executable `gimbal_follower`: turns a gimbal so that the primary track stays at the image's center."""

import signal
from functools import partial

import rclpy
from geometry_msgs.msg import Twist, Vector3, Vector3Stamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..geometry.camera import Vector
from ..geometry.gimbal import GimbalController
from ..geometry.spatial_tracker import LineOfSight
from ..media.messages import get_nanoseconds
from ..media.sources.base import NANOSECONDS_PER_SECOND
from ..msg import Track, TrackArray
from .node_settings import FollowerSettings
from .parameters import declare_schema
from .program import run_ros_program

NODE_NAME = "gimbal_follower"
LINE_OF_SIGHT_TOPICS = ("line_of_sight", "line_of_sight_rate")
QUEUE_DEPTH = 10


def _to_vector(message: Vector3) -> Vector:
    return message.x, message.y, message.z


class GimbalFollower(Node):
    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        self._settings = settings = FollowerSettings(**declare_schema(self, FollowerSettings, read_only=True))
        self._controller = GimbalController(settings)
        self._publisher = self.create_publisher(Twist, "gimbal/cmd_vel", 1)
        self._vectors: dict[str, dict[int, Vector]] = {topic: {} for topic in LINE_OF_SIGHT_TOPICS}
        self._pending_result: tuple[int, Vector] | None = None
        self._has_waited = False
        self.create_subscription(TrackArray, f"{settings.tracker}/tracks", self._on_tracks, QUEUE_DEPTH)
        for topic in LINE_OF_SIGHT_TOPICS:
            callback = partial(self._on_vector, topic)
            self.create_subscription(Vector3Stamped, f"{settings.tracker}/{topic}", callback, QUEUE_DEPTH)
        self.create_timer(1 / settings.control_rate, self._publish_command)

    def _get_time(self) -> float:
        return self.get_clock().now().nanoseconds / NANOSECONDS_PER_SECOND

    def _on_vector(self, topic: str, message: Vector3Stamped) -> None:
        vectors = self._vectors[topic]
        vectors[get_nanoseconds(message.header.stamp)] = _to_vector(message.vector)
        if len(vectors) > QUEUE_DEPTH:
            del vectors[next(iter(vectors))]

    def _on_tracks(self, message: TrackArray) -> None:
        track = next((track for track in message.tracks if self._settings.primary_id in ("", track.id)), None)
        if track is None or track.state == Track.LOST:
            self._pending_result = None
            self._controller.stop()
        elif not track.has_bearing:
            self.get_logger().warning("the track has no bearing: check camera_info", throttle_duration_sec=5.0)
        elif track.state == Track.TRACKING:
            self._pending_result = (get_nanoseconds(message.header.stamp), _to_vector(track.bearing))
        elif not self._pending_result:
            stamp = get_nanoseconds(message.header.stamp) / NANOSECONDS_PER_SECOND
            self._controller.observe_uncertain_target(self._get_time(), stamp, _to_vector(track.bearing))

    def _observe_pending_result(self, now: float) -> None:
        """The three topics arrive in any order, so a result waits one cycle for its line of sight."""
        if not self._pending_result:
            return
        nanoseconds, bearing = self._pending_result
        direction, rate = (self._vectors[topic].get(nanoseconds) for topic in LINE_OF_SIGHT_TOPICS)
        line_of_sight = LineOfSight(direction, rate) if direction and rate else None
        self._has_waited = line_of_sight is None and not self._has_waited and any(self._vectors.values())
        if not self._has_waited:
            self._controller.observe_target(now, nanoseconds / NANOSECONDS_PER_SECOND, bearing, line_of_sight)
            self._pending_result = None

    def _publish_command(self) -> None:
        now = self._get_time()
        self._observe_pending_result(now)
        yaw_rate, pitch_rate = self._controller.compute_command(now)
        self._publisher.publish(Twist(angular=Vector3(y=pitch_rate, z=yaw_rate)))

    def stop_gimbal(self) -> None:
        self._publisher.publish(Twist())
        self._publisher.wait_for_all_acked(Duration(seconds=1))


def main() -> None:
    # rclpy's own signal handlers would shut the context down before the final zero command is published.
    with run_ros_program(NODE_NAME, signal_handler_options=SignalHandlerOptions.NO):
        received_signals: list[int] = []
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda number, _: received_signals.append(number))
        follower = GimbalFollower()
        try:
            while not received_signals:
                rclpy.spin_once(follower, timeout_sec=0.1)
        finally:
            follower.stop_gimbal()
