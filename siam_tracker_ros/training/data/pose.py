"""Random poses of an object: an affine map and a non-rigid deformation."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from ...tracking.crop import compute_context_size
from .noise import draw_bool, draw_factor, draw_noise

CONTROL_POINT_COUNT = 5
CONTROL_GRID = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, CONTROL_POINT_COUNT)] * 2), -1)


@dataclass(frozen=True)
class PoseSigma:
    """Standard deviations of a change of pose."""

    rotation: float
    """Radians."""
    stretch: float
    """Logarithm of the aspect ratio's change. The shear is half as large."""
    deformation: float = 0.0
    """Of each control point, as a ratio of the object's size."""

    def scale(self, factor: float) -> "PoseSigma":
        return PoseSigma(self.rotation * factor, self.stretch * factor, self.deformation * factor)


CURRENT_SIGMA, TILTED_SIGMA = PoseSigma(0.08, 0.12), PoseSigma(1.2, 0.12)
FRAME_STEP_SIGMA = PoseSigma(0.08, 0.1, 0.028)
FIRST_ROTATIONS, FIRST_STRETCHES, FIRST_DEFORMATION = (0.13, 0.8), (0.2, 0.45), 0.055
"""The usual and the large standard deviation of the first template's pose from the current one."""
TILT_PROBABILITY, LARGE_ROTATION_PROBABILITY, LARGE_STRETCH_PROBABILITY = 0.12, 0.18, 0.3
MIRROR_PROBABILITY, FAST_CHANGE_PROBABILITY, FAST_CHANGE_FACTOR = 0.25, 0.25, 2.4


@dataclass(frozen=True, eq=False)
class Pose:
    linear: np.ndarray
    deformation: np.ndarray

    def perturb(self, random: Random, sigma: PoseSigma) -> "Pose":
        angle = random.gauss(0, sigma.rotation)
        stretch = draw_factor(random, sigma.stretch)
        shear = random.gauss(0, sigma.stretch / 2)
        cos, sin = math.cos(angle), math.sin(angle)
        change = np.array([[cos * stretch, cos * shear - sin], [sin * stretch, sin * shear + cos]])
        deformation = self.deformation + sigma.deformation * draw_noise(random, *CONTROL_GRID.shape)
        return Pose(change @ self.linear, deformation)

    def mirror(self) -> "Pose":
        return Pose(self.linear * [[-1], [1]], self.deformation)

    def fit_outline(self, outline: np.ndarray, context_size: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the linear map that gives `outline` this context size, and its corners under that map."""
        points = outline @ self.linear.T
        low, high = points.min(0), points.max(0)
        scale = context_size / compute_context_size(*(high - low + 1e-3).tolist())
        return self.linear * scale, np.concatenate([low, high]) * scale


def draw_pose(random: Random, sigma: PoseSigma) -> Pose:
    """Return an upright pose, mirrored half of the time, perturbed by `sigma`."""
    return Pose(np.diag([random.choice((-1.0, 1.0)), 1.0]), np.zeros_like(CONTROL_GRID)).perturb(random, sigma)


def draw_pose_history(random: Random, strength: float, result_count: int, is_rolled: bool) -> tuple[Pose, list[Pose]]:
    """Return the pose in the first frame, and the poses from the search frame back to the oldest result.

    `strength` scales all changes; it is low for video, whose frames already differ.
    """
    current = draw_pose(random, TILTED_SIGMA if draw_bool(random, TILT_PROBABILITY * strength) else CURRENT_SIGMA)
    rotation = FIRST_ROTATIONS[draw_bool(random, LARGE_ROTATION_PROBABILITY)]
    stretch = FIRST_STRETCHES[draw_bool(random, LARGE_STRETCH_PROBABILITY)]
    first = current.perturb(random, PoseSigma(rotation, stretch, FIRST_DEFORMATION).scale(strength))
    if is_rolled:
        first = first.perturb(random, PoseSigma(math.pi / 2, 0))
    if draw_bool(random, FAST_CHANGE_PROBABILITY):
        strength *= FAST_CHANGE_FACTOR
    if draw_bool(random, MIRROR_PROBABILITY * min(strength, 1)):
        first = first.mirror()
    recent = [current]
    for _ in range(result_count):
        recent.append(recent[-1].perturb(random, FRAME_STEP_SIGMA.scale(strength)))
    return first, recent
