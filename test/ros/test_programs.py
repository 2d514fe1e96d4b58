import array
import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_package_share_directory
from geometry_msgs.msg import Twist
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from support.display import drag_box, press_keys, start_virtual_display
from support.files import format_box, get_stamp, write_bag, write_video
from support.images import compute_iou
from support.node_harness import create_image

from siam_tracker_ros.media.decoding import decode_message
from siam_tracker_ros.media.messages import get_box, get_nanoseconds
from siam_tracker_ros.media.sources.factory import open_source
from siam_tracker_ros.media.typestores import get_ros2_typestore
from siam_tracker_ros.ros.message_factory import message_factory, to_byte_array
from siam_tracker_ros.ros.program import configure_dds_transport

ROOT = Path(__file__).parents[2]
TYPE_HASHES = {
    "Detection2D": "RIHS01_0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea",
    "Detection2DArray": "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
}


def replay(harness, path, box, detection_count, **parameters):
    """A replay is shorter than DDS discovery, so the node is activated only after the player is discovered."""
    harness.start_tracker(use_sim_time=True, drop_frames=False, autostart=False, **parameters)
    harness.node.create_subscription(Clock, "/clock", harness.received["clock"].append, 100)
    player = harness.run_program("bag_player", bag=path, box=format_box(box), speed=0)
    harness.wait_until(lambda: harness.node.count_publishers("/clock"))
    harness.wait_until(lambda: harness.received["diagnostics"])
    assert harness.change_state("CONFIGURE")
    assert harness.change_state("ACTIVATE")
    harness.wait_until(lambda: player.process.poll() is not None)
    assert player.process.returncode == 0, player.output
    harness.wait_until(lambda: len(harness.received["detection"]) == detection_count)


def test_bag_player_plays_every_frame_and_drives_the_clock(harness, tracker, scene, images, tmp_path):
    replay(harness, write_bag(tmp_path / "bag", images, encoding="png"), scene.box(0), 39)
    tracker.init(images[0], scene.box(0), stamp=0)
    expected = [tracker.update(image, index / 20)[0].box for index, image in enumerate(images[1:], 1)]
    assert [get_box(detection.bbox) for detection in harness.received["detection"]] == [
        pytest.approx(box, abs=1e-3) for box in expected
    ]
    harness.wait_until(lambda: get_stamp(39) in [get_nanoseconds(clock.clock) for clock in harness.received["clock"]])


def test_replayed_video_causes_no_stamp_warning(harness, scene, images, tmp_path):
    replay(harness, write_video(tmp_path / "video.avi", images[:5]), scene.box(0), 4)
    assert "WARN" not in harness.tracker.output


def test_demo_prints_detections_and_writes_a_video(harness, tmp_path):
    harness.run_program("tracker_node")
    camera = harness.run_program("demo_camera", video=tmp_path / "demo.mp4")
    assert camera.process.wait(90) == 0, camera.output
    assert "Detection2D target" in camera.output
    assert "target is now lost" in camera.output
    assert open_source(tmp_path / "demo.mp4").frame_count > 120


def test_select_target_starts_a_track_from_a_drag(harness, scene, images):
    image = create_image(images[0], 0)
    harness.start_tracker().connect_camera().publish_first_frame(image)
    with start_virtual_display() as environment:
        window = harness.run_program("select_target", environment=environment)
        harness.wait_until(lambda: harness.camera.get_subscription_count() == 2)
        x, y, w, h = map(round, scene.box(0))

        def drag_and_get_tracks():
            drag_box(environment, "select_target", (x, y), (x + w, y + h))
            return harness.publish_and_wait(image)

        (track,) = harness.publish_until(image, drag_and_get_tracks)
        assert compute_iou(get_box(track.bbox), scene.box(0)) > 0.6
        assert window.stop() == 0
        assert "Traceback" not in window.output


def test_select_target_confirms_a_candidate_with_the_c_key(offer_candidate, images):
    harness, index = offer_candidate()
    image = create_image(images[0], index)
    with start_virtual_display() as environment:
        window = harness.run_program("select_target", environment=environment)

        def press_and_check():
            press_keys(environment, "select_target", "c")
            return harness.received["detection"]

        harness.publish_until(image, press_and_check)
        assert window.stop() == 0


def test_image_message_contains_the_pixels_of_a_strided_array():
    image = np.arange(96, dtype=np.uint8).reshape(4, 8, 3)[:, ::2]
    assert to_byte_array(image) == array.array("B", image.tobytes())
    assert (decode_message(message_factory.build_image(Header(), image)).get_bgr() == image).all()


@pytest.mark.parametrize(
    ("package", "variable"),
    [("fastrtps", "FASTRTPS_DEFAULT_PROFILES_FILE"), ("fastdds", "FASTDDS_DEFAULT_PROFILES_FILE")],
)
def test_dds_profile_uses_the_variable_of_the_installed_version(monkeypatch, tmp_path, package, variable):
    share_directory = Path(get_package_share_directory("siam_tracker_ros"))
    (tmp_path / "share" / package).mkdir(parents=True)
    environment = {"AMENT_PREFIX_PATH": f"{share_directory.parents[1]}:{tmp_path}"}
    monkeypatch.setattr("os.environ", environment)
    configure_dds_transport()
    assert set(environment) == {"AMENT_PREFIX_PATH", variable}
    assert Path(environment[variable]).is_file()


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_vision_msgs_have_the_type_hashes_of_version_4(name):
    """A hash covers every type that its message contains."""
    assert get_ros2_typestore().hash_rihs01(f"vision_msgs/msg/{name}") == TYPE_HASHES[name]
    description_file = Path(get_package_share_directory("vision_msgs")) / f"msg/{name}.json"
    if not description_file.exists():
        pytest.skip("Humble has no type hashes")
    assert json.loads(description_file.read_text())["type_hashes"][0]["hash_string"] == TYPE_HASHES[name]


def test_gimbal_example_turns_toward_the_target_and_stops_when_it_is_lost(start_tracking, images):
    harness = start_tracking("tracker_node", "--ros-args", "--params-file", ROOT / "config/tracker.yaml", "--")
    harness.run_program(sys.executable, ROOT / "docs/examples/gimbal.py")
    commands = []
    harness.node.create_subscription(Twist, "gimbal/cmd_vel", commands.append, 10)
    camera_info = harness.advertise(CameraInfo, "camera_info")
    indices = itertools.count(1)

    def is_turning(image):
        camera_info.publish(CameraInfo(k=[500.0, 0.0, 319.5, 0.0, 500.0, 179.5, 0.0, 0.0, 1.0]))
        harness.publish_and_wait(create_image(image, next(indices)))
        return bool(commands) and commands[-1] != Twist()

    harness.wait_until(lambda: is_turning(images[0]))
    assert commands[-1].angular.z > 0.3 > commands[-1].angular.y > 0
    harness.wait_until(lambda: not is_turning(images[0] * 0))
