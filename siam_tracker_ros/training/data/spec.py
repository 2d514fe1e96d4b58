"""The description of a sample that `layout` draws and `compositor` renders. Positions are from a crop's center."""

from dataclasses import dataclass

import numpy as np

from .object_cache import ObjectCrop
from .pose import Pose


@dataclass(frozen=True, eq=False)
class ObjectSpec:
    crop: ObjectCrop
    pose: Pose
    context_size: float
    """In crop pixels."""
    tint: np.ndarray | None = None
    """A 3x4 color matrix."""
    top_ratio: float = 1.0
    """Below 1, the box contains only this upper part of the object."""


@dataclass(frozen=True)
class Placement:
    object: ObjectSpec
    position: np.ndarray


@dataclass(frozen=True)
class BackgroundSpec:
    pixels: np.ndarray
    anchor: np.ndarray
    """The point of `pixels` that lies at the target's position."""
    zoom: float
    """Crop pixels per background pixel, divided by the target's context size."""


@dataclass(frozen=True)
class FrameEdge:
    """The camera's frame ends beside or across the target."""

    axis: int
    is_low_side: bool
    inset: float
    """How far the edge reaches into the target's box, as a ratio of its size. Negative values leave a gap."""


@dataclass(frozen=True)
class Crosshair:
    position: np.ndarray
    radius: float
    gap_ratio: float
    thickness: int
    color: tuple[int, ...]
    has_ring: bool


@dataclass(frozen=True)
class ViewSpec:
    """One crop."""

    size: int
    target: Placement
    margins: np.ndarray
    """Added to the corners x1, y1, x2, y2 of the target's box, as ratios of its size."""
    background: BackgroundSpec | None = None
    """None leaves the target in its own image."""
    is_target_drawn: bool = True
    behind: tuple[Placement, ...] = ()
    in_front: tuple[Placement, ...] = ()
    frame_edge: FrameEdge | None = None
    crosshair: Crosshair | None = None


@dataclass(frozen=True)
class SampleSpec:
    first: ViewSpec
    results: tuple[ViewSpec, ...]
    """From oldest to latest."""
    hard_negative: ViewSpec | None
    """The latest result with another object in the target's position, for the re-ID loss."""
    search: ViewSpec
    is_present: bool
    has_drifted: bool
    instance_id: int
