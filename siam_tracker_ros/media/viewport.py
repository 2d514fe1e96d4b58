"""The part of an image that a window shows."""

import cv2
import numpy as np

MAX_ZOOM = 16.0


class Viewport:
    """Positions are fractions of the window's or the image's sides, so they hold at any resolution."""

    def __init__(self) -> None:
        self.zoom = 1.0
        self._origin = np.zeros(2)

    def map_to_image(self, position: np.ndarray) -> np.ndarray:
        return self._origin + position / self.zoom

    def change_zoom(self, factor: float, position: np.ndarray) -> None:
        """Keep the point under `position` fixed, as far as the image's borders allow."""
        anchor = self.map_to_image(position)
        self.zoom = min(max(self.zoom * factor, 1.0), MAX_ZOOM)
        self._origin = np.clip(anchor - position / self.zoom, 0, 1 - 1 / self.zoom)

    def render_image(self, image: np.ndarray, width: int, height: int) -> np.ndarray:
        if self.zoom == 1:
            return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        image_size = np.array(image.shape[1::-1])
        pitch = image_size / (width, height) / self.zoom
        matrix = np.column_stack([np.diag(pitch), self._origin * image_size + (pitch - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
