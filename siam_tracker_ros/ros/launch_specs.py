"""Converts launch arguments to the nodes to start. It does not import `launch`, which the ROS wheels lack."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from ament_index_python.packages import get_package_share_directory

from ..engines.devices import DEVICE_NAMES
from ..errors import SettingsError

PACKAGE = "siam_tracker_ros"
CONFIG_DIRECTORY = Path(get_package_share_directory(PACKAGE)) / "config"
OVERRIDE_SECTION = "/**/**"
"""Matches every node. rcl merges sections of equal name and applies them in order of first appearance, so overrides
under `/**` or the node's name would lose to a later section of the user's file."""
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}

Arguments = Mapping[str, str]
Declaration = tuple[str | None, str]
"""A launch argument's default, or None if it is required, and its description."""

COMMON_ARGUMENTS: dict[str, Declaration] = {
    "model": ("", "A preset, such as fast or dba, or a model directory; empty uses params_file"),
    "device": ("", f"{DEVICE_NAMES}; empty uses params_file"),
    "namespace": ("", "Namespace of the nodes"),
    "params_file": (str(CONFIG_DIRECTORY / "tracker.yaml"), "Parameter file; the arguments that are given override it"),
    "rviz": ("false", "Also start RViz"),
}
CAMERA_ARGUMENTS: dict[str, Declaration] = {
    "image_transport": ("", "raw or compressed; empty uses params_file"),
    "use_sim_time": ("", "Use /clock; empty uses params_file"),
}
TOPIC_ARGUMENTS: dict[str, Declaration] = {
    "topic": ("image", "The camera's image topic"),
    "camera_info": ("", "Its CameraInfo topic; empty uses camera_info in the image topic's namespace"),
}


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    namespace: str
    params_file: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """These override `params_file`."""
    remappings: Mapping[str, str] = field(default_factory=dict)
    package: str = PACKAGE
    arguments: tuple[str, ...] = ()
    ends_launch: bool = False
    """Shut the launch down when this node exits."""

    def write_parameter_files(self) -> list[str]:
        """Return the node's parameter files, in ascending order of precedence."""
        if self.params_file is not None and not Path(self.params_file).is_file():
            raise SettingsError(f"params_file {self.params_file} does not exist")
        files = [] if self.params_file is None else [self.params_file]
        if not self.parameters:
            return files
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="launch_params_", delete=False) as file:
            # JSON is YAML with every string quoted, so that a directory named 2024 or y stays a string.
            json.dump({OVERRIDE_SECTION: {"ros__parameters": dict(self.parameters)}}, file, ensure_ascii=False)
        return [*files, file.name]


def parse_argument(arguments: Arguments, name: str, value_type: type) -> Any:
    text = arguments[name]
    try:
        return _BOOLEANS[text.lower()] if value_type is bool else value_type(text)
    except (KeyError, ValueError):
        expected = "true or false" if value_type is bool else f"of type {value_type.__name__}"
        raise SettingsError(f"{name} must be {expected}, not {text!r}") from None


def get_overrides(arguments: Arguments, **types: type) -> dict[str, Any]:
    """Return `use_sim_time` and the arguments in `types` as parameters, omitting those that are empty or undeclared."""
    types["use_sim_time"] = bool
    return {name: parse_argument(arguments, name, types[name]) for name in types if arguments.get(name)}


def specify_tracker(
    arguments: Arguments,
    namespace: str,
    topic: str = "image",
    info_topic: str = "",
    parameters: Mapping[str, Any] | None = None,
    remappings: Mapping[str, str] | None = None,
) -> list[NodeSpec]:
    """Return the tracker node, and RViz if `rviz` is true. `parameters` override the launch arguments."""
    overrides = get_overrides(arguments, model=str, device=str, image_transport=str)
    if topic.endswith("/compressed"):
        topic = topic.removesuffix("/compressed")
        overrides["image_transport"] = "compressed"
    overrides.update(parameters or {})
    topics = {"image": topic, "camera_info": info_topic or str(PurePosixPath(topic).parent / "camera_info")}
    nodes = [NodeSpec("tracker_node", namespace, arguments["params_file"], overrides, {**topics, **(remappings or {})})]
    if parse_argument(arguments, "rviz", bool):
        clock = {name: value for name, value in overrides.items() if name == "use_sim_time"}
        rviz_arguments = ("-d", str(CONFIG_DIRECTORY / "tracker.rviz"))
        nodes.append(
            NodeSpec("rviz2", namespace, arguments["params_file"], clock, package="rviz2", arguments=rviz_arguments)
        )
    return nodes


def specify_trackers(arguments: Arguments) -> list[NodeSpec]:
    """Return one tracker for each of `topics`, in its camera's namespace, or the topic's if two cameras share one."""
    topics = list(dict.fromkeys("/" + topic.lstrip("/") for topic in arguments["topics"].replace(",", " ").split()))
    if not topics:
        raise SettingsError("topics must name at least one image topic")
    cameras = [str(PurePosixPath(topic.removesuffix("/compressed")).parent).strip("/") for topic in topics]
    if len(set(cameras)) < len(cameras):
        cameras = [topic.strip("/") for topic in topics]
    return [
        node
        for camera, topic in zip(cameras, topics, strict=True)
        for node in specify_tracker(arguments, f"{arguments['namespace'].strip('/')}/{camera}".strip("/"), topic)
    ]
