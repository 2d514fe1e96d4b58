"""Trains the extent network. The backbone is frozen, so its features are computed once and kept in memory."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..datasets.annotations import Label, read_annotations
from ..engines.extent_engine import EXTENT_CROP_SIZE
from ..errors import InputError
from ..models.export import export_graphs
from ..models.extent_network import ExtentHead, ExtentNetwork
from ..models.light_backbone import LightBackbone
from ..tracking.crop import compute_context_size, crop_square
from ..tracking.extent import MAX_CROP_RATIO, MIN_CROP_SIDE
from ..tracking.frame import Frame

logger = logging.getLogger("siam_tracker_ros")

CROPS_PER_OBJECT = 3
MAX_OBJECTS_PER_IMAGE = 4
CLIP_FRAME_STRIDE = 16
MIN_OBJECT_SIDE = 8
CLICK_DEVIATION = 0.08
"""The standard deviation of a click from the box's center, as a fraction of the box's side."""
NOMINAL_CROP_RATIO = 1.15
"""A crop's side as a multiple of the object's context size, at the scale where the box is regressed."""
MATCHED_OCTAVES = 0.5
"""The box is regressed on crops within this many octaves of the nominal scale. Others train only the IoU."""
MAX_OCTAVES = 3.0
BATCH_SIZE = 128
LEARNING_RATE = 4e-3


class ExtentSample(NamedTuple):
    crop: np.ndarray
    distances: np.ndarray
    """From the crop's center to the left, top, right and bottom edges, as fractions of its side."""
    is_scale_matched: bool


class FeatureSet(NamedTuple):
    shallow: Tensor
    deep: Tensor
    distances: Tensor
    is_scale_matched: Tensor


def create_sample(frame: Frame, box: Sequence[float], random: np.random.Generator) -> ExtentSample:
    """Simulate a click on `box`, and crop around it at one of the scales that the estimator tries."""
    size = np.array(box[2:])
    offset = np.clip(random.normal(0, CLICK_DEVIATION * random.choice((0.5, 1, 2)), 2), -0.4, 0.4) * size
    x, y = box[:2] + size / 2 + offset
    context_size = compute_context_size(*size)
    nominal_side = NOMINAL_CROP_RATIO * context_size
    # Small objects are simulated by a lower resolution, so that blur does not reveal the scale.
    pixel_pitch = max(1.0, context_size / random.uniform(24, 80)) if random.random() < 0.3 else 1.0
    side_range = np.array((MIN_CROP_SIDE * pixel_pitch, MAX_CROP_RATIO * min(frame.width, frame.height)))
    octave_range = np.sort(np.clip(np.log2(side_range / nominal_side), -MAX_OCTAVES, MAX_OCTAVES))
    octaves = random.uniform(*((-MATCHED_OCTAVES, MATCHED_OCTAVES) if random.random() < 0.4 else octave_range))
    side = nominal_side * 2**octaves
    resolution = min(EXTENT_CROP_SIZE, math.ceil(side / pixel_pitch)) if pixel_pitch > 1 else EXTENT_CROP_SIZE
    crop = cv2.resize(crop_square(frame, x, y, side / resolution, resolution), (EXTENT_CROP_SIZE, EXTENT_CROP_SIZE))
    distances = np.concatenate([size / 2 + offset, size / 2 - offset]) / side
    if random.random() < 0.5:
        crop = cv2.flip(crop, 1)
        distances = distances[[2, 1, 0, 3]]
    if random.random() < 0.1:
        crop = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return ExtentSample(crop, distances, bool(abs(octaves) <= MATCHED_OCTAVES))


def generate_samples(directory: Path, random: np.random.Generator) -> Iterator[ExtentSample]:
    occurrence_counts: Counter[str] = Counter()
    for image, labels in read_annotations(directory):
        usable: list[Label] = [label for label in labels if min(label.box[2:]) >= MIN_OBJECT_SIDE]
        due = [label for label in usable if occurrence_counts[label.identity] % CLIP_FRAME_STRIDE == 0]
        occurrence_counts.update(label.identity for label in usable)
        for index in random.permutation(len(due))[:MAX_OBJECTS_PER_IMAGE]:
            yield from (create_sample(Frame(image), due[index].box, random) for _ in range(CROPS_PER_OBJECT))


@torch.no_grad()
def extract_features(backbone: LightBackbone, directories: Sequence[Path], max_crops: int, seed: int) -> FeatureSet:
    """Return the features of the first `max_crops` samples of each directory, in half precision."""
    random = np.random.default_rng(seed)
    backbone = backbone.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = []
    for directory in directories:
        samples = islice(generate_samples(directory, random), max_crops)
        crop_count = 0
        while batch := list(islice(samples, 16)):
            crops, distances, is_matched = (torch.from_numpy(np.stack(column)) for column in zip(*batch, strict=True))
            shallow, _, deep = backbone(crops)
            batches.append((shallow.half(), deep.half(), distances.float(), is_matched))
            crop_count += len(batch)
        logger.info("%s: %d crops", directory, crop_count)
    if not batches:
        raise InputError(f"the data has no object with sides of at least {MIN_OBJECT_SIDE} px")
    return FeatureSet(*map(torch.cat, zip(*batches, strict=True)))


def compute_ious(first: Tensor, second: Tensor) -> Tensor:
    """Return the IoUs of boxes that are given as distances from a shared point."""

    def compute_areas(distances: Tensor) -> Tensor:
        return (distances[:, :2] + distances[:, 2:]).prod(1)

    intersections = compute_areas(torch.minimum(first, second))
    return intersections / (compute_areas(first) + compute_areas(second) - intersections)


def train_head(features: FeatureSet, step_count: int, seed: int) -> ExtentHead:
    torch.manual_seed(seed)
    head = ExtentHead().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, step_count, pct_start=0.07)
    order = torch.empty(0, dtype=torch.long)
    for step in range(step_count):
        if len(order) < BATCH_SIZE:
            order = torch.randperm(len(features.distances))
        shallow, deep, expected, is_matched = (column[order[:BATCH_SIZE]] for column in features)
        order = order[BATCH_SIZE:]
        distances, logits = head(shallow.float(), deep.float())
        ious = compute_ious(distances, expected)
        box_loss = -ious[is_matched].log().sum() / is_matched.sum().clamp(min=1)
        iou_loss = functional.binary_cross_entropy_with_logits(logits, ious.detach())
        optimizer.zero_grad()
        (box_loss + 2 * iou_loss).backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            logger.info(
                "step %d of %d: box loss %.3f, IoU loss %.3f", step, step_count, box_loss.item(), iou_loss.item()
            )
    return head.eval()


def export_network(backbone: LightBackbone, head: ExtentHead) -> bytes:
    crops = torch.zeros(1, EXTENT_CROP_SIZE, EXTENT_CROP_SIZE, 3, dtype=torch.uint8)
    graphs = {"extent": (ExtentNetwork(backbone, head).eval(), [crops])}
    return export_graphs(graphs)["extent"]  # type: ignore[arg-type]
