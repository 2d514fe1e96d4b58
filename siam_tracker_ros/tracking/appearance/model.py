"""Compares a box with the target and with its known distractors, by color and by re-ID embedding."""

from collections import deque

import numpy as np

from ...engines.base import DeviceArray
from ...tuning import Tuning
from ..context import FrameContext
from ..scored_box import ScoredBox
from .color_histogram import compute_histogram
from .encoder import TemplateFeatures


class AppearanceModel:
    def __init__(self, first: TemplateFeatures, has_reid_head: bool, tuning: Tuning) -> None:
        self._first = first
        self._latest = first
        self._distance_gain = 1.0 if has_reid_head else tuning.appearance.plain_feature_gain
        self._gallery: deque[tuple[DeviceArray, np.ndarray]] = deque(maxlen=tuning.appearance.embedding_count)
        self._distractors: deque[DeviceArray] = deque(maxlen=tuning.distractors.gallery_size)

    def add_target(self, features: TemplateFeatures) -> None:
        self._latest = features
        self._gallery.append((features.embedding, features.crop.histogram))

    def add_distractor(self, embedding: DeviceArray) -> None:
        self._distractors.append(embedding)

    def get_mean_histogram(self) -> np.ndarray:
        return (self._latest.crop.histogram + self._first.crop.histogram) / 2

    def compute_color_similarity(self, histogram: np.ndarray) -> float:
        """Return the best Bhattacharyya coefficient with the first template and the recent results."""
        recent = (known for _, known in self._gallery)
        return max(float(histogram @ known) for known in (self._first.crop.histogram, *recent))

    def compute_similarity(self, embedding: DeviceArray, other: DeviceArray) -> float:
        return 1 - self._distance_gain * (1 - float(embedding @ other))

    def compute_target_similarities(self, embedding: DeviceArray) -> list[float]:
        """Return the similarity to the first template, followed by those to the recent results."""
        recent = (known for known, _ in self._gallery)
        return [self.compute_similarity(embedding, known) for known in (self._first.embedding, *recent)]

    def compute_distractor_similarity(self, embedding: DeviceArray) -> float:
        """Return the best similarity to a known distractor, or -1 if there is none."""
        return max((self.compute_similarity(embedding, known) for known in self._distractors), default=-1.0)

    def rescore_by_color(self, context: FrameContext, candidates: list[ScoredBox]) -> list[ScoredBox]:
        """Return the best two candidates, with lower scores for unlike colors. That may change their order."""
        config = context.tuning.appearance
        original = candidates[:2]
        rescored = []
        for box in original:
            histogram = compute_histogram(context.frame, box)
            similarity = max(float(histogram @ known.crop.histogram) for known in (self._first, self._latest))
            deficit = max(0.0, config.min_color_similarity - similarity)
            rescored.append(box._replace(score=box.score * (1 - config.color_weight * deficit)))
        first, last = rescored[0].score, rescored[-1].score
        is_overtaken = last * original[0].score > config.reorder_ratio * first * original[-1].score
        return rescored[::-1] if is_overtaken and last > first else rescored
