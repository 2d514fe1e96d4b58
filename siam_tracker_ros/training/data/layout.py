"""Crops a scenario as an imperfect tracker would, which gives the complete description of a sample."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from ...model_store.architecture import Architecture
from .config import LayoutConfig
from .noise import draw_bool, draw_factor, draw_noise
from .scenarios import Moment, MovingObject, Scenario
from .spec import Crosshair, FrameEdge, Placement, SampleSpec, ViewSpec

OUTWARD = np.array([-1, -1, 1, 1])
"""The sign that moves each of x1, y1, x2, y2 away from a box's center."""
LOOSE_BOX_MEAN, LOOSE_BOX_SIGMA = 0.04, 0.04
FIRST_EDGE_SIGMA, RESULT_EDGE_SIGMA = 0.015, 0.045
BOX_ERROR_RANGE = (-0.35, 0.45)
DRIFT_SIGMA = 0.35
CROSSHAIR_COLORS = ((255, 255, 255), (255, 255, 255), (0, 255, 0), (0, 0, 255), (0, 255, 255), (0, 0, 0))


def draw_layout(random: Random, scenario: Scenario, config: LayoutConfig, architecture: Architecture) -> SampleSpec:
    box_error = np.zeros(4)
    if draw_bool(random, config.box_error_probability):
        box_error = OUTWARD * [random.choice((0, random.uniform(*BOX_ERROR_RANGE))) for _ in OUTWARD]
    margins = np.zeros(4)
    if draw_bool(random, config.loose_box_probability):
        margins = OUTWARD * random.gauss(LOOSE_BOX_MEAN, LOOSE_BOX_SIGMA) + draw_noise(random, 4) * RESULT_EDGE_SIGMA
    is_large_scale = draw_bool(random, config.large_scale_probability)
    scale = draw_factor(random, config.large_scale_sigma if is_large_scale else config.scale_sigma)
    search_context_size = architecture.context_size * scale / _compute_growth(box_error)
    # Each other object is rendered once, at the search crop's scale, and pasted into every crop.
    others = [
        replace(other, object=replace(other.object, context_size=other.object.context_size * search_context_size))
        for other in scenario.others
    ]
    drift = _draw_drift(random, scenario, config)
    drifts = drift or [np.zeros(2)] * len(scenario.history)

    def crop_result(moment: Moment, age: int, offset: np.ndarray) -> ViewSpec:
        result_margins = margins + box_error + draw_noise(random, 4) * RESULT_EDGE_SIGMA
        return _add_others(_crop_template(moment, result_margins, offset, architecture), others, age)

    first = _crop_template(
        scenario.first, margins + draw_noise(random, 4) * FIRST_EDGE_SIGMA, np.zeros(2), architecture
    )
    persistent = [
        Placement(other.object, draw_noise(random, 2) * architecture.context_size / 2)
        for other in others
        if not other.is_in_front and draw_bool(random, config.persistent_distractor_probability)
    ]
    first = replace(first, behind=tuple(persistent))
    results = [crop_result(scenario.history[age], age, drifts[age]) for age in range(len(scenario.history) - 1, 0, -1)]
    hard_negative = crop_result(scenario.hard_negative, 1, np.zeros(2)) if architecture.embedding_dim else None

    size = architecture.search_size
    is_large_offset = not drift and draw_bool(random, config.large_offset_probability)
    position = draw_noise(random, 2) * size * (config.large_offset_sigma if is_large_offset else config.offset_sigma)
    position = np.clip(position - drifts[0] * search_context_size, -config.max_offset * size, config.max_offset * size)
    current = scenario.history[0]
    target = Placement(replace(current.target, context_size=search_context_size), position)
    search = _add_others(ViewSpec(size, target, margins, current.background, scenario.is_present), others, 0)
    if draw_bool(random, config.frame_edge_probability):
        edge = FrameEdge(random.randrange(2), draw_bool(random, 0.5), random.uniform(-0.8, 0.65))
        search = replace(search, frame_edge=edge)
    if draw_bool(random, config.crosshair_probability):
        first, search, *results = _add_crosshair(random, [first, search, *results], architecture.context_size)
    return SampleSpec(
        first, tuple(results), hard_negative, search, scenario.is_present, bool(drift), scenario.instance_id
    )


def _compute_growth(margins: np.ndarray) -> float:
    """Return the geometric mean of the factors by which `margins` lengthen a box's sides."""
    return math.sqrt(np.maximum(1 + margins[2:] - margins[:2], 0.3).prod())


def _draw_drift(random: Random, scenario: Scenario, config: LayoutConfig) -> list[np.ndarray] | None:
    """Return the tracker's offset from the target by age, in context sizes, or None if it has not drifted."""
    if not draw_bool(random, config.drift_probability if scenario.is_present else config.absent_drift_probability):
        return None
    if scenario.others and draw_bool(random, config.drift_to_distractor_probability):
        distractor = random.choice(scenario.others)
        return [distractor.get_position(age) for age in range(len(scenario.history))]
    return [draw_noise(random, 2) * DRIFT_SIGMA] * len(scenario.history)


def _crop_template(moment: Moment, margins: np.ndarray, offset: np.ndarray, architecture: Architecture) -> ViewSpec:
    """Center a template on the target's box, after adding `margins` to it and moving it by `offset` context sizes."""
    context_size = architecture.context_size / _compute_growth(margins)
    position = -((margins[:2] + margins[2:]) / 4 + offset) * context_size
    target = Placement(replace(moment.target, context_size=context_size), position)
    return ViewSpec(architecture.template_size, target, margins, moment.background)


def _add_others(view: ViewSpec, others: list[MovingObject], age: int) -> ViewSpec:
    if not others:
        return view
    target = view.target

    def place_layer(is_in_front: bool) -> tuple[Placement, ...]:
        return tuple(
            Placement(other.object, target.position + other.get_position(age) * target.object.context_size)
            for other in others
            if other.is_in_front == is_in_front
        )

    return replace(view, behind=place_layer(False), in_front=place_layer(True))


def _add_crosshair(random: Random, views: list[ViewSpec], context_size: int) -> list[ViewSpec]:
    """A burnt-in overlay stays near the crop center, where the previous box was, while the target moves."""
    center = draw_noise(random, 2) * 0.06 * context_size
    crosshair = Crosshair(
        position=center,
        radius=random.uniform(0.15, 0.7) * context_size,
        gap_ratio=random.choice((0, 0, random.uniform(0.1, 0.5))),
        thickness=max(1, round(random.uniform(0.01, 0.05) * context_size)),
        color=random.choice(CROSSHAIR_COLORS),
        has_ring=draw_bool(random, 0.4),
    )
    jitter = random.choice((0.01, 0.08)) * context_size
    return [
        replace(view, crosshair=replace(crosshair, position=center + draw_noise(random, 2) * jitter)) for view in views
    ]
