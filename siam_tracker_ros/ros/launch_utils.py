"""Builds a launch description from the node specifications of `launch_specs`."""

from collections.abc import Callable

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from .launch_specs import COMMON_ARGUMENTS, Arguments, Declaration, NodeSpec


def _create_node_action(spec: NodeSpec) -> Node:
    return Node(
        package=spec.package,
        executable=spec.executable,
        namespace=spec.namespace,
        parameters=spec.write_parameter_files(),
        remappings=list(spec.remappings.items()),
        arguments=list(spec.arguments),
        output="screen",
        on_exit=Shutdown() if spec.ends_launch else None,
    )


def describe_launch(
    specify_nodes: Callable[[Arguments], list[NodeSpec]], **own_arguments: Declaration
) -> LaunchDescription:
    """Declare `own_arguments` and the common ones, and start the nodes that `specify_nodes` returns for them."""
    declarations = own_arguments | COMMON_ARGUMENTS

    def create_actions(context: LaunchContext) -> list[Node]:
        # A parent launch file's other configurations are visible too, and must not become parameters.
        arguments = {name: context.launch_configurations[name] for name in declarations}
        return [_create_node_action(spec) for spec in specify_nodes(arguments)]

    actions = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in declarations.items()
    ]
    return LaunchDescription([*actions, OpaqueFunction(function=create_actions)])
