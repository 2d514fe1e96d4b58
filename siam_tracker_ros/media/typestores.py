"""Message types for bags, so that neither ROS nor a bag's own definitions are needed."""

from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

VISION_MSGS_DEFINITIONS = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id",
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}
"""The fields of vision_msgs 4."""


@cache
def get_ros2_typestore() -> Typestore:
    """The standard ROS 2 message types, and vision_msgs."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, definition in VISION_MSGS_DEFINITIONS.items():
        store.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
    return store


@cache
def get_ros1_typestore(name: str, definition: str) -> Typestore:
    """ROS 1 bags always contain their message definitions."""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, name))
    return store
