"""The verifier: a logistic regression on the appearance of one box. It makes no engine calls."""

import math
from typing import NamedTuple

from ...tuning import VerifierConfig
from ..appearance.encoder import TemplateFeatures
from ..scored_box import ScoredBox
from ..target_model import TargetModel

MAX_MARGIN = 0.5
"""The margin of a box that resembles no known distractor."""
FULL_DETAIL_SIZE = 64
"""Context side in pixels above which more resolution adds no evidence."""


class VerifierInputs(NamedTuple):
    """Each field has a coefficient of the same name in `VerifierConfig`, which describes it."""

    score: float
    slow_average: float
    color: float
    first_similarity: float
    best_similarity: float
    distractor_margin: float
    size_change: float
    log_size: float


def compute_inputs(model: TargetModel, box: ScoredBox, features: TemplateFeatures) -> VerifierInputs:
    appearance = model.appearance
    similarities = appearance.compute_target_similarities(features.embedding)
    margin = max(similarities) - appearance.compute_distractor_similarity(features.embedding)
    known_boxes = [state.create_box(box) for state in model.templates.history]
    return VerifierInputs(
        score=box.score,
        slow_average=model.confidence.slow_average or box.score,
        color=appearance.compute_color_similarity(features.crop.histogram),
        first_similarity=similarities[0],
        best_similarity=max(similarities),
        distractor_margin=min(margin, MAX_MARGIN),
        size_change=min(abs(math.log(box.context_size / known.context_size)) for known in known_boxes),
        log_size=math.log(min(box.context_size, FULL_DETAIL_SIZE)),
    )


def compute_log_ratio(inputs: VerifierInputs, config: VerifierConfig) -> float:
    """Return the log-likelihood ratio of the target against another object."""
    return config.bias + sum(getattr(config, name) * value for name, value in zip(inputs._fields, inputs, strict=True))
