"""A target's first and cumulative templates, their recent history, and the search kernels made of them."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...engines.base import Engine, FeatureMaps, Kernel
from ..crop import TEMPLATE_SIZE_RATE
from ..scored_box import ScoredBox
from .encoder import TemplateEncoder, TemplateFeatures


class TemplateState(NamedTuple):
    """The templates after one result."""

    size: tuple[float, float]
    """The result's width and height in the frame."""
    result: TemplateFeatures
    cumulative: FeatureMaps
    crop_sizes: np.ndarray
    kernel: Kernel

    def create_box(self, center: ScoredBox) -> ScoredBox:
        return ScoredBox(center.x, center.y, *self.size)


class TemplateStore:
    def __init__(self, engine: Engine, encoder: TemplateEncoder, box: ScoredBox, history_length: int) -> None:
        self._engine = engine
        self._attention = encoder.template_attention
        first = encoder.first
        sizes = np.stack([first.crop.size] * 2)
        cumulative, kernel = engine.update_template(None, first.levels, first.levels, self._attention, sizes)
        self._initial = TemplateState((box.w, box.h), first, cumulative, sizes, kernel)
        self.current = self._initial
        """The state that the local search uses, and that the next update continues from."""
        self.history = deque([self._initial], history_length)
        """The latest states whose identity was verified."""

    def add_result(self, box: ScoredBox, result: TemplateFeatures, merge: bool, is_verified: bool) -> None:
        """Advance `current`. If `merge`, the result is merged into the cumulative template."""
        _, _, cumulative, sizes, kernel = self.current
        if merge:
            sizes = np.array([sizes[0], sizes[1] + TEMPLATE_SIZE_RATE * (result.crop.size - sizes[1])])
            cumulative, kernel = self._engine.update_template(
                result.levels, cumulative, self._initial.result.levels, self._attention, sizes
            )
        self.current = TemplateState((box.w, box.h), result, cumulative, sizes, kernel)
        if is_verified:
            self.history.append(self.current)

    def create_recall_states(self) -> list[TemplateState]:
        """Return the states that re-detection cycles through, since the latest may show a partly occluded target."""
        latest, oldest = self._restart_from(self.history[-1]), self._restart_from(self.history[0])
        return [latest, oldest, latest, self._initial._replace(size=oldest.size)]

    def restore_state(self, state: TemplateState) -> None:
        self.current = state

    def rescale_sizes(self, scale_x: float, scale_y: float) -> None:
        states = [state._replace(size=(state.size[0] * scale_x, state.size[1] * scale_y)) for state in self.history]
        self.history = deque(states, self.history.maxlen)

    def _restart_from(self, state: TemplateState) -> TemplateState:
        """The head is trained on recent cumulative templates, so a stale one is passed to it as the first."""
        levels = state.cumulative
        _, kernel = self._engine.update_template(None, levels, levels, self._attention, state.crop_sizes[[1, 1]])
        return state._replace(kernel=kernel)
