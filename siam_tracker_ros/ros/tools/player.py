"""Plays a source into the tracker node, and waits for the result of each frame so that none is dropped."""

import time
from collections.abc import Callable, Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from ...errors import DependencyError, InputError
from ...media.messages import DETECTIONS_TOPIC
from ...media.sources.base import NANOSECONDS_PER_SECOND, Source
from ...srv import InitTarget
from ...tracking.track import Box
from ..message_factory import message_factory
from .sensor_replay import TopicReplay

TIMEOUT_SECONDS = 60.0
RESEND_INTERVAL_SECONDS = 1.0
MAX_RESEND_COUNT = 10
DISCOVERY_SECONDS = 1.0


class Player(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        self._image_publisher = self.create_publisher(Image, "image", 10)
        self._init_client = self.create_client(InitTarget, "siam_tracker/init")
        self._result_header: Header | None = None
        self.create_subscription(Detection2DArray, f"siam_tracker/{DETECTIONS_TOPIC}", self._on_detections, 10)

    def _on_detections(self, detections: Detection2DArray) -> None:
        self._result_header = detections.header

    def spin_until(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not condition() and (remaining_seconds := deadline - time.monotonic()) > 0 and rclpy.ok():
            self._executor.spin_once(min(remaining_seconds, 0.1))
        return bool(condition())

    def spin_for(self, seconds: float) -> None:
        self.spin_until(lambda: False, seconds)

    def _wait_for(self, condition: Callable[[], object], description: str) -> None:
        if not self.spin_until(condition, TIMEOUT_SECONDS):
            raise DependencyError(f"timed out after {TIMEOUT_SECONDS:.0f} s waiting for {description}")

    def play_source(
        self,
        source: Source,
        box: Box,
        speed: float,
        offset_nanoseconds: int = 0,
        publish_clock: bool = False,
        replays: Sequence[TopicReplay] = (),
    ) -> int:
        """Return the number of frames played. A `speed` of 0 plays as fast as the node processes them."""
        clock_publisher = self.create_publisher(Clock, "/clock", 10) if publish_clock else None
        self._wait_for(
            lambda: self._image_publisher.get_subscription_count() and self._init_client.service_is_ready(),
            "the tracker node",
        )
        # The node subscribes only to the inputs that it uses, so the others time out.
        self.spin_until(lambda: all(replay.publisher.get_subscription_count() for replay in replays), DISCOVERY_SECONDS)
        frame_count = 0
        due_time = time.monotonic()
        previous_nanoseconds = None
        for frame_count, stamped_frame in enumerate(source.read_frames(), 1):
            if speed > 0 and previous_nanoseconds is not None:
                interval = max(0, stamped_frame.nanoseconds - previous_nanoseconds) / NANOSECONDS_PER_SECOND
                due_time = max(due_time + interval / speed, time.monotonic())
                self.spin_for(due_time - time.monotonic())
            previous_nanoseconds = stamped_frame.nanoseconds
            header = message_factory.build_frame_header(stamped_frame, offset_nanoseconds)
            if clock_publisher:
                clock_publisher.publish(Clock(clock=header.stamp))
            for replay in replays:
                replay.publish_until(stamped_frame.nanoseconds)
            self._send_image(message_factory.build_image(header, stamped_frame.frame.get_bgr()), frame_count == 1)
            if frame_count == 1:
                self._start_track(header, box)
        return frame_count

    def _send_image(self, image: Image, is_first: bool) -> None:
        def has_result() -> bool:
            return self._result_header is not None and self._result_header.stamp == image.header.stamp

        self._result_header = None
        self._image_publisher.publish(image)
        # Discovery may be incomplete in the other direction. No track has started, so a repeat is harmless.
        for _ in range(MAX_RESEND_COUNT if is_first else 0):
            if not self.spin_until(has_result, RESEND_INTERVAL_SECONDS):
                self._image_publisher.publish(image)
        self._wait_for(has_result, "the result of a frame")

    def _start_track(self, header: Header, box: Box) -> None:
        future = self._init_client.call_async(InitTarget.Request(header=header, bbox=message_factory.build_bbox(box)))
        self._wait_for(future.done, "the response to the init")
        if not future.result().success:
            raise InputError(f"the node rejected the box: {future.result().message}")
