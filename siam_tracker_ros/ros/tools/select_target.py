"""The executable `select_target`: shows the stream, and sends a click or a dragged box as a stamped init."""

from dataclasses import replace
from typing import Any, NamedTuple

import rclpy
from geometry_msgs.msg import Point
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from ...errors import UserError
from ...media.box_selector import BoxSelector
from ...media.decoding import decode_message
from ...media.drawing import draw_tracks, scale_box, scale_track
from ...media.messages import DEBUG_IMAGE_TOPIC, get_box
from ...msg import TrackArray
from ...srv import ConfirmTarget, InitPoint, InitTarget, ResetTarget
from ...tracking.track import Box, State, Track
from ..message_factory import message_factory
from ..program import run_ros_program
from ..subscription import MatchingSubscription, resolve_image_topic

NODE_NAME = "select_target"
REDRAW_MILLISECONDS = 15
CALLBACKS_PER_REDRAW = 8
QOS_MATCH_INTERVAL_SECONDS = 0.25
HELP = "Click a target or drag a box. The wheel zooms, C confirms a candidate, R resets, Esc quits."


class ShownImage(NamedTuple):
    header: Header
    width: int
    height: int


class TargetSelector(Node):
    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        tracker = self.declare_parameter("tracker", "siam_tracker").value
        transport = self.declare_parameter("image_transport", "raw").value
        self._id = self.declare_parameter("id", "").value
        self._image: Any = None
        self._tracks: list[Track] = []
        self._candidates: dict[str, Box] = {}
        images = MatchingSubscription(self, *resolve_image_topic(self, transport), self._on_image, 1)
        self.create_timer(QOS_MATCH_INTERVAL_SECONDS, images.match_publishers)
        self._tracked_size: RegionOfInterest | None = None
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(RegionOfInterest, f"{tracker}/image_size", self._on_image_size, latched)
        # The debug image already shows the tracks, and their topics would add to the link's load.
        if not images.topic.startswith(self.resolve_topic_name(f"{tracker}/{DEBUG_IMAGE_TOPIC}")):
            self.create_subscription(TrackArray, f"{tracker}/tracks", self._on_tracks, 1)
            self.create_subscription(Detection2DArray, f"{tracker}/candidates", self._on_candidates, 1)
        self._point_client = self.create_client(InitPoint, f"{tracker}/init_point")
        self._confirm_client = self.create_client(ConfirmTarget, f"{tracker}/confirm")
        self._init_client = self.create_client(InitTarget, f"{tracker}/init")
        self._reset_client = self.create_client(ResetTarget, f"{tracker}/reset")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        self.window = BoxSelector(NODE_NAME, self._send_box, self._send_point)
        self.window.set_status(f"Showing {images.topic}. {HELP}")
        self.window.bind_key("r", lambda: self._call_service(self._reset_client, ResetTarget.Request()))
        self.window.bind_key("c", self._confirm_candidate)
        self.window.root.after(0, self._redraw_window)

    def _on_image(self, message: Any) -> None:
        self._image = message

    def _on_image_size(self, message: RegionOfInterest) -> None:
        self._tracked_size = message

    def _on_tracks(self, message: TrackArray) -> None:
        self._tracks = [
            Track(track.id, get_box(track.bbox), State(track.state), track.confidence) for track in message.tracks
        ]

    def _on_candidates(self, message: Detection2DArray) -> None:
        self._candidates = {detection.id: get_box(detection.bbox) for detection in message.detections}

    def _confirm_candidate(self) -> None:
        """Without the parameter `id`, confirm the only candidate that is shown, whichever track it belongs to."""
        id = self._id or (next(iter(self._candidates)) if len(self._candidates) == 1 else "")
        self._call_service(self._confirm_client, ConfirmTarget.Request(id=id))

    def _redraw_window(self) -> None:
        if not rclpy.ok():
            self.window.root.destroy()
            return
        for _ in range(CALLBACKS_PER_REDRAW):
            self._executor.spin_once(0)
        if self._image is not None:
            try:
                self._show_message(self._image)
            except UserError as error:
                self.window.set_status(f"Undecodable frame: {error}")
            self._image = None
        self.window.root.after(REDRAW_MILLISECONDS, self._redraw_window)

    def _show_message(self, message: Any) -> None:
        frame = decode_message(message)
        tracks = [replace(track, candidate=self._candidates.get(track.id)) for track in self._tracks]
        if size := self._tracked_size:
            tracks = [scale_track(track, frame.width / size.width, frame.height / size.height) for track in tracks]
        self.window.show_image(draw_tracks(frame, tracks), ShownImage(message.header, frame.width, frame.height))

    def _get_scales(self, image: ShownImage) -> tuple[float, float] | None:
        """Return the tracked image's pixels per shown pixel. If they are unknown, say so in the window."""
        if size := self._tracked_size:
            return size.width / image.width, size.height / image.height
        self.window.set_status(f"No tracker node that serves {self._init_client.srv_name} has received an image.")
        return None

    def _send_box(self, box: Box, image: ShownImage) -> None:
        if scales := self._get_scales(image):
            bbox = message_factory.build_bbox(scale_box(box, *scales))
            self._call_service(self._init_client, InitTarget.Request(header=image.header, id=self._id, bbox=bbox))

    def _send_point(self, point: tuple[float, float], image: ShownImage) -> None:
        if scales := self._get_scales(image):
            scaled = Point(x=point[0] * scales[0], y=point[1] * scales[1])
            self._call_service(self._point_client, InitPoint.Request(header=image.header, id=self._id, point=scaled))

    def _call_service(self, client: Any, request: Any) -> None:
        if client.service_is_ready():
            client.call_async(request).add_done_callback(self._show_response)
        else:
            self.window.set_status(f"No tracker node serves {client.srv_name}.")

    def _show_response(self, future: Future) -> None:
        response = future.result()
        self.window.set_status(
            f"OK: {response.message}. {HELP}" if response.success else f"Rejected: {response.message}"
        )


def main() -> None:
    with run_ros_program(NODE_NAME):
        TargetSelector().window.run()
