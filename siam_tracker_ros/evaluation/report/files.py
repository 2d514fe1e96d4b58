"""Writes `report.json`, `report.html` and each tracker's results by frame."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

from ...atomic_write import write_atomically
from ...datasets.sequence import Sequence
from ..results import BenchmarkResult, Run
from ..scores import Report
from .page import render_page

MAX_DIRECTORY_NAME_LENGTH = 120


def write_report(directory: Path, report: Report, sequences: list[Sequence], results: BenchmarkResult) -> None:
    for tracker_name, tracker_results in results.items():
        box_directory, track_directory = (directory / name / _escape_name(tracker_name) for name in ("boxes", "tracks"))
        box_directory.mkdir(parents=True, exist_ok=True)
        track_directory.mkdir(parents=True, exist_ok=True)
        for sequence in sequences:
            run = tracker_results[sequence.name].one_pass
            rows = np.full((sequence.frame_count, 5), np.nan)
            rows[run.frame_indices] = np.column_stack([run.boxes, run.confidences])
            np.savetxt(box_directory / f"{sequence.name}.txt", rows, "%.4f", ",")
            (track_directory / f"{sequence.name}.csv").write_text(_format_track(run))
    write_atomically(directory / "report.json", json.dumps(report.to_dict(), indent=1, allow_nan=False).encode())
    write_atomically(directory / "report.html", render_page(report, sequences, results).encode())


def _escape_name(name: str) -> str:
    escaped = re.sub(r"[^\w=,.+-]|^\.", "_", name)
    if len(escaped) <= MAX_DIRECTORY_NAME_LENGTH:
        return escaped
    return f"{escaped[:MAX_DIRECTORY_NAME_LENGTH]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _format_track(run: Run) -> str:
    columns = (run.frame_indices, run.stamps, run.boxes, run.states, run.confidences)
    return "frame,stamp,x,y,w,h,state,confidence\n" + "".join(
        f"{index},{stamp:.6f},{x:.3f},{y:.3f},{w:.3f},{h:.3f},{state},{confidence:.4f}\n"
        for index, stamp, (x, y, w, h), state, confidence in zip(*(column.tolist() for column in columns), strict=True)
    )
