import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.spatial_scene import Cylinder, aim_camera, create_camera, render_view

from siam_tracker_ros.geometry.camera import normalize
from siam_tracker_ros.geometry.pose import Pose
from siam_tracker_ros.geometry.ranging import NoRangeError, Position, locate_by_height, locate_on_ground
from siam_tracker_ros.tracking.track import Box

CAMERA = create_camera()
PERSON = Cylinder(0, 0)
VEHICLE = Cylinder(0, 0, radius=1.2, height=1.2)


def view_from(depression_degrees, distance, cylinder):
    angle = math.radians(depression_degrees)
    pose = aim_camera((-distance * math.cos(angle), 0, distance * math.sin(angle)), (0, 0.8, 0.5))
    return pose, Box(*render_view(CAMERA, pose, cylinder).box)


def get_bearing(box):
    return CAMERA.unproject(box.x + box.w / 2, box.y + box.h / 2)


@settings(max_examples=15)
@given(st.floats(20, 89), st.floats(10, 20), st.sampled_from([PERSON, VEHICLE]))
def test_ground_position_is_the_footprint_within_two_percent(depression, distance, cylinder):
    pose, box = view_from(depression, distance, cylinder)
    point = pose.transform_to_fixed(locate_on_ground(CAMERA, box, pose, 0).point)
    assert math.hypot(*point) < 0.02 * distance


def test_ground_position_is_unchanged_by_an_upside_down_camera():
    pose, box = view_from(30, 10, PERSON)
    x, y, z, w = pose.orientation
    rolled_pose = Pose(pose.position, (y, -x, w, -z))
    rolled_box = Box(*render_view(CAMERA, rolled_pose, PERSON).box)
    expected = pose.transform_to_fixed(locate_on_ground(CAMERA, box, pose, 0).point)
    actual = rolled_pose.transform_to_fixed(locate_on_ground(CAMERA, rolled_box, rolled_pose, 0).point)
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("box", "ground_height", "cause"),
    [((150, 100, 10, 30), 0, "horizon"), ((150, 150, 30, 90), 0, "cuts off"), ((150, 150, 30, 50), 2, "not above")],
)
def test_unreliable_ground_range_raises(box, ground_height, cause):
    with pytest.raises(NoRangeError, match=cause):
        locate_on_ground(CAMERA, Box(*box), Pose.from_yaw_pitch((0, 0, 1), 0, 0), ground_height)


@settings(max_examples=15)
@given(st.floats(2, 40), st.floats(5, 9))
def test_height_position_is_the_center_within_six_percent(depression, distance):
    pose, box = view_from(depression, distance, PERSON)
    point = pose.transform_to_fixed(locate_by_height(CAMERA, box, get_bearing(box), pose, 1.7).point)
    assert math.dist(point, (0, 0, 0.85)) < 0.06 * distance


def test_height_range_without_a_pose_assumes_a_level_camera():
    box = Box(150, 88, 20, 64)
    radius = 8 * 10 / CAMERA.fx
    assert locate_by_height(CAMERA, box, get_bearing(box), None, 2).point == pytest.approx((0, 0, 8 + radius), abs=0.02)


@pytest.mark.parametrize(
    ("box", "pitch", "cause"),
    [((150, 0, 30, 200), 0, "cuts off"), ((150, 100, 20, 40), 1, "steeper"), ((120, 100, 80, 40), 0.6, "too flat")],
)
def test_unreliable_height_range_raises(box, pitch, cause):
    with pytest.raises(NoRangeError, match=cause):
        locate_by_height(CAMERA, Box(*box), get_bearing(Box(*box)), Pose.from_yaw_pitch((0, 0, 1), 0, pitch), 1.7)


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_covariance_has_the_radial_variance_along_the_ray(x, y):
    position = Position(normalize(x, y, 1), 5, radial_std=3, lateral_std=2)
    assert np.array(position.covariance) @ position.direction == pytest.approx(9 * np.array(position.direction))
    assert np.linalg.eigvalsh(position.covariance) == pytest.approx([4, 4, 9])
    assert position.get_fixed_variance(Pose((0, 0, 0), (0, 0, 0, 1))) == pytest.approx(np.diag(position.covariance))
