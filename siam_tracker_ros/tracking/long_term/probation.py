"""Verifies the identity of a match that the local search may have taken from another object."""

import math
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from ...tuning import ProbationConfig
from ..appearance.encoder import TemplateFeatures
from ..context import FrameContext
from ..scored_box import ScoredBox
from ..target_model import TargetModel
from .acceptance import Evidence
from .distractors import DistractorTracker
from .verifier import compute_inputs, compute_log_ratio


class Verdict(Enum):
    PASSED = auto()
    PENDING = auto()
    FAILED = auto()


class Gap(IntEnum):
    """The break in continuity between a match and its predecessor, in order of severity."""

    NONE = auto()
    MISS = auto()
    JUMP = auto()


@dataclass
class Probation:
    gap: Gap = Gap.NONE
    """The most severe since the probation began."""
    evidence: Evidence = field(default_factory=Evidence)
    frame_count: int = 0


class IdentityMonitor:
    """Its thresholds are relative to the target's own verifier results, so they also suit an unfitted model."""

    def __init__(self, model: TargetModel, distractors: DistractorTracker) -> None:
        self._model = model
        self._distractors = distractors
        self._probation: Probation | None = None
        self._average: float | None = None
        """Of the log-likelihood ratios at the verified template updates."""

    def start_probation(self) -> None:
        self._probation = Probation()

    def reset(self) -> None:
        """End any probation, and forget the average."""
        self._probation = None
        self._average = None

    def check_result(self, context: FrameContext, box: ScoredBox, features: TemplateFeatures) -> bool:
        """Return whether a template update's result may enter the gallery. A poor one starts a probation."""
        if self._probation:
            return False
        config = context.tuning.probation
        log_ratio = self._compute_log_ratio(context, box, features)
        if self._average is None:
            self._average = log_ratio
        elif log_ratio < self._get_threshold(config):
            self.start_probation()
            return False
        self._average += config.average_rate * (log_ratio - self._average)
        return True

    def needs_verification(self, context: FrameContext, match: ScoredBox, gap: Gap) -> bool:
        return gap is not Gap.NONE or self._probation is not None or self._distractors.is_crossing(context, match)

    def verify_match(self, context: FrameContext, match: ScoredBox, gap: Gap) -> Verdict:
        """Costs one pass of the backbone after a gap, and otherwise every `probation.interval` frames."""
        config = context.tuning.probation
        probation = self._probation or Probation()
        probation.frame_count += 1
        if gap is Gap.NONE and probation.evidence.sample_count and probation.frame_count % config.interval:
            return Verdict.PENDING
        features = self._model.encoder.encode_box(context.frame, match)
        if gap is not Gap.NONE:
            if self._is_followed_distractor(context, match, features):
                return Verdict.FAILED
            # The earlier evidence may be of another object.
            probation = Probation(max(gap, probation.gap), frame_count=1)
        log_ratio = self._compute_log_ratio(context, match, features)
        probation.evidence = probation.evidence.add_sample(log_ratio, context.tuning.acceptance)
        margin = probation.evidence.mean - self._get_threshold(config)
        if probation.gap is not Gap.NONE and margin < -config.fail_margin:
            return Verdict.FAILED
        self._probation = probation
        if self._distractors.is_crossing(context, match):
            return Verdict.PENDING
        if margin >= config.hysteresis + (config.jump_margin if probation.gap is Gap.JUMP else 0):
            self._probation = None
            return Verdict.PASSED
        min_margin = {Gap.NONE: -math.inf, Gap.MISS: -config.adopt_margin, Gap.JUMP: config.hysteresis}[probation.gap]
        if probation.frame_count >= config.max_frames and margin >= min_margin:
            # Continuous motion is evidence too: the target's appearance has changed.
            self._model.appearance.add_target(features)
            self.reset()
            return Verdict.PASSED
        return Verdict.PENDING

    def _is_followed_distractor(self, context: FrameContext, match: ScoredBox, features: TemplateFeatures) -> bool:
        if not (distractor := self._distractors.find_followed(context, match)):
            return False
        known = distractor.embedding
        if known is not None and not self._distractors.matches_distractor(context, features.embedding, known):
            return False
        self._distractors.observe_box(context, match, match)
        return True

    def _get_threshold(self, config: ProbationConfig) -> float:
        if self._average is None:
            return config.threshold
        return min(max(config.threshold, self._average - config.max_drop), self._average - config.min_drop)

    def _compute_log_ratio(self, context: FrameContext, box: ScoredBox, features: TemplateFeatures) -> float:
        return compute_log_ratio(compute_inputs(self._model, box, features), context.tuning.verifier)
