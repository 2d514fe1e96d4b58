"""Launch arguments, checked against rcl's own handling of parameter files."""

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from siam_tracker_ros.errors import SettingsError
from siam_tracker_ros.ros.launch_specs import CAMERA_ARGUMENTS, COMMON_ARGUMENTS, specify_tracker, specify_trackers

DEFAULTS = {name: default for name, (default, _) in (COMMON_ARGUMENTS | CAMERA_ARGUMENTS).items()}


def resolve_parameters(spec):
    """Return the parameter values that a node started from `spec` receives."""
    context = rclpy.Context()
    arguments = [word for path in spec.write_parameter_files() for word in ("--params-file", path)]
    rclpy.init(args=["--ros-args", *arguments], context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(
            "siam_tracker",
            namespace=spec.namespace,
            context=context,
            automatically_declare_parameters_from_overrides=True,
        )
        values = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
        node.destroy_node()
        return values
    finally:
        context.shutdown()


@pytest.mark.parametrize(
    ("namespace", "sections"),
    [
        ("", ("/**", "siam_tracker")),
        ("", ("siam_tracker", "/**")),
        ("", ("/siam_tracker", "/**")),
        ("/drone/front", ("/**", "/drone/front/siam_tracker", "/**/siam_tracker")),
    ],
)
def test_given_arguments_override_params_file_and_others_do_not(tmp_path, namespace, sections):
    params_file = tmp_path / "params.yaml"
    body = "\n  ros__parameters: {model: dba, device: cpu, use_sim_time: true}\n"
    params_file.write_text("".join(f"{section}:{body}" for section in sections))
    arguments = DEFAULTS | {"params_file": str(params_file), "model": "accurate"}

    values = resolve_parameters(*specify_tracker(arguments, namespace))
    assert (values["model"], values["device"], values["use_sim_time"]) == ("accurate", "cpu", True)
    assert (
        resolve_parameters(*specify_tracker(arguments | {"use_sim_time": "False"}, namespace))["use_sim_time"] is False
    )


@pytest.mark.parametrize("model", ["2024", "y", "1e3", "[a]", 'mödel: "新" #1', "a\\b"])
def test_model_argument_stays_text(model):
    assert resolve_parameters(*specify_tracker(DEFAULTS | {"model": model}, ""))["model"] == model


def test_compressed_topic_selects_the_transport_and_the_sibling_camera_info():
    (spec,) = specify_tracker(DEFAULTS, "", "/front/image_raw/compressed")
    assert spec.remappings == {"image": "/front/image_raw", "camera_info": "/front/camera_info"}
    assert spec.parameters == {"image_transport": "compressed"}


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        ("/front/image_raw, rear/image_raw/compressed,/front/image_raw", ["drone/front", "drone/rear"]),
        ("/stereo/left,/stereo/right", ["drone/stereo/left", "drone/stereo/right"]),
    ],
)
def test_each_camera_gets_its_own_namespace(topics, expected):
    specs = specify_trackers(DEFAULTS | {"topics": topics, "namespace": "/drone"})
    assert [spec.namespace for spec in specs] == expected


@pytest.mark.parametrize("name", ["rviz", "use_sim_time", "params_file", "topics"])
def test_invalid_argument_is_named(name):
    with pytest.raises(SettingsError, match=name):
        specify_trackers(DEFAULTS | {"topics": "/image", name: ","})[0].write_parameter_files()
