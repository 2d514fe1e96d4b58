"""The search for one lost target: explore the frame, follow hypotheses, and accept or offer the best."""

import math
from typing import NamedTuple

from ..appearance.template_store import TemplateState
from ..batching import SearchCoroutine, SearchRequest, SearchResponse
from ..context import FrameContext
from ..guidance import Guidance
from ..scored_box import BoxTransform, ScoredBox
from ..searcher import FLAT_WINDOW
from ..target_model import TargetModel
from .acceptance import Evidence, FalseAlarmBudget
from .distractors import DistractorTracker
from .hypothesis import Hypothesis
from .proposals import RegionProposer
from .verifier import compute_inputs, compute_log_ratio


class Redetection(NamedTuple):
    response: SearchResponse | None
    best: Hypothesis | None
    """The most probable hypothesis, if it is plausible enough to offer."""
    is_sufficient: bool
    """Whether its evidence reaches the acceptance threshold."""


class Tile(NamedTuple):
    request: SearchRequest
    region: ScoredBox
    template: TemplateState


class Redetector:
    """Its cost per frame depends on `redetection.tile_count`, and not on the image size."""

    def __init__(self, model: TargetModel, distractors: DistractorTracker) -> None:
        self._model = model
        self._distractors = distractors
        self._proposer = RegionProposer()
        self._templates = model.templates.create_recall_states()
        self._frame_index = 0
        self._tile_index = 0
        self._local_index = 0
        self._guided_index = 0
        self._budget = FalseAlarmBudget()
        self._anchors: list[ScoredBox] = []
        self._hypotheses = [
            Hypothesis(known.box, self._templates[0], 0, distractor_embedding=known.embedding)
            for known in distractors.followed
            if known.embedding is not None
        ]

    def transform_boxes(self, transform: BoxTransform) -> None:
        for hypothesis in self._hypotheses:
            hypothesis.box = transform(hypothesis.box)

    def mark_distractor(self, hypothesis: Hypothesis) -> None:
        hypothesis.distractor_embedding = hypothesis.embedding

    def get_verified_hypotheses(self) -> list[Hypothesis]:
        return [item for item in self._hypotheses if item.inputs and item.frame_index == self._frame_index]

    def search(
        self, context: FrameContext, anchors: list[ScoredBox], absent_frames: int, guidance: Guidance
    ) -> SearchCoroutine[Redetection]:
        """`anchors` are the positions at which the target is expected. They may be outside the frame."""
        config = context.tuning.redetection
        searcher = self._model.searcher
        self._frame_index += 1
        self._anchors = anchors
        frame_area = context.frame.width * context.frame.height / anchors[0].context_size ** 2
        evidence = (item.evidence.mean for item in self._hypotheses if item.evidence.sample_count > 1)
        self._budget.advance_frame(
            absent_frames, frame_area, max(evidence, default=-math.inf), context.tuning.acceptance
        )
        self._hypotheses = [item for item in self._hypotheses if self._frame_index - item.frame_index <= config.timeout]
        due = self._select_due(context)
        unchecked = next((item for item in due if self._needs_reference_check(context, item)), None)
        # The reference check takes the place of exploration, which bounds the frame's cost.
        tile_count = 0 if unchecked else config.tile_count - len(due)
        tiles = self._create_guided_tiles(context, guidance, tile_count if guidance.is_exclusive else tile_count // 2)
        if tile_count and not guidance.is_exclusive:
            tiles += self._create_tiles(context, tile_count - len(tiles), is_alone=not (due or tiles))
        if not (due or tiles):
            return Redetection(None, *self._decide(context))
        responses = yield [
            *(searcher.create_request(context.frame, item.box, small=True, template=item.template) for item in due),
            *(tile.request for tile in tiles),
        ]
        if unchecked:
            unchecked.is_reference_checked = True
            known = yield from self._distractors.search_reference_frame(context, unchecked.box)
            # On its predicted path, the target may reach a position that a moving distractor had.
            if unchecked.distance > context.tuning.confidence.coasting_distance:
                unchecked.distractor_embedding = known
        for hypothesis, response in zip(due, responses, strict=False):
            self._verify_hypothesis(context, hypothesis, searcher.decode_response(context, response, hypothesis.box)[0])
        if unchecked and unchecked.log_ratio < unchecked.evidence.mean:
            # The earlier samples did not account for the distractor that the check may have added.
            unchecked.evidence = unchecked.evidence._replace(mean=unchecked.log_ratio)
        for tile, response in zip(tiles, responses[len(due) :], strict=True):
            box = searcher.decode_response(context, response, tile.region, FLAT_WINDOW)[0]
            if not guidance.is_exclusive or box.compute_iou(tile.region) > 0:
                self._submit_box(context, box.clip_to_frame(context.frame), tile.template)
        best_response = max(responses, key=lambda response: response.cells[0].max())
        return Redetection(best_response, *self._decide(context))

    def _compute_threshold(self, context: FrameContext, hypothesis: Hypothesis) -> float:
        return self._budget.compute_threshold(hypothesis.distance, context.tuning.acceptance) + hypothesis.reach_penalty

    def _needs_reference_check(self, context: FrameContext, hypothesis: Hypothesis) -> bool:
        is_known = hypothesis.is_reference_checked or hypothesis.distractor_embedding is not None
        return not is_known and hypothesis.log_ratio >= context.tuning.acceptance.reject_threshold

    def _compute_urgency(self, context: FrameContext, hypothesis: Hypothesis) -> float:
        """Return 0 if the hypothesis needs no verification now. New ones are ranked by score, from 0 to 1."""
        config = context.tuning.redetection
        evidence = hypothesis.evidence
        age = self._frame_index - hypothesis.frame_index
        if hypothesis.distractor_embedding is None:
            if not evidence.sample_count:
                return hypothesis.box.score
            margin = hypothesis.log_ratio - self._compute_threshold(context, hypothesis)
            if margin > -config.priority_margin and evidence.sample_count < config.priority_count:
                return 1 + age
            if margin > 0:
                return age / config.revisit_interval
        if (
            evidence.sample_count
            and max(evidence.mean, hypothesis.log_ratio) < context.tuning.acceptance.reject_threshold
        ):
            return 0.0
        return age / (2 * config.revisit_interval) if age >= config.revisit_interval else 0.0

    def _select_due(self, context: FrameContext) -> list[Hypothesis]:
        urgencies = {item: urgency for item in self._hypotheses if (urgency := self._compute_urgency(context, item))}
        return sorted(urgencies, key=urgencies.__getitem__, reverse=True)[: context.tuning.redetection.tile_count // 2]

    def _create_guided_tiles(self, context: FrameContext, guidance: Guidance, max_count: int) -> list[Tile]:
        """Return tiles on a detector's boxes, in rotation if there are more than `max_count`."""
        tiles = []
        for _ in range(min(max_count, len(guidance.regions))):
            cycle, index = divmod(self._guided_index, len(guidance.regions))
            self._guided_index += 1
            template = self._templates[cycle % len(self._templates)]
            region = guidance.regions[index].clip_to_frame(context.frame)
            request = self._model.searcher.create_request(context.frame, region, small=True, template=template)
            tiles.append(Tile(request, region, template))
        return tiles

    def _create_tiles(self, context: FrameContext, tile_count: int, is_alone: bool) -> list[Tile]:
        """Return one tile near the loss, if that is due, and proposals from the whole frame."""
        frame, _, settings = context
        config = settings.tuning.redetection
        has_local_tile = (self._frame_index - 1) % config.local_interval == 0 or not settings.redetect
        # A full crop costs about as much as two small ones, and covers more positions.
        is_merged = is_alone and not has_local_tile and not config.full_tiles
        tiles = []
        for index in range(1 if not settings.redetect else tile_count // 2 if is_merged else tile_count):
            if has_local_tile and index == 0:
                count = self._local_index
                self._local_index += 1
                template = self._templates[count % len(self._templates)]
                region = template.create_box(self._anchors[count % len(self._anchors)]).clip_to_frame(frame)
                zoom = config.local_zooms[count % len(config.local_zooms)]
            else:
                count = self._tile_index
                self._tile_index += 1
                template = self._templates[count % len(self._templates)]
                histogram = self._model.appearance.get_mean_histogram()
                region = self._proposer.propose_region(context, histogram, template.create_box(self._anchors[0]))
                zoom = config.global_zooms[count % len(config.global_zooms)]
            small = settings.redetect and not (is_merged or config.full_tiles)
            request = self._model.searcher.create_request(frame, region, zoom, small=small, template=template)
            tiles.append(Tile(request, region, template))
        return tiles

    def _find_overlapping(self, context: FrameContext, box: ScoredBox) -> list[Hypothesis]:
        return [
            item for item in self._hypotheses if item.box.compute_iou(box) > context.tuning.decoding.same_object_iou
        ]

    def _submit_box(self, context: FrameContext, box: ScoredBox, template: TemplateState) -> None:
        config = context.tuning.redetection
        if box.score < config.min_score:
            return
        (box,) = self._model.appearance.rescore_by_color(context, [box])
        for existing in self._find_overlapping(context, box):
            is_retained = existing.distractor_embedding is not None or existing.log_ratio >= self._compute_threshold(
                context, existing
            )
            if is_retained or box.score < existing.box.score + config.retry_gain:
                return
            self._hypotheses.remove(existing)
        if box.score >= config.min_score:
            self._hypotheses.append(Hypothesis(box, template, self._frame_index))
        if len(self._hypotheses) > config.max_hypotheses:
            self._hypotheses.remove(min(self._hypotheses, key=lambda item: item.box.score))

    def _verify_hypothesis(self, context: FrameContext, hypothesis: Hypothesis, box: ScoredBox) -> None:
        tuning = context.tuning
        if hypothesis not in self._hypotheses:
            return
        if box.score < tuning.redetection.min_score:
            self._hypotheses.remove(hypothesis)
            return
        box = box.clip_to_frame(context.frame)
        features = self._model.encoder.encode_box(context.frame, box)
        if hypothesis.box.compute_distance(box) > tuning.confidence.coasting_distance:
            # It may have moved to another object, which does not inherit the evidence.
            hypothesis.evidence = Evidence()
            hypothesis.distance = math.inf
            hypothesis.is_reference_checked = False
        for other in self._find_overlapping(context, box):
            if other is not hypothesis:
                self._hypotheses.remove(other)
                if other.distractor_embedding is not None:
                    hypothesis.distractor_embedding = other.distractor_embedding
        known = hypothesis.distractor_embedding
        if known is not None and not self._distractors.matches_distractor(context, features.embedding, known):
            hypothesis.distractor_embedding = None
        hypothesis.box = box
        hypothesis.embedding = features.embedding
        hypothesis.frame_index = self._frame_index
        hypothesis.distance = min(hypothesis.distance, *(anchor.compute_distance(box) for anchor in self._anchors))
        if not hypothesis.evidence.sample_count:
            hypothesis.reach_penalty = self._budget.compute_reach_penalty(hypothesis.distance, tuning.acceptance)
        hypothesis.inputs = compute_inputs(self._model, box, features)
        hypothesis.log_ratio = compute_log_ratio(hypothesis.inputs, tuning.verifier)
        hypothesis.evidence = hypothesis.evidence.add_sample(hypothesis.log_ratio, tuning.acceptance)

    def _decide(self, context: FrameContext) -> tuple[Hypothesis | None, bool]:
        """Return the hypothesis to offer, and whether its odds outweigh both absence and all other hypotheses."""
        config = context.tuning.acceptance
        margins = {
            item: item.evidence.compute_lower_bound(config) - self._compute_threshold(context, item)
            for item in self._hypotheses
            if item.evidence.sample_count and item.distractor_embedding is None
        }
        confirmed = [
            item for item in margins if item.is_reference_checked and item.evidence.sample_count >= config.min_count
        ]
        if not (best := max(confirmed, key=margins.__getitem__, default=None)):
            return None, False
        rival_odds = sum(math.exp(min(margin, 100)) for item, margin in margins.items() if item is not best)
        # Only its position can distinguish the target from a distractor that looks the same.
        is_distinct = best.distance < config.reach_radius or bool(
            best.inputs and best.inputs.distractor_margin >= config.min_margin
        )
        is_sufficient = (
            is_distinct and best.frame_index == self._frame_index and margins[best] >= math.log1p(rival_odds)
        )
        return (best if is_sufficient or best.evidence.mean >= config.offer_threshold else None), is_sufficient
