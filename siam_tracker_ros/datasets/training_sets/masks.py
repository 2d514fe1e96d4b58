"""Images with PNG masks of the same stem, as in DUTS, DAVIS and Penn-Fudan."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from .base import FileIndex, Label, LabeledImage, pair_with_images, read_image, read_index_mask

MASK_DIRECTORY_PATTERN = re.compile(r"mask|annotation|segmentation(object|class)", re.IGNORECASE)
SPLIT_NAME_PATTERN = re.compile(r"(train|val|test)(ing|id|idation|val)?[-_]?(\d{4})?", re.IGNORECASE)
VOID_VALUE = 255
FOREGROUND_THRESHOLD = 128
MAX_SECOND_COMPONENT_RATIO = 0.03


def is_mask_file(files: FileIndex, path: Path) -> bool:
    return path.suffix.lower() == ".png" and bool(MASK_DIRECTORY_PATTERN.search(files.get_relative_name(path.parent)))


def find_label_files(files: FileIndex) -> list[Path]:
    paths = [path for path in files.images if is_mask_file(files, path)]
    return [path for path in paths if path.parent.name != "SegmentationClass"] or paths


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    photos = [path for path in files.images if not is_mask_file(files, path)]
    for path, image_path in pair_with_images(label_paths, photos, stem_suffix="_mask"):
        image = read_image(image_path)
        values = read_index_mask(path, image)
        is_clip = path.parent.name == image_path.parent.name and not SPLIT_NAME_PATTERN.fullmatch(path.parent.name)
        if _has_instance_ids(path, values):
            masks = split_instances(values)
        else:
            foreground = (values >= FOREGROUND_THRESHOLD).view(np.uint8)
            masks = {1: foreground} if foreground.any() and (is_clip or _is_one_component(foreground)) else {}
        name = files.get_relative_name(path.parent if is_clip else path)
        yield image, [Label(f"{name}/{id}", tuple(cv2.boundingRect(mask)), mask) for id, mask in masks.items()]


def _has_instance_ids(path: Path, values: np.ndarray) -> bool:
    from PIL import Image

    with Image.open(path) as file:
        return file.mode == "P" or bool(values.max() < FOREGROUND_THRESHOLD)


def split_instances(values: np.ndarray) -> dict[int, np.ndarray]:
    """Return a binary mask for each value other than background and void."""
    instance_ids = np.flatnonzero(np.bincount(values.ravel())[1:VOID_VALUE]) + 1
    return {int(id): (values == id).view(np.uint8) for id in instance_ids}


def _is_one_component(mask: np.ndarray) -> bool:
    """A foreground mask of several objects would train the box to include neighboring objects."""
    areas = np.sort(cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA])
    return len(areas) == 1 or bool(areas[-2] < MAX_SECOND_COMPONENT_RATIO * areas[-1])
