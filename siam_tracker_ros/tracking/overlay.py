"""Detects burnt-in graphics near a target, such as a crosshair, and removes them from the crops.

An overlay consists of thin lines of one color, some horizontal and some vertical, that stay constant while the
pixels on both sides change. Left in the image, it becomes the most stable part of the template, and the tracker
follows it in place of the target.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..tuning import OverlayConfig
from .frame import Frame
from .scored_box import ScoredBox

WATCHED_RADIUS = 56
"""Pixels around the target's center that are compared over time."""
MIN_CHECK_COUNT = 3
MAX_CHECK_COUNT = 16
"""Checks after which the comparison restarts from the current frame."""
MIN_GROWTH = 1.25
"""Factor by which a detection must be larger than the known overlay to replace it."""
MAX_FIRST_CONTEXT_SIZE = 256
"""Pixels. An overlay hardly affects the template of a larger target."""
FIRST_REGION_RADIUS = 1.1
"""Context sides around the first box that contain every crop of the initialization."""


class Region(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def surround(cls, box: ScoredBox, radius: float, frame: Frame) -> "Region":
        left, top = max(0, int(box.x - radius)), max(0, int(box.y - radius))
        return cls(left, top, min(frame.width, int(box.x + radius) + 1), min(frame.height, int(box.y + radius) + 1))

    def read_pixels(self, frame: Frame) -> np.ndarray:
        return frame.to_bgr(frame.get_region(*self))


class Overlay:
    """The pixels of an overlay in frame coordinates, and for each the nearest pixel outside it."""

    def __init__(self, region: Region, mask: np.ndarray, color: np.ndarray) -> None:
        self.region = region
        self.color = color
        self.line_pixels = np.nonzero(mask)
        # The dilation covers antialiasing and compression artifacts.
        covered = cv2.dilate(mask, np.ones((3, 3), np.uint8))
        _, nearest = cv2.distanceTransformWithLabels(covered, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        labels = nearest.astype(np.intp)
        self.rows, self.columns = np.nonzero(covered)
        outside = np.nonzero(covered == 0)
        sources = np.zeros((2, int(labels.max()) + 1), np.intp)
        sources[:, labels[outside]] = outside
        self._sources = tuple(sources[:, labels[self.rows, self.columns]])

    def compute_fill(self, pixels: np.ndarray) -> np.ndarray:
        """Return replacement values for `rows` and `columns`, from the pixels of `region`."""
        filled = pixels.copy()
        filled[self.rows, self.columns] = pixels[self._sources]
        return cv2.blur(filled, (3, 3))[self.rows, self.columns]

    def paint_over(self, pixels: np.ndarray, left: int, top: int, fill: np.ndarray) -> np.ndarray:
        """Return `pixels`, whose corner is at `left`, `top` in the frame, with the overlay replaced by `fill`."""
        rows, columns = self.rows + (self.region.top - top), self.columns + (self.region.left - left)
        is_inside = (rows >= 0) & (rows < pixels.shape[0]) & (columns >= 0) & (columns < pixels.shape[1])
        if is_inside.any():
            pixels = pixels.copy()
            pixels[rows[is_inside], columns[is_inside]] = fill[is_inside]
        return pixels


class InpaintedFrame(Frame):
    """A view of a frame without its overlay. `origin` is the position of `frame` in the overlay's coordinates."""

    def __init__(self, frame: Frame, overlay: Overlay, fill: np.ndarray, origin: tuple[int, int] = (0, 0)) -> None:
        super().__init__(frame.pixels)
        self._frame = frame
        self._overlay = overlay
        self._fill = fill
        self._origin = origin

    def get_region(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        pixels = self._frame.get_region(left, top, right, bottom)
        return self._overlay.paint_over(pixels, left + self._origin[0], top + self._origin[1], self._fill)

    def get_thumbnail(self, step: int) -> np.ndarray:
        return self._frame.get_thumbnail(step)

    def to_bgr(self, pixels: np.ndarray) -> np.ndarray:
        return self._frame.to_bgr(pixels)


class OverlayFilter:
    def __init__(self, frame: Frame, box: ScoredBox, is_first_frame: bool = True) -> None:
        self._overlay: Overlay | None = None
        self._frame_count = 0
        self._first: tuple[Region, np.ndarray, ScoredBox] | None = None
        if is_first_frame and box.context_size <= MAX_FIRST_CONTEXT_SIZE:
            region = Region.surround(box, FIRST_REGION_RADIUS * box.context_size + 2 * WATCHED_RADIUS, frame)
            self._first = region, region.read_pixels(frame).copy(), box
        self._restart(frame, box)

    def clean_frame(self, frame: Frame) -> Frame:
        if not (overlay := self._overlay):
            return frame
        return InpaintedFrame(frame, overlay, overlay.compute_fill(frame.get_region(*overlay.region)))

    def clean_first_frame(self, config: OverlayConfig) -> tuple[Frame, ScoredBox] | None:
        """If the overlay was on the first box, return the surroundings of that box without it, and the box in them."""
        if not (self._first and (overlay := self._overlay)):
            return None
        first_region, pixels, box = self._first
        left, top, right, bottom = np.subtract(overlay.region, first_region[:2] * 2).tolist()
        if min(left, top) < 0 or right > pixels.shape[1] or bottom > pixels.shape[0]:
            return None
        patch = pixels[top:bottom, left:right]
        rows, columns = overlay.line_pixels
        is_on_box = (abs(columns + overlay.region.left - box.x) < box.w / 2) & (
            abs(rows + overlay.region.top - box.y) < box.h / 2
        )
        is_present = _match_color(patch[rows, columns], overlay.color, config)
        if np.count_nonzero(is_on_box & is_present) < config.min_pixel_count:
            return None
        cleaned = overlay.paint_over(pixels, first_region.left, first_region.top, overlay.compute_fill(patch))
        return Frame(cleaned), box._replace(x=box.x - first_region.left, y=box.y - first_region.top)

    def observe_frame(self, frame: Frame, box: ScoredBox, config: OverlayConfig) -> bool:
        """Return whether an overlay was found or has grown. `box` must be inside the frame."""
        self._frame_count += 1
        interval = config.interval if self._frame_count <= config.initial_frames else config.later_interval
        if not config.interval or self._frame_count % interval:
            return False
        if (known := self._overlay) and _match_color(
            known.region.read_pixels(frame)[known.line_pixels], known.color, config
        ).mean() < 0.5:
            self._overlay = None
        if (
            max(abs(box.x - self._center.x), abs(box.y - self._center.y)) > WATCHED_RADIUS / 2
            or self._check_count >= MAX_CHECK_COUNT
        ):
            self._restart(frame, box)
            return False
        self._check_count += 1
        if cv2.countNonZero(self._static) < config.min_pixel_count:
            return False
        change = cv2.cvtColor(cv2.absdiff(self._region.read_pixels(frame), self._pixels), cv2.COLOR_BGR2GRAY)
        self._static &= change <= config.static_tolerance
        self._changed |= change >= config.min_change
        # A target that is as thin as a line cannot be distinguished from one.
        if self._check_count < MIN_CHECK_COUNT or min(box.w, box.h) < 2 * config.max_line_width:
            return False
        return self._detect_overlay(config)

    def _restart(self, frame: Frame, box: ScoredBox) -> None:
        self._center = box
        self._region = Region.surround(box, WATCHED_RADIUS, frame)
        self._pixels = self._region.read_pixels(frame).copy()
        self._static = np.ones(self._pixels.shape[:2], np.uint8)
        self._changed = np.zeros_like(self._static)
        self._has_lines = False
        self._check_count = 0

    def _detect_overlay(self, config: OverlayConfig) -> bool:
        kernel = np.ones((config.max_line_width + 1,) * 2, np.uint8)
        seeds = cv2.morphologyEx(self._changed, cv2.MORPH_CLOSE, kernel) & self._static
        if cv2.countNonZero(seeds) < config.min_pixel_count:
            return False
        if not self._has_lines:
            self._has_lines = True
            bright, dark = (
                cv2.morphologyEx(self._pixels, mode, kernel) for mode in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
            )
            self._static &= np.maximum.reduce(cv2.split(cv2.max(bright, dark))) >= config.min_contrast
        seed_colors = self._pixels[(seeds & self._static).view(bool)]
        if len(seed_colors) < config.min_pixel_count:
            return False
        color = np.median(seed_colors, 0)
        if np.count_nonzero(_match_color(seed_colors, color, config)) < config.min_pixel_count:
            return False
        mask = self._static & _match_color(self._pixels, color, config)
        horizontal, vertical = (
            cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones(shape, np.uint8), borderValue=0)
            for shape in ((1, config.min_line_length), (config.min_line_length, 1))
        )
        if not (horizontal.any() and vertical.any()):
            return False
        if np.count_nonzero(seeds & (horizontal | vertical)) < config.min_pixel_count:
            return False
        if self._overlay and cv2.countNonZero(mask) < MIN_GROWTH * len(self._overlay.line_pixels[0]):
            return False
        self._overlay = Overlay(self._region, mask, color)
        return True


def _match_color(pixels: np.ndarray, color: np.ndarray, config: OverlayConfig) -> np.ndarray:
    return np.abs(pixels - color).max(-1) <= 2 * config.static_tolerance
