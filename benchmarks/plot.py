"""Plots accuracy against speed, from the `report.json` of one `siam-tracker eval` run."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--also", nargs=3, action="append", default=[], metavar=("NAME", "AUC", "MS"))
    arguments = parser.parse_args()
    trackers = json.loads(arguments.report.read_bytes())["trackers"]
    points = {
        name: (tracker["milliseconds"], tracker["auc"]) for name, tracker in trackers.items() if tracker["milliseconds"]
    }
    points |= {name: (float(milliseconds), float(auc)) for name, auc, milliseconds in arguments.also}
    axes = Figure((6.5, 3.8), layout="constrained").subplots()
    for rank, (name, point) in enumerate(sorted(points.items(), key=lambda item: -item[1][1])):
        axes.plot(*point, "o", color="#0969da" if "device" in trackers.get(name, {}) else "#6e7781")
        axes.annotate(name, point, (6, -9 if rank % 2 else 3), textcoords="offset points")
    axes.set(xscale="log", xlabel="Median update on one thread (ms)", ylabel="Success AUC", xmargin=0.25, ymargin=0.1)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.grid(alpha=0.3, which="both")
    axes.figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
