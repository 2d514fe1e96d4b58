"""Chooses where the network searches next, from a thumbnail of the whole frame."""

import math

import cv2
import numpy as np

from ...tuning import ProposalConfig
from ..appearance.color_histogram import INNER_RATIO, backproject_histogram
from ..context import FrameContext
from ..frame import Frame
from ..scored_box import ScoredBox


class RegionProposer:
    """Ranks positions by histogram back-projection, and suppresses those that were searched recently or often."""

    def __init__(self) -> None:
        self._short_suppression = np.zeros((0, 0), np.float32)
        self._long_suppression = np.zeros((0, 0), np.float32)
        self._step = 1

    def propose_region(
        self, context: FrameContext, histogram: np.ndarray, target: ScoredBox, excluded: ScoredBox | None = None
    ) -> ScoredBox:
        """Return `target` moved to the best position outside `excluded`."""
        config = context.tuning.proposals
        radius = config.suppression_radius
        scores = self._compute_scores(context.frame, histogram, target, config)
        if self._short_suppression.shape != scores.shape:
            self._short_suppression = np.zeros_like(scores)
            self._long_suppression = np.zeros_like(scores)
        self._short_suppression *= config.short_decay
        self._long_suppression *= config.long_decay
        if excluded:
            scores[self._get_slices(excluded, radius * excluded.w, radius * excluded.h)] = 0
        column, row = cv2.minMaxLoc(scores / (1 + self._short_suppression + self._long_suppression))[3]
        region = target._replace(x=column * self._step + 0.5, y=row * self._step + 0.5)
        searched = self._get_slices(region, radius * target.context_size, radius * target.context_size)
        self._short_suppression[searched] = config.short_penalty
        self._long_suppression[searched] += config.long_penalty
        return region

    def _get_slices(self, region: ScoredBox, radius_x: float, radius_y: float) -> tuple[slice, ...]:
        return tuple(
            slice(max(0, int((center - radius) / self._step)), max(0, int((center + radius) / self._step) + 1))
            for center, radius in ((region.y, radius_y), (region.x, radius_x))
        )

    def _compute_scores(
        self, frame: Frame, histogram: np.ndarray, target: ScoredBox, config: ProposalConfig
    ) -> np.ndarray:
        longer_side = max(frame.width, frame.height)
        # Powers of two keep the thumbnail's shape, and so the suppression, while the target's size varies.
        excess = min(target.w, target.h) * config.thumbnail_size / longer_side / config.min_target_size
        self._step = math.ceil(longer_side / config.thumbnail_size) * (4 if excess >= 4 else 2 if excess >= 2 else 1)
        area_ratio = target.w * target.h / (frame.width * frame.height)
        pixels = backproject_histogram(frame.to_bgr(frame.get_thumbnail(self._step)), histogram, area_ratio)
        window = [max(1, round(INNER_RATIO * side / self._step)) for side in (target.w, target.h)]
        return cv2.boxFilter(pixels, cv2.CV_32F, window) + np.float32(config.score_floor)
