"""Draws what a sample shows: the target in each frame, its background, and the objects around it."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from ...model_store.architecture import Architecture
from ...tracking.crop import compute_context_size
from .config import LayoutConfig
from .noise import draw_bool, draw_factor, draw_noise
from .object_cache import Clip, ObjectCrop
from .photometric import add_haze, draw_foliage_mask, draw_recoloring
from .pose import PoseSigma, draw_pose, draw_pose_history
from .sampler import ObjectSampler, WeightedClipSampler, draw_same_image_object
from .spec import BackgroundSpec, ObjectSpec

MAX_FRAME_STEPS = (3, 8, 20)
MAX_FIRST_FRAME_DISTANCE = 150
VIDEO_POSE_STRENGTH, STILL_POSE_STRENGTH = 0.3, 0.6
PASTED_POSE_FACTOR = 5 / 3
NEGATIVE_DISTANCE = 1.9
"""Context sizes from a negative to the target's box, which keeps the target out of the search crop."""
DISTRACTOR_SIGMA, OCCLUDER_SIGMA, COVER_SIGMA = (
    PoseSigma(0.12, 0.12, 0.04),
    PoseSigma(0.2, 0.1, 0.04),
    PoseSigma(0.05, 0.08),
)
BACKGROUND_SPEEDS = (0.03, 0.03, 0.15, 0.15, 0.4, 0.4, 2)
"""Context sizes per step."""


@dataclass(frozen=True)
class Moment:
    """The target at one time. Its context size is a placeholder until the layout crops it."""

    target: ObjectSpec
    background: BackgroundSpec | None = None


@dataclass(frozen=True)
class MovingObject:
    """A distractor or an occluder. Its position and velocity are relative to the target, in context sizes."""

    object: ObjectSpec
    position: np.ndarray
    velocity: np.ndarray
    is_in_front: bool

    def get_position(self, age: int) -> np.ndarray:
        """`age` is the number of steps before the search frame."""
        return self.position + age * self.velocity


@dataclass(frozen=True)
class Scenario:
    first: Moment
    history: list[Moment]
    """By age: the search frame, and then the results from latest to oldest."""
    hard_negative: Moment
    others: list[MovingObject]
    is_present: bool
    instance_id: int


@dataclass(frozen=True)
class ScenarioSampler:
    objects: ObjectSampler
    config: LayoutConfig
    architecture: Architecture
    result_count: int

    def draw_scenario(self, random: Random) -> Scenario:
        objects, weights = self.objects, self.config.sources
        options = [
            (weights.pasted_still, objects.masked_stills, self._draw_pasted),
            (weights.pasted_video, objects.masked_videos, self._draw_pasted),
            (weights.pasted_shape, None, self._draw_pasted),
            (weights.video, objects.videos, self._draw_in_place),
            (weights.still, objects.stills, self._draw_in_place),
            (weights.patch, None, self._draw_in_place),
        ]
        options = [option for option in options if option[1] is None or option[1]]
        _, clips, draw = random.choices(options, [weight for weight, _, _ in options])[0]
        scenario = draw(random, clips, clips.draw_index(random) if clips else 0)
        if draw_bool(random, self.config.occluder_probability):
            scenario.others.append(self._draw_occluder(random))
        elif draw_bool(random, self.config.full_occlusion_probability):
            scenario.others.append(self._draw_cover(random, scenario.first.target.crop))
        return scenario

    def _draw_in_place(self, random: Random, clips: WeightedClipSampler | None, index: int) -> Scenario:
        """The target in its own images."""
        config, context_size = self.config, self.architecture.context_size
        clip = clips.clips[index] if clips else [self.objects.draw_patch(random, context_size)]
        first, history = self._draw_history(random, clip, 1)
        others = []
        if draw_bool(random, config.pasted_distractor_probability):
            others.append(
                self._draw_distractor(random, self.objects.draw_masked_object(random), history[0], None, True)
            )

        def draw_negative(min_distance: float) -> ObjectCrop:
            negative = None
            if draw_bool(random, config.same_image_negative_probability):
                negative = draw_same_image_object(random.choice(clip), random, min_distance)
            if not negative and clips and draw_bool(random, config.same_class_negative_probability):
                negative = clips.draw_same_class(index, random)
                # A neighbor in file order can share a video or a photo with the target, which would be in view.
                if negative and min_distance and not set(negative.image_objects).isdisjoint(clip):
                    negative = None
            return negative or self.objects.draw_patch(random, context_size)

        is_present = not draw_bool(random, config.absence_probability)
        if not is_present:
            history[0] = replace(history[0], crop=draw_negative(NEGATIVE_DISTANCE))
        hard_negative = Moment(replace(history[1], crop=draw_negative(0)))
        instance_id = self._get_instance_id(random, clips, clip)
        return Scenario(Moment(first), list(map(Moment, history)), hard_negative, others, is_present, instance_id)

    def _draw_pasted(self, random: Random, clips: WeightedClipSampler | None, index: int) -> Scenario:
        """The target cut out and pasted on another background, among distractors."""
        config = self.config
        clip = clips.clips[index] if clips else [self.objects.draw_shape(random)]
        first, history = self._draw_history(random, clip, PASTED_POSE_FACTOR)
        first_background, backgrounds = self._draw_backgrounds(random)
        haze = random.uniform(0.15, 0.6) if draw_bool(random, config.haze_probability) else 0
        tint_probability = config.video_tint_probability if len(clip) > 1 else config.still_tint_probability
        recoloring = draw_recoloring(random) if draw_bool(random, tint_probability) else None
        tint = add_haze(recoloring, backgrounds[0].pixels, haze)
        _, _, width, height = clip[0].box
        is_part = height > 1.2 * width and draw_bool(random, config.part_probability)
        top_ratio = random.uniform(0.2, 0.45) if is_part else 1

        def draw_similar_object() -> tuple[ObjectCrop, np.ndarray | None]:
            if draw_bool(random, config.recolored_copy_probability):
                return random.choice(clip), add_haze(draw_recoloring(random), backgrounds[0].pixels, haze)
            is_same_class = draw_bool(random, config.same_class_distractor_probability)
            same_class = clips.draw_same_class(index, random) if clips and is_same_class else None
            return same_class or self.objects.draw_masked_object(random), tint

        others = []
        for _ in range(random.choice(config.distractor_counts)):
            crop, color = draw_similar_object()
            is_in_front = draw_bool(random, config.foreground_distractor_probability)
            others.append(self._draw_distractor(random, crop, history[0], color, is_in_front))
        first_moment, *moments = (
            Moment(replace(target, tint=tint, top_ratio=top_ratio), background)
            for target, background in zip((first, *history), (first_background, *backgrounds), strict=True)
        )
        crop, color = draw_similar_object()
        hard_negative = Moment(replace(moments[1].target, crop=crop, tint=color), backgrounds[1])
        is_present = not draw_bool(random, config.absence_probability)
        instance_id = self._get_instance_id(random, clips, clip)
        return Scenario(first_moment, moments, hard_negative, others, is_present, instance_id)

    @staticmethod
    def _get_instance_id(random: Random, clips: WeightedClipSampler | None, clip: Clip) -> int:
        """Cached clips live as long as the sampler, so their addresses are unique. Generated ones never repeat."""
        return id(clip) if clips else -random.getrandbits(62)

    def _draw_history(self, random: Random, clip: Clip, pose_factor: float) -> tuple[ObjectSpec, list[ObjectSpec]]:
        """Return the target in the first frame, and by age."""
        strength = pose_factor * (VIDEO_POSE_STRENGTH if len(clip) > 1 else STILL_POSE_STRENGTH)
        is_rolled = draw_bool(random, self.config.roll_probability)
        first_pose, poses = draw_pose_history(random, strength, self.result_count, is_rolled)
        current = random.randrange(len(clip))
        first_crop = random.choice(
            clip[max(0, current - MAX_FIRST_FRAME_DISTANCE) : current + MAX_FIRST_FRAME_DISTANCE]
        )
        step = random.choice((-1, 1)) * random.randint(1, min(1 + len(clip) // 6, random.choice(MAX_FRAME_STEPS)))
        if not 0 <= current + step < len(clip):
            step = -step
        crops = [clip[min(max(current + age * step, 0), len(clip) - 1)] for age in range(len(poses))]
        history = [ObjectSpec(crop, pose, 1) for crop, pose in zip(crops, poses, strict=True)]
        return ObjectSpec(first_crop, first_pose, 1), history

    def _draw_backgrounds(self, random: Random) -> tuple[BackgroundSpec, list[BackgroundSpec]]:
        """Return the first frame's background, which has often changed since, and the moving one by age."""
        zoom = math.exp(random.uniform(-0.2, 0.9)) / self.architecture.context_size

        def draw_location() -> BackgroundSpec:
            pixels = self.objects.draw_background(random)
            anchor = np.array([random.uniform(0.15, 0.85) * side for side in pixels.shape[1::-1]])
            return BackgroundSpec(pixels, anchor, zoom)

        current = draw_location()
        if draw_bool(random, self.config.background_change_probability):
            first = draw_location()
        else:
            first = replace(current, anchor=current.anchor + draw_noise(random, 2) * random.choice((3, 40)))
        velocity = draw_noise(random, 2) * random.choice(BACKGROUND_SPEEDS) / zoom
        return first, [replace(current, anchor=current.anchor + age * velocity) for age in range(self.result_count + 1)]

    def _draw_distractor(
        self, random: Random, crop: ObjectCrop, target: ObjectSpec, tint: np.ndarray | None, is_in_front: bool
    ) -> MovingObject:
        target_size = np.array(target.crop.box[2:]) / compute_context_size(*target.crop.box[2:])
        angle = random.uniform(0, 2 * math.pi)
        distance = random.uniform(*random.choice(((0.45, 1.2), (1.2, 2.4))))
        position = np.array([math.cos(angle), math.sin(angle)]) * distance * target_size
        spec = ObjectSpec(crop, target.pose.perturb(random, DISTRACTOR_SIGMA), draw_factor(random, 0.15), tint)
        return MovingObject(spec, position, draw_noise(random, 2) * 0.08, is_in_front)

    def _draw_occluder(self, random: Random) -> MovingObject:
        kind = random.choices(("pole", "foliage", "wall", "object"), (0.25, 0.1, 0.2, 0.45))[0]
        if kind == "object":
            crop = self.objects.draw_masked_object(random)
        else:
            aspect_ratio = random.choice((0.08, 0.15, 6)) if kind == "pole" else random.uniform(0.5, 2)
            crop = self.objects.draw_shape(random, aspect_ratio)
        if kind == "foliage":
            crop.pixels[..., 3] = draw_foliage_mask(random, crop.pixels.shape[1::-1])
        spec = ObjectSpec(crop, draw_pose(random, OCCLUDER_SIGMA), random.uniform(0.6, 1.8))
        return MovingObject(spec, draw_noise(random, 2) * 0.24, draw_noise(random, 2) * 0.45, True)

    def _draw_cover(self, random: Random, target: ObjectCrop) -> MovingObject:
        """An object that hides the whole target, in unchanged surroundings."""
        if draw_bool(random, 0.6):
            crop = self.objects.draw_shape(random, min(max(target.box[2] / target.box[3], 0.2), 5))
        else:
            crop = self.objects.draw_masked_object(random)
        spec = ObjectSpec(crop, draw_pose(random, COVER_SIGMA), random.uniform(1.05, 1.7))
        direction = np.array([random.choice((-1, 1)) * random.uniform(0.7, 2), random.gauss(0, 0.5)])
        return MovingObject(spec, draw_noise(random, 2) * 0.03, direction * random.choice((0, 1, 1, 9, 9)), True)
