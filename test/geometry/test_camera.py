import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.geometry.camera import Camera, normalize

MATRIX = np.array([[800.0, 0, 630], [0, 790, 370], [0, 0, 1]])
LENSES = [
    ("plumb_bob", [-0.3, 0.1, 0.002, 0.001, 0]),
    ("rational_polynomial", [0.5, -0.1, 0.001, 0.002, 0.01, 0.8, 0.02, 0.001]),
    ("equidistant", [0.05, -0.01, 0, 0]),
    ("", []),
]


def create_info(model="", distortion=(), roi=(0, 0, 0, 0), **overrides):
    fields = {"width": 1280, "height": 720, "k": MATRIX.ravel(), "p": np.zeros(12), "binning_x": 0, "binning_y": 0}
    roi = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    return SimpleNamespace(distortion_model=model, d=distortion, roi=roi, **fields | overrides)


@pytest.mark.parametrize(("model", "distortion"), LENSES)
@given(x=st.floats(-0.6, 0.6), y=st.floats(-0.4, 0.4))
def test_projection_agrees_with_opencv_at_half_resolution(model, distortion, x, y):
    project_points = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project_points(np.array([[[x, y, 1]]]), np.zeros(3), np.zeros(3), MATRIX, np.array(distortion, float))[0]
    pixel = (pixel.ravel() + 0.5) / 2
    camera = Camera.from_camera_info(create_info(model, distortion), 640, 360)
    assert camera.unproject(*pixel) == pytest.approx(normalize(x, y, 1), abs=1e-5)
    assert camera.project(normalize(x, y, 1)) == pytest.approx(pixel, abs=1e-2)


@pytest.mark.parametrize("distortion", [[-0.007, 0.04, -0.04, 0.007], [-0.007, 0.04, -0.04, 0.007, 0]])
@given(azimuth=st.floats(0, 2 * math.pi))
def test_fisheye_bearing_is_correct_beyond_90_degrees(distortion, azimuth):
    angle = math.radians(95)
    radius = 286 * angle * (1 + sum(k * angle ** (2 * power) for power, k in enumerate(distortion, 1)))
    camera = Camera(848, 800, (286, 286), None, "equidistant", distortion)
    bearing = camera.unproject(424 + radius * math.cos(azimuth), 400 + radius * math.sin(azimuth))
    expected = (math.sin(angle) * math.cos(azimuth), math.sin(angle) * math.sin(azimuth), math.cos(angle))
    assert bearing == pytest.approx(expected, abs=1e-4)


def test_bearing_is_none_where_undistortion_does_not_converge():
    camera = Camera(1920, 1080, (1000, 1000), None, "plumb_bob", [-0.33, 0.13, 0, 0, -0.025])
    bearings = {(x, y): camera.unproject(x, y) for x in range(0, 1921, 60) for y in range(0, 1081, 60)}
    assert bearings[0, 0] is None
    valid_bearings = {pixel: bearing for pixel, bearing in bearings.items() if bearing}
    assert all(bearing for pixel, bearing in bearings.items() if math.dist(pixel, (960, 540)) < 880)
    assert all(math.dist(camera.project(bearing), pixel) < 0.1 for pixel, bearing in valid_bearings.items())


def test_roi_and_anisotropic_binning_map_to_the_full_sensor():
    camera = Camera.from_camera_info(create_info(roi=(200, 100, 800, 400), binning_x=4, binning_y=2), 200, 200)
    assert camera.unproject(50, 25) == pytest.approx(normalize((399.5 - 630) / 800, (149.5 - 370) / 790, 1))


def test_rectified_images_use_the_projection_matrix_without_distortion():
    info = create_info(*LENSES[0], p=np.array([700.0, 0, 639.5, 0, 0, 700, 359.5, 0, 0, 0, 1, 0]))
    assert Camera.from_camera_info(info, 1280, 720, rectified=True).unproject(990, 360) == normalize(0.5, 0, 1)


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (create_info(width=384, height=288), "384x288"),
        (create_info(k=np.zeros(9)), "not calibrated"),
        (create_info("double_sphere", [0.1, 0.5]), "double_sphere"),
        (create_info("plumb_bob", [math.nan] * 5), "not finite"),
    ],
)
def test_unusable_camera_info_raises_input_error(info, cause):
    with pytest.raises(InputError, match=cause):
        Camera.from_camera_info(info, 1280, 720)
