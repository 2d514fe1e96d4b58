from types import SimpleNamespace

import numpy as np
import pytest

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.geometry.camera import Camera
from siam_tracker_ros.ros.diagnostics import Diagnostics
from siam_tracker_ros.ros.sensor_inputs import SensorInputs

CAMERA = Camera(8, 6, (5, 5))


@pytest.fixture
def log():
    return []


@pytest.fixture
def inputs(log):
    return SensorInputs(Diagnostics(lambda _, message: log.append(message)))


def create_header(milliseconds, frame_id="optical"):
    return SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=milliseconds * 10**6), frame_id=frame_id)


def create_pose(milliseconds, w=1.0):
    """The camera moves along x at one unit per millisecond."""
    position = SimpleNamespace(x=float(milliseconds), y=0.0, z=0.0)
    pose = SimpleNamespace(position=position, orientation=SimpleNamespace(x=0.0, y=0.0, z=0.0, w=w))
    return SimpleNamespace(header=create_header(milliseconds, "odom"), pose=pose)


def create_depth(milliseconds, frame_id="optical", **overrides):
    data = np.full((3, 4), milliseconds, "<u2").tobytes()
    fields = {"encoding": "16UC1", "height": 3, "width": 4, "step": 8, "is_bigendian": False, "data": data}
    return SimpleNamespace(header=create_header(milliseconds, frame_id), **fields | overrides)


@pytest.mark.parametrize("milliseconds", [1000, 1030, 1100, 1170, 1260])
def test_pose_is_interpolated_or_briefly_extrapolated_from_unordered_samples(inputs, milliseconds):
    for stamp in (1000, 1200, 1100):
        inputs.add_pose(create_pose(stamp))
    pose, fixed_frame = inputs.get_pose(create_header(milliseconds))
    assert (pose.position[0], fixed_frame) == (pytest.approx(milliseconds), "odom")


@pytest.mark.parametrize(
    ("stamps", "w", "cause"),
    [((500, 600), 1, "0.400 s"), ((100, 1900), 1, "0.900 s"), ((1300, 1400), 1, "0.300 s"), ((1000,), 0, "quaternion")],
)
def test_stale_or_invalid_pose_is_omitted_with_a_warning(inputs, log, stamps, w, cause):
    for stamp in stamps:
        inputs.add_pose(create_pose(stamp, w))
    assert inputs.get_pose(create_header(1000))[0] is None
    assert cause in log[0]


def test_pose_with_a_zero_stamp_is_static(inputs):
    inputs.add_pose(create_pose(0))
    assert inputs.get_pose(create_header(5000))[0].position == (0, 0, 0)


def test_failed_transform_lookup_is_reported(inputs, log):
    def fail_lookup(header):
        raise InputError(f"{header.frame_id} does not exist")

    inputs.look_up_transform = fail_lookup
    assert inputs.poll_inputs(create_header(100))
    assert inputs.get_pose(create_header(100))[0] is None
    assert log == ["no camera pose: optical does not exist"]


def test_nearest_depth_is_used_and_a_clock_reset_discards_the_history(inputs):
    for stamp in (5000, 5100, 5200):
        inputs.add_depth(create_depth(stamp))
    depth = inputs.get_depth(create_header(5070), CAMERA)
    assert (depth.pixels[0, 0], depth.age) == (5100, -0.03)
    inputs.add_depth(create_depth(100))
    assert inputs.get_depth(create_header(5070), CAMERA).pixels[0, 0] == 100


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (create_depth(100, "depth_optical"), "not registered to 'optical'"),
        (create_depth(100, height=2), "4x2 depth is not registered"),
        (create_depth(100, encoding="rgb8"), "16UC1 or 32FC1"),
        (create_depth(0), "no stamp"),
    ],
)
def test_unusable_depth_is_omitted_with_a_warning(inputs, log, message, cause):
    inputs.add_depth(message)
    assert inputs.get_depth(create_header(100), CAMERA) is None
    assert cause in log[0]


@pytest.mark.parametrize(("milliseconds", "is_complete"), [(200, True), (233, True), (300, False), (900, True)])
def test_image_waits_only_for_depth_that_is_due(inputs, milliseconds, is_complete):
    inputs.add_depth(create_depth(100))
    inputs.add_depth(create_depth(200))
    assert inputs.poll_inputs(create_header(milliseconds)) == is_complete
