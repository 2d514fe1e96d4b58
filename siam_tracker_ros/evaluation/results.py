"""What a tracker produced on one sequence, before scoring."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from ..tracking.track import State

MISSING_BOX = (np.nan,) * 4


class FrameResult(NamedTuple):
    box: tuple[float, ...]
    confidence: float
    state: State


@dataclass(frozen=True, eq=False)
class Run:
    """One pass without reinitialization. Each array has an entry for each frame that was read, in playback order."""

    frame_indices: np.ndarray
    stamps: np.ndarray
    """In seconds."""
    boxes: np.ndarray
    confidences: np.ndarray
    states: np.ndarray
    """The values of `State`."""
    update_seconds: np.ndarray
    """NaN on the first frame, which initializes the tracker."""

    def has_state(self, state: State) -> np.ndarray:
        return self.states == state.value

    def select_frames(self, selection: np.ndarray) -> "Run":
        return Run(**{entry.name: getattr(self, entry.name)[selection] for entry in fields(self)})


@dataclass
class ResetRun:
    """From an initialization to a failure or to the end of the sequence."""

    ious: list[float]
    has_failed: bool = False


class FailureImage(NamedTuple):
    frame_index: int
    jpeg_base64: str


@dataclass
class SequenceResult:
    runs: list[Run]
    """The one-pass run, then one for each later start."""
    image_size: tuple[int, int]
    """Width and height of the first frame."""
    reset_runs: list[ResetRun] = field(default_factory=list)
    failure_images: list[FailureImage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def one_pass(self) -> Run:
        return self.runs[0]


BenchmarkResult = dict[str, dict[str, SequenceResult]]
"""By tracker name, then by sequence name."""
