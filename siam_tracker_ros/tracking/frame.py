"""An image that is converted to BGR only where it is cropped."""

import cv2
import numpy as np

from ..errors import InputError

MAX_IMAGE_SIDE = 32_000
"""OpenCV's warps address pixels with 16 bits."""
WARP_NEAREST = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP


class Frame:
    """BGR, BGRA or gray pixels. Subclasses in `media` read other encodings."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def get_region(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """Return a rectangle as 8-bit pixels that can be interpolated."""
        return self.pixels[top:bottom, left:right]

    def get_thumbnail(self, step: int) -> np.ndarray:
        """Return every `step`th pixel, in the format of `get_region`."""
        size = (-(-self.width // step), -(-self.height // step))
        return cv2.warpAffine(
            self.pixels,
            np.array(((step, 0, 0), (0, step, 0)), float),
            size,
            flags=WARP_NEAREST,
        )

    def to_bgr(self, pixels: np.ndarray) -> np.ndarray:
        """Convert a region, or a crop of one, to BGR."""
        if pixels.ndim == 2:
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        return pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)

    def get_bgr(self) -> np.ndarray:
        return self.to_bgr(self.get_region(0, 0, self.width, self.height))


def as_frame(image: np.ndarray | Frame) -> Frame:
    if not isinstance(image, Frame):
        if not isinstance(image, np.ndarray):
            raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
        if image.dtype != np.uint8:
            raise InputError(f"the image must have 8-bit pixels (uint8), not {image.dtype}")
        if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"the image must be gray, BGR or BGRA, not of shape {image.shape}")
        image = Frame(image[..., 0] if image.shape[2:] == (1,) else image)
    if not (0 < image.width <= MAX_IMAGE_SIDE and 0 < image.height <= MAX_IMAGE_SIDE):
        raise InputError(f"the image's sides must be 1 to {MAX_IMAGE_SIDE} px, not {image.width}x{image.height}")
    return image
