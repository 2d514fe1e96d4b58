"""COCO: JSON files with `images` and `annotations`."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...errors import InputError
from ...extras import require_modules
from .base import FileIndex, Label, LabeledImage, logger, read_image, read_json


def find_label_files(files: FileIndex) -> list[Path]:
    """In the official download, `instances_*.json` have the objects; the others have captions, keypoints or stuff."""
    paths = files.select_by_suffix(".json")
    instance_paths = [path for path in paths if path.name.lower().startswith("instances_")]
    return [path for path in instance_paths or paths if _has_coco_keys(path.read_bytes())]


def _has_coco_keys(content: bytes) -> bool:
    return all(key in content for key in (b'"images"', b'"annotations"', b'"bbox"'))


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    images_by_name = defaultdict(list)
    for image_path in files.images:
        images_by_name[image_path.name].append(image_path)
    visited: set[Path] = set()
    for path in label_paths:
        try:
            yield from _read_file(files, path, images_by_name, visited)
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} is not a valid COCO file: missing or invalid field {error}") from error


def _read_file(
    files: FileIndex, path: Path, images_by_name: dict[str, list[Path]], visited: set[Path]
) -> Iterator[LabeledImage]:
    content = read_json(path)
    class_names = {category["id"]: category.get("name", "") for category in content.get("categories", [])}
    objects = defaultdict(list)
    for entry in content["annotations"]:
        if len(entry.get("bbox") or ()) == 4 and not entry.get("iscrowd"):
            objects[entry["image_id"]].append(entry)
    # PureWindowsPath accepts both kinds of separator.
    stated_paths = [PureWindowsPath(record["file_name"]).parts or ("",) for record in content["images"]]
    name_counts = Counter(parts[-1] for parts in stated_paths)
    missing_count = 0
    for record, parts in zip(content["images"], stated_paths, strict=True):
        image_path = _select_image(path, parts, images_by_name[parts[-1]], name_counts[parts[-1]] == 1)
        missing_count += image_path is None
        if image_path is None or image_path in visited:
            continue
        visited.add(image_path)
        image = read_image(image_path)
        height, width = image.shape[:2]
        if (record.get("width") or width, record.get("height") or height) != (width, height):
            logger.warning("Skipped %s: it is %dx%d, but %s states another size", image_path, width, height, path)
            continue
        name = files.get_relative_name(image_path)
        labels = [
            Label(
                f"{name}/{index}",
                tuple(map(float, entry["bbox"])),
                _decode_mask(entry.get("segmentation"), height, width),
                class_names.get(entry.get("category_id"), ""),
            )
            for index, entry in enumerate(objects[record["id"]])
        ]
        yield image, labels
    if missing_count:
        logger.warning("%d of the %d images in %s are missing", missing_count, len(stated_paths), path)


def _select_image(path: Path, parts: tuple[str, ...], candidates: list[Path], is_unique: bool) -> Path | None:
    """Return the candidate that `file_name` denotes. Its directories may be ignored only if its name `is_unique`."""
    matches = [image for image in candidates if image.parts[-len(parts) :] == parts]
    if not matches and is_unique:
        matches = candidates

    def rank(image: Path) -> tuple[bool, int, bool]:
        root = image.parents[len(parts) - 1] if image.parts[-len(parts) :] == parts else image.parent
        shared_depth = len(set(image.parents) & set(path.parents))
        return root == path.parent, shared_depth, root.name in path.stem.replace("-", "_").split("_")

    matches = sorted(matches, key=rank, reverse=True) if len(matches) > 1 else matches
    if len(matches) > 1 and rank(matches[0]) == rank(matches[1]):
        raise InputError(f"{path}: the file_name {'/'.join(parts)} could be either {matches[0]} or {matches[1]}")
    return matches[0] if matches else None


def _decode_mask(segmentation: Any, height: int, width: int) -> np.ndarray | None:
    """Decode polygons, or a compressed or uncompressed run-length encoding."""
    if isinstance(segmentation, list):
        segmentation = [polygon for polygon in segmentation if len(polygon) >= 6]
    if not segmentation:
        return None
    require_modules("torch", "a COCO set with masks", "pycocotools")
    from pycocotools import mask as coco_mask

    if isinstance(segmentation, list):
        segmentation = coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))
    elif list(segmentation["size"]) != [height, width]:
        raise InputError(f"a COCO mask has the size {segmentation['size']}, but its image has {[height, width]}")
    elif isinstance(segmentation["counts"], list):
        segmentation = coco_mask.frPyObjects(segmentation, height, width)
    with warnings.catch_warnings():
        # pycocotools 2.0 uses an array protocol that NumPy 2 deprecates.
        warnings.simplefilter("ignore", DeprecationWarning)
        return np.ascontiguousarray(coco_mask.decode(segmentation))
