"""Finds and follows objects that score well while the target is visible elsewhere, and so are not the target."""

import math
from dataclasses import dataclass
from itertools import cycle

from ...engines.base import DeviceArray
from ..batching import SearchCoroutine, SearchRequest
from ..context import FrameContext
from ..frame import Frame
from ..scored_box import BoxTransform, ScoredBox
from ..searcher import FLAT_WINDOW
from ..target_model import TargetModel
from .proposals import RegionProposer

MINING_SCHEDULE = ("global", "wide", "reference", "global", "reference", "global", "local", "reference")
MAX_FOLLOWED = 4


@dataclass(eq=False)
class Distractor:
    box: ScoredBox
    frame_index: int
    """Of its latest match."""
    embedding: DeviceArray | None = None
    embedding_index: int = 0


class DistractorTracker:
    def __init__(self, model: TargetModel) -> None:
        self._model = model
        self._proposer = RegionProposer()
        self._schedule = cycle(MINING_SCHEDULE)
        self._frame_index = 0
        self._next_mining_index = 2
        self._next_follow_index = 0
        self.followed: list[Distractor] = []
        """The strong distractors whose position is known."""
        self._reference: tuple[Frame, ScoredBox] | None = None

    def advance_frame(self, context: FrameContext) -> None:
        self._frame_index += 1
        if self.followed:
            oldest_index = self._frame_index - context.tuning.distractors.follow_timeout
            self.followed = [distractor for distractor in self.followed if distractor.frame_index >= oldest_index]

    def transform_boxes(self, transform: BoxTransform) -> None:
        for distractor in self.followed:
            distractor.box = transform(distractor.box)

    def is_search_due(self, context: FrameContext, target: ScoredBox, is_steady: bool) -> bool:
        return (is_steady and self._frame_index >= self._next_mining_index) or bool(self._select_due(context, target))

    def search(self, context: FrameContext, target: ScoredBox) -> SearchCoroutine[Distractor | None]:
        """Run one pass with the target masked. Return a distractor that needs a new embedding."""
        config = context.tuning.distractors
        searcher = self._model.searcher
        if self._frame_index < self._next_mining_index and (due := self._select_due(context, target)):
            self._next_follow_index = self._frame_index + config.follow_interval
            request = searcher.create_request(context.frame, due.box, mask=target, small=True)
            box = yield from self._search_region(context, request, due.box, target, 0.0)
            if not box or due.box.compute_distance(box) > context.tuning.confidence.coasting_distance:
                return None
            due.box = due.box.with_center(box)
            due.frame_index = self._frame_index
            is_stale = due.embedding is None or self._frame_index - due.embedding_index >= 2 * config.mining_interval
            return due if is_stale else None
        self._next_mining_index = self._frame_index + config.mining_interval
        step = next(self._schedule)
        if step == "reference":
            self.store_reference(context, target)
            return None
        region = target
        if step == "global":
            region = self._proposer.propose_region(context, self._model.appearance.get_mean_histogram(), target, target)
        zoom = config.mining_zoom if step == "wide" else 1.0
        request = searcher.create_request(context.frame, region, zoom, target, small=step == "global")
        box = yield from self._search_region(context, request, region, target, FLAT_WINDOW)
        return self.observe_box(context, box, target) if box else None

    def observe_box(self, context: FrameContext, box: ScoredBox, target: ScoredBox) -> Distractor | None:
        """Record `box`, which is visible at the same time as `target`."""
        config = context.tuning.distractors
        if distractor := self.find_followed(context, box):
            distractor.box = box
            distractor.frame_index = self._frame_index
            return distractor
        if box.compute_iou(target) >= config.max_target_iou:
            return None
        distractor = Distractor(box, self._frame_index)
        if box.score >= config.follow_ratio * max(self._model.confidence.slow_average, target.score):
            self.followed = [*self.followed, distractor][-MAX_FOLLOWED:]
        return distractor

    def find_followed(self, context: FrameContext, box: ScoredBox) -> Distractor | None:
        min_iou = context.tuning.decoding.same_object_iou
        return next((distractor for distractor in self.followed if distractor.box.compute_iou(box) > min_iou), None)

    def stop_following(self, context: FrameContext, box: ScoredBox) -> None:
        """For another target's box: the association keeps that object apart, and more reliably."""
        if distractor := self.find_followed(context, box):
            self.followed.remove(distractor)

    def is_crossing(self, context: FrameContext, target: ScoredBox) -> bool:
        min_iou = context.tuning.association.proximity_iou
        return any(distractor.box.compute_iou(target) > min_iou for distractor in self.followed)

    def add_embedding(self, distractor: Distractor, embedding: DeviceArray) -> None:
        distractor.embedding = embedding
        distractor.embedding_index = self._frame_index
        self._model.appearance.add_distractor(embedding)

    def matches_distractor(self, context: FrameContext, embedding: DeviceArray, known: DeviceArray) -> bool:
        """Whether a box at a distractor's position is that distractor, and not the target in front of it."""
        appearance = self._model.appearance
        margin = max(appearance.compute_target_similarities(embedding)) - appearance.compute_similarity(
            embedding, known
        )
        return margin < context.tuning.distractors.release_margin

    def search_reference_frame(
        self, context: FrameContext, candidate: ScoredBox
    ) -> SearchCoroutine[DeviceArray | None]:
        """Search a frame from before the loss at the candidate's position, and add what is there to the gallery.

        Return the embedding of an object that was at exactly that position.
        """
        if not self._reference:
            return None
        reference, target = self._reference
        region = candidate.rescale(reference.width / context.frame.width, reference.height / context.frame.height)
        request = self._model.searcher.create_request(reference, region, mask=target)
        if not (box := (yield from self._search_region(context, request, region, target, FLAT_WINDOW))):
            return None
        embedding = self._model.encoder.encode_box(reference, box).embedding
        self._model.appearance.add_distractor(embedding)
        return embedding if box.compute_iou(region) > context.tuning.decoding.same_object_iou else None

    def _select_due(self, context: FrameContext, target: ScoredBox) -> Distractor | None:
        if not self.followed or self._frame_index < self._next_follow_index:
            return None
        config = context.tuning.distractors
        due = [
            distractor
            for distractor in self.followed
            if target.compute_distance(distractor.box) < config.follow_distance
            and (distractor.embedding is None or self._frame_index - distractor.frame_index >= config.follow_interval)
        ]
        return min(due, key=lambda distractor: distractor.frame_index, default=None)

    def store_reference(self, context: FrameContext, target: ScoredBox) -> None:
        frame = context.frame
        min_step = math.ceil(max(frame.width, frame.height) / context.tuning.distractors.reference_size)
        step = max(min_step, int(self._model.searcher.create_request(frame, target).scale))
        self._reference = Frame(frame.to_bgr(frame.get_thumbnail(step))), target.rescale(1 / step, 1 / step)

    def _search_region(
        self, context: FrameContext, request: SearchRequest, region: ScoredBox, target: ScoredBox, relaxation: float
    ) -> SearchCoroutine[ScoredBox | None]:
        config = context.tuning.distractors
        (response,) = yield [request]
        boxes = self._model.searcher.decode_response(context, response, region, relaxation)
        best = next((box for box in boxes if box.compute_iou(target) < config.max_target_iou), None)
        return best if best and best.score >= config.min_score else None
