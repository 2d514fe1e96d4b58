"""The lifecycle node `siam_tracker`: its transitions, and the wiring of its parts."""

import gc
import logging
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import Any

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.publisher import PublisherEventCallbacks
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from ..errors import UserError
from ..model_store.directory import BUNDLED_MODELS_DIRECTORY
from ..runtime import configure_allocator
from ..tracking.track import State
from ..tracking.tracker import Tracker
from .bridge import Bridge
from .debug_publisher import DebugPublisher
from .diagnostics import Diagnostics, Level
from .frame_processor import FrameProcessor
from .parameters import Parameters
from .program import run_ros_program
from .publishers import Publishers
from .sensor_inputs import SensorInputs
from .services import Services
from .subscription import MatchingSubscription, resolve_image_topic
from .tracking_worker import TrackingWorker
from .transform_lookup import TransformLookup

NODE_NAME = "siam_tracker"
SUCCESS = TransitionCallbackReturn.SUCCESS
QOS_MATCH_INTERVAL_SECONDS = 0.1
DIAGNOSTICS_INTERVAL_SECONDS = 1.0
POSE_DEPTH = 100
NEWEST_FRAME_DEPTH = 5
EVERY_FRAME_DEPTH = 32
"""Of the DDS history. The executor moves each frame to the worker's queue at once, so this absorbs only bursts."""


class TrackerNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        self.parameters = Parameters(self)
        self._diagnostics = Diagnostics(self._log_fault)
        self._debug_publisher = DebugPublisher(self, self.parameters, self._diagnostics)
        self._output = Publishers(self, self._debug_publisher)
        self._device_description = "none"
        self._processor: FrameProcessor | None = None
        self._worker: TrackingWorker | None = None
        self._inputs: dict[str, MatchingSubscription] = {}
        self._transform_lookup: TransformLookup | None = None
        Services(self, lambda: self._worker)
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(DIAGNOSTICS_INTERVAL_SECONDS, self._publish_diagnostics, clock=steady_clock)
        self.create_timer(QOS_MATCH_INTERVAL_SECONDS, self._update_subscriptions, clock=steady_clock)
        self._guard_change_state_service()

    def _guard_change_state_service(self) -> None:
        """rclpy lets the exception of an invalid transition end the node (ros2/rclpy#1209)."""
        service = next(service for service in self.services if service.srv_name.endswith("/change_state"))
        change_state = service.callback

        def change_state_or_reject(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().warning(f"rejected transition {request.transition.id}: invalid in the current state")
                return response

        service.callback = change_state_or_reject

    def create_lifecycle_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Omit the default QoS event handlers, which the executor would add to its wait set for every message.

        A subscriber whose QoS is incompatible still logs its own warning.
        """
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_lifecycle_publisher(*arguments, **options)

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        """Both parameter services call this method. It replaces the post-set callback, which Humble lacks."""
        result = super().set_parameters_atomically(parameter_list)
        if result.successful:
            self.parameters.apply_changes(parameter_list)
        return result

    def _run_transition(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """Log the exception of a failed transition, which rclpy would discard."""
        try:
            transition()
        except Exception as error:
            self.get_logger().error(str(error) if isinstance(error, UserError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return SUCCESS

    def _load_tracker(self) -> None:
        settings = self.parameters.settings
        tracker = Tracker(settings.model, settings.device, settings.threads, **self.parameters.tracker_overrides)
        self.parameters.sync_parameters(tracker.settings)
        self.parameters.is_configured = True
        self._device_description = tracker.engine.description
        self._processor = FrameProcessor(tracker, self.parameters, self._output, self._diagnostics)
        has_accurate = (BUNDLED_MODELS_DIRECTORY / "accurate/model.json").exists()
        preset = "accurate" if has_accurate and self._device_description.startswith("cuda") else "fast"
        self.get_logger().info(
            f"model {settings.model} on {self._device_description}; the preset that suits this device is {preset}"
        )

    def _start_worker(self) -> None:
        assert self._processor
        settings = self.parameters.settings
        image_type, topic = resolve_image_topic(self, settings.image_transport)
        worker = TrackingWorker(self._processor, self.parameters, self._diagnostics, Bridge().decode_frame, topic)
        depth = NEWEST_FRAME_DEPTH if settings.drop_frames else EVERY_FRAME_DEPTH
        self._inputs["image"] = MatchingSubscription(self, image_type, topic, worker.submit_frame, depth)
        self._inputs["detections"] = MatchingSubscription(
            self, Detection2DArray, "detector/detections", worker.submit_detections, NEWEST_FRAME_DEPTH
        )
        self._subscribe_to_sensors(self._processor.sensor_inputs)
        self._worker = worker
        self._update_subscriptions()
        worker.start()
        self.get_logger().info(f"listening on {topic}")

    def _subscribe_to_sensors(self, inputs: SensorInputs) -> None:
        self._inputs["camera_info"] = MatchingSubscription(
            self, CameraInfo, "camera_info", inputs.set_camera_info, 1, latched=True
        )
        if fixed_frame := self.parameters.settings.fixed_frame:
            self._transform_lookup = TransformLookup(self, fixed_frame)
            inputs.look_up_transform = self._transform_lookup.look_up_pose
        else:
            self._inputs["camera_pose"] = MatchingSubscription(
                self, PoseStamped, "camera_pose", inputs.add_pose, POSE_DEPTH, latched=True
            )

    def _stop_worker(self) -> None:
        while self._inputs:
            self._inputs.popitem()[1].close()
        if self._transform_lookup:
            self._transform_lookup.close()
            self._transform_lookup = None
        if self._worker and self._processor:
            self._worker.stop()
            self._worker = None
            if rclpy.ok():
                self._processor.publish_lost_tracks(0.0)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self._load_tracker)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        super().on_activate(state)
        if (result := self._run_transition(self._start_worker)) != SUCCESS:
            self.on_deactivate(state)
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_worker()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self._processor = None
        self._device_description = "none"
        self.parameters.is_configured = False
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def close(self) -> None:
        self._stop_worker()
        self._debug_publisher.close()

    def _update_subscriptions(self) -> None:
        """Subscribe to depth only while it is used, because a driver computes it only for subscribers."""
        if self._worker and self._processor and self.parameters.settings.range_source == "depth":
            if "depth" not in self._inputs:
                add_depth = self._processor.sensor_inputs.add_depth
                self._inputs["depth"] = MatchingSubscription(self, Image, "depth", add_depth, NEWEST_FRAME_DEPTH)
        elif "depth" in self._inputs:
            self._inputs.pop("depth").close()
        for subscription in self._inputs.values():
            subscription.match_publishers()

    def _log_fault(self, level: Level, message: str) -> None:
        if not rclpy.ok():
            return
        if level is Level.ERROR:
            self.get_logger().error(message)
        else:
            self.get_logger().warning(message)

    def _publish_diagnostics(self) -> None:
        images = self._inputs.get("image")
        if images and images.publisher_count > 1:
            self._diagnostics.report_fault("publishers", f"{images.topic} has {images.publisher_count} publishers")
        report = self._diagnostics.finish_period()
        tracks = self._processor.published_tracks if self._processor and self._worker else []
        values = {
            "active": self._worker is not None,
            "model": self.parameters.settings.model,
            "device": self._device_description,
            "image_topic": images.topic if images else "",
            "cache_bytes": self._worker.buffer.cache_bytes if self._worker else 0,
            "queue_bytes": self._worker.buffer.queue_bytes if self._worker else 0,
            **report.values,
            **{f"targets_{state.value}": sum(track.state is state for track in tracks) for state in State},
        }
        status = DiagnosticStatus(
            level=bytes([report.level]),
            name=self.get_fully_qualified_name(),
            message=report.message,
            hardware_id=self._device_description,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics_publisher.publish(DiagnosticArray(header=header, status=[status]))


class _RosLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            rclpy.logging.get_logger(NODE_NAME).warning(record.getMessage())
        else:
            rclpy.logging.get_logger(NODE_NAME).info(record.getMessage())


def main() -> None:
    cv2.setNumThreads(1)
    configure_allocator()
    # The worker releases the GIL in every OpenCV and engine call, and by default waits 5 ms to reacquire it.
    sys.setswitchinterval(1e-4)
    logger = logging.getLogger("siam_tracker_ros")
    logger.setLevel(logging.INFO)
    logger.addHandler(_RosLogHandler())
    with run_ros_program(NODE_NAME), closing(TrackerNode()) as node:
        if node.parameters.settings.autostart and not (node.trigger_configure() == SUCCESS == node.trigger_activate()):
            sys.exit(1)
        rclpy.spin(node)
