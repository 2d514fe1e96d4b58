import pytest
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters
from support.node_harness import create_image, patch_node

from siam_tracker_ros.model_store.directory import BUNDLED_MODELS_DIRECTORY

REMOVE_CV_BRIDGE = "import sys; sys.modules['cv_bridge'] = None"
EMULATE_FOXY = "from vision_msgs import msg; del msg.Pose2D.position; msg.Pose2D.__init__ = lambda self: None"


def test_unconfigured_node_rejects_requests_and_survives_failed_transitions(harness, scene):
    harness.start_tracker(autostart=False, model="missing")
    assert "not active" in harness.init_target(scene.box(0)).message
    assert not harness.change_state("ACTIVATE")
    assert not harness.change_state("CONFIGURE")
    assert "missing" in harness.tracker.output
    assert harness.change_state("UNCONFIGURED_SHUTDOWN")
    assert harness.call_service("get_state", GetState).current_state.label == "finalized"


def test_deactivate_publishes_lost_and_keeps_the_tracks(start_tracking, images):
    harness = start_tracking()
    assert harness.change_state("DEACTIVATE")
    harness.wait_until(lambda: [track.state for track in harness.received["tracks"][-1].tracks] == ["lost"])
    assert harness.change_state("ACTIVATE")
    harness.publish_first_frame(create_image(images[1], 1))
    (track,) = harness.publish_and_wait(create_image(images[2], 2))
    assert (track.state, track.class_id) == ("tracking", "van")


def test_model_changes_only_after_cleanup_and_overrides_persist(start_tracking, scene, images):
    harness = start_tracking(size_rate=1)
    model = str(BUNDLED_MODELS_DIRECTORY / "dba")
    assert "unconfigured" in harness.set_parameter("model", model).reason
    assert harness.change_state("DEACTIVATE")
    assert harness.change_state("CLEANUP")
    assert harness.get_diagnostics()["device"] == "none"
    assert harness.set_parameter("model", model).successful
    assert harness.change_state("CONFIGURE")
    assert harness.change_state("ACTIVATE")
    harness.publish_first_frame(create_image(images[0], 1))
    assert not harness.publish_and_wait(create_image(images[1], 2))
    assert f"model {model}" in harness.tracker.output
    assert harness.call_service("get_parameters", GetParameters, names=["size_rate"]).values[0].double_value == 1


def test_parameter_change_is_validated_and_applies_to_the_next_frame(start_tracking, images):
    harness = start_tracking()
    assert not harness.set_parameter("tracking_threshold", 1.5).successful
    assert "bool" in harness.set_parameter("attention", "yes").reason
    assert harness.publish_and_wait(create_image(images[1], 1))[0].state == "tracking"
    assert harness.set_parameter("tracking_threshold", 1.0).successful
    assert harness.publish_and_wait(create_image(images[2], 2))[0].state == "uncertain"
    (descriptor,) = harness.call_service("describe_parameters", DescribeParameters, names=["threads"]).descriptors
    assert descriptor.description
    assert descriptor.integer_range[0].from_value == 1


@pytest.mark.parametrize(
    ("command", "parameters", "cause"),
    [
        (["tracker_node"], {"model": "siamsdp"}, "no weights"),
        (["tracker_node"], {"threads": 0}, "threads"),
        (["tracker_node"], {"image_transport": "theora"}, "image_transport"),
        (patch_node(REMOVE_CV_BRIDGE), {}, "cv_bridge does not work"),
        (patch_node(EMULATE_FOXY), {}, "Humble or later"),
    ],
    ids=["model", "threads", "transport", "cv_bridge", "vision_msgs"],
)
def test_user_error_at_startup_exits_without_a_traceback(harness, command, parameters, cause):
    program = harness.run_program(*command, **parameters)
    assert program.process.wait(30) == 1
    assert cause in program.output
    assert "Traceback" not in program.output


def test_bug_at_startup_exits_with_its_traceback(harness):
    program = harness.run_program(*patch_node("import siam_tracker_ros as s; s.Tracker.__init__ = lambda *_: int('x')"))
    assert program.process.wait(30) == 1
    assert "Traceback" in program.output
