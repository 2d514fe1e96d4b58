"""Frames in camera encodings. Only the region that is searched gets converted to BGR."""

from functools import cached_property

import cv2
import numpy as np

from ..tracking.frame import Frame
from .tone_mapping import ToneMapper

BT601_YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0.0, -276.928], [1.164, -0.391, -0.813, 135.488], [1.164, 0.0, 1.596, -222.912]]
)
"""Limited range, as in OpenCV's conversions of the subsampled YUV encodings. The last column is the offset."""


class PlainFrame(Frame):
    """Gray or color pixels of 8 or 16 bits, in either channel order and byte order."""

    def __init__(self, pixels: np.ndarray, is_rgb: bool = False) -> None:
        super().__init__(pixels)
        self._is_rgb = is_rgb

    def get_region(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        return self._to_8_bits(super().get_region(left, top, right, bottom))

    def get_thumbnail(self, step: int) -> np.ndarray:
        if self.pixels.itemsize == 1:
            return super().get_thumbnail(step)
        return self._to_8_bits(self.pixels[::step, ::step])

    def to_bgr(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if self._is_rgb else super().to_bgr(pixels)

    @cached_property
    def _tone_mapper(self) -> ToneMapper:
        return ToneMapper(self.pixels)

    def _to_8_bits(self, pixels: np.ndarray) -> np.ndarray:
        return pixels if pixels.itemsize == 1 else self._tone_mapper.map_region(pixels)


class BlockFrame(PlainFrame):
    """Encodings whose colors are spread over blocks of 2x2 pixels: Bayer and subsampled YUV."""

    def __init__(self, pixels: np.ndarray, conversion: int, chroma: np.ndarray | None = None) -> None:
        super().__init__(pixels)
        self._conversion = conversion
        self._chroma = chroma

    def get_region(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        # Whole blocks keep the pattern, and a margin of one block gives the same pixels as a full conversion.
        x1, y1 = max(0, left - 2) & ~1, max(0, top - 2) & ~1
        x2, y2 = min(self.width, (right + 3) & ~1), min(self.height, (bottom + 3) & ~1)
        blocks = super().get_region(x1, y1, x2, y2)
        if self._chroma is not None:
            blocks = np.concatenate([blocks, self._chroma[y1 // 2 : y2 // 2, x1:x2]])
        return cv2.cvtColor(blocks, self._conversion)[top - y1 : bottom - y1, left - x1 : right - x1]

    def get_thumbnail(self, step: int) -> np.ndarray:
        """Convert only the block around every `step`th pixel."""
        rows, columns = (np.minimum(np.arange(0, side, step), side - 2) & ~1 for side in (self.height, self.width))
        row_pairs, column_pairs = ((starts[:, None] + (0, 1)).ravel() for starts in (rows, columns))
        blocks = self._to_8_bits(self.pixels[row_pairs].take(column_pairs, 1))
        chroma = None if self._chroma is None else self._chroma[rows // 2].take(column_pairs, 1)
        return BlockFrame(blocks, self._conversion, chroma).get_bgr()[::2, ::2]


class Nv24Frame(Frame):
    """A luma plane and an interleaved chroma plane, both at full resolution."""

    def __init__(self, luma: np.ndarray, chroma: np.ndarray) -> None:
        super().__init__(luma)
        self._chroma = chroma

    def get_region(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        return self._convert(slice(top, bottom), slice(left, right))

    def get_thumbnail(self, step: int) -> np.ndarray:
        return self._convert(slice(None, None, step), slice(None, None, step))

    def _convert(self, rows: slice, columns: slice) -> np.ndarray:
        return cv2.transform(np.dstack([self.pixels[rows, columns], self._chroma[rows, columns]]), BT601_YUV_TO_BGR)
