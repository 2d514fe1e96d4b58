"""GOT-10k: `SEQUENCE/*.jpg`, `groundtruth.txt`, `cover.label` and `meta_info.ini`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..labels.text import read_text
from ..sequence import Benchmark, Sequence
from .base import (
    LoadOptions,
    build_sequences,
    build_unlabeled_sequence,
    find_recording,
    read_benchmark_table,
    read_flags,
    remove_boxes,
)


def detect(directory: Path) -> bool:
    if not (path := directory / "groundtruth.txt").is_file():
        return False
    # The test split has the first box only.
    return (directory / "cover.label").is_file() or (
        (directory.name.startswith("GOT-10k_Test") or (directory.parent / "list.txt").is_file())
        and len(read_text(path).strip().splitlines()) == 1
    )


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    recording = find_recording(directory)
    table = read_benchmark_table(directory / "groundtruth.txt", options)
    if not (directory / "cover.label").is_file():
        yield build_unlabeled_sequence(directory.name, recording, table.regions[0], str(table.path), options.topic)
        return
    for sequence in build_sequences(directory.name, recording, table, options):
        yield replace(
            sequence,
            ground_truth=remove_boxes(sequence, read_flags(directory / "cover.label", sequence) == 0),
            is_scored=np.arange(sequence.frame_count) > 0,
            benchmark=Benchmark.GOT10K,
            class_name=_read_class_name(directory / "meta_info.ini"),
        )


def _read_class_name(path: Path) -> str:
    match = re.search(r"^object_class:(.*)$", read_text(path), re.MULTILINE) if path.is_file() else None
    return match[1].strip() if match else ""
