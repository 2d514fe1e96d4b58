"""Stores every labeled object, with its surroundings, in a memory-mapped file at training resolution."""

import hashlib
import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import BinaryIO

import cv2
import numpy as np
from tqdm import tqdm

from ...atomic_write import write_atomically
from ...datasets.annotations import Label, read_annotations
from ...errors import InputError
from ...tracking.crop import compute_context_size

CACHE_VERSION = 2
"""Part of the cache key. Increase it when the readers or the stored content change."""
SCALE_STEP = 1.6
"""Objects are downscaled by a power of this, to between 1 and `SCALE_STEP` times the network's context size."""
SURROUNDINGS_RADIUS = 1.9
"""Extent of the stored pixels from an object's center, in context sizes."""
MIN_BOX_SIDE = 6
MIN_VISIBLE_RATIO = 0.6
BACKGROUND_AREA = 512 * 384
MIN_BACKGROUND_SCALE = 0.4
MAX_BACKGROUND_COUNT = 2500
VIDEO_BACKGROUND_INTERVAL = 16
PLAIN_BACKGROUND_DETAIL = 6.5
"""Median absolute Laplacian, in gray levels. ETH-80's studio backgrounds have 5, and ordinary photos 8 or more."""

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).round(9)
_ROUNDED_SQUARE = np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.7 / 2


@dataclass(eq=False)
class ObjectCrop:
    """One view of an object."""

    pixels: np.ndarray
    """BGR, with the mask as a fourth channel if there is one."""
    box: tuple[float, ...]
    """x, y, width and height in `pixels`."""
    class_name: str = ""
    image_box: tuple[float, ...] = ()
    """The box in the labeled image."""
    image_objects: list["ObjectCrop"] = field(default_factory=list, repr=False)
    """All objects of that image, including this one."""

    @property
    def has_mask(self) -> bool:
        return self.pixels.shape[2] == 4

    @property
    def center(self) -> np.ndarray:
        x, y, width, height = self.box
        return np.array([x + width / 2, y + height / 2])

    @cached_property
    def outline(self) -> np.ndarray:
        """Points around the object, relative to its center, whose bounds give its box after a warp."""
        size = self.box[2:]
        if self.has_mask:
            mask = (self.pixels[..., 3] > 127).view(np.uint8)
            if contours := cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                hull = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)
                return ((hull - hull.min(0)) / np.maximum(np.ptp(hull, axis=0), 1) - 0.5) * size
        return _ROUNDED_SQUARE * size


Clip = list[ObjectCrop]
"""The views of one object in time order: one for a still image, several for a video."""


@dataclass
class ObjectCache:
    """One data set."""

    clips: list[Clip]
    backgrounds: list[np.ndarray]
    image_count: int

    @cached_property
    def has_plain_background(self) -> bool:
        """Whether the objects have masks and plain studio backgrounds, against which tracking is trivial."""
        crops = [clip[0] for clip in self.clips[:: 1 + len(self.clips) // 50]]
        return all(crop.has_mask for crop in crops) and median(map(_measure_detail, crops)) < PLAIN_BACKGROUND_DETAIL

    def summarize(self) -> str:
        crops = [crop for clip in self.clips for crop in clip]
        video_count = sum(len(clip) > 1 for clip in self.clips)
        width, height = np.median([crop.image_box[2:] for crop in crops], axis=0)
        return (
            f"{self.image_count} images, {len(self.clips)} objects ({video_count} in video), {len(crops)} boxes "
            f"({sum(crop.has_mask for crop in crops)} with masks), median box {width:.0f}x{height:.0f} px"
        )


def _measure_detail(crop: ObjectCrop) -> float:
    edges = np.abs(cv2.Laplacian(crop.pixels[..., 1], cv2.CV_16S))[crop.pixels[..., 3] == 0]
    return float(np.median(edges)) if edges.size else 0.0


def load_object_cache(directory: Path, cache_directory: Path, context_size: int) -> ObjectCache:
    """Read one data set, from `cache_directory` if none of its files has changed."""
    stem = cache_directory / _compute_cache_key(directory, context_size)
    if not stem.with_suffix(".json").exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        _build_cache(directory, stem, context_size)
    index = json.loads(stem.with_suffix(".json").read_bytes())
    store = np.asarray(np.memmap(stem.with_suffix(".bin"), np.uint8, "r"))

    def get_pixels(offset: int, shape: list[int]) -> np.ndarray:
        return store[offset : offset + math.prod(shape)].reshape(shape)

    clips: dict[str, Clip] = defaultdict(list)
    for entries in index["images"]:
        image_objects: list[ObjectCrop] = []
        for identity, location, box, class_name, image_box in entries:
            crop = ObjectCrop(get_pixels(*location), tuple(box), class_name, tuple(image_box), image_objects)
            image_objects.append(crop)
            clips[identity].append(crop)
    backgrounds = [get_pixels(*location) for location in index["backgrounds"]]
    return ObjectCache(list(clips.values()), backgrounds, len(index["images"]))


def _compute_cache_key(directory: Path, context_size: int) -> str:
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory")
    paths = sorted(directory.resolve().rglob("*"))
    files = [(str(path), (status := path.stat()).st_size, status.st_mtime) for path in paths]
    return hashlib.sha256(repr((CACHE_VERSION, context_size, files)).encode()).hexdigest()[:16]


def _build_cache(directory: Path, stem: Path, context_size: int) -> None:
    images: list[list[tuple]] = []
    backgrounds: list[tuple] = []
    identities: set[str] = set()
    with stem.with_suffix(".bin").open("wb") as store:
        for index, (image, labels) in enumerate(tqdm(read_annotations(directory), directory.name, unit=" images")):
            is_video = any(label.identity in identities for label in labels)
            identities.update(label.identity for label in labels)
            interval = VIDEO_BACKGROUND_INTERVAL if is_video else 1 + index // 1000
            if len(backgrounds) < MAX_BACKGROUND_COUNT and index % interval == 0:
                scale = np.clip(math.sqrt(BACKGROUND_AREA / image[..., 0].size), MIN_BACKGROUND_SCALE, 1)
                backgrounds.append(_append_pixels(store, _downscale(image, scale)))
            images.append(_store_objects(store, image, labels, context_size))
    if not any(images):
        raise InputError(
            f"no labeled box in {directory} has at least {MIN_BOX_SIDE}x{MIN_BOX_SIDE} px inside its image"
        )
    write_atomically(stem.with_suffix(".json"), json.dumps({"images": images, "backgrounds": backgrounds}).encode())


def _store_objects(store: BinaryIO, image: np.ndarray, labels: list[Label], context_size: int) -> list[tuple]:
    """Return the index entries of one image. Objects of one scale share their pixels, unless they have masks."""
    groups: dict[tuple[int, int | None], list[tuple[Label, np.ndarray]]] = defaultdict(list)
    for index, label in enumerate(labels):
        low = np.maximum(label.box[:2], 0)
        size = np.minimum(np.add(label.box[:2], label.box[2:]), image.shape[1::-1]) - low
        if size.min() >= MIN_BOX_SIDE and size.prod() >= MIN_VISIBLE_RATIO * label.box[2] * label.box[3]:
            step_count = max(0, int(math.log(compute_context_size(*size) / context_size, SCALE_STEP)))
            groups[step_count, None if label.mask is None else index].append((label, np.concatenate([low, size])))
    entries = []
    for (step_count, _), group in groups.items():
        boxes = np.array([box for _, box in group], float)
        centers = boxes[:, :2] + boxes[:, 2:] / 2
        radii = SURROUNDINGS_RADIUS * np.array([[compute_context_size(*box[2:])] for box in boxes])
        left, top = np.maximum((centers - radii).min(0), 0).astype(int)
        right, bottom = (centers + radii).max(0).astype(int)
        region = image[top:bottom, left:right]
        if (mask := group[0][0].mask) is not None:
            region = np.dstack([region, mask[top:bottom, left:right] * np.uint8(255)])
        pixels = _downscale(region, SCALE_STEP**-step_count)
        location = _append_pixels(store, pixels)
        scales = np.tile(np.divide(pixels.shape[1::-1], region.shape[1::-1]), 2)
        for (label, _), box in zip(group, boxes, strict=True):
            stored_box = (box - (left, top, 0, 0)) * scales
            entries.append((label.identity, location, stored_box.tolist(), label.class_name, box.tolist()))
    return entries


def _append_pixels(store: BinaryIO, pixels: np.ndarray) -> tuple[int, tuple[int, ...]]:
    offset = store.tell()
    store.write(pixels.tobytes())
    return offset, pixels.shape


def _downscale(image: np.ndarray, scale: float) -> np.ndarray:
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
