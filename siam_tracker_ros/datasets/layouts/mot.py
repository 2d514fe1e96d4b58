"""MOTChallenge: `SEQUENCE/img1/` and `SEQUENCE/gt/gt.txt`. Each selected object is one sequence."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..sequence import Sequence
from .base import LoadOptions
from .recordings import load_file


def detect(directory: Path) -> bool:
    return (directory / "gt" / "gt.txt").is_file()


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    options = replace(options, label_format=options.label_format or "mot")
    return load_file(directory.name, directory, directory / "gt" / "gt.txt", options)
