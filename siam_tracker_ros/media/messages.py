"""Conversions between tracks and ROS messages, for rclpy's message classes and those of `rosbags` alike."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..tracking.fusion import Detection
from ..tracking.track import Box, State, Track
from .sources.base import NANOSECONDS_PER_SECOND, StampedFrame

# Relative to the node's name.
DETECTION_TOPIC = "detection"
DETECTIONS_TOPIC = "detections"
DEBUG_IMAGE_TOPIC = "debug/image"
RESPONSE_MAP_TOPIC = "debug/response_map"


def get_nanoseconds(stamp: Any) -> int:
    return stamp.sec * NANOSECONDS_PER_SECOND + stamp.nanosec


def get_box(bbox: Any) -> Box:
    center = getattr(bbox.center, "position", bbox.center)  # ROS 1 has no `position`.
    return Box(center.x - bbox.size_x / 2, center.y - bbox.size_y / 2, bbox.size_x, bbox.size_y)


def read_detection(message: Any) -> Detection:
    """Return a Detection2D with its best hypothesis. Without one, its class is empty and its score 1."""
    best = max((result.hypothesis for result in message.results), key=lambda item: item.score, default=None)
    box = get_box(message.bbox)
    return Detection(box, best.class_id, best.score) if best else Detection(box)


class MessageFactory:
    """`get_type` maps a name such as `std_msgs/msg/Header` to its class; `to_buffer` maps pixels to a `uint8[]`."""

    def __init__(self, get_type: Callable[[str], Any], to_buffer: Callable[[np.ndarray], Any] = np.ravel) -> None:
        self._get_type = get_type
        self._to_buffer = to_buffer
        # Shared by all detections, since building a pose takes longer than the rest of a detection.
        pose = get_type("geometry_msgs/msg/Pose")(
            position=get_type("geometry_msgs/msg/Point")(x=0.0, y=0.0, z=0.0),
            orientation=get_type("geometry_msgs/msg/Quaternion")(x=0.0, y=0.0, z=0.0, w=1.0),
        )
        self._identity_pose = get_type("geometry_msgs/msg/PoseWithCovariance")(pose=pose, covariance=np.zeros(36))

    def build_header(self, nanoseconds: int, frame_id: str) -> Any:
        seconds, remainder = divmod(nanoseconds, NANOSECONDS_PER_SECOND)
        stamp = self._get_type("builtin_interfaces/msg/Time")(sec=seconds, nanosec=remainder)
        return self._get_type("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)

    def build_frame_header(self, stamped_frame: StampedFrame, offset_nanoseconds: int = 0) -> Any:
        """A video starts at time 0, which ROS reads as "no stamp", so the earliest stamp is 1 ns."""
        return self.build_header(max(1, stamped_frame.nanoseconds + offset_nanoseconds), stamped_frame.frame_id)

    def build_bbox(self, box: Box) -> Any:
        x, y, w, h = map(float, box)
        position = self._get_type("vision_msgs/msg/Point2D")(x=x + w / 2, y=y + h / 2)
        center = self._get_type("vision_msgs/msg/Pose2D")(position=position, theta=0.0)
        return self._get_type("vision_msgs/msg/BoundingBox2D")(center=center, size_x=w, size_y=h)

    def build_detection(self, header: Any, track: Track, class_id: str = "") -> Any:
        hypothesis = self._get_type("vision_msgs/msg/ObjectHypothesis")(
            class_id=class_id, score=float(track.confidence)
        )
        result = self._get_type("vision_msgs/msg/ObjectHypothesisWithPose")(
            hypothesis=hypothesis, pose=self._identity_pose
        )
        return self._get_type("vision_msgs/msg/Detection2D")(
            header=header, results=[result], bbox=self.build_bbox(track.box), id=track.id
        )

    def build_detection_array(
        self, header: Any, tracks: Iterable[Track], class_ids: Mapping[str, str] | None = None
    ) -> Any:
        """Only tracks in the state `tracking` become detections. `class_ids` is keyed by track id."""
        detections = [
            self.build_detection(header, track, (class_ids or {}).get(track.id, ""))
            for track in tracks
            if track.state is State.TRACKING
        ]
        return self._get_type("vision_msgs/msg/Detection2DArray")(header=header, detections=detections)

    def build_image(self, header: Any, image: np.ndarray) -> Any:
        """`image` is 8-bit BGR."""
        height, width = image.shape[:2]
        return self._get_type("sensor_msgs/msg/Image")(
            header=header,
            height=height,
            width=width,
            encoding="bgr8",
            is_bigendian=0,
            step=3 * width,
            data=self._to_buffer(image),
        )
