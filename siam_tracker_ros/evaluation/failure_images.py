"""Crops of the frames where a tracker left the target, or lost an unlabeled one."""

import base64

import cv2
import numpy as np

from ..datasets.boxes import compute_ious, has_area
from ..datasets.sequence import Sequence
from ..media.drawing import draw_box
from ..media.sources.base import StampedFrame
from ..tracking.track import Box, State
from .reliability import OFF_TARGET_IOU, ON_TARGET_IOU
from .results import FailureImage, FrameResult

MAX_IMAGE_COUNT = 3
IMAGE_SIDE = 220
CONTEXT_RATIO = 5
JPEG_QUALITY = 70
GROUND_TRUTH_COLOR, RESULT_COLOR = (80, 220, 60), (60, 60, 240)


class FailureImageCollector:
    def __init__(self, sequence: Sequence) -> None:
        self.images: list[FailureImage] = []
        self._sequence = sequence
        self._has_labels = sequence.visible.sum() > 1
        self._is_on_target = True

    def process_frame(self, stamped: StampedFrame, result: FrameResult) -> None:
        if len(self.images) == MAX_IMAGE_COUNT or (
            self._has_labels and not self._sequence.visible[stamped.frame_index]
        ):
            return
        boxes = np.array([self._sequence.boxes[stamped.frame_index], result.box])
        was_on_target = self._is_on_target
        if self._has_labels:
            threshold = OFF_TARGET_IOU if was_on_target else ON_TARGET_IOU
            self._is_on_target = compute_ious(boxes[:1], boxes[1:])[0] >= threshold
        else:
            self._is_on_target = result.state is not State.LOST
        if was_on_target and not self._is_on_target and has_area(boxes).any():
            self.images.append(FailureImage(stamped.frame_index, _render_crop(stamped.frame.get_bgr(), boxes)))


def _render_crop(image: np.ndarray, boxes: np.ndarray) -> str:
    """`boxes` are the ground truth and the result. The crop is centered on the first that exists."""
    is_valid = has_area(boxes)
    center_box = boxes[is_valid.argmax()]
    scale = IMAGE_SIDE / (CONTEXT_RATIO * max(center_box[2:]))
    offset = IMAGE_SIDE / 2 - scale * (center_box[:2] + center_box[2:] / 2)
    crop = cv2.warpAffine(image, np.column_stack([scale * np.eye(2), offset]), (IMAGE_SIDE, IMAGE_SIDE))
    for box, color, is_drawn in zip(boxes, (GROUND_TRUTH_COLOR, RESULT_COLOR), is_valid, strict=True):
        if is_drawn:
            draw_box(crop, Box(*np.clip(box * scale + (*offset, 0, 0), -1e4, 1e4)), color)
    return base64.b64encode(cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()).decode()
