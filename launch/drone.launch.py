"""The tracker on one camera, and the bridge to a MAVLink ground station."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import (
    CAMERA_ARGUMENTS,
    TOPIC_ARGUMENTS,
    Arguments,
    NodeSpec,
    get_overrides,
    specify_tracker,
)
from siam_tracker_ros.ros.launch_utils import describe_launch


def specify_nodes(arguments: Arguments) -> list[NodeSpec]:
    namespace = arguments["namespace"]
    params_file = arguments["params_file"]
    overrides = get_overrides(
        arguments, connection=str, video_latency=float, system_id=int, follow_target=bool, gimbal=bool
    )
    # The position and the line of sight must be those of the track that the ground station starts.
    primary_track = {"primary_id": "target"}
    tracker_parameters = get_overrides(arguments, range_source=str, fixed_frame=str) | primary_track
    nodes = [
        *specify_tracker(arguments, namespace, arguments["topic"], arguments["camera_info"], tracker_parameters),
        NodeSpec("mavlink_camera", namespace, params_file, overrides, ends_launch=True),
    ]
    if overrides.get("gimbal"):
        nodes.append(NodeSpec("gimbal_follower", namespace, params_file, get_overrides(arguments) | primary_track))
    return nodes


def generate_launch_description() -> LaunchDescription:
    return describe_launch(
        specify_nodes,
        connection=("", "A pymavlink address, such as udpout:127.0.0.1:14550; required unless params_file has it"),
        video_latency=("", "Seconds by which the operator's video is late; empty uses params_file"),
        system_id=("", "The vehicle's MAVLink system id; empty uses params_file"),
        follow_target=("", "Send FOLLOW_TARGET; empty uses params_file"),
        gimbal=("", "true starts gimbal_follower and sends its rates; empty starts none, and uses params_file"),
        range_source=("", "none, ground_plane, target_height or depth; empty uses params_file"),
        fixed_frame=("", "The TF frame of the camera's pose, such as map; empty uses params_file"),
        **TOPIC_ARGUMENTS,
        **CAMERA_ARGUMENTS,
    )
