"""From a response map to candidate boxes: size penalty, cosine window, non-maximum suppression and box voting."""

import math
from collections.abc import Sequence

from ...settings import Settings
from ..batching import SearchRequest, SearchResponse
from ..crop import compute_context_size
from ..scored_box import ScoredBox


def decode_candidates(
    response: SearchResponse,
    window: Sequence[float],
    expected: ScoredBox,
    size_correction: tuple[float, float],
    settings: Settings,
) -> list[ScoredBox]:
    """Return the distinct objects in frame coordinates, at least one, ordered by penalized score.

    `size_correction` multiplies the network's widths and heights. The size penalty is relative to `expected`.
    """
    config = settings.tuning.decoding
    # On so few cells, lists are faster than NumPy calls.
    scores = response.cells[0].tolist()
    min_score = config.min_score_ratio * max(scores)
    indices = [index for index, score in enumerate(scores) if score >= min_score]
    if len(indices) > config.max_cells:
        indices = sorted(indices, key=scores.__getitem__)[-config.max_cells :]
    expected_size = expected.context_size / response.request.scale
    expected_aspect = expected.w / expected.h
    window_weight = settings.window_weight
    ranked = []
    for index, (score, x, y, w, h) in zip(indices, response.cells.take(indices, 1).T.tolist(), strict=True):
        w *= size_correction[0]
        h *= size_correction[1]
        size_ratio = compute_context_size(w, h) / expected_size
        aspect_ratio = w / h / expected_aspect
        change = (size_ratio if size_ratio > 1 else 1 / size_ratio) * (
            aspect_ratio if aspect_ratio > 1 else 1 / aspect_ratio
        )
        penalty = math.exp(settings.size_penalty * (1 - change))
        penalized_score = score * penalty * (1 - window_weight) + window[index] * window_weight
        ranked.append((penalized_score, (x, y, w, h, score)))
    ranked.sort(reverse=True)
    groups: list[list[ScoredBox]] = []
    for _, values in ranked:
        candidate = ScoredBox._make(values)
        for group in groups:
            if (iou := group[0].compute_iou(candidate)) > config.same_object_iou:
                if iou > config.voting_iou:
                    group.append(candidate)
                break
        else:
            groups.append([candidate])
    return [_vote_box(group, response.request) for group in groups]


def _vote_box(group: list[ScoredBox], request: SearchRequest) -> ScoredBox:
    """Average the boxes by squared score, and convert from crop to frame coordinates."""
    sum_x = sum_y = sum_w = sum_h = total_weight = best_score = 0.0
    for x, y, w, h, score in group:
        weight = score * score + 1e-12
        sum_x += weight * x
        sum_y += weight * y
        sum_w += weight * w
        sum_h += weight * h
        total_weight += weight
        if score > best_score:
            best_score = score
    scale = request.scale / total_weight
    return ScoredBox(request.x + sum_x * scale, request.y + sum_y * scale, sum_w * scale, sum_h * scale, best_score)
