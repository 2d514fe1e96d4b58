"""Replays a bag's camera_info, depth, camera poses and TF alongside its images."""

import itertools
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image

from ...media.messages import get_nanoseconds
from ...media.sources.base import NANOSECONDS_PER_SECOND
from ...media.sources.rosbag import Bag, BagImages
from ..message_factory import to_byte_array

LOOKAHEAD_NANOSECONDS = NANOSECONDS_PER_SECOND // 10
"""Messages precede their image by this much, so that the node can interpolate between them."""
QUEUE_DEPTH = 1000
DEPTH_QUEUE_DEPTH = 20
TF_TYPE = "tf2_msgs/msg/TFMessage"


def _convert_message(source: Any, destination: Any) -> Any:
    """Copy a `rosbags` message into an rclpy message. ROS 1 spells CameraInfo's matrices in upper case."""
    for name in destination.get_fields_and_field_types():
        value = getattr(source, name if hasattr(source, name) else name.upper())
        default = getattr(destination, name)
        if name == "transforms":
            value = [_convert_message(transform, TransformStamped()) for transform in value]
        elif hasattr(default, "get_fields_and_field_types"):
            value = _convert_message(value, default)
        elif isinstance(value, np.ndarray):
            value = to_byte_array(value) if value.dtype == np.uint8 else value.tolist()
        else:
            value = type(default)(value)
        setattr(destination, name, value)
    return destination


def _read_stamped_messages(bag: Bag, topic: str) -> Iterator[tuple[int, Any]]:
    for record in bag.read_messages(topic):
        if transforms := getattr(record.message, "transforms", None):
            yield get_nanoseconds(transforms[0].header.stamp), record.message
        elif record.message is not None:
            yield record.nanoseconds, record.message


class TopicReplay:
    def __init__(self, node: Node, bag: Bag, bag_topic: str, message_type: type, topic: str) -> None:
        self._is_static = topic == "/tf_static"
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self._is_static else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=DEPTH_QUEUE_DEPTH if message_type is Image else QUEUE_DEPTH, durability=durability)
        self.publisher = node.create_publisher(message_type, topic, qos)
        self._message_type = message_type
        self._pairs = itertools.pairwise(itertools.chain(_read_stamped_messages(bag, bag_topic), [None]))
        self._next_pair = next(self._pairs, None)

    def publish_until(self, nanoseconds: int) -> None:
        while self._next_pair and (current := self._next_pair[0]):
            # A stamp that is later than its successor's is an outlier, and must not hold the topic back.
            earliest_nanoseconds = min(entry[0] for entry in self._next_pair if entry)
            if earliest_nanoseconds > nanoseconds + LOOKAHEAD_NANOSECONDS and not self._is_static:
                return
            self.publisher.publish(_convert_message(current[1], self._message_type()))
            self._next_pair = next(self._pairs, None)


def create_replays(node: Node, images: BagImages, requested_topics: dict[str, str]) -> list[TopicReplay]:
    """`requested_topics` maps the parameters info_topic, depth_topic and pose_topic to a topic of the bag, or ""."""
    bag = images.bag
    info_topic = str(PurePosixPath(images.topic.removesuffix("/compressed")).parent / "camera_info")
    replays = []
    for parameter, default_topic, message_type, type_name, topic in (
        ("info_topic", info_topic, CameraInfo, "sensor_msgs/msg/CameraInfo", "camera_info"),
        ("depth_topic", "/depth", Image, "sensor_msgs/msg/Image", "depth"),
        ("pose_topic", "/camera_pose", PoseStamped, "geometry_msgs/msg/PoseStamped", "camera_pose"),
    ):
        if requested := requested_topics[parameter]:
            bag_topic = bag.select_topic(requested, (type_name,), message_type.__name__, parameter)
            replays.append(TopicReplay(node, bag, bag_topic, message_type, topic))
        elif bag.topic_types.get(default_topic) == type_name:
            replays.append(TopicReplay(node, bag, default_topic, message_type, topic))
    for topic in ("/tf_static", "/tf"):
        if bag.topic_types.get(topic) == TF_TYPE:
            try:
                from tf2_msgs.msg import TFMessage
            except ImportError:
                node.get_logger().warning(f"{topic} is not replayed, because tf2_msgs is not installed")
            else:
                replays.append(TopicReplay(node, bag, topic, TFMessage, topic))
    return replays
