"""The types and file look-ups that the readers of training sets share."""

import json
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...media.decoding import decode_file
from ...media.sources.images import IMAGE_SUFFIXES, sort_naturally

logger = logging.getLogger("siam_tracker_ros")


@dataclass(frozen=True)
class Label:
    identity: str
    """Labels with one identity show one object, in the order of their images."""
    box: tuple[float, ...]
    """x, y, w, h in pixels."""
    mask: np.ndarray | None = None
    """uint8 of the image's size: 1 on the object, 0 elsewhere."""
    class_name: str = ""


LabeledImage = tuple[np.ndarray, list[Label]]


class FileIndex:
    """The files under a directory in natural order, without hidden ones. Symbolic links are followed."""

    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise InputError(f"{directory} is not a directory")
        self.directory = directory.resolve()
        self.paths = sort_naturally(self._walk())

    def _walk(self) -> Iterator[Path]:
        visited = set()
        for parent, directory_names, file_names in os.walk(self.directory, followlinks=True):
            if (real_path := os.path.realpath(parent)) in visited:
                directory_names.clear()
                continue
            visited.add(real_path)
            directory_names[:] = sorted(name for name in directory_names if not name.startswith((".", "__MACOSX")))
            yield from (Path(parent, name) for name in file_names if not name.startswith("."))

    def select_by_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.paths if path.suffix.lower() in suffixes]

    @cached_property
    def images(self) -> list[Path]:
        return self.select_by_suffix(*IMAGE_SUFFIXES)

    def get_relative_name(self, path: Path) -> str:
        return path.relative_to(self.directory).as_posix()


def pair_with_images(label_paths: list[Path], images: list[Path], stem_suffix: str = "") -> list[tuple[Path, Path]]:
    """Return (label file, image) pairs with the same stem, apart from `stem_suffix` on the label file's.

    If a stem occurs more than once, the two paths may differ in one directory, as `labels/val` and `images/val` do.
    """
    images_by_stem = defaultdict(list)
    for image in images:
        images_by_stem[image.stem].append(image)
    stems = [path.stem.removesuffix(stem_suffix) for path in label_paths]
    stem_counts = Counter(stems)
    image_by_location = {(image.parent, image.stem): image for image in images}
    parallel_directories = _map_parallel_directories(
        {path.parent for path in label_paths}, {image.parent for image in images}
    )
    pairs = []
    for path, stem in zip(label_paths, stems, strict=True):
        candidates = images_by_stem[stem]
        if len(candidates) > 1 or stem_counts[stem] > 1:
            locations = [(directory, stem) for directory in sorted(parallel_directories[path.parent])]
            candidates = [image_by_location[location] for location in locations if location in image_by_location]
        if len(candidates) > 1:
            raise InputError(f"{path} could label either {candidates[0]} or {candidates[1]}; remove one of them")
        pairs += [(path, image) for image in candidates]
    return pairs


def _list_path_patterns(directory: Path) -> list[tuple[str, ...]]:
    """Return the path with a wildcard in place of each component, and with one before or after each."""
    parts = directory.parts
    replacements = [(*parts[:index], "*", *parts[index + 1 :]) for index in range(len(parts))]
    insertions = [(*parts[:index], "*", *parts[index:]) for index in range(len(parts) + 1)]
    return replacements + insertions


def _map_parallel_directories(directories: set[Path], image_directories: set[Path]) -> dict[Path, set[Path]]:
    """For each directory, return itself if it has images, or those that differ from it in one path component."""
    by_pattern = defaultdict(set)
    for directory in image_directories:
        for pattern in _list_path_patterns(directory):
            by_pattern[pattern].add(directory)
    return {
        directory: {directory}
        if directory in image_directories
        else {match for pattern in _list_path_patterns(directory) for match in by_pattern[pattern]}
        for directory in directories
    }


def read_image(path: Path) -> np.ndarray:
    try:
        return decode_file(path.read_bytes()).get_bgr()
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def read_index_mask(path: Path, image: np.ndarray) -> np.ndarray:
    """Return a mask's palette indices or gray values. OpenCV would convert palette indices to colors."""
    from PIL import Image

    try:
        with Image.open(path) as file:
            values = np.asarray(file if file.mode in ("P", "I", "I;16") else file.convert("L"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if values.shape != image.shape[:2]:
        raise InputError(
            f"{path} is {values.shape[1]}x{values.shape[0]}, but its image is {image.shape[1]}x{image.shape[0]}"
        )
    return values


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
