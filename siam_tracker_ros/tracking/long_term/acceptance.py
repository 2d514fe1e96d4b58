"""Evidence over frames, and the threshold that it must reach."""

import math
from collections import deque
from typing import NamedTuple

from ...tuning import AcceptanceConfig


class Evidence(NamedTuple):
    """The running mean of one object's log-likelihood ratios. Its views are correlated, so they are not summed."""

    mean: float = 0.0
    sample_count: int = 0

    def add_sample(self, log_ratio: float, config: AcceptanceConfig) -> "Evidence":
        rate = max(1 / (self.sample_count + 1), config.evidence_rate)
        return Evidence(self.mean + rate * (log_ratio - self.mean), self.sample_count + 1)

    def compute_lower_bound(self, config: AcceptanceConfig) -> float:
        return self.mean - config.noise / math.sqrt(self.sample_count) if self.sample_count else -math.inf


class FalseAlarmBudget:
    """The acceptance threshold during one absence. Distances and areas are in context sides.

    Another object exceeds a log-likelihood ratio t with a probability of at most exp(-t). A threshold that grows with
    the log of the squared time therefore keeps the total probability of a false alarm finite, however long the absence.
    """

    def __init__(self) -> None:
        self._absent_frames = 0
        self._frame_area = math.inf
        self._recent_evidence: deque[float] = deque()
        self._clutter_evidence = -math.inf

    def advance_frame(
        self, absent_frames: int, frame_area: float, best_evidence: float, config: AcceptanceConfig
    ) -> None:
        """`best_evidence` is that of the best hypothesis so far in view. It counts as clutter after a delay."""
        self._absent_frames = absent_frames
        self._frame_area = frame_area
        self._recent_evidence.append(best_evidence)
        while len(self._recent_evidence) > config.clutter_delay:
            self._clutter_evidence = max(self._clutter_evidence, self._recent_evidence.popleft())

    def compute_threshold(self, distance: float, config: AcceptanceConfig) -> float:
        """Return the evidence that an object needs at `distance` from the target's expected position."""
        duration = self._absent_frames / config.time_scale
        area = min(distance**2 + duration**2, self._frame_area)
        increase = config.area_weight * math.log1p(area) + config.time_weight * math.log1p(duration**2)
        # The bound is loose if the scene has nothing like the target, as the clutter seen so far shows.
        limit = max(config.certain_threshold, self._clutter_evidence + config.clutter_margin)
        return min(config.base_threshold + increase, limit)

    def compute_reach_penalty(self, distance: float, config: AcceptanceConfig) -> float:
        """Return the lasting addition to the threshold of an object that is first seen now, at `distance`."""
        if self._absent_frames >= config.reach_frames:
            return 0.0
        reach = config.reach_radius + config.reach_speed * self._absent_frames
        return config.reach_penalty * min(1.0, max(0.0, distance / reach - 1))
