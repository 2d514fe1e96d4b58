"""Pascal VOC: an XML file for each image, and optionally `SegmentationObject/`."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ...errors import InputError
from ..boxes import compute_ious
from ..labels.text import read_text, read_xml
from .base import FileIndex, Label, LabeledImage, pair_with_images, read_image, read_index_mask
from .masks import is_mask_file, split_instances

MIN_MASK_IOU = 0.5
"""Between an object's box and the bounding box of its mask."""
DETECTION_SAMPLE_FILES = 10


def find_label_files(files: FileIndex) -> list[Path]:
    paths = files.select_by_suffix(".xml")
    is_voc = any(re.search(r"<annotation[\s>]", read_text(path)) for path in paths[:DETECTION_SAMPLE_FILES])
    return paths if is_voc else []


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    photos = [path for path in files.images if not is_mask_file(files, path)]
    for path, image_path in pair_with_images(label_paths, photos):
        objects = _read_objects(path)
        image = read_image(image_path)
        mask_path = path.parent.with_name("SegmentationObject") / f"{path.stem}.png"
        masks = list(split_instances(read_index_mask(mask_path, image)).values()) if mask_path.is_file() else []
        mask_boxes = np.array([cv2.boundingRect(mask) for mask in masks], float).reshape(-1, 4)
        name = files.get_relative_name(path)
        labels = []
        for index, (class_name, box) in enumerate(objects):
            ious = compute_ious(mask_boxes, np.array([box]))
            mask = masks[ious.argmax()] if ious.max(initial=0) >= MIN_MASK_IOU else None
            labels.append(Label(f"{name}/{index}", box, mask, class_name))
        yield image, labels


def _read_objects(path: Path) -> list[tuple[str, tuple[float, ...]]]:
    """VOC's corners are inclusive pixel indices that count from 1."""
    objects: list[tuple[str, tuple[float, ...]]] = []
    for element in read_xml(path).iter("object"):
        class_name = element.findtext("name", "").strip()
        if class_name.lower() == "dontcare" or element.find("bndbox") is None:
            continue
        try:
            x1, y1, x2, y2 = (float(element.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax"))
        except ValueError as error:
            raise InputError(f"{path}: a bndbox needs numbers in xmin, ymin, xmax and ymax") from error
        objects.append((class_name, (x1 - 1, y1 - 1, x2 - x1 + 1, y2 - y1 + 1)))
    return objects
