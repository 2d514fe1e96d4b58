"""Runs each launch file with `ros2 launch`. The ROS wheels lack it, so these tests need an installation of ROS."""

import os
import shutil
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from support.files import format_box, write_bag
from support.node_harness import Program, open_harness

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2launch")
LAUNCH_DIRECTORY = Path(__file__).parents[2] / "launch"
EXIT_TIMEOUT_SECONDS = 240


@pytest.fixture
def harness():
    with open_harness() as harness:
        yield harness


def launch(harness, name, **arguments):
    arguments = {"namespace": harness.namespace, "device": "cpu"} | arguments
    words = [f"{name}:={value}" for name, value in arguments.items()]
    command = ["ros2", "launch", "--noninteractive", "siam_tracker_ros", f"{name}.launch.py", *words]
    harness.programs.append(Program(command, os.environ))
    return harness.programs[-1]


def get_parameters(harness, node_name, *names):
    client = harness.node.create_client(GetParameters, f"{node_name}/get_parameters")
    harness.wait_until(client.service_is_ready)
    future = client.call_async(GetParameters.Request(names=list(names)))
    harness.wait_until(future.done)
    return [parameter_value_to_python(value) for value in future.result().values]


def wait_for_subscribers(harness, *topics):
    harness.wait_until(lambda: all(harness.node.count_subscribers(topic) for topic in topics))


@pytest.mark.parametrize("path", sorted(LAUNCH_DIRECTORY.glob("*.launch.py")), ids=lambda path: path.name)
def test_launch_file_lists_its_arguments(path):
    program = Program(["ros2", "launch", "--show-args", str(path)], os.environ)
    assert program.process.wait(EXIT_TIMEOUT_SECONDS) == 0, program.output
    assert "'params_file'" in program.output


def test_tracker_launch_remaps_topics_and_overrides_only_the_given_parameters(harness, tmp_path):
    params_file = tmp_path / "params.yaml"
    params_file.write_text(
        "/**:\n  ros__parameters: {threads: 2}\n/**/siam_tracker:\n  ros__parameters: {model: fast, use_sim_time: true}"
    )
    camera = f"{harness.namespace}/front"
    launch(harness, "tracker", topic=f"{camera}/image_raw", model="dba", params_file=params_file)
    wait_for_subscribers(harness, f"{camera}/image_raw", f"{camera}/camera_info")
    assert get_parameters(harness, "siam_tracker", "model", "threads", "use_sim_time") == ["dba", 2, True]


def test_multi_camera_launch_starts_a_node_for_each_camera(harness):
    launch(harness, "multi_camera", topics="/front/image_raw,/rear/image_raw/compressed")
    wait_for_subscribers(harness, "/front/image_raw", "/rear/image_raw/compressed")
    assert get_parameters(harness, "rear/siam_tracker", "image_transport") == ["compressed"]


def test_replay_launch_plays_a_bag_and_exits(harness, scene, images, tmp_path):
    bag = write_bag(tmp_path / "2024", images[:10])
    program = launch(harness, "replay", bag=bag, box=format_box(scene.box(0)), speed=0)
    assert program.process.wait(EXIT_TIMEOUT_SECONDS) == 0
    assert "bag_player-2]: process has finished cleanly" in program.output, program.output


def test_demo_launch_writes_a_video_and_exits(harness, tmp_path):
    program = launch(harness, "demo", video=tmp_path / "demo.mp4")
    assert program.process.wait(EXIT_TIMEOUT_SECONDS) == 0
    assert (tmp_path / "demo.mp4").is_file(), program.output


def test_drone_launch_starts_the_tracker_and_the_bridge(harness):
    pytest.importorskip("pymavlink")
    from support.mavlink import UdpPeer

    station = UdpPeer()
    launch(harness, "drone", connection=station.connection, video_latency=0.4, system_id=7, gimbal=True)
    heartbeat = harness.wait_until(lambda: station.pop_messages("HEARTBEAT"))[0]
    station.close()
    assert heartbeat.get_srcSystem() == 7
    assert get_parameters(harness, "mavlink_camera", "video_latency") == [0.4]
    assert get_parameters(harness, "gimbal_follower", "primary_id") == ["target"]
    wait_for_subscribers(harness, f"{harness.namespace}/image", f"{harness.namespace}/gimbal/cmd_vel")


def test_follow_launch_subscribes_to_depth_and_starts_the_gimbal_follower(harness):
    launch(harness, "follow", depth=f"{harness.namespace}/aligned_depth", gimbal=True, primary_id="42")
    wait_for_subscribers(harness, f"{harness.namespace}/aligned_depth")
    assert get_parameters(harness, "gimbal_follower", "primary_id") == ["42"]
