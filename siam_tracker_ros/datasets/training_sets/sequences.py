"""Tracking sequences in any layout that `eval` reads."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..discovery import LoadOptions, find_layouts, find_sequences
from ..labels.alignment import ALL_OBJECTS
from .base import FileIndex, Label, LabeledImage, logger

MAX_FRAMES = 300
"""A sequence with more labeled frames is subsampled to this."""


def find_label_files(files: FileIndex) -> list[Path]:
    return [directory for directory, _ in find_layouts(files.directory)]


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    for sequence in find_sequences(files.directory, options=LoadOptions(object_id=ALL_OBJECTS, use_model_labels=True)):
        visible_indices = np.flatnonzero(sequence.visible)
        selected_indices = set(visible_indices[:: 1 + (len(visible_indices) - 1) // MAX_FRAMES].tolist())
        source = sequence.open()
        for stamped in sequence.read_frames(source):
            if stamped.frame_index in selected_indices:
                box = tuple(sequence.boxes[stamped.frame_index].tolist())
                yield stamped.frame.get_bgr(), [Label(sequence.name, box, class_name=sequence.class_name)]
        for warning in source.warnings:
            logger.warning(warning)
