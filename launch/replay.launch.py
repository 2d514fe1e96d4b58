"""Every frame of a bag through the live node, on simulated time."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import Arguments, NodeSpec, get_overrides, specify_tracker
from siam_tracker_ros.ros.launch_utils import describe_launch

TRACKER_PARAMETERS = {"use_sim_time": True, "drop_frames": False, "image_transport": "raw"}


def specify_nodes(arguments: Arguments) -> list[NodeSpec]:
    namespace = arguments["namespace"]
    tracker_parameters = get_overrides(arguments, range_source=str) | TRACKER_PARAMETERS
    player_parameters = get_overrides(
        arguments, bag=str, box=str, topic=str, info_topic=str, depth_topic=str, pose_topic=str, speed=float
    )
    return [
        *specify_tracker(arguments, namespace, parameters=tracker_parameters),
        NodeSpec("bag_player", namespace, parameters=player_parameters, ends_launch=True),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe_launch(
        specify_nodes,
        bag=(None, "A ROS 1 or ROS 2 bag"),
        box=(None, "X,Y,W,H of the target in the first frame"),
        topic=("", "The bag's image topic, if it has several"),
        info_topic=("", "The bag's CameraInfo topic to play"),
        depth_topic=("", "The bag's depth topic to play"),
        pose_topic=("", "The bag's PoseStamped topic to play as camera_pose"),
        range_source=("", "none, depth, ground_plane or target_height; empty uses params_file"),
        speed=("1.0", "Multiple of real time; 0 is as fast as the node responds"),
    )
