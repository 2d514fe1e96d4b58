"""A common interface for the trackers that an evaluation compares, and its implementations for ours and OpenCV's."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from ..datasets.sequence import Sequence
from ..engines.devices import parse_device
from ..errors import DependencyError, InputError, SettingsError
from ..media.sources.base import StampedFrame
from ..model_store.directory import open_model
from ..tracking.track import State
from ..tracking.tracker import Tracker
from .results import MISSING_BOX, FrameResult

UpdateFunction = Callable[[StampedFrame], FrameResult]
OPENCV_TRACKERS = {"csrt": "TrackerCSRT", "kcf": "TrackerKCF", "mil": "TrackerMIL", "nano": "TrackerNano"}
MAX_LOADED_MODELS = 16


@dataclass(frozen=True)
class TrackerDescription:
    """All that a tracker's results depend on. It goes into the report, and into the key of stored results."""

    model: str
    weights: str
    """A hash of the weights, or of the result files."""
    settings: dict[str, Any] = field(default_factory=dict)
    device: str | None = None


@dataclass(frozen=True)
class TrackerAdapter(ABC):
    name: str

    @property
    def is_recorded(self) -> bool:
        """Whether its results exist already, so that it needs no pixels and cannot start on another frame."""
        return False

    @property
    def supports_reset(self) -> bool:
        return True

    @abstractmethod
    def describe(self) -> TrackerDescription: ...

    @abstractmethod
    def start_track(self, sequence: Sequence, stamped: StampedFrame) -> UpdateFunction:
        """Initialize on the frame's ground truth. Raise `InputError` if the tracker rejects that box."""


def hash_files(paths: list[Path]) -> str:
    """Return a hash of the files' names and contents."""
    hashes = [(path.name, hashlib.sha256(path.read_bytes()).digest()) for path in paths]
    return hashlib.sha256(repr(hashes).encode()).hexdigest()[:16]


@lru_cache(MAX_LOADED_MODELS)
def _load_tracker(model: Path, device: str, weights_hash: str, thread_id: int) -> Tracker:
    """The last two arguments only key the cache: weights change during training, and an engine serves one thread."""
    return Tracker(model, device)


@dataclass(frozen=True)
class SiamTrackerAdapter(TrackerAdapter):
    model: Path
    device: str
    weights_hash: str
    settings: dict[str, Any]

    @classmethod
    def open(cls, name: str, model: str | Path, device: str, overrides: dict[str, Any]) -> "SiamTrackerAdapter":
        directory = open_model(model)
        settings = directory.merge_settings(overrides).to_mapping()
        weights_hash = hash_files([directory.get_path(role) for role in sorted(directory.files)])
        return cls(name, directory.path.resolve(), parse_device(device).name, weights_hash, settings)

    def describe(self) -> TrackerDescription:
        return TrackerDescription(self.model.name, self.weights_hash, self.settings, self.device)

    def start_track(self, sequence: Sequence, stamped: StampedFrame) -> UpdateFunction:
        tracker = _load_tracker(self.model, self.device, self.weights_hash, threading.get_ident())
        tracker = tracker.spawn(**self.settings)
        tracker.init(stamped.frame, sequence.boxes[stamped.frame_index].tolist(), stamp=stamped.stamp)

        def update(stamped: StampedFrame) -> FrameResult:
            for track in tracker.update(stamped.frame, stamped.stamp):
                return FrameResult(track.box, track.confidence, track.state)
            return FrameResult(MISSING_BOX, 0.0, State.LOST)

        return update


@dataclass(frozen=True)
class OpenCvAdapter(TrackerAdapter):
    algorithm: str
    network_paths: tuple[Path, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "OpenCvAdapter":
        """`text` is `csrt`, `kcf`, `mil`, or `nano=DIRECTORY` with NanoTrack v2's two ONNX files."""
        algorithm, _, directory = text.partition("=")
        algorithm = algorithm.lower()
        if algorithm not in OPENCV_TRACKERS:
            raise SettingsError(f"--opencv must be one of {', '.join(OPENCV_TRACKERS)}, not {algorithm!r}")
        if not hasattr(cv2, OPENCV_TRACKERS[algorithm]):
            raise DependencyError(
                f"this OpenCV has no {algorithm}; replace it with: pip install opencv-contrib-python-headless"
            )
        patterns = ("*backbone*.onnx", "*head*.onnx") if directory else ()
        network_paths = tuple(path.resolve() for pattern in patterns for path in Path(directory).glob(pattern))
        if algorithm == "nano" and len(network_paths) != 2:
            raise SettingsError("--opencv nano=DIRECTORY needs one *backbone*.onnx and one *head*.onnx in DIRECTORY")
        return cls(f"opencv_{algorithm}", algorithm, network_paths)

    def describe(self) -> TrackerDescription:
        return TrackerDescription(OPENCV_TRACKERS[self.algorithm], hash_files(list(self.network_paths)))

    def start_track(self, sequence: Sequence, stamped: StampedFrame) -> UpdateFunction:
        parameters = []
        if self.algorithm == "nano":
            parameters.append(cv2.TrackerNano_Params())  # type: ignore[attr-defined]
            parameters[0].backbone, parameters[0].neckhead = map(str, self.network_paths)
        tracker = getattr(cv2, OPENCV_TRACKERS[self.algorithm]).create(*parameters)
        last_box = tuple(int(value) for value in sequence.boxes[stamped.frame_index].round())
        try:
            tracker.init(stamped.frame.get_bgr(), last_box)
        except cv2.error as error:
            raise InputError(f"OpenCV rejects the box {last_box}") from error

        def update(stamped: StampedFrame) -> FrameResult:
            nonlocal last_box
            try:
                is_found, box = tracker.update(stamped.frame.get_bgr())
            except cv2.error:  # These trackers raise when their box leaves the image.
                is_found = False
            if is_found:
                last_box = box
            score = tracker.getTrackingScore() if self.algorithm == "nano" else float(is_found)
            return FrameResult(last_box, score, State.TRACKING if is_found else State.LOST)

        return update
