"""YOLO: a text file for each image, beside it or under `labels/` in place of `images/`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...errors import InputError
from ..boxes import compute_bounding_boxes, convert_centers
from ..labels.text import parse_numbers, read_rows, read_text
from .base import FileIndex, Label, LabeledImage, pair_with_images, read_image

MAX_COORDINATE = 1.5
"""Coordinates are fractions of the image size, and may lie slightly outside the image."""


def find_label_files(files: FileIndex) -> list[Path]:
    stems = {image.stem for image in files.images}
    return [path for path in files.select_by_suffix(".txt") if path.stem in stems]


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    description = _read_description(files)
    class_names = _read_class_names(files, description)
    for path, image_path in pair_with_images(label_paths, files.images):
        if not (rows := [row for row in read_rows(path) if any(row.cells) and not row.cells[0].startswith("#")]):
            continue
        image = read_image(image_path)
        labels: list[Label] = []
        for row in rows:
            values = parse_numbers(path, [row], [column for column, cell in enumerate(row.cells) if cell])[0]
            # A box may be followed by a confidence, or by keypoints.
            is_polygon = len(values) > 6 and "kpt_shape" not in description
            coordinates = values[1:] if is_polygon else values[1:5]
            if len(coordinates) < 4 or len(coordinates) % 2 or not np.abs(coordinates).max() <= MAX_COORDINATE:
                raise InputError(
                    f"{path}, line {row.line_number}: expected a class, then cx cy w h or a polygon's points, "
                    "as fractions of the image size"
                )
            points = coordinates.reshape(-1, 2) * image.shape[1::-1]
            box = (compute_bounding_boxes if is_polygon else convert_centers)(points.reshape(1, -1))[0]
            labels.append(
                Label(
                    f"{files.get_relative_name(path)}/{len(labels)}",
                    tuple(box.tolist()),
                    _fill_polygon(points, image) if is_polygon else None,
                    class_names.get(row.cells[0], row.cells[0]),
                )
            )
        yield image, labels


def _fill_polygon(points: np.ndarray, image: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [points.round().astype(np.int32)], (1,))


def _read_description(files: FileIndex) -> dict[str, Any]:
    """Return the content of Ultralytics' data set file, which is usually `data.yaml`."""
    import yaml

    for path in files.select_by_suffix(".yaml", ".yml"):
        try:
            content = yaml.safe_load(read_text(path))
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {error}") from error
        if isinstance(content, dict) and "names" in content:
            return content
    return {}


def _read_class_names(files: FileIndex, description: dict[str, Any]) -> dict[str, str]:
    names = description.get("names")
    if not names:
        paths = [path for path in files.paths if path.name == "classes.txt" or path.suffix == ".names"]
        names = read_text(paths[0]).splitlines() if paths else []
    return {str(id): str(name).strip() for id, name in (names.items() if isinstance(names, dict) else enumerate(names))}
