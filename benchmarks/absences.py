"""Simulates absences in ordinary sequences. Each scenario is a lead-in, an event and a return."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from siam_tracker_ros.media.ping_pong import get_ping_pong_index
from siam_tracker_ros.training.verifier import erase_box

FRAME_RATE = 30
LEAD_IN_LENGTH = 40
ABSENCE_LENGTH = 30
RETURN_LENGTH = 45
SHORT_LENGTH = LEAD_IN_LENGTH + ABSENCE_LENGTH + RETURN_LENGTH
LONG_RETURN_LENGTH = 2 * FRAME_RATE
SCENE_LENGTH = 60
"""Frames for which a long absence shows each other scene."""
PAN_LENGTH = 8
ABSENT = np.full(4, np.nan)


class LabeledFrame(NamedTuple):
    frame_index: int
    """Counts dropped frames too."""
    image: np.ndarray
    box: np.ndarray
    is_scored: bool = True
    """False while the target is only partly in view."""


class Clip:
    """Frames in which the target is visible, and short clips of unrelated scenes."""

    def __init__(self, images: list[np.ndarray], boxes: np.ndarray, scenes: list[list[np.ndarray]], seed: int) -> None:
        self.images = images
        self.boxes = boxes
        self.scenes = scenes
        self.size = np.array(images[0].shape[1::-1])
        self.random = np.random.default_rng(seed)

    def get_frame(self, index: int, length: int = SHORT_LENGTH) -> tuple[np.ndarray, np.ndarray]:
        """Loop over the first `length` frames."""
        index = get_ping_pong_index(index, min(length, len(self.images)))
        return self.images[index], self.boxes[index]

    def render_other_scene(self, index: int, size: np.ndarray) -> np.ndarray:
        scene = self.scenes[0]
        return cv2.resize(scene[get_ping_pong_index(index, len(scene))], size.astype(int))


def _paste_patch(image: np.ndarray, patch: np.ndarray, center: np.ndarray, opacity: np.ndarray | None = None) -> None:
    left, top = (center - np.array(patch.shape[1::-1]) / 2).round().astype(int)
    region = image[max(top, 0) : max(top + len(patch), 0), max(left, 0) : max(left + patch.shape[1], 0)]
    inside = np.s_[max(-top, 0) : max(-top, 0) + len(region), max(-left, 0) : max(-left, 0) + region.shape[1]]
    if opacity is None:
        region[:] = patch[inside]
    else:
        region[:] = region + opacity[inside] * (patch[inside].astype(np.float32) - region)


def _is_absent(index: int) -> bool:
    return LEAD_IN_LENGTH <= index < LEAD_IN_LENGTH + ABSENCE_LENGTH


def simulate_occlusion(clip: Clip) -> Iterator[LabeledFrame]:
    """A patch of another scene covers the target."""
    for index in range(SHORT_LENGTH):
        image, box = clip.get_frame(index)
        if _is_absent(index):
            image = image.copy()
            _paste_patch(image, clip.render_other_scene(0, 1.4 * box[2:] + 4), box[:2] + box[2:] / 2)
        yield LabeledFrame(index, image, ABSENT if _is_absent(index) else box)


def simulate_pan(clip: Clip) -> Iterator[LabeledFrame]:
    """The camera pans until the target has left over the nearest side, and pans back."""
    x, _, width, _ = clip.get_frame(LEAD_IN_LENGTH)[1]
    is_leftward = x + width / 2 < clip.size[0] / 2
    background = clip.render_other_scene(0, clip.size)
    for index in range(SHORT_LENGTH):
        image, box = clip.get_frame(index)
        progress = min(index - LEAD_IN_LENGTH, LEAD_IN_LENGTH + ABSENCE_LENGTH - 1 - index) + PAN_LENGTH
        full_shift = -box[0] - 1.3 * box[2] if is_leftward else clip.size[0] - box[0] + 0.3 * box[2]
        if shift := round(np.clip(progress / PAN_LENGTH, 0, 1) * full_shift):
            panned = background.copy()
            _paste_patch(panned, image, clip.size / 2 + (shift, 0))
            image = panned
        left, right = max(box[0] + shift, 0), min(box[0] + box[2] + shift, clip.size[0])
        visible_box = np.array([left, box[1], right - left, box[3]]) if right > left else ABSENT
        yield LabeledFrame(index, image, visible_box, not 0 < right - left < 0.6 * box[2])


def simulate_cut(clip: Clip) -> Iterator[LabeledFrame]:
    """Another scene, and then the first one with the target anywhere in the frame."""
    later = np.array([clip.get_frame(index)[1] for index in range(SHORT_LENGTH - RETURN_LENGTH, SHORT_LENGTH)])
    min_shift = np.minimum(-later[:, :2].min(0), 0)
    max_shift = np.maximum(clip.size - (later[:, :2] + later[:, 2:]).max(0), 0)
    shift = clip.random.uniform(min_shift, max_shift).astype(int)
    for index in range(SHORT_LENGTH):
        image, box = clip.get_frame(index)
        if _is_absent(index):
            yield LabeledFrame(index, clip.render_other_scene(index, clip.size), ABSENT)
        elif index >= LEAD_IN_LENGTH:
            yield LabeledFrame(index, np.roll(image, shift[::-1], (0, 1)), box + np.append(shift, (0, 0)))
        else:
            yield LabeledFrame(index, image, box)


def simulate_distractor(clip: Clip) -> Iterator[LabeledFrame]:
    """A mirrored and tinted copy of the target moves beside it, and stays while the target is occluded."""
    first_image, box = clip.get_frame(0)
    sides = (1.25 * box[2:]).astype(int)
    tint = clip.random.permutation([0.7, 1.0, 1.3])
    copy = (cv2.getRectSubPix(first_image, sides, box[:2] + box[2:] / 2)[:, ::-1] * tint).clip(0, 255)
    ramps = (np.linspace(0, 1, side) for side in sides)
    opacity_x, opacity_y = (np.clip(10 * np.minimum(ramp, 1 - ramp), 0, 1) for ramp in ramps)
    direction = 1 if box[0] + box[2] / 2 < clip.size[0] / 2 else -1
    for frame in simulate_occlusion(clip):
        if frame.frame_index >= 10:
            box = clip.get_frame(frame.frame_index)[1]
            center = box[:2] + box[2:] / 2 + (direction * (0.9 * box[2] + 0.7 * sides[0]), 0)
            frame = frame._replace(image=frame.image.copy())
            _paste_patch(frame.image, copy, center, np.outer(opacity_y, opacity_x)[..., None])
        yield frame


def simulate_dropped_frames(clip: Clip) -> Iterator[LabeledFrame]:
    """Runs of up to eight frames are dropped, and after each the image has shifted by about a target's width."""
    index = 0
    shift = np.zeros(2, int)
    for count in range(1, LEAD_IN_LENGTH + ABSENCE_LENGTH):
        image, box = clip.get_frame(index)
        shift = np.clip(shift, np.minimum(-box[:2], 0), np.maximum(clip.size - box[:2] - box[2:], 0)).astype(int)
        yield LabeledFrame(index, np.roll(image, shift[::-1], (0, 1)), box + np.append(shift, (0, 0)))
        index += 1
        if count % 10 == 0:
            index += clip.random.integers(3, 9)
            shift = clip.random.normal(0, 0.5 * np.sqrt(box[2:].prod()), 2)


def simulate_long_occlusion(clip: Clip, absence_length: int) -> Iterator[LabeledFrame]:
    """The target is erased while its own scene, with any others of its kind, plays in a loop."""
    erase_target = cache(lambda index: erase_box(clip.images[index], clip.boxes[index]))
    for index in range(LEAD_IN_LENGTH + absence_length + LONG_RETURN_LENGTH):
        clip_index = get_ping_pong_index(index, len(clip.images))
        if LEAD_IN_LENGTH <= index < LEAD_IN_LENGTH + absence_length:
            yield LabeledFrame(index, erase_target(clip_index), ABSENT)
        else:
            yield LabeledFrame(index, clip.images[clip_index], clip.boxes[clip_index])


def simulate_other_scenes(clip: Clip, absence_length: int) -> Iterator[LabeledFrame]:
    """The other scenes play in turn. The clip then resumes as after a short absence."""
    for index in range(LEAD_IN_LENGTH):
        yield LabeledFrame(index, *clip.get_frame(index))
    images: list[np.ndarray] = []
    for count in range(absence_length):
        scene_index, offset = divmod(count, SCENE_LENGTH)
        if not offset:
            images = [cv2.resize(image, clip.size) for image in clip.scenes[scene_index % len(clip.scenes)]]
        yield LabeledFrame(LEAD_IN_LENGTH + count, images[get_ping_pong_index(offset, len(images))], ABSENT)
    for count in range(LONG_RETURN_LENGTH):
        image, box = clip.get_frame(LEAD_IN_LENGTH + ABSENCE_LENGTH + count, len(clip.images))
        yield LabeledFrame(LEAD_IN_LENGTH + absence_length + count, image, box)


SHORT_SCENARIOS = {
    "occlusion": simulate_occlusion,
    "pan": simulate_pan,
    "cut": simulate_cut,
    "distractor": simulate_distractor,
    "dropped": simulate_dropped_frames,
}
LONG_SCENARIOS = {"same scene": simulate_long_occlusion, "other scenes": simulate_other_scenes}
