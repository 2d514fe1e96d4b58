"""NanoTrack v3 on ONNX Runtime, as the baseline. Its two networks are loaded from a directory that you name."""

import math
from pathlib import Path

import cv2
import numpy as np
import onnx

from siam_tracker_ros.onnxruntime_loader import onnxruntime
from siam_tracker_ros.tracking.crop import compute_context_size

TEMPLATE_SIZE = 127
SEARCH_SIZE = 255
RESPONSE_SIZE = 15
STRIDE = 16
SIZE_PENALTY = 0.138
WINDOW_WEIGHT = 0.455
SIZE_RATE = 0.348
MIN_BOX_SIDE = 10


def _create_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


class NanoTrack:
    def __init__(self, directory: Path) -> None:
        backbone = onnx.load(directory / "nanotrack_backbone.onnx")
        self._search_backbone = _create_session(backbone)
        # The file's input has the search size; the template needs a copy with dynamic height and width.
        del backbone.graph.value_info[:]
        for tensor in (backbone.graph.input[0], backbone.graph.output[0]):
            for dimension in tensor.type.tensor_type.shape.dim[2:]:
                dimension.dim_param = f"{tensor.name}_side"
        self._template_backbone = _create_session(backbone)
        self._head = _create_session(onnx.load(directory / "nanotrack_head.onnx"))
        offsets = STRIDE * (np.arange(RESPONSE_SIZE, dtype=np.float32) - RESPONSE_SIZE // 2)
        self._points = np.stack(np.meshgrid(offsets, offsets)).reshape(2, -1)
        self._window = WINDOW_WEIGHT * np.outer(np.hanning(RESPONSE_SIZE), np.hanning(RESPONSE_SIZE)).ravel()

    def _crop_input(self, image: np.ndarray, side: int, output_size: int) -> dict[str, np.ndarray]:
        left, top = (math.floor(center - side / 2) for center in self._center)
        crop = image[max(top, 0) : top + side, max(left, 0) : left + side]
        if crop.shape[:2] != (side, side):
            pad_top, pad_left = max(-top, 0), max(-left, 0)
            padding = (pad_top, side - pad_top - crop.shape[0], pad_left, side - pad_left - crop.shape[1])
            crop = cv2.copyMakeBorder(crop, *padding, cv2.BORDER_CONSTANT, value=self._pad_color)
        crop = cv2.resize(crop, (output_size, output_size))
        return {"input": crop.transpose(2, 0, 1)[None].astype(np.float32, order="C")}

    def init(self, image: np.ndarray, box: np.ndarray) -> None:
        self._size = np.array(box[2:], float)
        self._center = box[:2] + (self._size - 1) / 2
        self._pad_color = [int(mean) for mean in cv2.mean(image)[:3]]
        crop = self._crop_input(image, round(compute_context_size(*self._size)), TEMPLATE_SIZE)
        self._template = self._template_backbone.run(None, crop)[0]

    def update(self, image: np.ndarray) -> tuple[float, ...]:
        """Return x, y, w, h and the score."""
        scale = compute_context_size(*self._size) / TEMPLATE_SIZE
        features = self._search_backbone.run(None, self._crop_input(image, round(scale * SEARCH_SIZE), SEARCH_SIZE))[0]
        logits, distances = self._head.run(None, {"input1": self._template, "input2": features})
        background, foreground = logits.reshape(2, -1)
        scores = 1 / (1 + np.exp(background - foreground))
        distances = distances.reshape(4, -1)
        width, height = sizes = distances[:2] + distances[2:]
        margin = (width + height) / 2
        scale_change = np.sqrt((width + margin) * (height + margin)) / TEMPLATE_SIZE
        aspect_change = width / height * self._size[1] / self._size[0]
        change = np.maximum(scale_change, 1 / scale_change) * np.maximum(aspect_change, 1 / aspect_change)
        penalized_scores = scores * np.exp(SIZE_PENALTY * (1 - change))
        best = (penalized_scores * (1 - WINDOW_WEIGHT) + self._window).argmax()
        center = self._center + scale * (self._points[:, best] + (distances[2:, best] - distances[:2, best]) / 2)
        size = self._size + SIZE_RATE * penalized_scores[best] * (scale * sizes[:, best] - self._size)
        self._center = center.clip(0, image.shape[1::-1])
        self._size = size.clip(MIN_BOX_SIDE, image.shape[1::-1])
        return *(self._center - self._size / 2), *self._size, float(scores[best])
