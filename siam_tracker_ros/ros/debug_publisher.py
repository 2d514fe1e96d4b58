"""Draws and publishes the debug images on a thread of its own, and only for subscribers."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image

from ..media.drawing import draw_reduced_tracks, draw_response_maps, draw_tracks
from ..media.jpeg_stream import JpegPacer
from ..media.messages import DEBUG_IMAGE_TOPIC, RESPONSE_MAP_TOPIC
from ..tracking.frame import Frame
from ..tracking.track import ResponseMap
from .diagnostics import Diagnostics
from .frame_processor import Configuration, FrameResult
from .message_factory import message_factory, to_byte_array


class DebugPublisher:
    def __init__(self, node: LifecycleNode, configuration: Configuration, diagnostics: Diagnostics) -> None:
        self._configuration = configuration
        self._diagnostics = diagnostics
        self._response_map = node.create_lifecycle_publisher(Image, f"~/{RESPONSE_MAP_TOPIC}", 5)
        self._image = node.create_lifecycle_publisher(Image, f"~/{DEBUG_IMAGE_TOPIC}", 5)
        # Retransmissions would exceed the bit rate on a lossy link.
        self._jpeg = node.create_lifecycle_publisher(
            CompressedImage,
            f"~/{DEBUG_IMAGE_TOPIC}/compressed",
            QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT),
            qos_overriding_options=QoSOverridingOptions((QoSPolicyKind.RELIABILITY,)),
        )
        self._jpeg_pacer = JpegPacer()
        self._executor = ThreadPoolExecutor(1, "debug_images")
        self._latest_job: Future[None] = Future()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def has_subscribers(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in (self._response_map, self._image, self._jpeg))

    def submit_frame(self, result: FrameResult, frame: Frame, maps: dict[str, ResponseMap]) -> None:
        """Replace the frame that is waiting to be drawn, if there is one."""
        self._latest_job.cancel()
        self._latest_job = self._executor.submit(self._run_job, result, frame, maps)

    def _run_job(self, result: FrameResult, frame: Frame, maps: dict[str, ResponseMap]) -> None:
        try:
            self._publish_images(result, frame, maps)
        except Exception:  # Nothing reads the future, so the exception would be lost.
            self._diagnostics.report_exception()

    def _publish_images(self, result: FrameResult, frame: Frame, maps: dict[str, ResponseMap]) -> None:
        settings = self._configuration.settings
        now = time.monotonic()
        if self._response_map.get_subscription_count():
            self._response_map.publish(
                message_factory.build_image(result.header, draw_response_maps(maps, frame, result.tracks))
            )
        if self._image.get_subscription_count():
            self._image.publish(message_factory.build_image(result.header, draw_tracks(frame, result.tracks)))
        rates = settings.jpeg_rate, settings.jpeg_bit_rate
        if self._jpeg.get_subscription_count() and self._jpeg_pacer.is_due(now, *rates):
            image = draw_reduced_tracks(frame, result.tracks, settings.jpeg_width)
            data = to_byte_array(self._jpeg_pacer.encode_image(image, now, *rates, settings.jpeg_quality))
            self._jpeg.publish(CompressedImage(header=result.header, format="bgr8; jpeg compressed bgr8", data=data))
