"""Conversion between pixels and directions in the camera's optical frame: x right, y down, z forward."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyval

from ..errors import InputError

Point = tuple[float, float]
Vector = tuple[float, float, float]

MAX_ASPECT_RATIO_ERROR = 0.02
MAX_REPROJECTION_ERROR_PIXELS = 0.05
UNDISTORTION_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-8)
LOOKUP_TABLE_SIZE = 4096
NO_ROTATION = NO_TRANSLATION = np.zeros(3)
IDENTITY = np.eye(3)


def normalize(x: float, y: float, z: float) -> Vector:
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def _count_increasing(values: np.ndarray) -> int:
    """Return the length of the strictly increasing prefix of `values`."""
    is_increasing = np.diff(values) > 0
    return len(values) if is_increasing.all() else int(is_increasing.argmin()) + 1


class PinholeLens:
    """Maps directions to normalized image coordinates and back. Both methods return None outside the valid field."""

    def project(self, direction: Vector) -> Point | None:
        x, y, z = direction
        return (x / z, y / z) if z > 0 else None

    def unproject(self, x: float, y: float) -> Vector | None:
        return normalize(x, y, 1.0)


class BrownConradyLens(PinholeLens):
    """`plumb_bob` and `rational_polynomial`. The model is valid up to the radius where its distortion folds back."""

    def __init__(self, coefficients: Sequence[float], tolerance: float) -> None:
        self._coefficients = np.array(coefficients, float)
        self._tolerance = tolerance
        k1, k2, _, _, k3, k4, k5, k6 = [*coefficients, 0, 0, 0, 0][:8]
        radii = np.tan(np.linspace(0, math.radians(89), LOOKUP_TABLE_SIZE))
        distorted_radii = radii * polyval(radii**2, (1, k1, k2, k3)) / polyval(radii**2, (1, k4, k5, k6))
        self._max_radius = radii[_count_increasing(distorted_radii) - 1]

    def project(self, direction: Vector) -> Point | None:
        if not (point := super().project(direction)) or math.hypot(*point) > self._max_radius:
            return None
        pixels = cv2.projectPoints(np.array([direction]), NO_ROTATION, NO_TRANSLATION, IDENTITY, self._coefficients)[0]
        return pixels.item(0), pixels.item(1)

    def unproject(self, x: float, y: float) -> Vector | None:
        # OpenCV 5 merged the two functions.
        undistort_points: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        point = undistort_points(
            np.array([[[x, y]]]), IDENTITY, self._coefficients, R=None, P=None, criteria=UNDISTORTION_CRITERIA
        )
        direction = normalize(point.item(0), point.item(1), 1.0)
        # OpenCV returns its last iterate whether or not it converged.
        reprojected = self.project(direction)
        return direction if reprojected and math.dist(reprojected, (x, y)) <= self._tolerance else None


class FisheyeLens(PinholeLens):
    """`equidistant` (Kannala-Brandt). Unlike cv2.fisheye, it is valid beyond 90 degrees from the optical axis."""

    def __init__(self, coefficients: Sequence[float]) -> None:
        angles = np.linspace(0, math.pi, LOOKUP_TABLE_SIZE)
        radii = angles * polyval(angles**2, (1, *coefficients))
        valid_count = _count_increasing(radii)
        self._angles = angles[:valid_count]
        self._radii = radii[:valid_count]

    def project(self, direction: Vector) -> Point | None:
        x, y, z = direction
        angle = math.atan2(math.hypot(x, y), z)
        if angle > self._angles[-1]:
            return None
        scale = float(np.interp(angle, self._angles, self._radii)) / (math.hypot(x, y) or 1.0)
        return scale * x, scale * y

    def unproject(self, x: float, y: float) -> Vector | None:
        radius = math.hypot(x, y)
        if radius > self._radii[-1]:
            return None
        angle = float(np.interp(radius, self._radii, self._angles))
        scale = math.sin(angle) / (radius or 1.0)
        return scale * x, scale * y, math.cos(angle)


def _create_lens(distortion_model: str, coefficients: Sequence[float], focal_length: float) -> PinholeLens:
    if not np.isfinite(coefficients).all():
        raise InputError(f"the distortion coefficients {list(coefficients)} are not finite")
    if distortion_model == "equidistant" and len(coefficients) in (0, 4, 5):
        return FisheyeLens(coefficients)
    if not any(coefficients):
        return PinholeLens()
    if distortion_model in ("plumb_bob", "rational_polynomial") and len(coefficients) in (4, 5, 8, 12, 14):
        return BrownConradyLens(coefficients, MAX_REPROJECTION_ERROR_PIXELS / focal_length)
    raise InputError(f"the distortion model {distortion_model!r} with {len(coefficients)} coefficients is unsupported")


class Camera:
    """The intrinsics of `width` by `height` images. As in a `Box`, pixel (0, 0) is the image's top-left corner."""

    def __init__(
        self,
        width: int,
        height: int,
        focal_length: Point,
        principal_point: Point | None = None,
        distortion_model: str = "",
        distortion: Sequence[float] = (),
    ) -> None:
        self.width = width
        self.height = height
        self.fx, self.fy = focal_length
        self.cx, self.cy = principal_point or (width / 2, height / 2)
        if not (self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)):
            raise InputError(f"the camera is not calibrated: fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy}")
        self._lens = _create_lens(distortion_model, distortion, self.fx)
        self.has_distortion = type(self._lens) is not PinholeLens

    @classmethod
    def from_camera_info(cls, info: Any, width: int, height: int, rectified: bool = False) -> "Camera":
        """Adapt a sensor_msgs/CameraInfo to images that may be binned, cropped to its ROI or uniformly scaled."""
        roi = info.roi
        sensor_width = roi.width or info.width or width
        sensor_height = roi.height or info.height or height
        scale_x = width / sensor_width
        scale_y = height / sensor_height
        binning_ratio = (info.binning_x or 1) / (info.binning_y or 1)
        if abs(scale_x * binning_ratio / scale_y - 1) > MAX_ASPECT_RATIO_ERROR:
            raise InputError(
                f"camera_info describes {sensor_width}x{sensor_height} images, "
                f"but the images are {width}x{height}, which is another aspect ratio"
            )
        matrix = np.reshape(info.p, (3, 4)) if rectified else np.reshape(info.k, (3, 3))
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        # CameraInfo measures from the center of the full sensor's first pixel.
        principal_point = ((cx + 0.5 - roi.x_offset) * scale_x, (cy + 0.5 - roi.y_offset) * scale_y)
        distortion = ("", ()) if rectified else (info.distortion_model, list(info.d))
        return cls(width, height, (fx * scale_x, fy * scale_y), principal_point, *distortion)

    def unproject(self, x: float, y: float) -> Vector | None:
        """Return the unit vector through a pixel, or None where the distortion model cannot be inverted."""
        return self._lens.unproject((x - self.cx) / self.fx, (y - self.cy) / self.fy)

    def project(self, direction: Vector) -> Point | None:
        """Return the pixel of a direction, which may lie outside the image, or None outside the lens model's field."""
        point = self._lens.project(direction)
        return None if point is None else (point[0] * self.fx + self.cx, point[1] * self.fy + self.cy)
