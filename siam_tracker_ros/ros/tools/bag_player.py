"""The executable `bag_player`: replays a bag into the live node, on simulated time."""

from rcl_interfaces.msg import ParameterDescriptor

from ...errors import SettingsError
from ...media.sources.factory import open_source
from ...media.sources.rosbag import BagImages
from ...tracking.track import parse_box
from ..program import run_ros_program
from .player import Player
from .sensor_replay import create_replays

NODE_NAME = "bag_player"
FLUSH_SECONDS = 0.3


def main() -> None:
    with run_ros_program(NODE_NAME):
        player = Player(NODE_NAME)

        def declare_parameter(name: str, default: object = "") -> object:
            # Dynamic typing accepts a path named 2024, a box written as a list and a speed written as an integer.
            return player.declare_parameter(name, default, ParameterDescriptor(dynamic_typing=True)).value

        if not (bag := str(declare_parameter("bag"))):
            raise SettingsError("the parameters bag and box are required")
        box = parse_box(str(declare_parameter("box")))
        speed = declare_parameter("speed", 1.0)
        if not isinstance(speed, int | float) or not speed >= 0:
            raise SettingsError(f"speed must be a number of at least 0, not {speed!r}")
        source = open_source(bag, str(declare_parameter("topic")) or None)
        topics = {name: str(declare_parameter(name)) for name in ("info_topic", "depth_topic", "pose_topic")}
        if any(topics.values()) and not isinstance(source, BagImages):
            raise SettingsError(f"info_topic, depth_topic and pose_topic require a bag, but {bag} is not one")
        replays = create_replays(player, source, topics) if isinstance(source, BagImages) else []
        frame_count = player.play_source(source, box, speed, publish_clock=True, replays=replays)
        player.spin_for(FLUSH_SECONDS)
        for warning in source.warnings:
            player.get_logger().warning(warning)
        player.get_logger().info(f"played {frame_count} frames")
