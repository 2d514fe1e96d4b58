"""VOT: `SEQUENCE/color/` and `SEQUENCE/groundtruth.txt`, with boxes, polygons or run-length masks."""

from collections.abc import Iterator
from pathlib import Path

from ..sequence import Sequence
from .base import LoadOptions, build_sequences, find_recording, read_benchmark_table


def detect(directory: Path) -> bool:
    """Before 2018, the images are beside the labels, and only `list.txt` identifies the benchmark."""
    markers = (directory / "color", directory / "sequence", directory.parent / "list.txt")
    return (directory / "groundtruth.txt").is_file() and any(path.exists() for path in markers)


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    table = read_benchmark_table(directory / "groundtruth.txt", options)
    return build_sequences(directory.name, find_recording(directory), table, options)
