"""Ray-traces upright textured cylinders on level ground, with exact depth, boxes and camera poses."""

from typing import NamedTuple

import cv2
import numpy as np

from siam_tracker_ros.geometry.camera import Camera
from siam_tracker_ros.geometry.pose import Pose
from support.images import create_texture

BACKGROUND_DEPTH = 200.0


class Cylinder(NamedTuple):
    x: float
    y: float
    radius: float = 0.25
    height: float = 1.7
    seed: int = 1


class View(NamedTuple):
    image: np.ndarray
    depth: np.ndarray
    """In meters."""
    box: tuple[int, int, int, int]
    """Of the first cylinder, including any occluded part."""


def create_camera(width=320, height=240):
    return Camera(width, height, (0.8 * width, 0.8 * width))


def aim_camera(position, point):
    x, y, z = np.subtract(point, position)
    return Pose.from_yaw_pitch(position, np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y)))


def _sample_texture(texture, u, v):
    return cv2.remap(texture, np.float32(u % 256), np.float32(v % 256), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _intersect_cylinder(origin, rays, cylinder):
    """Return each ray's parameter at its first hit, or infinity."""
    x, y, z = origin[0] - cylinder.x, origin[1] - cylinder.y, origin[2]
    dx, dy, dz = rays
    a = dx * dx + dy * dy
    b = x * dx + y * dy
    side = (-b - np.sqrt(b * b - a * (x * x + y * y - cylinder.radius**2))) / a
    side = np.where((side > 0) & (abs(z + side * dz - cylinder.height / 2) <= cylinder.height / 2), side, np.inf)
    top = (cylinder.height - z) / dz
    return np.minimum(
        side, np.where((top > 0) & (np.hypot(x + top * dx, y + top * dy) <= cylinder.radius), top, np.inf)
    )


def render_view(camera, pose, *cylinders):
    columns, rows = np.meshgrid(np.arange(camera.width) + 0.5, np.arange(camera.height) + 0.5)
    # With z = 1 in the optical frame, a ray's parameter is the depth.
    rays = pose.rotate_to_fixed(((columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, 1.0))
    x, y, z = pose.position
    with np.errstate(invalid="ignore", divide="ignore"):
        depth = np.minimum(np.where(rays[2] < 0, -z / rays[2], np.inf), BACKGROUND_DEPTH)
        hits = [_intersect_cylinder(pose.position, rays, cylinder) for cylinder in cylinders]
    image = _sample_texture(
        create_texture(0, 256, 256, 16) // 4 + 90, 8 * (x + depth * rays[0]), 8 * (y + depth * rays[1])
    )
    image[depth == BACKGROUND_DEPTH] = (200, 170, 150)
    for cylinder, hit in zip(cylinders, hits, strict=True):
        mask = hit < depth
        depth[mask] = hit[mask]
        u = 64 * (y + depth * rays[1] - cylinder.y) / cylinder.radius + 128
        v = 200 * (z + depth * rays[2]) / cylinder.height
        image[mask] = _sample_texture(create_texture(cylinder.seed, 256, 256, 48), u, v)[mask]
    return View(image, depth.astype(np.float32), cv2.boundingRect(np.isfinite(hits[0]).view(np.uint8)))
