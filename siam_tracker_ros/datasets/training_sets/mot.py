"""MOTChallenge: `SEQUENCE/img1/` and `SEQUENCE/gt/gt.txt`."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...media.sources.images import list_images
from ..labels.text import NUMBER_PATTERN, parse_numbers, read_rows
from .base import FileIndex, Label, LabeledImage, read_image

MIN_VISIBILITY = 0.5
"""MOT also labels occluded people. Training on them would make the occluder the target."""
FLAG_COLUMN, VISIBILITY_COLUMN = 6, 8


def find_label_files(files: FileIndex) -> list[Path]:
    return [path for path in files.paths if path.parts[-2:] == ("gt", "gt.txt") and (path.parents[1] / "img1").is_dir()]


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    for path in label_paths:
        table = _read_table(path)
        images = list_images(path.parents[1] / "img1")
        if len(table) and not 1 <= table[0, 0] <= table[-1, 0] <= len(images):
            raise InputError(
                f"{path} labels frames {table[0, 0]:.0f} to {table[-1, 0]:.0f}, but img1 has frames 1 to {len(images)}"
            )
        frame_numbers = np.arange(1, len(images) + 2)
        bounds: list[int] = table[:, 0].searchsorted(frame_numbers).tolist()
        prefix = files.get_relative_name(path)
        for image_path, (start, end) in zip(images, pairwise(bounds), strict=True):
            objects = table[start:end]
            visible = objects[_get_visibility(objects) >= MIN_VISIBILITY].tolist()
            yield read_image(image_path), [Label(f"{prefix}/{row[1]:.0f}", tuple(row[2:6])) for row in visible]


def _read_table(path: Path) -> np.ndarray:
    """Return the rows in frame order, without those whose flag says to ignore them."""
    rows = [row for row in read_rows(path) if NUMBER_PATTERN.fullmatch(row.cells[0])]
    column_count = max(FLAG_COLUMN, rows[0].count_numbers() if rows else 0)
    table = parse_numbers(path, rows, list(range(column_count)))
    is_ignored: np.ndarray = table[:, FLAG_COLUMN : FLAG_COLUMN + 1] == 0
    table = table[~is_ignored.any(1)]
    order: np.ndarray = np.argsort(table[:, 0], kind="stable")
    return table[order]


def _get_visibility(objects: np.ndarray) -> np.ndarray:
    """MOT16 and later state it in the last of 9 columns. For MOT15, a box with a lower bottom edge occludes."""
    if objects.shape[1] == VISIBILITY_COLUMN + 1 and (objects[:, VISIBILITY_COLUMN] >= 0).all():
        return objects[:, VISIBILITY_COLUMN]
    top_left = objects[:, 2:4]
    bottom_right = top_left + objects[:, 4:6]
    sides: np.ndarray = np.minimum(bottom_right[:, None], bottom_right) - np.maximum(top_left[:, None], top_left)
    intersections: np.ndarray = sides.clip(0).prod(2)
    is_nearer: np.ndarray = bottom_right[:, 1] > bottom_right[:, None, 1]
    occluded_areas: np.ndarray = np.where(is_nearer, intersections, 0).max(1, initial=0)
    areas: np.ndarray = objects[:, 4:6].prod(1)
    return 1 - occluded_areas / np.maximum(areas, 1)
