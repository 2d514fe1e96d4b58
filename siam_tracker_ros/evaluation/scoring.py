"""Computes scores from trackers' results."""

import numpy as np

from ..datasets.boxes import compute_ious, has_area
from ..datasets.sequence import Sequence
from . import metrics
from .adapters import TrackerAdapter
from .benchmark_metrics import compute_benchmark_scores
from .eao_ranges import DEFAULT_EAO_YEAR, EAO_RANGES
from .environment import get_hardware, get_versions
from .protocols import ProtocolOptions
from .reliability import compute_reliability, find_losses, summarize_states
from .results import BenchmarkResult, ResetRun, Run, SequenceResult
from .scores import (
    AccuracyScores,
    CurveScores,
    Difference,
    LongTermScores,
    Report,
    ResetScores,
    SequenceScores,
    TrackerScores,
)

BURN_IN_FRAMES = 10


def _compute_sequence_curves(sequence: Sequence, runs: list[Run]) -> dict[str, np.ndarray]:
    frame_indices = np.concatenate([run.frame_indices for run in runs])
    boxes = np.concatenate([run.boxes for run in runs])
    is_counted = (sequence.visible & sequence.is_scored)[frame_indices]
    return metrics.compute_curves(boxes[is_counted], sequence.boxes[frame_indices[is_counted]])


def _summarize(sequence_curves: list[dict[str, np.ndarray]]) -> CurveScores:
    return CurveScores(**metrics.summarize_curves(metrics.average_curves(sequence_curves)))


def _is_scorable(sequence: Sequence, run: Run) -> bool:
    """The initial box alone says nothing about a tracker."""
    is_scored = sequence.is_scored[run.frame_indices]
    return bool(is_scored[1:].any() and (is_scored & sequence.visible[run.frame_indices]).any())


def _build_long_term_input(sequence: Sequence, run: Run) -> metrics.LongTermInput:
    run = run.select_frames(sequence.is_scored[run.frame_indices])
    return metrics.LongTermInput(
        compute_ious(run.boxes, sequence.boxes[run.frame_indices]),
        np.where(has_area(run.boxes), run.confidences, min(-1.0, run.confidences.min())),
        int(sequence.visible[run.frame_indices].sum()),
    )


def _score_resets(runs: list[ResetRun], frame_count: int, eao_range: tuple[int, int]) -> ResetScores:
    ious = [iou for run in runs for iou in run.ious[BURN_IN_FRAMES : -1 if run.has_failed else None]]
    failure_count = sum(run.has_failed for run in runs)
    return ResetScores(
        accuracy=float(np.mean(ious)) if ious else None,
        failures=failure_count,
        robustness=100 * failure_count / frame_count,
        eao=metrics.compute_eao([(np.array(run.ious), run.has_failed) for run in runs], *eao_range),
        eao_range=eao_range,
    )


def score_accuracy(
    sequences: list[Sequence],
    results: dict[str, SequenceResult],
    eao_range: tuple[int, int] = EAO_RANGES[DEFAULT_EAO_YEAR],
) -> AccuracyScores | None:
    """Return None if no sequence has labels after its first frame."""
    entries = [(sequence, results[sequence.name]) for sequence in sequences]
    entries = [(sequence, result) for sequence, result in entries if _is_scorable(sequence, result.one_pass)]
    if not entries:
        return None
    one_pass_curves = {sequence: _compute_sequence_curves(sequence, result.runs[:1]) for sequence, result in entries}
    multi_start_curves = {}
    if any(len(result.runs) > 1 for _, result in entries):
        multi_start_curves = {sequence: _compute_sequence_curves(sequence, result.runs) for sequence, result in entries}
    sequence_scores = {
        sequence.name: SequenceScores(
            one_pass=_summarize([one_pass_curves[sequence]]),
            frame_count=int(sequence.is_scored[result.one_pass.frame_indices].sum()),
            group=sequence.group,
            multi_start_auc=_summarize([multi_start_curves[sequence]]).auc if multi_start_curves else None,
            reliability=compute_reliability([(sequence, result.one_pass)]),
        )
        for sequence, result in entries
    }
    frame_count = sum(scores.frame_count for scores in sequence_scores.values())
    reset_runs = [run for _, result in entries for run in result.reset_runs]
    long_term_inputs = [_build_long_term_input(sequence, result.one_pass) for sequence, result in entries]
    return AccuracyScores(
        one_pass=_summarize(list(one_pass_curves.values())),
        curves=metrics.average_curves(list(one_pass_curves.values())),
        long_term=LongTermScores(**metrics.compute_long_term_scores(long_term_inputs)),
        reliability=compute_reliability([(sequence, result.one_pass) for sequence, result in entries]),
        multi_start=_summarize(list(multi_start_curves.values())) if multi_start_curves else None,
        reset=_score_resets(reset_runs, frame_count, eao_range) if reset_runs else None,
        groups={
            group: _summarize([curves for sequence, curves in one_pass_curves.items() if sequence.group == group])
            for group in sorted({sequence.group for sequence in one_pass_curves} - {""})
        },
        benchmarks=compute_benchmark_scores(entries),
        sequences=sequence_scores,
    )


def _score_tracker(
    adapter: TrackerAdapter, sequences: list[Sequence], results: dict[str, SequenceResult], eao_range: tuple[int, int]
) -> TrackerScores:
    runs = {sequence.name: results[sequence.name].one_pass for sequence in sequences}
    update_seconds = np.concatenate([run.update_seconds[1:] for run in runs.values()])
    is_timed = len(update_seconds) > 0 and not adapter.is_recorded
    return TrackerScores(
        description=adapter.describe(),
        accuracy=score_accuracy(sequences, results, eao_range),
        update_milliseconds=1000 * float(np.median(update_seconds)) if is_timed else None,
        states=summarize_states(list(runs.values())),
        sequence_states={name: summarize_states([run]) for name, run in runs.items()},
        sequence_losses={name: find_losses(run) for name, run in runs.items()},
    )


def _compute_difference(accuracy: AccuracyScores, baseline: AccuracyScores, baseline_name: str) -> Difference:
    is_multi_start = bool(accuracy.multi_start and baseline.multi_start)

    def get_auc(scores: SequenceScores) -> float:
        return scores.multi_start_auc if is_multi_start and scores.multi_start_auc is not None else scores.one_pass.auc

    names = [name for name in accuracy.sequences if name in baseline.sequences]
    differences = np.array([get_auc(accuracy.sequences[name]) - get_auc(baseline.sequences[name]) for name in names])
    interval = metrics.compute_bootstrap_interval(differences) if len(differences) > 1 else None
    return Difference(baseline_name, "starts_auc" if is_multi_start else "auc", float(differences.mean()), interval)


def build_report(
    data_name: str,
    sequences: list[Sequence],
    adapters: list[TrackerAdapter],
    results: BenchmarkResult,
    options: ProtocolOptions,
    eao_range: tuple[int, int],
    input_warnings: list[str],
) -> Report:
    """Differences are from the first adapter."""
    trackers = {
        adapter.name: _score_tracker(adapter, sequences, results[adapter.name], eao_range) for adapter in adapters
    }
    (baseline_name, baseline), *others = trackers.items()
    differences = {
        name: _compute_difference(scores.accuracy, baseline.accuracy, baseline_name)
        for name, scores in others
        if scores.accuracy
        and baseline.accuracy
        and scores.accuracy.sequences.keys() & baseline.accuracy.sequences.keys()
    }
    warnings = {*input_warnings, *(warning for sequence in sequences for warning in sequence.warnings)}
    for tracker_results in results.values():
        warnings.update(warning for result in tracker_results.values() for warning in result.warnings)
    return Report(data_name, options, sorted(warnings), trackers, differences, get_versions(), get_hardware())
