"""The figures that papers report for benchmarks whose toolkit differs from the common one-pass protocol."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..datasets.boxes import compute_ious, has_area
from ..datasets.sequence import Benchmark, Sequence
from . import metrics
from .results import SequenceResult

ScoredSequences = list[tuple[Sequence, SequenceResult]]
NORMALIZED_PRECISION_INDEX = 20
"""The threshold 0.2."""


def compute_got10k_scores(entries: ScoredSequences) -> dict[str, float]:
    """Return average overlap and success rates, pooled over the visible frames after the first, inside the image."""
    ious = []
    for sequence, result in entries:
        run = result.one_pass
        run = run.select_frames((sequence.visible & sequence.is_scored)[run.frame_indices])
        true_boxes = sequence.boxes[run.frame_indices]
        ious.append(compute_ious(_clip(run.boxes, result.image_size), _clip(true_boxes, result.image_size)))
    pooled = np.concatenate(ious)
    return {"ao": float(pooled.mean()), "sr_50": float((pooled > 0.5).mean()), "sr_75": float((pooled > 0.75).mean())}


def _clip(boxes: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    """As GOT-10k's toolkit does, move the corner into the image first, and then limit the size."""
    corners = boxes[:, :2].clip(0, image_size)
    return np.hstack([corners, boxes[:, 2:].clip(0, np.subtract(image_size, corners))])


def compute_all_frame_scores(entries: ScoredSequences, is_absence_precise: bool) -> dict[str, float]:
    """Return figures over all frames. An absent frame is a miss in the success plot.

    In the precision plots, it is a miss in LaSOT's toolkit and a hit in UAV123's (`is_absence_precise`).
    """
    sequence_curves = []
    for sequence, result in entries:
        run = result.one_pass
        # The toolkits replace an invalid box with the previous one.
        valid_positions = np.maximum.accumulate(np.where(has_area(run.boxes), np.arange(len(run.boxes)), 0))
        curves = metrics.compute_curves(run.boxes[valid_positions], sequence.boxes[run.frame_indices])
        if is_absence_precise:
            for name in ("precision", "normalised"):
                curves[name] += (~sequence.visible[run.frame_indices]).mean()
        sequence_curves.append(curves)
    curves = metrics.average_curves(sequence_curves)
    normalized_precision = float(curves["normalised"][NORMALIZED_PRECISION_INDEX])
    return metrics.summarize_curves(curves) | {"normalised_precision": normalized_precision}


BENCHMARK_METRICS: dict[Benchmark, Callable[[ScoredSequences], dict[str, float]]] = {
    Benchmark.GOT10K: compute_got10k_scores,
    Benchmark.LASOT: partial(compute_all_frame_scores, is_absence_precise=False),
    Benchmark.UAV123: partial(compute_all_frame_scores, is_absence_precise=True),
    Benchmark.UAV123_10FPS: partial(compute_all_frame_scores, is_absence_precise=True),
    Benchmark.UAV20L: partial(compute_all_frame_scores, is_absence_precise=True),
}


def compute_benchmark_scores(entries: ScoredSequences) -> dict[str, dict[str, float]]:
    """Return each benchmark's own figures, and the number of its sequences, by the benchmark's name."""
    return {
        benchmark.value: compute_scores(members) | {"sequence_count": len(members)}
        for benchmark, compute_scores in BENCHMARK_METRICS.items()
        if (members := [entry for entry in entries if entry[0].benchmark is benchmark])
    }
