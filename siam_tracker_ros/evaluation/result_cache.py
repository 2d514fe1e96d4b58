"""Stores finished sequences, so that an interrupted evaluation resumes."""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np

from ..atomic_write import write_atomically
from ..datasets.sequence import Sequence
from .adapters import TrackerAdapter, hash_files
from .environment import get_versions
from .protocols import ProtocolOptions
from .results import FailureImage, ResetRun, Run, SequenceResult


@cache
def _hash_code() -> str:
    return hash_files(sorted(Path(__file__).parents[1].rglob("*.py")))


def hash_tracker(adapter: TrackerAdapter, options: ProtocolOptions) -> str:
    content = [_hash_code(), get_versions(), asdict(adapter.describe()), asdict(options)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def hash_sequence(sequence: Sequence) -> str:
    files = [(str(path), (status := path.stat()).st_size, status.st_mtime_ns) for path in sequence.list_files()]
    content = repr((sequence.name, sequence.topic, files)).encode() + sequence.ground_truth.tobytes()
    return hashlib.sha256(content).hexdigest()


def get_result_path(directory: Path, tracker_hash: str, sequence_hash: str) -> Path:
    return directory / f"{hashlib.sha256((tracker_hash + sequence_hash).encode()).hexdigest()[:24]}.json"


def save_result(path: Path, result: SequenceResult) -> None:
    write_atomically(path, json.dumps(asdict(result), default=np.ndarray.tolist).encode())


def load_result(path: Path) -> SequenceResult | None:
    """Return None if the file is missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        return SequenceResult(
            [Run(**{name: np.array(values) for name, values in run.items()}) for run in stored["runs"]],
            tuple(stored["image_size"]),
            [ResetRun(**run) for run in stored["reset_runs"]],
            [FailureImage(*image) for image in stored["failure_images"]],
            stored["warnings"],
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
