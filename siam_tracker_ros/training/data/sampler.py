"""Chooses the objects and backgrounds of a sample."""

import math
from collections import defaultdict
from itertools import accumulate
from random import Random

import cv2
import numpy as np

from ...tracking.crop import compute_context_size
from .noise import draw_bool, draw_factor
from .object_cache import Clip, ObjectCache, ObjectCrop

MAX_WEIGHTED_CLIP_LENGTH = 100
MASKED_VIDEO_WEIGHT, UPRIGHT_WEIGHT, IMAGE_FILLING_WEIGHT = 1.5, 1.8, 0.3
CROWD_EXPONENT = 0.4
STILL_NEIGHBOR_RANGE, VIDEO_NEIGHBOR_RANGE = (1, 12), (8, 100)
"""Distances in file order. Adjacent video clips often show the same object, so they are not safe negatives."""
MIN_PATCH_SIDE, MIN_PATCH_DEVIATION, MAX_PATCH_ATTEMPTS = 20, 22, 10
SHAPE_SIDE, MAX_SHAPE_SIDE = 48, 72
ELLIPSE_PROBABILITY, MASKED_OCCLUDER_PROBABILITY = 0.6, 0.85


def compute_sampling_weight(clip: Clip) -> float:
    """Long clips contain more views; upright objects are mostly people, the commonest target; crowds count less."""
    crop = clip[0]
    _, _, width, height = crop.box
    weight = len(crop.image_objects) ** -CROWD_EXPONENT
    if len(clip) > 1:
        return (
            weight * math.sqrt(min(len(clip), MAX_WEIGHTED_CLIP_LENGTH)) * (MASKED_VIDEO_WEIGHT if crop.has_mask else 1)
        )
    return weight * (UPRIGHT_WEIGHT if height > 1.8 * width else 1)


def _compute_scene_weight(clip: Clip) -> float:
    """An object that fills its photo leaves the search crop mostly padding, which makes a trivial sample."""
    crop = clip[0]
    fills_image = len(clip) == 1 and max(crop.pixels.shape[:2]) < 1.5 * compute_context_size(*crop.box[2:])
    return compute_sampling_weight(clip) * (IMAGE_FILLING_WEIGHT if fills_image else 1)


class WeightedClipSampler:
    """Each data set's total weight is raised to `size_exponent`, so that small sets are sampled too."""

    def __init__(self, data_sets: list[list[Clip]], size_exponent: float, is_pasted: bool) -> None:
        self.clips = [clip for clips in data_sets for clip in clips]
        weights: list[float] = []
        self._clips_by_class: dict[str, list[Clip]] = defaultdict(list)
        for clips in filter(None, data_sets):
            clip_weights = np.array(list(map(compute_sampling_weight if is_pasted else _compute_scene_weight, clips)))
            weights += (clip_weights * clip_weights.sum() ** (size_exponent - 1)).tolist()
        self._cumulative_weights = list(accumulate(weights))
        for clip in self.clips:
            self._clips_by_class[clip[0].class_name].append(clip)

    def __bool__(self) -> bool:
        return bool(self.clips)

    def draw_index(self, random: Random) -> int:
        return random.choices(range(len(self.clips)), cum_weights=self._cumulative_weights)[0]

    def draw_same_class(self, index: int, random: Random) -> ObjectCrop | None:
        """Return a view of another object of the class of clip `index`, or None if the draw gives that clip.

        Without class names, neighbors in file order tend to be of one class.
        """
        clip = self.clips[index]
        if class_name := clip[0].class_name:
            other = random.choice(self._clips_by_class[class_name])
        else:
            distance = random.randint(*(VIDEO_NEIGHBOR_RANGE if len(clip) > 1 else STILL_NEIGHBOR_RANGE))
            other = self.clips[(index + random.choice((-1, 1)) * distance) % len(self.clips)]
        return None if other is clip else random.choice(other)


class ObjectSampler:
    def __init__(self, caches: list[ObjectCache]) -> None:
        natural = [cache for cache in caches if not cache.has_plain_background] or caches

        def select_clips(is_video: bool, is_pasted: bool) -> list[list[Clip]]:
            return [
                [
                    clip
                    for clip in cache.clips
                    if (len(clip) > 1) == is_video and (not is_pasted or all(crop.has_mask for crop in clip))
                ]
                for cache in (caches if is_pasted else natural)
            ]

        self.videos = WeightedClipSampler(select_clips(True, False), 0.55, is_pasted=False)
        self.stills = WeightedClipSampler(select_clips(False, False), 0.5, is_pasted=False)
        self.masked_videos = WeightedClipSampler(select_clips(True, True), 0.6, is_pasted=True)
        self.masked_stills = WeightedClipSampler(select_clips(False, True), 0.6, is_pasted=True)
        self._backgrounds = [cache.backgrounds for cache in natural if cache.backgrounds]
        self._background_weights = [math.sqrt(len(backgrounds)) for backgrounds in self._backgrounds]

    def draw_background(self, random: Random) -> np.ndarray:
        return random.choice(random.choices(self._backgrounds, self._background_weights)[0])

    def draw_patch(self, random: Random, max_side: float) -> ObjectCrop:
        """Return an arbitrary box in a background, preferably a textured one."""
        for _ in range(MAX_PATCH_ATTEMPTS):
            background = self.draw_background(random)
            rows, columns = background.shape[:2]
            side = random.uniform(MIN_PATCH_SIDE, max_side)
            stretch = draw_factor(random, 0.3)
            width, height = min(int(side * stretch), columns), min(int(side / stretch), rows)
            x, y = random.randint(0, columns - width), random.randint(0, rows - height)
            if cv2.meanStdDev(background[y : y + height, x : x + width])[1].max() > MIN_PATCH_DEVIATION:
                break
        return ObjectCrop(background, (x, y, width, height))

    def draw_shape(self, random: Random, aspect_ratio: float | None = None) -> ObjectCrop:
        """Return a textured ellipse or rectangle, such as a ball, a sign, a pole or a wall."""
        patch = self.draw_patch(random, random.choice((60, 400)))
        x, y, width, height = map(int, patch.box)
        size = (min(width, MAX_SHAPE_SIDE), min(height, MAX_SHAPE_SIDE))
        if aspect_ratio:
            size = (int(SHAPE_SIDE * math.sqrt(aspect_ratio)), int(SHAPE_SIDE / math.sqrt(aspect_ratio)))
        pixels = cv2.cvtColor(cv2.resize(patch.pixels[y : y + height, x : x + width], size), cv2.COLOR_BGR2BGRA)
        if not aspect_ratio and draw_bool(random, ELLIPSE_PROBABILITY):
            center = ((size[0] - 1) / 2, (size[1] - 1) / 2)
            pixels[..., 3] = cv2.ellipse(np.zeros(size[::-1], np.uint8), (center, size, 0), (255,), -1)
        return ObjectCrop(pixels, (0, 0, *size))

    def draw_masked_object(self, random: Random) -> ObjectCrop:
        if self.masked_stills and draw_bool(random, MASKED_OCCLUDER_PROBABILITY):
            return self.masked_stills.clips[self.masked_stills.draw_index(random)][0]
        return self.draw_shape(random)


def draw_same_image_object(crop: ObjectCrop, random: Random, min_distance: float = 0) -> ObjectCrop | None:
    """Return another object of `crop`'s image, preferably of its class.

    `min_distance` is from the other object's center to `crop`'s box, in the other object's context sizes.
    """
    x, y, width, height = crop.image_box or crop.box

    def is_distant(other: ObjectCrop) -> bool:
        other_x, other_y, other_width, other_height = other.image_box
        gap_x = abs(other_x + other_width / 2 - x - width / 2) - width / 2
        gap_y = abs(other_y + other_height / 2 - y - height / 2) - height / 2
        return max(gap_x, gap_y) > min_distance * compute_context_size(other_width, other_height)

    others = [other for other in crop.image_objects if other is not crop and is_distant(other)]
    others = [other for other in others if other.class_name == crop.class_name] or others
    return random.choice(others) if others else None
