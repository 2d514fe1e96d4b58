"""The public tracker: any number of targets on one engine."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..engines.base import Engine
from ..engines.factory import create_engine
from ..errors import InputError
from ..model_store.directory import ModelDirectory, open_model
from ..settings import Settings
from .association import resolve_conflicts
from .batching import run_searches
from .clock import DEFAULT_FRAME_INTERVAL
from .context import FrameContext
from .extent import estimate_box
from .frame import Frame, as_frame
from .guidance import Guidance
from .long_term.hypothesis import Hypothesis
from .mode import Mode
from .scored_box import MIN_BOX_SIDE, ScoredBox
from .target import OcclusionTest, Target
from .track import ResponseMap, State, Track

__all__ = ["State", "Track", "Tracker"]

DEFAULT_ID = "target"
MAX_TARGETS = 128


class Tracker:
    """Follows objects through BGR or gray images. An instance is not thread-safe.

    Invalid input raises `ValueError` and leaves every track unchanged. `settings` are the names of `Settings`.
    """

    model: ModelDirectory
    """Absent on a tracker from `from_engine`."""

    def __init__(
        self, model: str | os.PathLike = "fast", device: str = "auto", threads: int = 1, **settings: Any
    ) -> None:
        self.model = open_model(model)
        merged = self.model.merge_settings(settings)
        self._initialize(create_engine(self.model, device, threads), merged)

    @classmethod
    def from_engine(cls, engine: Engine, settings: Settings | None = None) -> "Tracker":
        """Create a tracker on an existing engine."""
        tracker = cls.__new__(cls)
        tracker._initialize(engine, settings or Settings())
        return tracker

    def _initialize(self, engine: Engine, settings: Settings) -> None:
        self.engine = engine
        self.settings = settings
        self._targets: dict[str, Target] = {}
        self._shared_objects: set[frozenset[str]] = set()
        self._stamp: float | None = None

    def spawn(self, **settings: Any) -> "Tracker":
        """Return a tracker with no targets that shares this one's engine, and its settings except those given."""
        other = self.from_engine(self.engine, self.settings.replace_values(**settings))
        if hasattr(self, "model"):
            other.model = self.model
        return other

    def configure(self, **settings: Any) -> None:
        """Change settings between frames. Attention settings and gallery sizes apply to targets started later."""
        self.settings = self.settings.replace_values(**settings)

    def init(
        self,
        image: np.ndarray | Frame,
        box: Sequence[float],
        id: str = DEFAULT_ID,
        stamp: float | None = None,
        since: Iterable[tuple[np.ndarray | Frame, float | None]] = (),
    ) -> Track:
        """Start following the object in `box` (x, y, w, h). An existing track with this id is replaced.

        If the image is old, `since` gives the later images and their stamps, and only the new track processes them.
        """
        frame = as_frame(image)
        if not isinstance(id, str) or not id:
            raise InputError(f"the id must be a non-empty string, not {id!r}")
        if id not in self._targets and len(self._targets) >= MAX_TARGETS:
            raise InputError(f"already following {MAX_TARGETS} targets, which is the limit; reset one first")
        stamp = _validate_stamp(stamp, self._stamp or 0.0)
        target = Target(id, self.engine, FrameContext(frame, stamp, self.settings), _validate_box(box, frame))
        for later_image, later_stamp in since:
            stamp = _validate_stamp(later_stamp, stamp + DEFAULT_FRAME_INTERVAL)
            self._process_frame([target], FrameContext(as_frame(later_image), stamp, self.settings))
        self._targets[id] = target
        self._stamp = stamp
        self._record_shared_objects(target)
        return target.track

    def init_point(
        self,
        image: np.ndarray | Frame,
        point: Sequence[float],
        id: str = DEFAULT_ID,
        stamp: float | None = None,
        since: Iterable[tuple[np.ndarray | Frame, float | None]] = (),
    ) -> Track:
        """As `init`, with the estimated box of the object under `point` (x, y)."""
        frame = as_frame(image)
        return self.init(frame, estimate_box(frame, point), id, stamp, since)

    def update(
        self,
        image: np.ndarray | Frame,
        stamp: float | None = None,
        *,
        camera_motion: Mapping[str, np.ndarray] | np.ndarray | None = None,
        is_occluded: OcclusionTest | None = None,
    ) -> list[Track]:
        """Find every target in the next image. `stamp` is in seconds; without one, images are 1/30 s apart.

        `camera_motion` is a 3x3 homography, or one for each id, that maps a static point from the previous image to
        this one. `is_occluded(id, box)` is called for each match, and turns it into a miss by returning true.
        """
        frame = as_frame(image)
        homographies = _validate_camera_motion(camera_motion, self._targets)
        self._stamp = _validate_stamp(stamp, 0.0 if self._stamp is None else self._stamp + DEFAULT_FRAME_INTERVAL)
        targets = list(self._targets.values())
        self._process_frame(targets, FrameContext(frame, self._stamp, self.settings), homographies, is_occluded)
        if timeout := self.settings.give_up_after:
            self._targets = {target.id: target for target in targets if target.track.lost_for < timeout}
        return [target.track for target in targets]

    def confirm(self, id: str = DEFAULT_ID) -> Track:
        """Resume a lost track on its current `Track.candidate`, and return it."""
        target = self._get_target(id)
        target.confirm_candidate()
        return target.track

    def set_guidance(self, id: str, guidance: Guidance) -> None:
        """Apply a detector's correction and search regions from the next frame on. `DetectorFusion` calls this."""
        self._get_target(id).guidance = guidance

    def reset(self, id: str | None = None) -> None:
        """End one track, or all of them."""
        if id is None:
            self._targets.clear()
        else:
            del self._targets[self._get_target(id).id]

    @property
    def tracks(self) -> list[Track]:
        return [target.track for target in self._targets.values()]

    def response_maps(self) -> dict[str, ResponseMap]:
        """Return the scores behind each track's latest box."""
        return {id: target.response.to_response_map() for id, target in self._targets.items() if target.response}

    def get_mode(self, id: str = DEFAULT_ID) -> Mode:
        """Return the internal mode of a track, for tests and diagnostics."""
        return self._get_target(id).mode

    def get_hypotheses(self, id: str = DEFAULT_ID) -> list[Hypothesis]:
        """Return the hypotheses that were verified in the latest frame, for fitting the verifier."""
        return self._get_target(id).get_verified_hypotheses()

    def _get_target(self, id: str) -> Target:
        if id not in self._targets:
            raise InputError(f"there is no track with the id {id!r}")
        return self._targets[id]

    def _record_shared_objects(self, target: Target) -> None:
        """Record which tracks are on the new target's object, and forget the pairs of ended tracks."""
        others = {id: other for id, other in self._targets.items() if other is not target}
        self._shared_objects = {pair for pair in self._shared_objects if others.keys() >= pair}
        min_iou = self.settings.tuning.association.conflict_iou
        for other in others.values():
            if other.mode is not Mode.LOST and other.box.compute_iou(target.box) > min_iou:
                self._shared_objects.add(frozenset((other.id, target.id)))

    def _process_frame(
        self,
        targets: list[Target],
        context: FrameContext,
        homographies: Mapping[str, np.ndarray] | None = None,
        is_occluded: OcclusionTest | None = None,
    ) -> None:
        contexts = [target.predict(context, (homographies or {}).get(target.id)) for target in targets]
        searches = [target.search(own_context) for target, own_context in zip(targets, contexts, strict=True)]
        observations = run_searches(self.engine, searches)
        observations = resolve_conflicts(observations, self._shared_objects, context.tuning.association)
        for target, own_context, observation in zip(targets, contexts, observations, strict=True):
            target.update(own_context, observation, is_occluded)
            target.maintain(own_context)


def _validate_camera_motion(camera_motion: Any, ids: Iterable[str]) -> dict[str, np.ndarray]:
    if camera_motion is None:
        return {}
    matrices = camera_motion if isinstance(camera_motion, Mapping) else dict.fromkeys(ids, camera_motion)
    try:
        homographies = {id: np.asarray(matrix, float) for id, matrix in matrices.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"camera_motion must be a 3x3 matrix of numbers: {error}") from None
    if not all(matrix.shape == (3, 3) and np.isfinite(matrix).all() for matrix in homographies.values()):
        raise InputError("camera_motion must be a finite 3x3 matrix, or map each id to one")
    return homographies


def _validate_stamp(stamp: float | None, default: float) -> float:
    if stamp is None:
        return default
    if not isinstance(stamp, Real) or not math.isfinite(stamp):
        raise InputError(f"the stamp must be a finite number of seconds, not {stamp!r}")
    return float(stamp)


def _validate_box(box: Sequence[float], frame: Frame) -> ScoredBox:
    """Return the part of `box` inside the frame."""
    try:
        x, y, w, h = map(float, () if isinstance(box, str | bytes) else box)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the box must be four numbers x, y, w, h, not {box!r}") from None
    description = f"the box ({x:g}, {y:g}, {w:g}, {h:g})"
    if not all(map(math.isfinite, (x, y, w, h))):
        raise InputError(f"{description} is not finite")
    if w <= 0 or h <= 0:
        raise InputError(f"{description} is empty: its width and height must be positive")
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, frame.width), min(y + h, frame.height)
    if left >= right or top >= bottom:
        raise InputError(f"{description} lies outside the {frame.width}x{frame.height} image")
    if min(right - left, bottom - top) < MIN_BOX_SIDE - 1e-6:
        raise InputError(f"{description} has less than {MIN_BOX_SIDE}x{MIN_BOX_SIDE} px inside the image")
    return ScoredBox((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
