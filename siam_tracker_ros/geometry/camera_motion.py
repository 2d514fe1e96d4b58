"""The image motion that a change of the camera's pose causes."""

from collections.abc import Callable

import cv2
import numpy as np

from .camera import Camera, Point, Vector
from .pose import Pose, add_scaled, compute_dot_product, scale_vector

SAMPLE_OFFSETS = ((-1, -1), (1, -1), (1, 1), (-1, 1))
SAMPLE_RADIUS_RATIO = 0.1
"""Of the image's shorter side."""


def compute_homography(
    camera: Camera, previous_pose: Pose, pose: Pose, center: Point, distance: float | None = None
) -> np.ndarray | None:
    """Map the previous image's pixels to the current image's, for still points `distance` meters from the camera.

    Without a distance, only the rotation counts. The result is exact for a pinhole camera, and otherwise near the pixel
    `center`. It is None if that pixel leaves the lens model's field.
    """
    if not (normal := camera.unproject(*center)):
        return None
    translation = add_scaled(previous_pose.position, pose.position, -1)
    parallax = scale_vector(translation, 1 / distance if distance else 0)

    def move_ray(ray: Vector) -> Vector:
        """Linear in `ray`: the points lie on the plane through the target that faces the previous camera."""
        direction = add_scaled(previous_pose.rotate_to_fixed(ray), parallax, compute_dot_product(ray, normal))
        return pose.rotate_to_camera(direction)

    if camera.has_distortion:
        return _fit_homography(camera, center, move_ray)
    fx, fy, cx, cy = camera.fx, camera.fy, camera.cx, camera.cy
    columns = map(move_ray, ((1 / fx, 0.0, 0.0), (0.0, 1 / fy, 0.0), (-cx / fx, -cy / fy, 1.0)))
    return np.array([(fx * x + cx * z, fy * y + cy * z, z) for x, y, z in columns]).T


def _fit_homography(camera: Camera, center: Point, move_ray: Callable[[Vector], Vector]) -> np.ndarray | None:
    radius = SAMPLE_RADIUS_RATIO * min(camera.width, camera.height)
    sources = [(center[0] + radius * dx, center[1] + radius * dy) for dx, dy in SAMPLE_OFFSETS]
    destinations = []
    for source in sources:
        if not ((ray := camera.unproject(*source)) and (destination := camera.project(move_ray(ray)))):
            return None
        destinations.append(destination)
    homography = cv2.getPerspectiveTransform(np.array(sources, np.float32), np.array(destinations, np.float32))
    # The scale is arbitrary, but its sign says which points are in front of the camera.
    return homography if compute_dot_product(homography[2].tolist(), (*center, 1)) > 0 else -homography
