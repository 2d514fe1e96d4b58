import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.geometry.camera import Camera
from siam_tracker_ros.geometry.camera_motion import compute_homography
from siam_tracker_ros.geometry.kalman import ConstantVelocityFilter
from siam_tracker_ros.geometry.pose import Pose

ORIGIN = (0, 0, 0)
vectors = st.tuples(*[st.floats(-1, 1)] * 3)


def create_pose(position, rotation_vector):
    angle = math.hypot(*rotation_vector)
    return Pose(position, (*np.multiply(rotation_vector, np.sinc(angle / math.tau) / 2), math.cos(angle / 2)))


@given(vectors, vectors, vectors)
def test_transform_agrees_with_opencv_and_its_inverse(position, rotation_vector, point):
    pose = create_pose(position, rotation_vector)
    expected = cv2.Rodrigues(np.array(rotation_vector))[0] @ point + position
    assert pose.transform_to_fixed(point) == pytest.approx(expected, abs=1e-9)
    assert pose.transform_to_camera(expected) == pytest.approx(point, abs=1e-9)


@given(st.floats(-3, 3), st.floats(-1.5, 1.5))
def test_yaw_and_pitch_follow_rep_103(yaw, pitch):
    pose = Pose.from_yaw_pitch(ORIGIN, yaw, pitch)
    forward = (math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), -math.sin(pitch))
    assert pose.rotate_to_fixed((0, 0, 1)) == pytest.approx(forward, abs=1e-9)
    assert pose.rotate_to_fixed((1, 0, 0)) == pytest.approx((math.sin(yaw), -math.cos(yaw), 0), abs=1e-9)


@given(st.floats(-1, 1), st.floats(0, 3), st.sampled_from([1, -1]))
def test_interpolation_has_constant_velocity_for_either_quaternion_sign(turn, ratio, sign):
    end = Pose((2, 0, 0), np.multiply(sign, Pose.from_yaw_pitch(ORIGIN, 3 + turn, 0.2).orientation))
    actual = Pose.from_yaw_pitch(ORIGIN, 3, 0.2).interpolate(end, ratio)
    expected = Pose.from_yaw_pitch((2 * ratio, 0, 0), 3 + ratio * turn, 0.2)
    assert actual.transform_to_fixed((1, 2, 3)) == pytest.approx(expected.transform_to_fixed((1, 2, 3)), abs=1e-6)


@pytest.mark.parametrize(("position", "orientation"), [(ORIGIN, (0, 0, 0, 0)), ((math.nan, 0, 0), (0, 0, 0, 1))])
def test_invalid_pose_raises_input_error(position, orientation):
    with pytest.raises(InputError, match="unit quaternion"):
        Pose(position, orientation)


@pytest.mark.parametrize(
    ("lens", "tolerance"),
    [((), 0.01), (("plumb_bob", [-0.2, 0.05, 0, 0, 0]), 1), (("equidistant", [0.02, 0, 0, 0]), 1)],
)
@given(translation=vectors, rotation=vectors, x=st.floats(100, 540), y=st.floats(100, 380))
def test_homography_moves_a_still_point_with_the_camera(lens, tolerance, translation, rotation, x, y):
    camera = Camera(640, 480, (500, 500), None, *lens)
    previous_pose = create_pose((1, 2, 3), (0.3, 0.2, 0.1))
    pose = create_pose(0.2 * np.array(translation) + (1, 2, 3), 0.05 * np.array(rotation) + (0.3, 0.2, 0.1))
    point = previous_pose.transform_to_fixed(4 * np.array(camera.unproject(x, y)))
    actual = compute_homography(camera, previous_pose, pose, (x, y), distance=4) @ (x, y, 1)
    assert actual[2] > 0
    assert actual[:2] / actual[2] == pytest.approx(camera.project(pose.transform_to_camera(point)), abs=tolerance)


@given(st.lists(st.tuples(st.floats(0, 0.5), st.floats(-5, 5), st.floats(0.01, 4)), min_size=1, max_size=20))
def test_kalman_filter_agrees_with_opencv(samples):
    actual = ConstantVelocityFilter(0, [0], [1], velocity_variance=9, process_noise=2)
    expected = cv2.KalmanFilter(2, 1, 0, cv2.CV_64F)
    expected.measurementMatrix = np.array([[1.0, 0]])
    expected.errorCovPost = np.diag([1.0, 9])
    for dt, value, variance in samples:
        actual.update(actual.time + dt, [value], [variance])
        expected.transitionMatrix = np.array([[1, dt], [0, 1]])
        expected.processNoiseCov = 2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        expected.measurementNoiseCov = np.array([[variance]])
        expected.predict()
        expected.correct(np.array([[value]]))
    assert actual.position + actual.velocity == pytest.approx(expected.statePost.ravel(), abs=1e-6)
    assert actual.position_variance + actual.velocity_variance == pytest.approx(np.diag(expected.errorCovPost))
