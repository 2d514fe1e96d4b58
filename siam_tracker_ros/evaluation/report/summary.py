"""Formats a report's main figures for the terminal."""

from ..reliability import Reliability, StateSummary
from ..scores import AccuracyScores, Difference, Report

MAX_LISTED_GROUPS = 3
FIGURE_TITLES = {
    "auc": "AUC",
    "precision": "precision",
    "normalised_precision": "normalized precision",
    "ao": "AO",
    "sr_50": "SR0.5",
    "sr_75": "SR0.75",
}
"""For the benchmarks' own figures, by their keys in `report.json`."""


def format_summary(report: Report) -> str:
    """Return a line for each tracker, then the details of each."""
    name_width = max(map(len, report.trackers))
    lines = []
    detail_lines = []
    for name, scores in report.trackers.items():
        prefix = f"{name:{name_width}}  "
        if not scores.accuracy:
            lines.append(f"{prefix}nothing to score; {_format_states(scores.states)}")
            continue
        lines.append(prefix + _format_accuracy(scores.accuracy, report.differences.get(name)))
        detail_lines.append(prefix + _format_reliability(scores.accuracy.reliability))
        for benchmark, figures in scores.accuracy.benchmarks.items():
            cells = _format_figures({title: figures.get(key) for key, title in FIGURE_TITLES.items()})
            detail_lines.append(f"{prefix}{benchmark} protocol, {figures['sequence_count']} sequences: {cells}")
    return "\n".join(lines + detail_lines)


def _format_figures(figures: dict[str, float | None]) -> str:
    return "  ".join(f"{title} {value:.3f}" for title, value in figures.items() if value is not None)


def _format_accuracy(accuracy: AccuracyScores, difference: Difference | None) -> str:
    figures = {
        "AUC": accuracy.one_pass.auc,
        "precision": accuracy.one_pass.precision,
        "F": accuracy.long_term.f,
        "all starts": accuracy.multi_start.auc if accuracy.multi_start else None,
        "EAO": accuracy.reset.eao if accuracy.reset else None,
    }
    if len(accuracy.groups) <= MAX_LISTED_GROUPS:
        figures |= {f"{group} AUC": scores.auc for group, scores in accuracy.groups.items()}
    text = _format_figures(figures)
    if difference and difference.interval:
        text += "  {:+.3f} ({:+.3f} to {:+.3f})".format(difference.mean, *difference.interval)
    return text


def _format_reliability(reliability: Reliability) -> str:
    text = (
        f"wrong object {reliability.wrong_object_seconds:.1f} s ({reliability.wrong_tracking_ratio or 0:.1%} of "
        f"tracking)  false locks {reliability.false_locks_per_minute or 0:.2f}/min"
    )
    if reliability.returns:
        text += f"  re-acquired {reliability.reacquisitions} of {reliability.returns} returns"
    if reliability.median_reacquisition_seconds is not None:
        text += f", median {reliability.median_reacquisition_seconds:.2f} s"
    return text


def _format_states(states: StateSummary) -> str:
    ratios = "  ".join(f"{state} {ratio:.1%}" for state, ratio in states.ratios.items())
    return (
        f"{ratios}  mean confidence {states.mean_confidence:.2f}  "
        f"losses {states.loss_count} ({states.lost_seconds:.1f} of {states.seconds:.1f} s)"
    )
