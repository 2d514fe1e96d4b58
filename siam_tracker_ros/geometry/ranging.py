"""A target's position from one box: by depth, by a level ground plane, or by its known height."""

import math
from typing import NamedTuple

from ..tracking.track import Box
from .camera import Camera, Vector, normalize
from .pose import Pose, add_scaled, compute_dot_product, scale_vector

LEVEL_CAMERA_DOWN = (0.0, 1.0, 0.0)
FIXED_FRAME_DOWN = (0.0, 0.0, -1.0)
MIN_GROUND_DEPRESSION = math.radians(5)
MAX_HEIGHT_DEPRESSION = math.radians(45)
MAX_HEIGHT_TO_WIDTH = 3.0
"""Bounds how far a target's base can lie from its box's center in a steep view."""
BORDER_MARGIN_PIXELS = 1.0
BOX_STD_RATIO = 0.05
"""Standard deviations: of a box's center and edges as a ratio of its size, ..."""
ATTITUDE_STD = math.radians(0.5)
"""... of the camera's attitude, ..."""
DEPTH_STD_RATIO = 0.02
"""... and of a depth, as a ratio of that depth."""


class NoRangeError(Exception):
    """The range cannot be measured reliably in this frame. The message says why."""


class Position(NamedTuple):
    """In meters, in the camera's optical frame."""

    direction: Vector
    range: float
    radial_std: float
    lateral_std: float

    @property
    def point(self) -> Vector:
        return scale_vector(self.direction, self.range)

    @property
    def covariance(self) -> tuple[Vector, Vector, Vector]:
        x, y, z = self.direction
        lateral = self.lateral_std**2
        excess = self.radial_std**2 - lateral
        xy, xz, yz = excess * x * y, excess * x * z, excess * y * z
        return (
            (lateral + excess * x * x, xy, xz),
            (xy, lateral + excess * y * y, yz),
            (xz, yz, lateral + excess * z * z),
        )

    def get_fixed_variance(self, pose: Pose) -> list[float]:
        """Return the covariance's diagonal in the fixed frame."""
        excess = self.radial_std**2 - self.lateral_std**2
        return [self.lateral_std**2 + excess * value**2 for value in pose.rotate_to_fixed(self.direction)]


def _compute_angular_std(camera: Camera, box: Box) -> float:
    return BOX_STD_RATIO * math.sqrt(box.w * box.h / (camera.fx * camera.fy))


def _unproject(camera: Camera, x: float, y: float) -> Vector:
    if not (direction := camera.unproject(x, y)):
        raise NoRangeError("the box lies where the distortion model cannot be inverted")
    return direction


def _find_axis_end(camera: Camera, box: Box, down: Vector, sign: int) -> Vector:
    """Return the direction of the base (`sign` 1) or top (-1) of the axis of an upright cylinder that fills `box`."""
    x = box.x + box.w / 2
    y = box.y + box.h / 2
    center = _unproject(camera, x, y)
    lower_pixel = camera.project(add_scaled(center, down, 1e-2))
    sine = abs(compute_dot_product(center, down))
    if not lower_pixel or sine > 0.9999:
        return center
    dx, dy, _ = normalize(sign * (lower_pixel[0] - x), sign * (lower_pixel[1] - y), 0)
    half_height = math.hypot(dx * box.w, dy * box.h) / 2
    half_width = math.hypot(dy * box.w, dx * box.h) / 2
    edge_x = x + half_height * dx
    edge_y = y + half_height * dy
    if min(edge_x, edge_y, camera.width - edge_x, camera.height - edge_y) < BORDER_MARGIN_PIXELS:
        raise NoRangeError(f"the image border cuts off the target's {'base' if sign > 0 else 'top'}")
    # The cylinder's end face appears as an ellipse whose center is inset from the box's edge.
    edge_sine = abs(compute_dot_product(_unproject(camera, edge_x, edge_y), down))
    max_offset = MAX_HEIGHT_TO_WIDTH * half_width * math.sqrt(1 - sine**2) / max(sine, 1e-6)
    offset = min(max(half_height - half_width * edge_sine, 0), max_offset)
    return _unproject(camera, x + offset * dx, y + offset * dy)


def locate_by_depth(camera: Camera, box: Box, bearing: Vector, depth: float, extra_std: float = 0.0) -> Position:
    """Return the point of the target's visible surface on the ray through the box's center."""
    if bearing[2] < 0.1:
        raise NoRangeError("the target is too far off the optical axis for a depth image")
    distance = depth / bearing[2]
    radial_std = math.hypot(DEPTH_STD_RATIO * distance, extra_std)
    return Position(bearing, distance, radial_std, distance * _compute_angular_std(camera, box))


def locate_on_ground(camera: Camera, box: Box, pose: Pose, ground_height: float) -> Position:
    """Return the center of the target's footprint on the plane z = `ground_height` of the fixed frame."""
    if (altitude := pose.position[2] - ground_height) <= 0:
        raise NoRangeError(f"the camera at z = {pose.position[2]:.2f} m is not above ground_height {ground_height} m")
    down = pose.rotate_to_camera(FIXED_FRAME_DOWN)
    direction = _find_axis_end(camera, box, down, 1)
    sine = min(compute_dot_product(direction, down), 1)
    if sine < math.sin(MIN_GROUND_DEPRESSION):
        raise NoRangeError(f"the ray is less than {math.degrees(MIN_GROUND_DEPRESSION):.0f}° below the horizon")
    distance = altitude / sine
    lateral_std = distance * math.hypot(_compute_angular_std(camera, box), ATTITUDE_STD)
    return Position(direction, distance, lateral_std / sine, lateral_std)


def locate_by_height(camera: Camera, box: Box, bearing: Vector, pose: Pose | None, height: float) -> Position:
    """Return the center of an upright target that is `height` meters tall. Without `pose`, the camera is level."""
    down = pose.rotate_to_camera(FIXED_FRAME_DOWN) if pose else LEVEL_CAMERA_DOWN
    sine = compute_dot_product(bearing, down)
    if abs(sine) > math.sin(MAX_HEIGHT_DEPRESSION):
        raise NoRangeError(f"the view is steeper than {math.degrees(MAX_HEIGHT_DEPRESSION):.0f}°")
    base_slope, top_slope = (
        math.tan(math.asin(max(-1, min(compute_dot_product(_find_axis_end(camera, box, down, sign), down), 1))))
        for sign in (1, -1)
    )
    # The axis must span a good part of the box, or the width correction would dominate the result.
    if base_slope - top_slope < 0.5 * min(box.w / camera.fx, box.h / camera.fy) * (1 - sine**2):
        raise NoRangeError("the target is too flat in this view for its height to be measured")
    distance = height / (base_slope - top_slope) / math.sqrt(1 - sine**2)
    return Position(
        bearing, distance, math.sqrt(2) * BOX_STD_RATIO * distance, distance * _compute_angular_std(camera, box)
    )
