"""The search around the predicted position of a target that was recently visible."""

from typing import NamedTuple

from ..appearance.model import AppearanceModel
from ..batching import SearchCoroutine, SearchResponse
from ..context import FrameContext
from ..scored_box import ScoredBox
from ..searcher import Searcher
from .confidence import ConfidenceEstimator


class LocalResult(NamedTuple):
    response: SearchResponse
    candidates: list[ScoredBox]
    pass_count: int
    is_jump: bool
    """Whether the best candidate is further away than a small step."""
    is_steady: bool
    """Whether the first pass found one confident candidate within a small step."""


class LocalSearch:
    def __init__(self, searcher: Searcher, appearance: AppearanceModel, confidence: ConfidenceEstimator) -> None:
        self._searcher = searcher
        self._appearance = appearance
        self._confidence = confidence
        self._was_steady = False
        self._was_weak = False

    def search(
        self, context: FrameContext, start: ScoredBox, relaxation: float, after_gap: bool
    ) -> SearchCoroutine[LocalResult]:
        """Run one pass, and a second if the match is weak or near the crop's border."""
        frame, _, settings = context
        config = settings.tuning.search
        searcher = self._searcher
        # A weak frame is likely to need an expanded search, which covers what the small crop omits.
        small = settings.second_look and ((self._was_steady and not after_gap) or self._was_weak)
        (response,) = yield [searcher.create_request(frame, start, small=small)]
        candidates = searcher.decode_response(context, response, start, relaxation)
        if len(candidates) > 1 or candidates[0].score < config.color_check_ratio * self._confidence.fast_average:
            candidates = self._appearance.rescore_by_color(context, candidates)
        best = candidates[0]
        confidence = self._confidence.estimate_confidence([best], settings.tuning.confidence)
        distance = start.compute_distance(best)
        is_jump = distance > config.steady_distance
        self._was_steady = confidence >= config.steady_confidence and not is_jump and len(candidates) == 1
        is_weak = self._was_weak = confidence < settings.tracking_threshold
        first_result = LocalResult(response, candidates, 1, is_jump, self._was_steady)
        reach = config.small_crop_reach if small else config.full_crop_reach
        if not settings.second_look or not (is_weak or distance > reach):
            return first_result

        if is_weak:
            # Only one of the two passes uses the full crop, which bounds the frame's latency.
            zoom = config.wide_zoom if small else config.wide_small_zoom
            (response,) = yield [searcher.create_request(frame, start, zoom, small=not small)]
        else:
            (response,) = yield [searcher.create_request(frame, start.with_center(best), small=True)]
        candidates = searcher.decode_response(context, response, start, relaxation)
        candidates = self._appearance.rescore_by_color(context, candidates)
        if candidates[0].score <= best.score + (config.second_pass_margin if is_weak else -config.second_pass_margin):
            return first_result._replace(pass_count=2)
        self._was_weak = False
        return LocalResult(response, candidates[:1] if is_weak else candidates, 2, True, self._was_steady)
