"""Adds bearings, positions and camera-motion compensation to a `Tracker`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import InputError, SettingsError
from ..schema import Schema, setting
from ..tracking.frame import Frame, as_frame
from ..tracking.track import Box, State, Track
from ..tracking.tracker import DEFAULT_ID, Tracker
from .camera import Camera, Point, Vector
from .camera_motion import compute_homography
from .depth import DepthGate, DepthImage, measure_depth, validate_depth_image
from .kalman import ConstantVelocityFilter
from .pose import Pose, compute_cross_product
from .ranging import NoRangeError, Position, locate_by_depth, locate_by_height, locate_on_ground

RANGE_SOURCES = ("none", "depth", "ground_plane", "target_height")
FILTER_TIMEOUT_SECONDS = 1.0
"""A filter restarts after this long without a measurement."""
INITIAL_VELOCITY_VARIANCE = 100.0
POSITION_PROCESS_NOISE = 2.0
"""m²/s³: a person or vehicle changes its velocity by about 1.4 m/s in a second."""
LINE_OF_SIGHT_AGILITY = 3000.0
"""1/s³: the process noise per measurement variance. It gives the rate a time constant of about 0.1 s."""


@dataclass(frozen=True)
class RangeSettings(Schema):
    range_source: str = setting("none", "How a target's range is measured.", choices=RANGE_SOURCES)
    ground_height: float = setting(0.0, "For ground_plane: z of the ground in the fixed frame, in meters.", -1e5, 1e5)
    target_height: float = setting(0.0, "For target_height: the target's height in meters.", 0, 1000)
    max_depth_age: float = setting(0.1, "Maximum seconds between the stamps of an image and its depth.", 0, 10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range_source == "target_height" and not self.target_height:
            raise SettingsError("range_source target_height requires a positive target_height")


class LineOfSight(NamedTuple):
    """In the fixed frame."""

    direction: Vector
    """The measured unit vector from the camera to the target."""
    angular_velocity: Vector
    """Filtered, in rad/s."""


class Odometry(NamedTuple):
    """Filtered, in the fixed frame, in meters and seconds."""

    position: tuple[float, ...]
    velocity: tuple[float, ...]
    position_variance: tuple[float, ...]
    velocity_variance: tuple[float, ...]


class SpatialTrack(NamedTuple):
    """The fields after `bearing` are None unless the state is `tracking` and their inputs are available."""

    track: Track
    bearing: Vector | None = None
    line_of_sight: LineOfSight | None = None
    position: Position | None = None
    odometry: Odometry | None = None
    range_fault: str | None = None
    """Why there is no position although `range_source` asks for one."""


class _Inputs(NamedTuple):
    stamp: float
    camera: Camera
    pose: Pose | None
    depth: DepthImage | None


@dataclass
class _TargetState:
    depth_gate: DepthGate = field(default_factory=DepthGate)
    line_of_sight_filter: ConstantVelocityFilter | None = None
    position_filter: ConstantVelocityFilter | None = None


def _get_center(box: Box) -> Point:
    return box.x + box.w / 2, box.y + box.h / 2


def _update_filter(
    kalman_filter: ConstantVelocityFilter | None,
    stamp: float,
    measurement: Vector,
    variance: Sequence[float],
    process_noise: float,
    velocity_variance: float,
) -> ConstantVelocityFilter:
    if kalman_filter is None or not 0 <= stamp - kalman_filter.time <= FILTER_TIMEOUT_SECONDS:
        return ConstantVelocityFilter(stamp, measurement, variance, velocity_variance, process_noise)
    kalman_filter.update(stamp, measurement, variance)
    return kalman_filter


class SpatialTracker:
    """Call `init`, `update` and `confirm` here, and the rest on `tracker`. `settings` may change between frames."""

    def __init__(self, tracker: Tracker, settings: RangeSettings | None = None) -> None:
        self.tracker = tracker
        self.settings = settings or RangeSettings()
        self._states: dict[str, _TargetState] = {}
        self._previous_inputs: _Inputs | None = None

    def init(
        self,
        image: np.ndarray | Frame,
        box: Sequence[float],
        id: str = DEFAULT_ID,
        stamp: float | None = None,
        since: Iterable[tuple[np.ndarray | Frame, float | None]] = (),
    ) -> Track:
        """As `Tracker.init`."""
        track = self.tracker.init(image, box, id, stamp, since)
        self._states.pop(id, None)
        return track

    def confirm(self, id: str = DEFAULT_ID) -> Track:
        """As `Tracker.confirm`. The previous depth is discarded, so that it cannot overrule the operator."""
        track = self.tracker.confirm(id)
        self._states.pop(id, None)
        return track

    def update(
        self,
        image: np.ndarray | Frame,
        stamp: float,
        camera: Camera | None,
        pose: Pose | None = None,
        depth: DepthImage | None = None,
    ) -> list[SpatialTrack]:
        """Track in the next image. `pose` is the camera's at `stamp`, which is in seconds."""
        frame = as_frame(image)
        if camera is None:
            self._previous_inputs = None
            fault = None if self.settings.range_source == "none" else "there is no usable camera_info"
            return [SpatialTrack(track, range_fault=fault) for track in self.tracker.update(frame, stamp)]
        if (camera.width, camera.height) != (frame.width, frame.height):
            raise InputError(
                f"the camera is {camera.width}x{camera.height}, but the image {frame.width}x{frame.height}"
            )
        if depth:
            validate_depth_image(depth.pixels, camera)
        inputs = _Inputs(stamp, camera, pose, depth)
        previous_tracks = {track.id: track for track in self.tracker.tracks}
        self._states = {id: self._states.get(id) or _TargetState() for id in previous_tracks}
        depths: dict[str, float | None] = {}

        def is_occluded(id: str, box: Box) -> bool:
            depths[id], has_occluder = self._measure_depth(previous_tracks[id], box, inputs)
            return has_occluder

        tracks = self.tracker.update(
            frame,
            stamp,
            camera_motion=self._compute_camera_motion(previous_tracks.values(), inputs),
            is_occluded=is_occluded if self._is_depth_usable(depth) else None,
        )
        self._previous_inputs = inputs._replace(depth=None)
        return [self._describe_track(track, inputs, depths.get(track.id)) for track in tracks]

    def _is_depth_usable(self, depth: DepthImage | None) -> bool:
        settings = self.settings
        return settings.range_source == "depth" and depth is not None and abs(depth.age) <= settings.max_depth_age

    def _compute_camera_motion(self, tracks: Iterable[Track], inputs: _Inputs) -> dict[str, np.ndarray] | None:
        previous = self._previous_inputs
        camera = inputs.camera
        if not (previous and previous.pose and inputs.pose):
            return None
        if (previous.camera.width, previous.camera.height) != (camera.width, camera.height):
            return None
        homographies = {}
        for track in tracks:
            position_filter = self._states[track.id].position_filter
            distance = math.dist(position_filter.position, previous.pose.position) if position_filter else None
            center = _get_center(track.box)
            if (homography := compute_homography(camera, previous.pose, inputs.pose, center, distance)) is not None:
                homographies[track.id] = homography
        return homographies

    def _measure_depth(self, previous_track: Track, box: Box, inputs: _Inputs) -> tuple[float | None, bool]:
        """Return the target's depth, if the box contains it, and whether the box contains a nearer surface instead."""
        assert inputs.depth
        pixels, age = inputs.depth
        gate = self._states[previous_track.id].depth_gate
        near, far = gate.get_interval(inputs.stamp - age)
        velocity_x, velocity_y = previous_track.velocity
        box_at_depth_stamp = Box(box.x - age * velocity_x, box.y - age * velocity_y, box.w, box.h)
        depth = measure_depth(pixels, box_at_depth_stamp, inputs.camera, (near, far))
        if depth is not None and depth < near:
            gate.record_occlusion(inputs.stamp - age)
            return None, True
        return (depth if depth is not None and depth <= far else None), False

    def _describe_track(self, track: Track, inputs: _Inputs, depth: float | None) -> SpatialTrack:
        bearing = inputs.camera.unproject(*_get_center(track.box))
        if not bearing or track.state is not State.TRACKING:
            return SpatialTrack(track, bearing)
        state = self._states[track.id]
        pose = inputs.pose
        line_of_sight = _update_line_of_sight(state, inputs.stamp, pose.rotate_to_fixed(bearing)) if pose else None
        if self.settings.range_source == "none":
            return SpatialTrack(track, bearing, line_of_sight)
        try:
            position = self._locate_target(state, track.box, bearing, inputs, depth)
        except NoRangeError as error:
            return SpatialTrack(track, bearing, line_of_sight, range_fault=str(error))
        odometry = _update_odometry(state, inputs.stamp, pose, position) if pose else None
        return SpatialTrack(track, bearing, line_of_sight, position, odometry)

    def _locate_target(
        self, state: _TargetState, box: Box, bearing: Vector, inputs: _Inputs, depth: float | None
    ) -> Position:
        settings = self.settings
        if settings.range_source == "target_height":
            return locate_by_height(inputs.camera, box, bearing, inputs.pose, settings.target_height)
        if settings.range_source == "ground_plane":
            if not inputs.pose:
                raise NoRangeError("ground_plane requires the camera's pose")
            return locate_on_ground(inputs.camera, box, inputs.pose, settings.ground_height)
        if not inputs.depth:
            raise NoRangeError("there is no usable depth image")
        age = inputs.depth.age
        if not self._is_depth_usable(inputs.depth):
            raise NoRangeError(f"the depth is stale: {abs(age):.3f} s from the image, over max_depth_age")
        if depth is None:
            raise NoRangeError("the depth image has only holes or background inside the box")
        state.depth_gate.record_depth(inputs.stamp - age, depth)
        change = age * (state.depth_gate.rate or 0.0)
        return locate_by_depth(inputs.camera, box, bearing, max(depth + change, depth / 2), change)


def _update_line_of_sight(state: _TargetState, stamp: float, direction: Vector) -> LineOfSight:
    # Only the ratios of the variances matter, as no covariance is reported.
    state.line_of_sight_filter = _update_filter(
        state.line_of_sight_filter, stamp, direction, (1, 1, 1), LINE_OF_SIGHT_AGILITY, LINE_OF_SIGHT_AGILITY
    )
    return LineOfSight(direction, compute_cross_product(direction, state.line_of_sight_filter.velocity))


def _update_odometry(state: _TargetState, stamp: float, pose: Pose, position: Position) -> Odometry:
    state.position_filter = result = _update_filter(
        state.position_filter,
        stamp,
        pose.transform_to_fixed(position.point),
        position.get_fixed_variance(pose),
        POSITION_PROCESS_NOISE,
        INITIAL_VELOCITY_VARIANCE,
    )
    return Odometry(*map(tuple, (result.position, result.velocity, result.position_variance, result.velocity_variance)))
