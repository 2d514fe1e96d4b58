"""Need for Speed: `SEQUENCE/RATE/SEQUENCE/` and `SEQUENCE/RATE/SEQUENCE.txt`, at 30 or 240 fps."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...media.sources.images import list_images
from ..boxes import convert_corners
from ..labels.table import LabelTable
from ..labels.text import read_numbers
from ..sequence import Sequence
from .base import LoadOptions, build_sequences

FRAME_RATES = ("30", "240")
"""In order of preference."""
CORNER_COLUMNS = [1, 2, 3, 4]
RATE_RATIO = 8


def _find_label_files(directory: Path) -> list[Path]:
    return [path for rate in FRAME_RATES if (path := directory / rate / f"{directory.name}.txt").is_file()]


def detect(directory: Path) -> bool:
    return bool(_find_label_files(directory))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    path = _find_label_files(directory)[0]
    images = list_images(path.parent / directory.name)
    boxes = convert_corners(read_numbers(path, CORNER_COLUMNS))
    # The 30 fps directories have the 240 fps labels, and some sequences have one frame or one row too many.
    if len(boxes) > (RATE_RATIO - 1) * len(images):
        boxes = boxes[::RATE_RATIO]
    if abs(len(boxes) - len(images)) == 1:
        boxes = boxes[: len(images)]
        images = images[: len(boxes)]
    for sequence in build_sequences(directory.name, images, LabelTable(path, boxes), options):
        yield replace(sequence, result_names=(f"nfs_{sequence.name}",))
