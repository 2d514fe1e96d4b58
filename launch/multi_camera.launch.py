"""One tracker for each camera, in that camera's namespace."""

from launch import LaunchDescription
from siam_tracker_ros.ros.launch_specs import CAMERA_ARGUMENTS, specify_trackers
from siam_tracker_ros.ros.launch_utils import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(specify_trackers, topics=(None, "Image topics, separated by commas"), **CAMERA_ARGUMENTS)
