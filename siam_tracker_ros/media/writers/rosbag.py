"""Writes results as a ROS 2 bag with the node's topics, for RViz or Foxglove."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags import rosbag2

from ...errors import OutputError
from ...tracking.track import ResponseMap, Track
from ..drawing import draw_response_maps, draw_tracks
from ..messages import (
    DEBUG_IMAGE_TOPIC,
    DETECTION_TOPIC,
    DETECTIONS_TOPIC,
    RESPONSE_MAP_TOPIC,
    MessageFactory,
    get_nanoseconds,
)
from ..sources.bag_files import list_bag_files
from ..sources.base import StampedFrame
from ..typestores import get_ros2_typestore
from .base import Writer

TOPIC_TYPES = {
    DETECTION_TOPIC: "vision_msgs/msg/Detection2D",
    DETECTIONS_TOPIC: "vision_msgs/msg/Detection2DArray",
    DEBUG_IMAGE_TOPIC: "sensor_msgs/msg/Image",
    RESPONSE_MAP_TOPIC: "sensor_msgs/msg/Image",
}


def check_bag_path(path: Path) -> None:
    """Only a directory that contains nothing but one ROS 2 bag may be replaced."""
    if not path.exists():
        return
    if path.is_dir():
        bag_files = {file for file in list_bag_files(path) if file.suffix.lower() not in (".bag", ".active")}
        if set(path.iterdir()) <= bag_files:
            return
    raise OutputError(f"{path} contains more than a bag, so it is not overwritten")


class BagWriter(Writer):
    needs_response_maps = True

    def __init__(self, path: Path) -> None:
        """`path` must not exist."""
        self._typestore = get_ros2_typestore()
        self._factory = MessageFactory(self._typestore.types.__getitem__)
        # MCAP is written sequentially, so even a killed run leaves a readable file.
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._exit_stack = ExitStack()
        self._exit_stack.enter_context(self._writer)
        self._connections = {
            topic: self._writer.add_connection(f"/siam_tracker/{topic}", message_type, typestore=self._typestore)
            for topic, message_type in TOPIC_TYPES.items()
        }

    def write(self, stamped_frame: StampedFrame, tracks: list[Track], maps: dict[str, ResponseMap]) -> None:
        frame = stamped_frame.frame
        header = self._factory.build_frame_header(stamped_frame)
        detection_array = self._factory.build_detection_array(header, tracks)
        for detection in detection_array.detections:
            self._write_message(DETECTION_TOPIC, detection)
        self._write_message(DETECTIONS_TOPIC, detection_array)
        self._write_message(DEBUG_IMAGE_TOPIC, self._factory.build_image(header, draw_tracks(frame, tracks)))
        response_image = draw_response_maps(maps, frame, tracks)
        self._write_message(RESPONSE_MAP_TOPIC, self._factory.build_image(header, response_image))

    def close(self) -> None:
        # Unlike `close`, leaving the context also releases the file when the last write fails.
        self._exit_stack.close()

    def _write_message(self, topic: str, message: Any) -> None:
        data = self._typestore.serialize_cdr(message, TOPIC_TYPES[topic])
        self._writer.write(self._connections[topic], get_nanoseconds(message.header.stamp), data)
