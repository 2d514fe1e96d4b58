"""Renders a `SampleSpec` to pixels and labels. It draws no random numbers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ...model_store.architecture import Architecture
from ...tracking.crop import PADDING_COLOR, WARP_BILINEAR, compute_context_size
from .pose import CONTROL_GRID, CONTROL_POINT_COUNT
from .spec import Crosshair, FrameEdge, ObjectSpec, Placement, SampleSpec, ViewSpec

MAX_OCCLUDED_RATIO = 0.7
"""A target with more of its box occluded than this is labeled absent."""
MAX_REID_OCCLUDED_RATIO = 0.5
MIN_OPACITY, MIN_CUTOUT_SIDE, MAX_PART_ZOOM = 0.45, 3, 4
UNKNOWN_MASK = -1.0


class TrainingSample(NamedTuple):
    """A batch has the same fields, as stacked tensors."""

    templates: np.ndarray
    """The first template, the results from oldest to latest, and the hard negative if the network has a re-ID head."""
    sizes: np.ndarray
    """The target's width and height in the first template and in each result."""
    search: np.ndarray
    box: np.ndarray
    """Corners, from the search crop's center."""
    is_present: bool
    mask: np.ndarray
    """The visible part of the target, from 0 to 1; `UNKNOWN_MASK` throughout if it has no mask."""
    instance_id: int
    reid_valid: bool
    """Whether the latest result shows the target, mostly unoccluded."""


class DegenerateTargetError(Exception):
    """The target has no visible pixels after its warp."""


@dataclass(frozen=True)
class Cutout:
    colors: np.ndarray
    opacity: np.ndarray
    corners: np.ndarray


class RenderedView(NamedTuple):
    image: np.ndarray
    box: np.ndarray
    """Corners from the crop center, without the view's margins."""
    mask: np.ndarray | None
    occlusion: np.ndarray


def render_sample(spec: SampleSpec, architecture: Architecture) -> TrainingSample:
    cutouts: dict[ObjectSpec, Cutout | None] = {}
    template_specs = [spec.first, *spec.results]
    templates = [_render_view(view, cutouts) for view in template_specs]
    boxes = np.array(
        [_add_margins(view.box, spec.margins) for view, spec in zip(templates, template_specs, strict=True)]
    )
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 2)
    sizes *= architecture.context_size / np.array([[compute_context_size(*size)] for size in sizes.tolist()])
    third = architecture.template_size // 3
    is_unoccluded = templates[-1].occlusion[third:-third, third:-third].mean() < MAX_REID_OCCLUDED_RATIO
    if spec.hard_negative:
        templates.append(_render_view(spec.hard_negative, cutouts))
    search = _render_view(spec.search, cutouts, with_mask=True)
    x1, y1, x2, y2 = np.clip(search.box + spec.search.size / 2, 0, spec.search.size).astype(int)
    is_visible = x2 > x1 and y2 > y1 and search.occlusion[y1:y2, x1:x2].mean() < MAX_OCCLUDED_RATIO
    return TrainingSample(
        templates=np.stack([view.image for view in templates]),
        sizes=sizes.astype(np.float32),
        search=search.image,
        box=_add_margins(search.box, spec.search.margins).astype(np.float32),
        is_present=spec.is_present and bool(is_visible),
        mask=_create_mask_label(search, spec.is_present, architecture),
        instance_id=spec.instance_id,
        reid_valid=not spec.has_drifted and bool(is_unoccluded),
    )


def get_mask_shift(architecture: Architecture) -> int:
    """Return how many pixels before the crop's edge the first cell of the response map begins."""
    return round(architecture.stride / 2 - architecture.first_cell_offset - architecture.search_size / 2)


def _create_mask_label(search: RenderedView, is_present: bool, architecture: Architecture) -> np.ndarray:
    side = architecture.response_size * architecture.mask_upsampling
    if search.mask is None or not is_present:
        return np.full((side, side), UNKNOWN_MASK if is_present else 0, np.float32)
    visible = search.mask * (1 - search.occlusion)
    shift = get_mask_shift(architecture)
    extent = architecture.response_size * architecture.stride
    if shift:
        visible = cv2.warpAffine(visible, np.array([[1.0, 0, shift], [0, 1, shift]]), (extent, extent))
    return cv2.resize(visible, (side, side), interpolation=cv2.INTER_AREA)


def _add_margins(box: np.ndarray, margins: np.ndarray) -> np.ndarray:
    size = box[2:] - box[:2]
    return box + margins * np.concatenate([size, size])


def _render_view(view: ViewSpec, cutouts: dict[ObjectSpec, Cutout | None], with_mask: bool = False) -> RenderedView:
    occlusion = np.zeros((view.size, view.size), np.float32)
    target, position = view.target.object, view.target.position

    def paste_layer(placements: tuple[Placement, ...], coverage: np.ndarray | None) -> None:
        for placement in placements:
            if placement.object not in cutouts:
                cutouts[placement.object] = _cut_out(placement.object)
            if cutout := cutouts[placement.object]:
                _paste(image, cutout, placement.position, coverage)

    mask = None
    if view.background is None:
        linear, corners = target.pose.fit_outline(target.crop.outline, target.context_size)
        shift = position - (corners[:2] + corners[2:]) / 2
        image = _warp(target.crop.pixels, target.crop.center, linear, shift, view.size, cv2.BORDER_CONSTANT)
        box = corners + np.concatenate([shift, shift])
        if target.crop.has_mask:
            mask = image[..., 3] * np.float32(1 / 255) if with_mask else None
            image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    else:
        background = view.background
        linear = np.eye(2) * background.zoom * target.context_size
        image = _warp(background.pixels, background.anchor, linear, position, view.size, cv2.BORDER_REFLECT)
        paste_layer(view.behind, None)
        mask = np.zeros_like(occlusion) if with_mask and target.top_ratio == 1 else None
        box = _paste(image if view.is_target_drawn else image.copy(), _cut_out_target(target), position, mask)
    paste_layer(view.in_front, occlusion)
    if view.crosshair:
        _draw_crosshair(image, view.crosshair)
    if view.frame_edge:
        box = _apply_frame_edge(image, occlusion, box, view.frame_edge)
    return RenderedView(image, box, mask, occlusion)


def _invert(linear: np.ndarray) -> np.ndarray:
    (a, b), (c, d) = linear.tolist()
    return np.array([[d, -b], [-c, a]]) / (a * d - b * c)


def _warp(
    pixels: np.ndarray, anchor: np.ndarray, linear: np.ndarray, position: np.ndarray, size: int, border: int
) -> np.ndarray:
    """Return a square image in which the source point `anchor` lies at `position` from the center."""
    inverse = _invert(linear)
    matrix = np.empty((2, 3))
    matrix[:, :2] = inverse
    matrix[:, 2] = anchor - 0.5 - inverse @ (position + (size - 1) / 2)
    return cv2.warpAffine(pixels, matrix, (size, size), None, WARP_BILINEAR, border, (*PADDING_COLOR[:3], 0))


def _cut_out_target(target: ObjectSpec) -> Cutout:
    """Cut out the target so that its box, which may contain only its top, has the requested context size."""
    cutout = _cut_out(target)
    if cutout and target.top_ratio < 1:
        zoom = target.context_size / compute_context_size(*(cutout.corners[2:] - cutout.corners[:2]))
        cutout = _cut_out(replace(target, context_size=target.context_size * zoom)) if zoom < MAX_PART_ZOOM else None
    if cutout is None:
        raise DegenerateTargetError
    return cutout


def _cut_out(spec: ObjectSpec) -> Cutout | None:
    crop = spec.crop
    _, top, width, height = crop.box
    linear, corners = spec.pose.fit_outline(crop.outline, spec.context_size)
    columns, rows = ((corners[2:] - corners[:2]) * 1.25 + 4).astype(int).tolist()
    control_points = (CONTROL_GRID * (columns, rows) + (corners[:2] + corners[2:]) / 2) @ _invert(linear).T
    control_points += spec.pose.deformation * (width, height) + (crop.center - 0.5)
    intervals = CONTROL_POINT_COUNT - 1
    upsampling = np.array([[intervals / columns, 0, 0], [0, intervals / rows, 0]])
    sources = cv2.warpAffine(
        control_points.astype(np.float32), upsampling, (columns, rows), None, WARP_BILINEAR, cv2.BORDER_REPLICATE
    )
    pixels = cv2.remap(crop.pixels, sources, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    opacity = cv2.extractChannel(pixels, 3) * np.float32(1 / 255)
    is_in_box = opacity > MIN_OPACITY
    if spec.top_ratio < 1:
        is_in_box &= sources[..., 1] < top + spec.top_ratio * height
    x, y, box_width, box_height = cv2.boundingRect(is_in_box.view(np.uint8))
    if min(box_width, box_height) < MIN_CUTOUT_SIDE:
        return None
    colors = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
    colors = colors if spec.tint is None else cv2.transform(colors, spec.tint)
    return Cutout(colors, opacity, np.array([x, y, x + box_width, y + box_height], float))


def _paste(image: np.ndarray, cutout: Cutout, position: np.ndarray, coverage: np.ndarray | None) -> np.ndarray:
    """Paste with the box's center near `position`, and return the box. `coverage` accumulates the opacity."""
    size = len(image)
    x1, y1, x2, y2 = cutout.corners.tolist()
    left, top = round(position[0] + (size - x1 - x2) / 2), round(position[1] + (size - y1 - y2) / 2)
    rows, columns = cutout.opacity.shape
    if -columns < left < size and -rows < top < size:
        destination = np.s_[max(top, 0) : top + rows, max(left, 0) : left + columns]
        source = np.s_[max(-top, 0) : size - top, max(-left, 0) : size - left]
        opacity = cutout.opacity[source]
        image[destination] = cv2.blendLinear(cutout.colors[source], image[destination], opacity, 1 - opacity)
        if coverage is not None:
            np.maximum(coverage[destination], opacity, out=coverage[destination])
    return cutout.corners + np.array([left, top, left, top]) - size / 2


def _draw_crosshair(image: np.ndarray, crosshair: Crosshair) -> None:
    center = crosshair.position + len(image) / 2

    def to_point(offset: np.ndarray | float) -> list[int]:
        return (center + offset).round().astype(int).tolist()

    for arm in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]) * crosshair.radius:
        cv2.line(image, to_point(arm * crosshair.gap_ratio), to_point(arm), crosshair.color, crosshair.thickness)
    if crosshair.has_ring:
        cv2.circle(image, to_point(0), round(0.6 * crosshair.radius), crosshair.color, crosshair.thickness)


def _apply_frame_edge(image: np.ndarray, occlusion: np.ndarray, box: np.ndarray, edge: FrameEdge) -> np.ndarray:
    """Pad the image beyond the edge, and return the box clipped to it."""
    low, high = box[edge.axis], box[edge.axis + 2]
    inset = edge.inset * (high - low)
    box = box.copy()
    if edge.is_low_side:
        outside = slice(max(0, round(low + inset + len(image) / 2)))
        box[edge.axis] += max(inset, 0)
    else:
        outside = slice(max(0, round(high - inset + len(image) / 2)), None)
        box[edge.axis + 2] -= max(inset, 0)
    np.moveaxis(image, 1 - edge.axis, 0)[outside] = PADDING_COLOR[:3]
    np.moveaxis(occlusion, 1 - edge.axis, 0)[outside] = 1
    return box
