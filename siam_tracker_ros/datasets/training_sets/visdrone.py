"""VisDrone-DET: `images/NAME.jpg` and `annotations/NAME.txt`."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..labels.text import read_numbers, read_text
from .base import FileIndex, Label, LabeledImage, pair_with_images, read_image

ROW_PATTERN = re.compile(r"\s*(-?\d+,){4}[01],\d+,\d,\d,?\s*$", re.MULTILINE)
"""x, y, w, h, score, category, truncation, occlusion."""
CLASS_NAMES = dict(
    enumerate(
        ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor"), 1
    )
)
"""Category 0 is an ignored region, and 11 is any other object."""
HEAVY_OCCLUSION = 2
DETECTION_SAMPLE_FILES = 10


def find_label_files(files: FileIndex) -> list[Path]:
    paths = [path for path in files.select_by_suffix(".txt") if path.parent.name.lower() == "annotations"]
    return paths if any(ROW_PATTERN.match(read_text(path)) for path in paths[:DETECTION_SAMPLE_FILES]) else []


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    for path, image_path in pair_with_images(label_paths, files.images):
        name = files.get_relative_name(path)
        rows = read_numbers(path, list(range(8))).tolist()
        labels = [
            Label(f"{name}/{index}", tuple(box), class_name=CLASS_NAMES[category])
            for index, (*box, score, category, _, occlusion) in enumerate(rows)
            if score and category in CLASS_NAMES and occlusion < HEAVY_OCCLUSION
        ]
        yield read_image(image_path), labels
