"""The node `mavlink_camera`: a bridge between a MAVLink ground station and the tracker node's ROS interface."""

import time
from collections import deque
from contextlib import closing
from typing import Any

import rclpy
from geometry_msgs.msg import Point, Twist
from nav_msgs.msg import Odometry
from pymavlink.dialects.v20 import common as mavlink
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import RegionOfInterest

from ..errors import InputError
from ..mavlink.camera import Camera, OnDone
from ..mavlink.follow_target import FollowTargetSender
from ..mavlink.gimbal import GimbalManagerClient
from ..mavlink.link import Link
from ..mavlink.settings import MavlinkSettings
from ..mavlink.tracker_state import TrackerState
from ..media.messages import get_box, get_nanoseconds
from ..msg import TrackArray
from ..srv import InitPoint, InitTarget, ResetTarget
from ..tracking.track import Box, State
from ..tracking.tracker import DEFAULT_ID
from .message_factory import message_factory
from .parameters import declare_schema
from .program import run_ros_program

NODE_NAME = "mavlink_camera"
TIMER_PERIOD = 0.05
WARNING_INTERVAL = 10.0
MAX_QUEUED_MESSAGES = 1000
COMMAND_TYPES = frozenset({"COMMAND_LONG", "COMMAND_INT"})
TELEMETRY_TYPES = frozenset({"COMMAND_ACK", "GLOBAL_POSITION_INT", "LOCAL_POSITION_NED"})


class RosTrackerClient:
    """Implements `TrackerClient`."""

    def __init__(self, node: Node, tracker: str) -> None:
        self._init_client = node.create_client(InitTarget, f"{tracker}/init")
        self._reset_client = node.create_client(ResetTarget, f"{tracker}/reset")
        self._point_client = node.create_client(InitPoint, f"{tracker}/init_point")

    def is_available(self) -> bool:
        return self._init_client.service_is_ready() and self._reset_client.service_is_ready()

    def supports_points(self) -> bool:
        return self._point_client.service_is_ready()

    def init_box(self, box: Box, nanoseconds: int, on_done: OnDone) -> None:
        header = message_factory.build_header(nanoseconds, "")
        request = InitTarget.Request(header=header, id=DEFAULT_ID, bbox=message_factory.build_bbox(box))
        _call_service(self._init_client, request, on_done)

    def init_point(self, point: tuple[float, float], nanoseconds: int, on_done: OnDone) -> None:
        header = message_factory.build_header(nanoseconds, "")
        request = InitPoint.Request(header=header, id=DEFAULT_ID, point=Point(x=point[0], y=point[1]))
        _call_service(self._point_client, request, on_done)

    def reset_tracks(self, on_done: OnDone) -> None:
        _call_service(self._reset_client, ResetTarget.Request(), on_done)


def _call_service(client: Any, request: Any, on_done: OnDone) -> None:
    client.call_async(request).add_done_callback(
        lambda future: on_done("" if future.result().success else future.result().message)
    )


class MavlinkCameraNode(Node):
    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        settings = MavlinkSettings(**declare_schema(self, MavlinkSettings, read_only=True))
        uses_telemetry = settings.follow_target or settings.gimbal
        self._message_types = COMMAND_TYPES | TELEMETRY_TYPES if uses_telemetry else COMMAND_TYPES
        self._messages: deque[tuple[Any, float]] = deque(maxlen=MAX_QUEUED_MESSAGES)
        self._message_signal = self.create_guard_condition(self._dispatch_messages)
        self._link = Link(settings.connection, self._enqueue_message, self._log_link_failure)

        encoder = mavlink.MAVLink(self._link, settings.system_id, settings.component_id)
        follow_encoder = mavlink.MAVLink(self._link, settings.follow_system_id, settings.component_id)
        client = RosTrackerClient(self, settings.tracker)
        self._tracker = TrackerState()
        self._camera = Camera(encoder, settings, client, self._tracker, time.monotonic())
        self._follow_target = FollowTargetSender(follow_encoder, settings)
        self._gimbal = GimbalManagerClient(encoder, settings)

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(RegionOfInterest, f"{settings.tracker}/image_size", self._on_image_size, latched)
        self.create_subscription(TrackArray, f"{settings.tracker}/tracks", self._on_tracks, 1)
        if settings.follow_target:
            self.create_subscription(Odometry, f"{settings.tracker}/odometry", self._on_odometry, 1)
        if settings.gimbal:
            self.create_subscription(Twist, "gimbal/cmd_vel", self._on_gimbal_command, 1)
        # Heartbeats and timeouts must go on while simulated time is paused.
        self.create_timer(TIMER_PERIOD, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(
            f"camera {settings.component_id} of system {settings.system_id} on {settings.connection}, "
            f"with video_latency {settings.video_latency:g} s"
        )

    def close(self) -> None:
        self._gimbal.release_control()
        self._link.close()

    def _log_link_failure(self, message: str) -> None:
        self.get_logger().warning(message, throttle_duration_sec=WARNING_INTERVAL)

    def _enqueue_message(self, message: Any) -> None:
        if message.get_type() in self._message_types:
            self._messages.append((message, time.monotonic()))
            if message.get_type() in COMMAND_TYPES:
                self._message_signal.trigger()

    def _dispatch_messages(self) -> None:
        for _ in range(len(self._messages)):
            message, arrival_time = self._messages.popleft()
            for handler in (self._camera, self._follow_target, self._gimbal):
                handler.handle_message(message, arrival_time)

    def _on_timer(self) -> None:
        self._dispatch_messages()
        now = time.monotonic()
        self._camera.run_periodic_tasks(now)
        self._gimbal.send_command(self._camera.get_target_state(now) in (State.TRACKING, State.UNCERTAIN), now)

    def _on_image_size(self, size: RegionOfInterest) -> None:
        self._tracker.image_size = (size.width, size.height)

    def _on_tracks(self, message: TrackArray) -> None:
        track = next((track for track in message.tracks if track.id == DEFAULT_ID), None)
        target = (State(track.state), get_box(track.bbox)) if track else ()
        self._tracker.add_frame(time.monotonic(), get_nanoseconds(message.header.stamp), *target)

    def _on_gimbal_command(self, command: Twist) -> None:
        self._gimbal.set_rates(command.angular.y, command.angular.z, time.monotonic())

    def _on_odometry(self, odometry: Odometry) -> None:
        now = time.monotonic()
        if self._camera.get_target_state(now) is not State.TRACKING:
            return
        position, velocity = odometry.pose.pose.position, odometry.twist.twist.linear
        try:
            if odometry.child_frame_id != DEFAULT_ID:
                raise InputError(
                    f"the odometry is of track {odometry.child_frame_id!r}; set primary_id to {DEFAULT_ID}"
                )
            self._follow_target.send_target(
                odometry.header.frame_id,
                (position.x, position.y, position.z),
                (velocity.x, velocity.y, velocity.z),
                odometry.pose.covariance.reshape(6, 6).diagonal()[:3],
                now,
            )
        except InputError as error:
            self.get_logger().warning(f"FOLLOW_TARGET is not sent: {error}", throttle_duration_sec=WARNING_INTERVAL)


def main() -> None:
    with run_ros_program(NODE_NAME), closing(MavlinkCameraNode()) as node:
        rclpy.spin(node)
