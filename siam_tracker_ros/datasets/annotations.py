"""Detects the format of a training set and reads its labeled images."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .training_sets import clips, coco, masks, mot, sequences, visdrone, voc, yolo
from .training_sets.base import FileIndex, Label, LabeledImage

__all__ = ["Label", "LabeledImage", "detect_format", "read_annotations"]


class TrainingFormat(NamedTuple):
    name: str
    find_label_files: Callable[[FileIndex], list[Path]]
    read_images: Callable[[FileIndex, list[Path]], Iterator[LabeledImage]]


FORMATS = (
    TrainingFormat("video clips", clips.find_label_files, clips.read_images),
    TrainingFormat("MOT", mot.find_label_files, mot.read_images),
    TrainingFormat("tracking sequences", sequences.find_label_files, sequences.read_images),
    TrainingFormat("VisDrone-DET", visdrone.find_label_files, visdrone.read_images),
    TrainingFormat("COCO", coco.find_label_files, coco.read_images),
    TrainingFormat("Pascal VOC", voc.find_label_files, voc.read_images),
    TrainingFormat("images and masks", masks.find_label_files, masks.read_images),
    TrainingFormat("YOLO", yolo.find_label_files, yolo.read_images),
)
"""The first format with label files in a directory is used."""


def detect_format(directory: Path) -> str:
    """Return the name of the format that `read_annotations` reads `directory` in."""
    return _select_format(FileIndex(directory))[0].name


def read_annotations(directory: Path) -> Iterator[LabeledImage]:
    """Yield each BGR image with its labels. The frames of a clip are consecutive and in order."""
    files = FileIndex(directory)
    training_format, label_paths = _select_format(files)
    return training_format.read_images(files, label_paths)


def _select_format(files: FileIndex) -> tuple[TrainingFormat, list[Path]]:
    for training_format in FORMATS:
        if label_paths := training_format.find_label_files(files):
            return training_format, label_paths
    raise InputError(f"found no labeled objects in {files.directory}; docs/datasets.md lists the formats")
