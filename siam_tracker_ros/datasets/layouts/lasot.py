"""LaSOT: `CLASS/CLASS-N/img/`, `groundtruth.txt`, `full_occlusion.txt` and `out_of_view.txt`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..sequence import Benchmark, Sequence
from .base import LoadOptions, build_sequences, find_recording, read_benchmark_table, read_flags, remove_boxes

ABSENCE_FILE_NAMES = ("full_occlusion.txt", "out_of_view.txt")


def _find_absence_files(directory: Path) -> list[Path]:
    return [directory / name for name in ABSENCE_FILE_NAMES if (directory / name).is_file()]


def detect(directory: Path) -> bool:
    return (directory / "groundtruth.txt").is_file() and bool(_find_absence_files(directory))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    table = read_benchmark_table(directory / "groundtruth.txt", options)
    for sequence in build_sequences(directory.name, find_recording(directory), table, options):
        is_absent = np.any([read_flags(path, sequence) for path in _find_absence_files(directory)], axis=0)
        yield replace(
            sequence,
            ground_truth=remove_boxes(sequence, is_absent),
            benchmark=Benchmark.LASOT,
            class_name=directory.name.rpartition("-")[0],
        )
