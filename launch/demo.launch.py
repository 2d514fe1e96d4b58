"""The tracker on a generated scene. It writes a video and exits."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import Arguments, NodeSpec, specify_tracker
from siam_tracker_ros.ros.launch_utils import describe_launch


def specify_nodes(arguments: Arguments) -> list[NodeSpec]:
    namespace = arguments["namespace"]
    return [
        *specify_tracker(arguments, namespace, parameters={"image_transport": "raw", "use_sim_time": False}),
        NodeSpec("demo_camera", namespace, parameters={"video": arguments["video"]}, ends_launch=True),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe_launch(specify_nodes, video=("demo.mp4", "The video to write"))
