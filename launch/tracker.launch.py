"""The tracker on one camera."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import CAMERA_ARGUMENTS, TOPIC_ARGUMENTS, Arguments, NodeSpec, specify_tracker
from siam_tracker_ros.ros.launch_utils import describe_launch


def specify_nodes(arguments: Arguments) -> list[NodeSpec]:
    return specify_tracker(arguments, arguments["namespace"], arguments["topic"], arguments["camera_info"])


def generate_launch_description() -> LaunchDescription:
    return describe_launch(specify_nodes, **TOPIC_ARGUMENTS, **CAMERA_ARGUMENTS)
