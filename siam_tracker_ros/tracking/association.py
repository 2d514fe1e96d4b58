"""Resolves conflicts between targets that claim one object."""

from collections.abc import Set
from itertools import combinations
from typing import NamedTuple

from ..tuning import AssociationConfig
from .scored_box import ScoredBox


class Observation(NamedTuple):
    """The result of one target's search in one frame."""

    target_id: str
    candidates: list[ScoredBox]
    """Best first."""
    predicted_box: ScoredBox
    priority: float
    """Weight of the target's claim: lower after misses, and 0 while it is lost."""
    neighbors: tuple[ScoredBox, ...] = ()
    """The best candidates of other targets that overlap this one's."""

    @property
    def association_score(self) -> float:
        best = self.candidates[0]
        return self.priority * best.score * (1 + self.predicted_box.compute_iou(best))


def resolve_conflicts(
    observations: list[Observation], shared_objects: Set[frozenset[str]], config: AssociationConfig
) -> list[Observation]:
    """Remove a contested object from the candidates of the target with the lower association score.

    `shared_objects` contains the pairs of ids that were initialized on one object, and so do not conflict.
    """
    resolved = list(observations)
    for pair in combinations(range(len(resolved)), 2):
        first, second = resolved[pair[0]], resolved[pair[1]]
        if not (first.candidates and second.candidates):
            continue
        iou = first.candidates[0].compute_iou(second.candidates[0])
        if not iou or frozenset((first.target_id, second.target_id)) in shared_objects:
            continue
        if iou > config.proximity_iou:
            resolved[pair[0]] = first._replace(neighbors=(*first.neighbors, second.candidates[0]))
            resolved[pair[1]] = second._replace(neighbors=(*second.neighbors, first.candidates[0]))
        if iou > config.conflict_iou:
            loser, winner = sorted(pair, key=lambda index: resolved[index].association_score)
            contested = resolved[winner].candidates[0]
            remaining = [box for box in resolved[loser].candidates if box.compute_iou(contested) <= config.conflict_iou]
            resolved[loser] = resolved[loser]._replace(candidates=remaining)
    return resolved
