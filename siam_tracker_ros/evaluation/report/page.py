"""Renders a report as one HTML page that needs no network."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np

from ...datasets.sequence import Sequence
from .. import metrics, reliability
from ..results import BenchmarkResult
from ..scores import AccuracyScores, Report
from .summary import FIGURE_TITLES
from .timeline import build_timeline

MAX_LISTED_LOSSES = 20


def render_page(report: Report, sequences: list[Sequence], results: BenchmarkResult) -> str:
    accuracies = report.accuracies
    plots = []
    if accuracies:
        plots.append(_render_plot(accuracies, "success", metrics.IOU_THRESHOLDS, "auc", "Overlap threshold"))
        plots.append(
            _render_plot(accuracies, "precision", metrics.PIXEL_THRESHOLDS, "precision", "Center error threshold (px)")
        )
    baseline = next((accuracy.sequences for accuracy in accuracies.values()), {})
    aucs = {name: scores.one_pass.auc for name, scores in baseline.items()}
    timelines = {
        sequence.name: {name: build_timeline(sequence, results[name][sequence.name]) for name in report.trackers}
        for sequence in sorted(sequences, key=lambda sequence: aucs.get(sequence.name, np.inf))
    }
    template = jinja2.Template(Path(__file__).with_name("page.html.j2").read_text("utf-8"), autoescape=True)
    return template.render(
        report=report,
        accuracies=accuracies,
        plots=plots,
        timelines=timelines,
        figure_titles=FIGURE_TITLES,
        off_target_iou=reliability.OFF_TARGET_IOU,
        false_lock_frames=reliability.FALSE_LOCK_FRAMES,
        max_listed_losses=MAX_LISTED_LOSSES,
    )


def _render_plot(
    accuracies: dict[str, AccuracyScores], curve_name: str, thresholds: np.ndarray, score_name: str, x_label: str
) -> str:
    """Return a base64-encoded SVG image."""
    from matplotlib.figure import Figure

    figure = Figure((5.6, 3.9), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(thresholds, accuracy.curves[curve_name])[0] for accuracy in accuracies.values()]
    labels = [f"{name} [{getattr(accuracy.one_pass, score_name):.3f}]" for name, accuracy in accuracies.items()]
    axes.legend(lines, [label.replace("$", r"\$") for label in labels], fontsize=8)
    axes.set(title=curve_name.capitalize(), xlabel=x_label, ylabel="Fraction of frames")
    axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1))
    axes.grid(alpha=0.3)
    figure.savefig(buffer := io.BytesIO(), format="svg")
    return base64.b64encode(buffer.getvalue()).decode()
