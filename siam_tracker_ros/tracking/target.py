"""One target's steps in a frame: predict, search, update and maintain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..engines.base import Engine
from ..errors import InputError
from .association import Observation
from .batching import SearchCoroutine, SearchResponse, run_searches
from .budget import DistractorUpdate, FrameBudget, TemplateUpdate
from .clock import FrameClock
from .context import FrameContext
from .guidance import Guidance
from .long_term.distractors import DistractorTracker
from .long_term.hypothesis import Hypothesis
from .long_term.probation import Gap, IdentityMonitor, Verdict
from .long_term.redetector import Redetector
from .mode import TRANSITIONS, Event, Mode
from .overlay import OverlayFilter
from .scored_box import BoxTransform, ScoredBox
from .short_term.constraint import FlexibleConstraint, compute_feature_distance
from .short_term.local_search import LocalSearch
from .short_term.motion import MotionModel
from .target_model import TargetModel
from .track import Box, State, Track

OcclusionTest = Callable[[str, Box], bool]


class Target:
    def __init__(self, id: str, engine: Engine, context: FrameContext, box: ScoredBox) -> None:
        self.id = id
        self.mode = Mode.TRACKING
        self.box = box
        """The estimate that crops are centered on. Its size changes slowly, as size errors feed back."""
        self.track = Track(id, box.to_box(), State.TRACKING, 1.0)
        self.response: SearchResponse | None = None
        self.guidance = Guidance()
        self._engine = engine
        self._learn_target(context, box)
        self._distractors.store_reference(context, box)
        self._overlay_filter = OverlayFilter(context.frame, box)
        self._clock = FrameClock(context.stamp)
        self._motion = MotionModel()
        self._budget = FrameBudget()
        self._redetector: Redetector | None = None
        self._candidate: Hypothesis | None = None
        self._is_candidate_accepted = False
        self._frame_size = context.frame.width, context.frame.height
        self._first_size = box.context_size
        self._matched_box = box
        self._verified_box = box
        self._predicted_box = box
        self._camera_shift = (0.0, 0.0)
        self._frames_since_update = 0
        self._frames_since_match = 0
        self._miss_count = 0
        self._lost_time = 0.0

    def predict(self, context: FrameContext, homography: np.ndarray | None) -> FrameContext:
        """Advance to a new frame, and return the context for this target's remaining steps."""
        frame = context.frame
        config = context.tuning.motion
        self._budget.start_frame()
        self._clock.advance(context.stamp, config)
        self._distractors.advance_frame(context)
        self._frames_since_update += 1
        self._frames_since_match += self._clock.elapsed_frames
        self._camera_shift = (0.0, 0.0)
        if self._frame_size != (frame.width, frame.height):
            self._rescale(context)
        elif homography is not None:
            before = self.box
            self._transform_boxes(lambda box: box.transform_center(homography))
            frame_count = self._clock.elapsed_frames
            self._camera_shift = (self.box.x - before.x) / frame_count, (self.box.y - before.y) / frame_count
        self._predicted_box = self._motion.predict_box(self._matched_box, self._frames_since_match, config)
        if self.mode is not Mode.LOST:
            self._detect_overlay(context)
        return FrameContext(self._overlay_filter.clean_frame(frame), context.stamp, context.settings)

    def search(self, context: FrameContext) -> SearchCoroutine[Observation]:
        if not self._redetector:
            candidates = yield from self._search_locally(context)
            return Observation(self.id, candidates, self._predicted_box, 1 / (1 + self._miss_count))
        anchors = [self._matched_box, self._predicted_box, self._verified_box]
        result = yield from self._redetector.search(context, anchors, self._frames_since_match, self.guidance)
        self.response = result.response
        self._candidate = result.best
        self._is_candidate_accepted = result.is_sufficient and context.settings.reacquisition == "auto"
        return Observation(self.id, [result.best.box] if result.best else [], self._predicted_box, 0.0)

    def update(self, context: FrameContext, observation: Observation, is_occluded: OcclusionTest | None) -> None:
        """Take one transition, and set `track`."""
        if self.mode is Mode.LOST:
            self._update_lost(context, observation, is_occluded)
            return
        for box in observation.neighbors:
            self._distractors.stop_following(context, box)
        config = context.tuning.confidence
        estimator = self._model.confidence
        candidates = observation.candidates
        confidence = estimator.estimate_confidence(candidates, config, self.box.touches_edge(context.frame))
        if not candidates or confidence < context.settings.lost_threshold:
            self._handle_miss(context, candidates, confidence)
        elif (verdict := self._verify_identity(context, observation, is_occluded)) is Verdict.FAILED:
            self._handle_miss(context, [], 0.0)
        else:
            self._accept_match(context, observation, confidence, verdict is Verdict.PASSED)

    def maintain(self, context: FrameContext) -> None:
        """Run the deferred task, if this frame has a pass to spare."""
        settings = context.settings
        if not (self._budget.has_spare_pass or settings.update_interval == 1) or not (task := self._budget.pop_task()):
            return
        model = self._model
        features = model.encoder.encode_crop(task.crop)
        if isinstance(task, DistractorUpdate):
            self._distractors.add_embedding(task.distractor, features.embedding)
            return
        if settings.flexible_constraint:
            distance = compute_feature_distance(model.encoder.first.levels, features.levels)
            self._constraint.observe_distance(distance, settings.constraint_margin, task.frame_count)
        if task.merge:
            is_verified = self._monitor.check_result(context, task.box, features)
            model.templates.add_result(task.box, features, settings.template_update, is_verified)
            if is_verified:
                model.appearance.add_target(features)
                self._verified_box = task.box

    def confirm_candidate(self) -> None:
        if not self._candidate:
            raise InputError(f"the track {self.id!r} has no candidate to confirm; its state is {self.track.state}")
        self._reacquire(self._candidate)

    def get_verified_hypotheses(self) -> list[Hypothesis]:
        return self._redetector.get_verified_hypotheses() if self._redetector else []

    def _learn_target(self, context: FrameContext, box: ScoredBox) -> None:
        model = self._model = TargetModel(self._engine, context, box)
        if context.settings.second_look:
            run_searches(self._engine, [model.searcher.calibrate_size(context, box)])
        self._local_search = LocalSearch(model.searcher, model.appearance, model.confidence)
        self._distractors = DistractorTracker(model)
        self._monitor = IdentityMonitor(model, self._distractors)
        self._constraint = FlexibleConstraint()

    def _detect_overlay(self, context: FrameContext) -> None:
        """If a newly found overlay is part of the first template, learn the target again without it."""
        config = context.tuning.overlay
        is_found = self._overlay_filter.observe_frame(context.frame, self.box.clip_to_frame(context.frame), config)
        if is_found and (cleaned := self._overlay_filter.clean_first_frame(config)):
            first_frame, first_box = cleaned
            self._learn_target(context._replace(frame=first_frame), first_box)
            self._budget.pop_task()
            self._monitor.start_probation()

    def _transform_boxes(self, transform: BoxTransform) -> None:
        self.box = transform(self.box)
        self._matched_box = transform(self._matched_box)
        self._verified_box = transform(self._verified_box)
        self._distractors.transform_boxes(transform)
        if self._redetector:
            self._redetector.transform_boxes(transform)

    def _rescale(self, context: FrameContext) -> None:
        frame = context.frame
        scales = frame.width / self._frame_size[0], frame.height / self._frame_size[1]
        self._frame_size = frame.width, frame.height
        self._transform_boxes(lambda box: box.rescale(*scales).clip_to_frame(frame))
        self._model.templates.rescale_sizes(*scales)
        self._motion.reset_velocity()
        self._budget.pop_task()
        self._overlay_filter = OverlayFilter(frame, self.box, is_first_frame=False)
        if self._redetector:
            self._redetector = Redetector(self._model, self._distractors)

    def _search_locally(self, context: FrameContext) -> SearchCoroutine[list[ScoredBox]]:
        frame, _, settings = context
        config = settings.tuning.motion
        after_gap = self._clock.elapsed_frames >= config.dropped_gap
        lead = self._clock.elapsed_frames if after_gap else config.prediction_gain
        start = self._motion.predict_box(self.box, lead, config).clip_to_frame(frame)
        relaxation = (
            self._constraint.get_relaxation(settings.constraint_frames) if settings.flexible_constraint else 0.0
        )
        result = yield from self._local_search.search(context, start, relaxation, after_gap)
        self.response = result.response
        self._budget.count_passes(result.pass_count)
        best = result.candidates[0]
        can_mine = self.mode is Mode.TRACKING and not result.is_jump and self._budget.has_spare_pass
        if can_mine and not self._budget.has_task and self._distractors.is_search_due(context, best, result.is_steady):
            self._budget.count_passes()
            if distractor := (yield from self._distractors.search(context, best)):
                crop = self._model.encoder.crop_template(frame, distractor.box)
                self._budget.defer_task(DistractorUpdate(distractor, crop))
        return result.candidates

    def _verify_identity(
        self, context: FrameContext, observation: Observation, is_occluded: OcclusionTest | None
    ) -> Verdict:
        match, *others = observation.candidates
        if is_occluded and is_occluded(self.id, match.to_box()):
            return Verdict.FAILED
        iou = max(match.compute_iou(self._matched_box), match.compute_iou(self._predicted_box))
        gap = Gap.JUMP if iou < context.tuning.probation.jump_iou else Gap.MISS if self._miss_count else Gap.NONE
        if others and gap is Gap.NONE and not observation.neighbors:
            self._distractors.observe_box(context, others[0], match)
        if not self._monitor.needs_verification(context, match, gap):
            return Verdict.PASSED
        return self._monitor.verify_match(context, match, gap)

    def _accept_match(
        self, context: FrameContext, observation: Observation, confidence: float, is_verified: bool
    ) -> None:
        frame, _, settings = context
        tuning = settings.tuning
        match = observation.candidates[0]
        self.mode = TRANSITIONS[self.mode, Event.MATCH if is_verified else Event.PROVISIONAL_MATCH]
        self.box = self.box.interpolate_size(match, settings.size_rate * match.score).clip_to_frame(frame)
        if not observation.neighbors:
            self._motion.observe_move(self._matched_box, self.box, self._frames_since_match, tuning.motion)
        self._matched_box = self.box
        self._frames_since_match = 0
        self._miss_count = 0

        is_confident = confidence >= settings.tracking_threshold
        interval = settings.update_interval
        is_fading = match.score < tuning.appearance.fading_ratio * self._model.confidence.slow_average
        if is_fading and not self.box.touches_edge(frame):
            interval = min(interval, tuning.appearance.fading_interval)
        self._model.confidence.observe_match(match.score, is_confident and is_verified, tuning.confidence)
        self._schedule_template_update(context, interval, merge=is_confident and not observation.neighbors)
        reported = self.box.interpolate_size(match, tuning.size.reported_rate if settings.second_look else 0)
        # The network overestimates the size of a few pixels, and keeps its score when it moves to another such spot.
        is_resolved = self.box.context_size >= min(
            tuning.size.min_context_size, tuning.size.shrink_ratio * self._first_size
        )
        state = State.TRACKING if is_confident and is_verified and is_resolved else State.UNCERTAIN
        self.track = Track(self.id, self._report_box(context, reported), state, confidence, self._get_velocity())

    def _handle_miss(self, context: FrameContext, candidates: list[ScoredBox], confidence: float) -> None:
        frame, _, settings = context
        config = settings.tuning.confidence
        self._miss_count += 1
        self._budget.pop_task()
        self._model.confidence.observe_miss(config)
        is_timeout = self.mode is Mode.COASTING and self._miss_count >= config.max_misses
        self.mode = TRANSITIONS[self.mode, Event.TIMEOUT if is_timeout else Event.MISS]
        if is_timeout:
            self._redetector = Redetector(self._model, self._distractors)
            self._lost_time = self._clock.time
            self.track = Track(self.id, self.box.clip_to_frame(frame).to_box(), State.LOST, confidence)
            return
        center = self._predicted_box
        for peak in candidates[:1]:
            if peak.score >= config.coasting_score and self.box.compute_distance(peak) < config.coasting_distance:
                center = peak
        self.box = self.box.with_center(center).clip_to_frame(frame)
        if settings.flexible_constraint:
            self._schedule_template_update(context, settings.update_interval, merge=False)
        self.track = Track(
            self.id, self._report_box(context, self.box), State.UNCERTAIN, confidence, self._get_velocity()
        )

    def _update_lost(self, context: FrameContext, observation: Observation, is_occluded: OcclusionTest | None) -> None:
        if self._redetector and self._candidate and not observation.candidates:  # It is another target's object.
            self._redetector.mark_distractor(self._candidate)
            self._candidate = None
        candidate = self._candidate
        if (
            candidate
            and self._is_candidate_accepted
            and not (is_occluded and is_occluded(self.id, candidate.box.to_box()))
        ):
            self._reacquire(candidate)
            return
        self.mode = TRANSITIONS[self.mode, Event.MISS]
        self._model.confidence.observe_miss(context.tuning.confidence)
        self.track = replace(
            self.track,
            box=self.box.clip_to_frame(context.frame).to_box(),
            confidence=0.0,
            lost_for=self._clock.time - self._lost_time,
            candidate=candidate.box.to_box() if candidate else None,
        )

    def _reacquire(self, hypothesis: Hypothesis) -> None:
        self.mode = TRANSITIONS[self.mode, Event.MATCH]
        self.box = self._matched_box = self._verified_box = hypothesis.box
        self._model.templates.restore_state(hypothesis.template)
        self._model.confidence.restart_fast_average(hypothesis.box.score)
        self._monitor.reset()
        self._motion.reset_velocity()
        self._redetector = None
        self._candidate = None
        self._frames_since_match = 0
        self._miss_count = 0
        self.track = Track(self.id, self.box.to_box(), State.TRACKING, hypothesis.box.score)

    def _report_box(self, context: FrameContext, box: ScoredBox) -> Box:
        offset = self.guidance.offset
        return (offset.apply_to(box) if offset else box).clip_to_frame(context.frame).to_box()

    def _get_velocity(self) -> tuple[float, float]:
        """Return pixels per second in the image: the target's own motion plus the camera's."""
        (dx, dy), (shift_x, shift_y) = self._motion.velocity, self._camera_shift
        return (dx + shift_x) / self._clock.interval, (dy + shift_y) / self._clock.interval

    def _schedule_template_update(self, context: FrameContext, interval: int, merge: bool) -> None:
        """If an update is due, crop the result now. `maintain` computes its features."""
        if self._frames_since_update >= interval and not self._budget.has_task:
            crop = self._model.encoder.crop_template(context.frame, self.box)
            self._budget.defer_task(TemplateUpdate(self.box, crop, self._frames_since_update, merge))
            self._frames_since_update = 0
