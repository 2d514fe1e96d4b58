"""An engine without a network. It locates solid squares by color, and a test chooses their scores and embeddings."""

import cv2
import numpy as np

from siam_tracker_ros.engines.base import Embedding, Engine
from siam_tracker_ros.model_store.architecture import Architecture

ARCHITECTURE = Architecture("vit", "transformer", 112, 224, 112, small_search_size=154, embedding_dim=4, stride=14)
COLORS = {"target": (40, 40, 220), "other": (46, 40, 220), "third": (40, 220, 40)}
"""`target` and `other` fall into one histogram bin."""
SIDE = 40


def render_squares(size=(640, 360), **centers):
    """Return an image with a square at the center of each named object, later ones in front."""
    image = np.full((size[1], size[0], 3), 90, np.uint8)
    for name, (x, y) in centers.items():
        left, top = round(x - SIDE / 2), round(y - SIDE / 2)
        cv2.rectangle(image, (left, top), (left + SIDE - 1, top + SIDE - 1), COLORS[name], -1)
    return image


class ScriptedEngine(Engine):
    description = "scripted"

    def __init__(self):
        super().__init__(ARCHITECTURE)
        self.scores = dict.fromkeys(COLORS, 0.9)
        self.scores["other"] = 0.8
        self.embeddings = dict(zip(COLORS, np.eye(4, dtype=np.float32), strict=False))
        self.batch_sizes = []
        self.merge_count = 0

    def embed(self, crop):
        center = tuple(crop[len(crop) // 2, len(crop) // 2])
        name = next((name for name, color in COLORS.items() if color == center), None)
        features = cv2.resize(crop, (8, 8)).transpose(2, 0, 1)[None].repeat(2, 1).astype(np.float32) / 255
        return Embedding([self.to_device(features)] * 3, [], self.embeddings.get(name, np.float32([0, 0, 0, 1])))

    def update_template(self, result, cumulative, first, attention, sizes):
        self.merge_count += int(result is not None)
        return result or cumulative, None

    def search(self, crops, kernels):
        self.batch_sizes.append(len(crops))
        return [self._search_crop(crop) for crop in crops]

    def _search_crop(self, crop):
        cell_count = len(crop) // ARCHITECTURE.stride
        cells = np.zeros((5, cell_count, cell_count), np.float32)
        cells[3:] = ARCHITECTURE.context_size / 2
        for name, color in COLORS.items():
            left, top, w, h = cv2.boundingRect(cv2.inRange(crop, color, color))
            if min(w, h) > max(w, h) / 2:
                x, y = left + w / 2, top + h / 2
                row, column = int(y / ARCHITECTURE.stride), int(x / ARCHITECTURE.stride)
                side = max(w, h) + 1
                cells[:, row, column] = self.scores[name], x - len(crop) / 2, y - len(crop) / 2, side, side
        return cells.reshape(5, -1)
