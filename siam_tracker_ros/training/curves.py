"""Writes the history of a run as `history.json` and `curves.png`."""

import json
from pathlib import Path

from matplotlib.figure import Figure

from ..atomic_write import write_atomically

PANELS = (
    {"score": "score loss", "box": "box loss"},
    {"overlap": "training IoU", "validation_overlap": "IoU on a fixed batch", "validation_auc": "validation AUC"},
)


def write_curves(history: list[dict[str, float]], directory: Path) -> None:
    write_atomically(directory / "history.json", json.dumps(history, indent=1).encode())
    figure = Figure((10, 3.6), layout="constrained")
    for axes, labels in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        for key, label in labels.items():
            if points := [(entry["step"], entry[key]) for entry in history if key in entry]:
                axes.plot(*zip(*points, strict=True), ".-", label=label)
        axes.set_xlabel("step")
        axes.legend()
    figure.savefig(directory / "curves.png")
