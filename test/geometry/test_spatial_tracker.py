import math

import numpy as np
import pytest
from support.images import compute_iou
from support.spatial_scene import Cylinder, aim_camera, create_camera, render_view

from siam_tracker_ros.errors import InputError, SettingsError
from siam_tracker_ros.geometry.depth import DepthImage
from siam_tracker_ros.geometry.pose import Pose
from siam_tracker_ros.geometry.spatial_tracker import RangeSettings, SpatialTracker

CAMERA = create_camera()
POSE = Pose.from_yaw_pitch((0, 0, 1), 0, 0)
VIEW = render_view(CAMERA, POSE, Cylinder(6, 0))


def start_tracking(tracker, view=VIEW, **settings):
    spatial_tracker = SpatialTracker(tracker, RangeSettings(**settings))
    spatial_tracker.init(view.image, view.box, stamp=0)
    return spatial_tracker


def test_camera_pose_holds_the_target_through_jumps_beyond_the_search_region(tracker):
    view = render_view(CAMERA, POSE, Cylinder(12, 0))
    spatial_tracker = start_tracking(tracker, view)
    for index, yaw in enumerate((0, 0.4, -0.4, 0.3, -0.3), 1):
        pose = Pose.from_yaw_pitch((0, 0, 1), yaw, 0)
        view = render_view(CAMERA, pose, Cylinder(12, 0))
        (result,) = spatial_tracker.update(view.image, index / 30, CAMERA, pose)
        assert result.track.state == "tracking"
        assert compute_iou(result.track.box, view.box) > 0.5
        assert result.line_of_sight.direction == pytest.approx((1, 0, 0), abs=0.02)


def test_odometry_and_line_of_sight_rate_exclude_the_camera_motion(tracker):
    spatial_tracker = start_tracking(tracker, range_source="depth")
    for time in np.arange(1, 21) / 20:
        pose = aim_camera((time, 0, 1), (6, time, 1))
        view = render_view(CAMERA, pose, Cylinder(6, time))
        (result,) = spatial_tracker.update(view.image, time, CAMERA, pose, DepthImage(view.depth))
    assert result.odometry.position[:2] == pytest.approx((5.78, 0.95), abs=0.1)
    assert result.odometry.velocity == pytest.approx((0, 1, 0), abs=0.2)
    assert result.line_of_sight.angular_velocity == pytest.approx((0, 0, 6 / 26), abs=0.04)


@pytest.mark.parametrize(("range_source", "expected_state"), [("depth", "uncertain"), ("none", "tracking")])
def test_nearer_surface_is_an_occlusion_even_if_it_looks_identical(tracker, range_source, expected_state):
    spatial_tracker = start_tracking(tracker, range_source=range_source)
    results = [
        spatial_tracker.update(VIEW.image, index / 30, CAMERA, depth=DepthImage(scale * VIEW.depth))[0]
        for index, scale in enumerate((1, 1, 0.6, 1), 1)
    ]
    assert [result.track.state for result in results] == ["tracking", "tracking", expected_state, "tracking"]
    assert results[2].position is None


def test_new_init_discards_the_previous_depth(tracker):
    spatial_tracker = start_tracking(tracker, range_source="depth")
    spatial_tracker.update(VIEW.image, 0.1, CAMERA, depth=DepthImage(VIEW.depth))
    spatial_tracker.init(VIEW.image, VIEW.box, stamp=0.1)
    (result,) = spatial_tracker.update(VIEW.image, 0.2, CAMERA, depth=DepthImage(VIEW.depth / 3))
    assert result.position.range == pytest.approx(5.75 / 3, rel=0.02)


@pytest.mark.parametrize(
    ("range_source", "camera", "depth", "cause"),
    [
        ("depth", CAMERA, DepthImage(VIEW.depth, age=0.3), "stale"),
        ("depth", CAMERA, DepthImage(VIEW.depth * math.nan), "holes"),
        ("depth", CAMERA, None, "no usable depth"),
        ("ground_plane", CAMERA, None, "requires the camera's pose"),
        ("depth", None, None, "camera_info"),
    ],
)
def test_missing_input_gives_a_track_with_a_fault_and_no_position(tracker, range_source, camera, depth, cause):
    (result,) = start_tracking(tracker, range_source=range_source).update(VIEW.image, 0.1, camera, depth=depth)
    assert (result.track.state, result.position) == ("tracking", None)
    assert cause in result.range_fault


def test_invalid_settings_and_inputs_raise_user_errors(tracker):
    with pytest.raises(SettingsError, match="positive target_height"):
        RangeSettings(range_source="target_height")
    spatial_tracker = start_tracking(tracker)
    with pytest.raises(InputError, match="not registered"):
        spatial_tracker.update(VIEW.image, 0.1, CAMERA, depth=DepthImage(VIEW.depth[:100]))
    with pytest.raises(InputError, match="the camera is 640x480"):
        spatial_tracker.update(VIEW.image, 0.1, create_camera(640, 480))
