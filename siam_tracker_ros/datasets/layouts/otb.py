"""OTB and DTB70: `SEQUENCE/img/` and `SEQUENCE/groundtruth_rect.txt`, numbered where there are two targets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...media.sources.images import list_images
from ..sequence import Benchmark, Sequence
from .base import LoadOptions, build_sequences, read_benchmark_table
from .recordings import find_label_files, get_sequence_name

LABELED_FRAMES = {
    "board": slice(697),
    "david": slice(299, 770),
    "diving": slice(215),
    "football1": slice(74),
    "freeman3": slice(460),
    "freeman4": slice(283),
    "twinnings": slice(471),
}
"""Applied only if a sequence has more images than rows."""
TIGER1_FRAME_COUNT, TIGER1_START_INDEX = 354, 5
"""The benchmark's toolkit starts Tiger1 on its sixth frame, and so do published results."""


def detect(directory: Path) -> bool:
    return (directory / "img").is_dir() and any(directory.glob("groundtruth_rect*.txt"))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    paths = find_label_files(directory)
    for path in paths:
        table = read_benchmark_table(path, options)
        images = list_images(directory / "img")
        if len(images) != len(table.regions):
            images = images[LABELED_FRAMES.get(directory.name.lower(), slice(None))]
        for sequence in build_sequences(get_sequence_name(directory, path, len(paths)), images, table, options):
            is_tiger1 = sequence.name.lower() == "tiger1" and sequence.frame_count == TIGER1_FRAME_COUNT
            start_index = TIGER1_START_INDEX if is_tiger1 else 0
            yield replace(
                sequence,
                recording=images[start_index:],
                ground_truth=sequence.ground_truth[start_index:],
                is_scored=sequence.is_scored[start_index:],
                benchmark=Benchmark.OTB,
                # Human4's only target is its second.
                result_names=(get_sequence_name(directory, path, 2),),
            )
