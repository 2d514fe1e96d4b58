"""Spreads optional network passes over the frames that needed only one search pass."""

from typing import NamedTuple

from .appearance.encoder import TemplateCrop
from .long_term.distractors import Distractor
from .scored_box import ScoredBox


class TemplateUpdate(NamedTuple):
    box: ScoredBox
    crop: TemplateCrop
    frame_count: int
    """Frames since the previous update."""
    merge: bool
    """If false, only the constraint uses the result."""


class DistractorUpdate(NamedTuple):
    distractor: Distractor
    crop: TemplateCrop


DeferredTask = TemplateUpdate | DistractorUpdate


class FrameBudget:
    """Counts one target's network passes in the current frame, and stores at most one deferred task."""

    def __init__(self) -> None:
        self._pass_count = 0
        self._task: DeferredTask | None = None

    @property
    def has_spare_pass(self) -> bool:
        return self._pass_count <= 1

    @property
    def has_task(self) -> bool:
        return self._task is not None

    def start_frame(self) -> None:
        self._pass_count = 0

    def count_passes(self, pass_count: int = 1) -> None:
        self._pass_count += pass_count

    def defer_task(self, task: DeferredTask) -> None:
        self._task = task

    def pop_task(self) -> DeferredTask | None:
        task = self._task
        self._task = None
        return task
