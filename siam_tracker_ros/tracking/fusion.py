"""Fuses an object detector's late and unreliable boxes with the tracks of a `Tracker`."""

import math
from array import array
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..schema import Schema, setting
from .frame import MAX_IMAGE_SIDE
from .guidance import BoxOffset, Guidance, center_box
from .scored_box import MIN_BOX_SIDE, ScoredBox
from .track import Box, State
from .tracker import Tracker

HISTORY_LENGTH = 600
"""Frames for each track, and messages of the detector."""
MAX_DETECTIONS = 300
"""Of one message. Those with the highest scores are kept."""
MATCH_IOU = 0.4
"""The minimum between a detection and the corrected or the uncorrected box."""
MIN_UNCORRECTED_IOU = 0.25
"""It prevents a series of corrections from moving the box to a neighboring object."""
CORRECTION_RATE = 0.5
CORRECTION_HOLD_SECONDS = 1.0
"""After this long without a match, the correction decays with the same time constant."""
DETECTOR_TIMEOUT_SECONDS = 2.0
"""After this long without a message, a lost target is searched for in the whole frame again."""
MAX_CLICK_OFFSET_SECONDS = 0.5
"""Between a click's frame and the detections that it may select from."""


@dataclass(frozen=True)
class DetectorSettings(Schema):
    detector_classes: str = setting(
        "", "Class ids of detector/detections to use: a list, or comma-separated. Empty uses all."
    )
    detector_min_score: float = setting(0.3, "Detections with a lower score are ignored.", 0, 1)
    auto_start: str = setting(
        "none", "Which detection starts a track while there is none.", choices=("none", "largest", "central")
    )

    def __post_init__(self) -> None:
        classes: object = self.detector_classes
        # YAML turns a single numeric class id into an int.
        items = classes if isinstance(classes, list | tuple | array) else [classes]
        if all(type(item) in (str, int) for item in items):
            object.__setattr__(self, "detector_classes", ",".join(map(str, items)))
        super().__post_init__()


class Detection(NamedTuple):
    box: Box
    class_id: str = ""
    score: float = 1.0


class StampedDetection(NamedTuple):
    stamp: float
    detection: Detection


@dataclass
class _TrackState:
    class_id: str = ""
    boxes: deque[tuple[float, ScoredBox]] = field(default_factory=lambda: deque(maxlen=HISTORY_LENGTH))
    """The stamps and uncorrected boxes since the track started or was last lost."""
    offset: BoxOffset | None = None
    match_stamp: float | None = None
    """Of the latest match. None if the detector has never seen this object."""

    def interpolate_box(self, stamp: float) -> ScoredBox | None:
        """Return the box at `stamp`, which may be that of a frame that the tracker skipped."""
        later: tuple[float, ScoredBox] | None = None
        for earlier_stamp, box in reversed(self.boxes):
            if earlier_stamp == stamp:
                return box
            if earlier_stamp < stamp:
                if later is None:
                    return None
                rate = (stamp - earlier_stamp) / (later[0] - earlier_stamp)
                return ScoredBox(*(start + rate * (end - start) for start, end in zip(box, later[1], strict=True)))
            later = earlier_stamp, box
        return None


class DetectorFusion:
    """Call `record_init` after each init and `record_frame` after each update. Stamps are the tracker's.

    Detections never start, end or move a track to another object, so their ids are not needed.
    """

    def __init__(self, tracker: Tracker, settings: DetectorSettings | None = None) -> None:
        self.settings = settings or DetectorSettings()
        """It may be replaced between frames."""
        self._tracker = tracker
        self._states: dict[str, _TrackState] = {}
        self._messages: deque[tuple[float, list[Detection]]] = deque(maxlen=HISTORY_LENGTH)
        self._stamp = -math.inf
        self._message_arrival_stamp = -math.inf
        self._is_armed = True

    def get_class_ids(self) -> dict[str, str]:
        """Return each track's class: that of its init or, if that was empty, of its first match."""
        return {id: state.class_id for id, state in self._states.items()}

    def record_init(self, id: str, class_id: str = "", detection_stamp: float | None = None) -> None:
        """`detection_stamp` is given if the box came from the detector."""
        self._states[id] = _TrackState(class_id, match_stamp=detection_stamp)
        self._is_armed = True

    def disarm_auto_start(self) -> None:
        """Until the next init, so that the next detection does not undo a reset."""
        self._is_armed = False

    def clear_history(self) -> None:
        """Discard every stored box, as after a change of resolution."""
        self._messages.clear()
        for state in self._states.values():
            state.boxes.clear()

    def record_frame(self, stamp: float) -> None:
        if stamp < self._stamp:
            self.clear_history()
        elapsed = max(0.0, stamp - self._stamp)
        self._stamp = stamp
        tracks = self._tracker.tracks
        self._states = {track.id: self._states.get(track.id) or _TrackState() for track in tracks}
        for track in tracks:
            state = self._states[track.id]
            if track.state is State.LOST:
                state.boxes.clear()
                state.offset = None
                continue
            box = center_box(track.box)
            state.boxes.append((stamp, state.offset.remove_from(box) if state.offset else box))
            if state.offset and state.match_stamp is not None and stamp - state.match_stamp > CORRECTION_HOLD_SECONDS:
                state.offset = state.offset.interpolate_to(BoxOffset(), -math.expm1(-elapsed / CORRECTION_HOLD_SECONDS))
        self._update_guidance()

    def add_detections(self, detections: Iterable[Detection], stamp: float) -> None:
        """Use the detections of the frame at `stamp`, which the tracker has passed. They affect the next update."""
        usable = self._filter_detections(detections)
        self._messages.append((stamp, usable))
        self._message_arrival_stamp = self._stamp
        self._match_detections(usable, stamp)
        self._update_guidance()

    def select_first_target(self, width: int, height: int) -> Detection | None:
        """Return the detection of the latest message that `auto_start` selects, if a track is due."""
        rule = self.settings.auto_start
        if rule == "none" or not self._is_armed or self._tracker.tracks or not self._messages:
            return None
        detections = self._messages[-1][1]
        if rule == "largest":
            return max(detections, key=_compute_area, default=None)
        return min(
            detections, key=lambda item: math.dist(center_box(item.box)[:2], (width / 2, height / 2)), default=None
        )

    def find_detection_at(self, point: tuple[float, float], stamp: float) -> StampedDetection | None:
        """Return the smallest detection that contains `point`, from the message that is nearest to `stamp`."""
        nearest = min(reversed(self._messages), key=lambda message: abs(message[0] - stamp), default=None)
        if nearest is None or abs(nearest[0] - stamp) > MAX_CLICK_OFFSET_SECONDS:
            return None
        x, y = point
        hits = [item for item in nearest[1] if 0 <= x - item.box.x <= item.box.w and 0 <= y - item.box.y <= item.box.h]
        return StampedDetection(nearest[0], min(hits, key=_compute_area)) if hits else None

    def _filter_detections(self, detections: Iterable[Detection]) -> list[Detection]:
        classes = {name.strip() for name in self.settings.detector_classes.split(",")} - {""}
        usable = [
            item
            for item in detections
            if item.score >= self.settings.detector_min_score
            and (not classes or item.class_id in classes)
            and all(abs(value) <= MAX_IMAGE_SIDE for value in item.box)
            and min(item.box.w, item.box.h) >= MIN_BOX_SIDE
        ]
        return sorted(usable, key=lambda item: item.score, reverse=True)[:MAX_DETECTIONS]

    def _match_detections(self, detections: list[Detection], stamp: float) -> None:
        """Assign detections to tracks one to one, greedily by IoU at `stamp`."""
        boxes = [center_box(item.box) for item in detections]
        pairs = []
        for id, state in self._states.items():
            if not (own_box := state.interpolate_box(stamp)):
                continue
            corrected_box = state.offset.apply_to(own_box) if state.offset else own_box
            for index, box in enumerate(boxes):
                if state.class_id in ("", detections[index].class_id) and (
                    (own_iou := own_box.compute_iou(box)) >= MIN_UNCORRECTED_IOU
                    and (iou := max(own_iou, corrected_box.compute_iou(box))) >= MATCH_IOU
                ):
                    pairs.append((iou, id, index, BoxOffset.from_boxes(own_box, box)))
        matches: dict[str, int] = {}
        for _, id, index, offset in sorted(pairs, reverse=True):
            if id not in matches and index not in matches.values():
                matches[id] = index
                state = self._states[id]
                state.offset = (state.offset or BoxOffset()).interpolate_to(offset, CORRECTION_RATE)
                state.class_id = detections[index].class_id
                state.match_stamp = stamp

    def _update_guidance(self) -> None:
        is_detector_live = bool(self._messages) and self._stamp - self._message_arrival_stamp < DETECTOR_TIMEOUT_SECONDS
        for track in self._tracker.tracks:
            if not (state := self._states.get(track.id)):
                continue
            guidance = Guidance(state.offset)
            if track.state is State.LOST and is_detector_live:
                detections = self._messages[-1][1]
                regions = tuple(center_box(item.box) for item in detections if state.class_id in ("", item.class_id))
                guidance = Guidance(regions=regions, is_exclusive=state.match_stamp is not None)
            self._tracker.set_guidance(track.id, guidance)


def _compute_area(detection: Detection) -> float:
    return detection.box.w * detection.box.h
