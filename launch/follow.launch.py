"""The tracker with a range source, for Nav2's following server, and optionally the gimbal follower."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import (
    CAMERA_ARGUMENTS,
    TOPIC_ARGUMENTS,
    Arguments,
    NodeSpec,
    get_overrides,
    parse_argument,
    specify_tracker,
)
from siam_tracker_ros.ros.launch_utils import describe_launch


def specify_nodes(arguments: Arguments) -> list[NodeSpec]:
    namespace = arguments["namespace"]
    parameters = get_overrides(
        arguments, range_source=str, fixed_frame=str, ground_height=float, target_height=float, primary_id=str
    )
    remappings = {name: arguments[name] for name in ("depth", "camera_pose")}
    nodes = specify_tracker(arguments, namespace, arguments["topic"], arguments["camera_info"], parameters, remappings)
    if parse_argument(arguments, "gimbal", bool):
        overrides = get_overrides(arguments, primary_id=str)
        nodes.append(NodeSpec("gimbal_follower", namespace, arguments["params_file"], overrides))
    return nodes


def generate_launch_description() -> LaunchDescription:
    return describe_launch(
        specify_nodes,
        **TOPIC_ARGUMENTS,
        **CAMERA_ARGUMENTS,
        depth=("depth", "The depth topic, registered to the image"),
        camera_pose=("camera_pose", "The PoseStamped topic of the optical frame; unused with fixed_frame"),
        range_source=("depth", "depth, ground_plane, target_height or none; empty uses params_file"),
        fixed_frame=("", "The TF frame of the camera's pose, such as odom; empty uses params_file"),
        ground_height=("", "z of the ground in the fixed frame, in meters; empty uses params_file"),
        target_height=("", "The target's height in meters; empty uses params_file"),
        primary_id=("", "The track to follow; empty uses params_file"),
        gimbal=("false", "Also start gimbal_follower"),
    )
