"""Finds the labeled sequences in a benchmark, a directory of recordings or one recording."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..media.sources.factory import is_bag
from ..media.sources.images import sort_naturally
from ..tracking.track import Box
from .layouts import got10k, lasot, mot, nfs, otb, recordings, tc128, uav123, vot
from .layouts.base import LoadOptions, build_unlabeled_sequence, find_recording
from .sequence import Sequence

__all__ = ["LoadOptions", "find_layouts", "find_sequences", "load_unlabeled_recording"]

MAX_DEPTH = 4


class Layout(NamedTuple):
    detect: Callable[[Path], bool]
    load: Callable[[Path, LoadOptions], Iterator[Sequence]]


LAYOUTS = tuple(
    Layout(module.detect, module.load) for module in (uav123, nfs, mot, got10k, lasot, tc128, otb, vot, recordings)
)
"""The first layout that detects a directory loads it."""


def find_sequences(path: Path, labels: str | None = None, options: LoadOptions | None = None) -> list[Sequence]:
    """`labels` is a file or a bag's topic, if `path` is one video, image directory or bag."""
    options = options or LoadOptions()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    path = path.resolve()
    sequences = _load_labeled_recording(path, labels, options) if labels else _discover(path, options)
    if not sequences:
        raise InputError(
            f"found no labeled sequences in {path}; docs/datasets.md lists the layouts. For one recording, pass "
            "--truth FILE, or --box X,Y,W,H to evaluate without labels"
        )
    return _make_names_unique(sequences)


def load_unlabeled_recording(path: Path, box: Box, topic: str | None) -> Sequence:
    path = path.resolve()
    return build_unlabeled_sequence(path.stem, find_recording(path), np.array(box), "--box", topic)


def find_layouts(directory: Path, depth: int = 0) -> Iterator[tuple[Path, Layout]]:
    """Yield each directory that has a known layout."""
    if layout := next((layout for layout in LAYOUTS if layout.detect(directory)), None):
        yield directory, layout
    elif depth < MAX_DEPTH:
        for child in sort_naturally(child for child in directory.iterdir() if child.is_dir()):
            if not child.name.startswith((".", "__MACOSX")):
                yield from find_layouts(child, depth + 1)


def _load_labeled_recording(path: Path, labels: str, options: LoadOptions) -> list[Sequence]:
    if Path(labels).is_file():
        return list(recordings.load_file(path.stem, path, Path(labels), options))
    if not is_bag(path):
        raise InputError(f"the ground truth {labels} does not exist")
    return _load_bag(path, labels, options)


def _discover(path: Path, options: LoadOptions) -> list[Sequence]:
    sequences = []
    for directory, layout in find_layouts(path) if path.is_dir() else ():
        group = "/".join(directory.relative_to(path).parts[:-1])
        sequences += [replace(sequence, group=sequence.group or group) for sequence in layout.load(directory, options)]
    if sequences:
        return sequences
    label_paths = recordings.find_label_files_beside(path)
    if len(label_paths) > 1:
        raise InputError(f"choose the labels of {path} with --truth: {', '.join(map(str, label_paths))}")
    if label_paths:
        return _load_labeled_recording(path, str(label_paths[0]), options)
    return _load_bag(path, None, options) if is_bag(path) else []


def _load_bag(path: Path, label_topic: str | None, options: LoadOptions) -> list[Sequence]:
    from .layouts.rosbag import load_bag

    sequence = load_bag(path, label_topic, options)
    return [sequence] if sequence else []


def _make_names_unique(sequences: list[Sequence]) -> list[Sequence]:
    counts = Counter(sequence.name for sequence in sequences)
    sequences = [
        replace(
            sequence,
            name=f"{sequence.group}-{sequence.name}".replace("/", "-"),
            result_names=(sequence.name, *sequence.result_names),
        )
        if counts[sequence.name] > 1 and sequence.group
        else sequence
        for sequence in sequences
    ]
    name, count = Counter(sequence.name for sequence in sequences).most_common(1)[0]
    if count > 1:
        origins = ", ".join(sequence.label_origin for sequence in sequences if sequence.name == name)
        raise InputError(f"several sequences are named {name}: {origins}")
    return sequences
