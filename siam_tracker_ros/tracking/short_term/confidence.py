"""Estimates a box's IoU with the target from a frame's candidates."""

from ...tuning import ConfidenceConfig
from ..scored_box import ScoredBox


class ConfidenceEstimator:
    """The network is trained to score a box by its IoU, and to score absent and occluded targets 0.

    Two factors lower that score: a drop below this target's recent scores, and a second peak.
    A sudden drop indicates an occlusion, and a slow one a change of appearance.
    """

    def __init__(self) -> None:
        self.slow_average = 0.0
        self.fast_average = 0.0

    def estimate_confidence(
        self, candidates: list[ScoredBox], config: ConfidenceConfig, at_edge: bool = False
    ) -> float:
        """If `at_edge`, a slow drop counts too, as it indicates that the target is leaving the frame."""
        if not candidates or (score := candidates[0].score) <= 0:
            return 0.0
        stability = score / max(score, self.fast_average, self.slow_average if at_edge else 0.0)
        uniqueness = 1.0
        if len(candidates) > 1:
            uniqueness -= config.second_peak_weight * min(1, candidates[1].score / score)
        return score * stability * uniqueness

    def observe_match(self, score: float, is_trusted: bool, config: ConfidenceConfig) -> None:
        fast_rate = config.fast_rate if self.fast_average else config.initial_rate
        self.fast_average += fast_rate * (score - self.fast_average)
        if is_trusted:
            slow_rate = config.slow_rate if self.slow_average else config.initial_rate
            self.slow_average += slow_rate * (score - self.slow_average)

    def restart_fast_average(self, score: float) -> None:
        self.fast_average = score

    def observe_miss(self, config: ConfidenceConfig) -> None:
        """Lower the averages, since the appearance changes during an absence."""
        self.slow_average -= config.decay_rate * max(0, self.slow_average - config.decay_floor)
        self.fast_average = min(self.fast_average, self.slow_average)
