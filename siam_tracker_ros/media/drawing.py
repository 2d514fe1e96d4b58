"""Draws tracks and response maps."""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from ..tracking.frame import Frame
from ..tracking.track import Box, ResponseMap, State, Track

Color = tuple[int, int, int]

STATE_COLORS = {State.TRACKING: (80, 220, 60), State.UNCERTAIN: (0, 200, 255), State.LOST: (60, 60, 240)}
CANDIDATE_COLOR = (255, 120, 255)
TEXT_COLOR = (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX
TILE_SIZE = 256
HEAT_MAP_OPACITY = 0.55


def draw_box(image: np.ndarray, box: Box, color: Color, label: str = "") -> None:
    x, y, w, h = (round(value) for value in box)
    scale = max(1, round(len(image) / 360))
    cv2.rectangle(image, (x, y), (x + w, y + h), color, scale + 1)
    if label:
        draw_label(image, label, x, y - 2 * scale, color, scale)


def draw_tracks(frame: Frame, tracks: Iterable[Track]) -> np.ndarray:
    """A new BGR image of `frame` with each track's box and unconfirmed candidate."""
    image = frame.get_bgr()
    image = image.copy() if np.may_share_memory(image, frame.pixels) else np.ascontiguousarray(image)
    for track in tracks:
        draw_box(image, track.box, STATE_COLORS[track.state], _format_track(track))
        if track.candidate:
            draw_box(image, track.candidate, CANDIDATE_COLOR, f"{track.id} candidate")
    return image


def scale_box(box: Box, scale_x: float, scale_y: float) -> Box:
    return Box(box.x * scale_x, box.y * scale_y, box.w * scale_x, box.h * scale_y)


def scale_track(track: Track, scale_x: float, scale_y: float) -> Track:
    candidate = scale_box(track.candidate, scale_x, scale_y) if track.candidate else None
    return replace(track, box=scale_box(track.box, scale_x, scale_y), candidate=candidate)


def draw_reduced_tracks(frame: Frame, tracks: Iterable[Track], max_width: int) -> np.ndarray:
    """As `draw_tracks`, at most `max_width` wide. The boxes are drawn after the reduction, so they stay legible."""
    if frame.width <= max_width:
        return draw_tracks(frame, tracks)
    height = max(1, round(frame.height * max_width / frame.width))
    image = cv2.resize(frame.get_bgr(), (max_width, height), interpolation=cv2.INTER_AREA)
    scales = max_width / frame.width, height / frame.height
    return draw_tracks(Frame(image), [scale_track(track, *scales) for track in tracks])


def draw_response_maps(
    maps: dict[str, ResponseMap], frame: Frame | None = None, tracks: Iterable[Track] = ()
) -> np.ndarray:
    """One tile for each target's search area, from black at a score of 0 to pale yellow at 1, with a color scale.

    With `frame`, the scores lie over the search image. With `tracks`, each tile shows its box and state.
    """
    column_count = max(1, math.ceil(math.sqrt(len(maps))))
    row_count = max(1, math.ceil(len(maps) / column_count))
    size = min(TILE_SIZE, 2 * TILE_SIZE // column_count)
    image = np.zeros((row_count * size, column_count * size, 3), np.uint8)
    tracks_by_id = {track.id: track for track in tracks}
    for index, (track_id, response_map) in enumerate(maps.items()):
        top, left = (size * coordinate for coordinate in divmod(index, column_count))
        image[top : top + size, left : left + size] = _draw_tile(response_map, size, frame, tracks_by_id.get(track_id))
    if maps:
        _draw_color_scale(image)
    return image


def stack_horizontally(image: np.ndarray, response_image: np.ndarray) -> np.ndarray:
    """`image`, with `response_image` on its right at the same height."""
    return np.hstack([image, cv2.resize(response_image, (len(image), len(image)))])


def _format_track(track: Track) -> str:
    return f"{track.id} {track.state} {track.confidence:.2f}"


def draw_label(image: np.ndarray, text: str, x: int, y: int, color: Color, scale: int = 1) -> None:
    """Draw `text` on black, with its bottom-left corner as near to (x, y) as the image's borders allow."""
    (width, height), _ = cv2.getTextSize(text, FONT, 0.45 * scale, scale)
    left = max(0, min(x, image.shape[1] - width))
    bottom = max(y, height + 5 * scale)
    cv2.rectangle(image, (left, bottom - height - 5 * scale), (left + width, bottom), (0, 0, 0), -1)
    cv2.putText(image, text, (left, bottom - 4 * scale), FONT, 0.45 * scale, color, scale, cv2.LINE_AA)


def _draw_tile(response_map: ResponseMap, size: int, frame: Frame | None, track: Track | None) -> np.ndarray:
    scores = cv2.resize(cv2.convertScaleAbs(response_map.scores, alpha=255), (size, size))
    tile = cv2.applyColorMap(scores, cv2.COLORMAP_INFERNO)
    area = response_map.area
    if frame is not None:
        tile = cv2.addWeighted(tile, HEAT_MAP_OPACITY, _crop_area(frame, area, size), 1 - HEAT_MAP_OPACITY, 0)
    if track is not None:
        x, y, w, h = track.box
        scale_x, scale_y = size / area.w, size / area.h
        color = STATE_COLORS[track.state]
        draw_box(tile, Box((x - area.x) * scale_x, (y - area.y) * scale_y, w * scale_x, h * scale_y), color)
        draw_label(tile, _format_track(track), 0, 0, color)
    return tile


def _crop_area(frame: Frame, area: Box, size: int) -> np.ndarray:
    """`area` of `frame` as a square BGR image, black outside the frame."""
    left, top = max(0, math.floor(area.x)), max(0, math.floor(area.y))
    right, bottom = min(frame.width, math.ceil(area.x + area.w)), min(frame.height, math.ceil(area.y + area.h))
    if left >= right or top >= bottom:
        return np.zeros((size, size, 3), np.uint8)
    scale_x, scale_y = size / area.w, size / area.h
    transform = np.array([(scale_x, 0, (left - area.x) * scale_x), (0, scale_y, (top - area.y) * scale_y)])
    return frame.to_bgr(cv2.warpAffine(frame.get_region(left, top, right, bottom), transform, (size, size)))


def _draw_color_scale(image: np.ndarray) -> None:
    """A bar from 0 to 1 in the bottom-left corner."""
    height = len(image)
    ramp = np.linspace(0, 255, 80).astype(np.uint8)[None]
    image[-14:, :104] = 0
    image[-11:-3, 12:92] = cv2.applyColorMap(ramp, cv2.COLORMAP_INFERNO)
    for text, x in (("0", 2), ("1", 94)):
        cv2.putText(image, text, (x, height - 3), FONT, 0.38, TEXT_COLOR, 1, cv2.LINE_AA)
