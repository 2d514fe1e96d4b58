"""Rigid transforms. Plain floats are several times faster than NumPy for single vectors."""

import math
from collections.abc import Sequence
from typing import Any

from ..errors import InputError
from .camera import Vector

MAX_QUATERNION_NORM_ERROR = 0.1


def compute_cross_product(a: Sequence[float], b: Sequence[float]) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def compute_dot_product(a: Sequence[float], b: Sequence[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def add_scaled(a: Sequence[float], b: Sequence[float], scale: float) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


def scale_vector(vector: Sequence[float], scale: float) -> Vector:
    return scale * vector[0], scale * vector[1], scale * vector[2]


class Pose:
    """A camera's optical frame in a fixed frame whose z axis points up. `orientation` is a quaternion (x, y, z, w)."""

    def __init__(self, position: Sequence[float], orientation: Sequence[float]) -> None:
        norm = math.hypot(*orientation)
        if not (abs(norm - 1) <= MAX_QUATERNION_NORM_ERROR and math.isfinite(sum(position))):
            raise InputError(
                f"a pose needs a finite position and a unit quaternion, not {tuple(position)} and {tuple(orientation)}"
            )
        self.position: Vector = (float(position[0]), float(position[1]), float(position[2]))
        self.orientation = x, y, z, w = [float(value) / norm for value in orientation]
        self._rows = (
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
            (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
        )

    @classmethod
    def from_messages(cls, position: Any, orientation: Any) -> "Pose":
        """Convert the two parts of a geometry_msgs Pose or Transform."""
        return cls((position.x, position.y, position.z), (orientation.x, orientation.y, orientation.z, orientation.w))

    @classmethod
    def from_yaw_pitch(cls, position: Sequence[float], yaw: float, pitch: float) -> "Pose":
        """Return a camera without roll. At zero it looks along x; positive `yaw` turns left and `pitch` down (rad)."""
        half_tilt = -(pitch + math.pi / 2) / 2
        half_pan = (yaw - math.pi / 2) / 2
        x, w = math.sin(half_tilt), math.cos(half_tilt)
        sine, cosine = math.sin(half_pan), math.cos(half_pan)
        return cls(position, (cosine * x, sine * x, sine * w, cosine * w))

    def rotate_to_fixed(self, vector: Sequence[float]) -> Vector:
        x, y, z = vector
        a, b, c = self._rows
        return a[0] * x + a[1] * y + a[2] * z, b[0] * x + b[1] * y + b[2] * z, c[0] * x + c[1] * y + c[2] * z

    def rotate_to_camera(self, vector: Sequence[float]) -> Vector:
        x, y, z = vector
        a, b, c = self._rows
        return a[0] * x + b[0] * y + c[0] * z, a[1] * x + b[1] * y + c[1] * z, a[2] * x + b[2] * y + c[2] * z

    def transform_to_fixed(self, point: Sequence[float]) -> Vector:
        return add_scaled(self.rotate_to_fixed(point), self.position, 1)

    def transform_to_camera(self, point: Sequence[float]) -> Vector:
        return self.rotate_to_camera(add_scaled(point, self.position, -1))

    def interpolate(self, other: "Pose", ratio: float) -> "Pose":
        """Move at a constant linear and angular velocity: to `other` at a `ratio` of 1, and beyond it above 1."""
        cosine = sum(a * b for a, b in zip(self.orientation, other.orientation, strict=True))
        angle = max(math.acos(min(abs(cosine), 1)), 1e-6)
        weight = math.sin((1 - ratio) * angle) / math.sin(angle)
        other_weight = math.copysign(1, cosine) * math.sin(ratio * angle) / math.sin(angle)
        return Pose(
            add_scaled(self.position, add_scaled(other.position, self.position, -1), ratio),
            [weight * a + other_weight * b for a, b in zip(self.orientation, other.orientation, strict=True)],
        )
