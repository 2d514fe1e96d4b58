"""Builds sequences from a recording and a label file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...media.sources.factory import is_bag
from ...media.sources.images import list_images
from ..boxes import compute_bounding_boxes, has_area
from ..labels.alignment import ALL_OBJECTS, NO_ROW, align_rows, gather_rows, select_objects
from ..labels.reader import FileFormat, read_label_table
from ..labels.table import LabelTable
from ..labels.text import read_text
from ..sequence import Recording, Sequence, open_recording

VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"}
IMAGE_DIRECTORY_NAMES = ("img", "color", "imgs", "images", "frames", "img1")


@dataclass(frozen=True)
class LoadOptions:
    topic: str | None = None
    """A bag's image topic."""
    label_format: str | None = None
    object_id: str | None = None
    first_frame_number: int | None = None
    use_model_labels: bool = False


def list_recordings(directory: Path) -> list[Path]:
    """Return the videos and bags in `directory`."""
    children = sorted(child for child in directory.iterdir() if not child.name.startswith("."))
    return [child for child in children if child.suffix.lower() in VIDEO_SUFFIXES or is_bag(child)]


def find_recording(path: Path) -> Recording:
    """Return the one video, bag or image sequence that `path` is or contains."""
    if path.is_file():
        return path
    directories = {child.name.lower(): child for child in sorted(path.iterdir()) if child.is_dir()}
    for name in IMAGE_DIRECTORY_NAMES:
        if name in directories:
            return list_images(directories[name])
    if is_bag(path):
        return path
    recordings: list[Recording] = [*list_recordings(path)]
    if not recordings and (images := list_images(path)):
        return images
    recordings = recordings or [images for child in directories.values() if (images := list_images(child))]
    if len(recordings) != 1:
        raise InputError(f"{path} contains {len(recordings)} videos, bags or image directories; expected one")
    return recordings[0]


def read_integers(path: Path) -> np.ndarray:
    return np.array(re.findall(r"\d+", read_text(path)), float)


def read_flags(path: Path, sequence: Sequence) -> np.ndarray:
    """Return a file's one integer for each frame."""
    flags = read_integers(path)
    if len(flags) != sequence.frame_count:
        raise InputError(f"{path} has {len(flags)} entries, but {sequence.name} has {sequence.frame_count} frames")
    return flags


def remove_boxes(sequence: Sequence, is_absent: np.ndarray) -> np.ndarray:
    """Return the ground truth with the flagged frames absent. The first frame keeps its box for initialization."""
    ground_truth = sequence.ground_truth.copy()
    ground_truth[1:][is_absent[1:]] = np.nan
    return ground_truth


def read_benchmark_table(path: Path, options: LoadOptions) -> LabelTable:
    return read_label_table(path, FileFormat(options.label_format, is_benchmark=True))


def build_sequences(name: str, recording: Recording, table: LabelTable, options: LoadOptions) -> Iterator[Sequence]:
    """Yield a sequence for each object that `options` selects."""
    open_source = partial(open_recording, name, recording, options.topic)
    source = open_source()
    if source.frame_count is None:
        raise InputError(f"{source.name} is live; record it first")
    regions = table.regions.copy()
    regions[~has_area(compute_bounding_boxes(regions))] = np.nan
    if table.states is not None:
        regions[table.states == "lost"] = np.nan
    for object_id, selection in select_objects(table, options.object_id).items():
        row_of_frame = align_rows(table, selection, source.frame_count, open_source, options.first_frame_number)
        is_scored = row_of_frame != NO_ROW
        if table.is_ignored is not None:
            is_scored &= ~gather_rows(table.is_ignored, row_of_frame, False)
        ground_truth = gather_rows(regions, row_of_frame, np.nan)
        warnings = []
        if table.is_model_labeled is not None and (model_count := table.is_model_labeled[selection].sum()):
            treatment = "are scored" if options.use_model_labels else "are not scored; --model-labels includes them"
            warnings.append(
                f"{model_count} of {selection.sum()} rows of {table.path} are model-labelled and {treatment}"
            )
            if not options.use_model_labels:
                is_scored &= ~gather_rows(table.is_model_labeled, row_of_frame, False)
        ground_truth[~is_scored] = np.nan
        if object_id and options.object_id == ALL_OBJECTS and np.isnan(ground_truth).all():
            continue
        yield Sequence(
            f"{name}-{re.sub(r'[^A-Za-z0-9_.-]', '_', object_id)}" if object_id else name,
            recording,
            ground_truth,
            is_scored,
            str(table.path),
            options.topic,
            warnings=tuple(warnings),
        )


def build_unlabeled_sequence(
    name: str, recording: Recording, region: np.ndarray, origin: str, topic: str | None
) -> Sequence:
    """Return a sequence that has a box on its first frame only, and no score."""
    frame_count = open_recording(name, recording, topic).frame_count
    if not frame_count:
        raise InputError(f"{name} has no frames")
    ground_truth = np.full((frame_count, len(region)), np.nan)
    ground_truth[0] = region
    return Sequence(name, recording, ground_truth, np.zeros(frame_count, bool), origin, topic)
