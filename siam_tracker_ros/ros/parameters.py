"""Declares settings schemas as ROS parameters. Validating a change and applying it are separate steps."""

from collections.abc import Mapping
from dataclasses import Field, asdict, fields, replace
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import SettingsError, UserError
from ..settings import Settings
from .node_settings import READ_ON_CONFIGURE, NodeSettings


def _create_descriptor(field: Field, read_only: bool) -> ParameterDescriptor:
    # Dynamic typing lets a YAML file say 5 for 5.0; the schema still checks the type.
    descriptor = ParameterDescriptor(
        description=field.metadata["description"], dynamic_typing=True, read_only=read_only
    )
    if (low := field.metadata["low"]) is not None:
        high = field.metadata["high"]
        if isinstance(field.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor


def declare_schema(node: Node, schema: type, use_defaults: bool = True, read_only: bool = False) -> dict[str, Any]:
    """Declare each field of `schema`, and return the values of those that are set."""
    try:
        parameters = [
            node.declare_parameter(
                field.name, field.default if use_defaults else None, _create_descriptor(field, read_only)
            )
            for field in fields(schema)
        ]
    except ParameterException as error:
        raise SettingsError(" ".join(map(str, error.args))) from error
    return {parameter.name: parameter.value for parameter in parameters if parameter.value is not None}


def _select_values(schema: type, parameters: list[Parameter]) -> dict[str, Any]:
    names = {field.name for field in fields(schema)}
    return {parameter.name: parameter.value for parameter in parameters if parameter.name in names}


class Parameters:
    """The tracker node's parameters. It implements `Configuration`."""

    def __init__(self, node: Node) -> None:
        self.settings = NodeSettings(**declare_schema(node, NodeSettings))
        self.tracker_overrides: Mapping[str, Any] = declare_schema(node, Settings, use_defaults=False)
        """The tracker's settings that the user has set. The model provides the rest."""
        self.is_configured = False
        self._node = node
        self._tracker_settings = Settings(**self.tracker_overrides)
        self.sync_parameters(self._tracker_settings)
        node.add_on_set_parameters_callback(self._validate_changes)

    def sync_parameters(self, tracker_settings: Settings) -> None:
        """Set the parameters to the tracker's effective settings, without making them overrides."""
        self._tracker_settings = tracker_settings
        self._node.set_parameters([Parameter(name, value=value) for name, value in asdict(tracker_settings).items()])

    def _merge_changes(self, parameters: list[Parameter]) -> tuple[NodeSettings, Settings]:
        settings = replace(self.settings, **_select_values(NodeSettings, parameters))
        changed_names = [name for name in READ_ON_CONFIGURE if getattr(settings, name) != getattr(self.settings, name)]
        if changed_names and self.is_configured:
            raise SettingsError(
                f"{', '.join(changed_names)} can change only while unconfigured: deactivate and clean up first"
            )
        return settings, self._tracker_settings.replace_values(**_select_values(Settings, parameters))

    def _validate_changes(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._merge_changes(parameters)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def apply_changes(self, parameters: list[Parameter]) -> None:
        """Apply parameters that rclpy has accepted."""
        self.settings, self._tracker_settings = self._merge_changes(parameters)
        self.tracker_overrides = {**self.tracker_overrides, **_select_values(Settings, parameters)}
