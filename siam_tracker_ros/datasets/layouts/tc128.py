"""Temple Color 128: `SEQUENCE/img/`, `SEQUENCE_gt.txt`, and the labeled range in `SEQUENCE_frames.txt`."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ...media.sources.images import list_images
from ..sequence import Sequence
from .base import LoadOptions, build_sequences, read_benchmark_table, read_integers


def detect(directory: Path) -> bool:
    return (directory / "img").is_dir() and any(directory.glob("*_frames.txt")) and any(directory.glob("*_gt.txt"))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    table = read_benchmark_table(max(directory.glob("*_gt.txt")), options)
    images = list_images(directory / "img")
    if len(images) != len(table.regions):
        range_path = max(directory.glob("*_frames.txt"))
        if len(bounds := read_integers(range_path)) != 2:
            raise InputError(f"{range_path} must contain the first and the last frame number")
        images = [path for path in images if path.stem.isdecimal() and bounds[0] <= int(path.stem) <= bounds[1]]
    return build_sequences(directory.name, images, table, options)
