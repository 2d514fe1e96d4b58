"""A subscription that matches its publishers' quality of service."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image

from ..errors import SettingsError
from .node_settings import IMAGE_TRANSPORTS

BEST_AVAILABLE = "best_available"
RELIABILITY_POLICIES = {
    "reliable": ReliabilityPolicy.RELIABLE,
    "best_effort": ReliabilityPolicy.BEST_EFFORT,
    "system_default": ReliabilityPolicy.SYSTEM_DEFAULT,
}
OVERRIDABLE_POLICIES = (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.DURABILITY)


def _validate_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SettingsError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


class MatchingSubscription:
    """Best effort loses many large images, and reliable receives none from a best-effort publisher.

    Call `match_publishers` periodically. With `latched`, it also receives a transient-local publisher's last message.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        latched: bool = False,
    ) -> None:
        self.topic = node.resolve_topic_name(topic) if not topic.startswith("/") else topic
        self.publisher_count = 0
        self._node = node
        self._message_type = message_type
        self._callback = callback
        self._depth = depth
        self._latched = latched
        name = f"qos_overrides.{self.topic}.subscription.reliability"
        if not node.has_parameter(name):
            description = f"{', '.join(RELIABILITY_POLICIES)}, or {BEST_AVAILABLE} to match the publishers."
            node.declare_parameter(name, BEST_AVAILABLE, ParameterDescriptor(description=description, read_only=True))
        reliability_name = node.get_parameter(name).value
        _validate_choice(name, reliability_name, (*RELIABILITY_POLICIES, BEST_AVAILABLE))
        self._fixed_reliability = RELIABILITY_POLICIES.get(reliability_name)
        self._subscription = None
        self._policies: tuple | None = None
        self.match_publishers()

    def match_publishers(self) -> None:
        profiles = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(self.topic)]
        self.publisher_count = len(profiles)
        if self._subscription and not profiles:
            return
        reliability = self._fixed_reliability
        if reliability is None:
            is_reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
            reliability = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        durabilities = {profile.durability for profile in profiles}
        is_latched = self._latched and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
        durability = DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE
        if (reliability, durability) == self._policies:
            return
        self.close()
        self._policies = (reliability, durability)
        self._subscription = self._node.create_subscription(
            self._message_type,
            self.topic,
            self._callback,
            QoSProfile(depth=self._depth, reliability=reliability, durability=durability),
            qos_overriding_options=None if self._latched else QoSOverridingOptions(OVERRIDABLE_POLICIES),
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None


def resolve_image_topic(node: Node, transport: str) -> tuple[type, str]:
    """Return the message type and the topic. Remapping `image` alone would not remap `image/compressed`."""
    _validate_choice("image_transport", transport, IMAGE_TRANSPORTS)
    topic = node.resolve_topic_name("image")
    if transport == "raw":
        return Image, topic
    return CompressedImage, node.resolve_topic_name(topic.removesuffix("/compressed") + "/compressed")
