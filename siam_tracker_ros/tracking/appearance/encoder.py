"""Template crops and their features. The features stay in the engine's memory."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...engines.base import DeviceArray, Embedding, Engine, FeatureMaps
from ..context import FrameContext
from ..crop import crop_square
from ..frame import Frame
from ..scored_box import ScoredBox
from .attention import create_gaussian_labels, fit_attention
from .color_histogram import compute_histogram

VIEW_DIRECTIONS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
"""Directions from the target of the crops that the attention is fitted on."""


@dataclass
class TemplateCrop:
    pixels: np.ndarray
    size: np.ndarray
    """The box's width and height in crop pixels."""

    @cached_property
    def histogram(self) -> np.ndarray:
        center = len(self.pixels) / 2
        return compute_histogram(Frame(self.pixels), ScoredBox(center, center, *self.size.tolist()))


class TemplateFeatures(NamedTuple):
    crop: TemplateCrop
    levels: FeatureMaps
    embedding: DeviceArray
    """Unit length: the re-ID embedding or, without a re-ID head, the features weighted toward the center."""


class TemplateEncoder:
    """Runs the template branch, and applies the attention gates that it fits on the first frame."""

    def __init__(self, engine: Engine, context: FrameContext, box: ScoredBox) -> None:
        self._engine = engine
        crop = self.crop_template(context.frame, box)
        output = engine.embed(crop.pixels)
        self.template_attention = output.attention
        self._center_weights = []
        if output.reid is None:
            labels = self._create_labels(context, output.levels, np.zeros((1, 2)), crop.size)
            self._center_weights = [engine.to_device(label) for label in labels]
        self._gates = self._fit_gates(context, box, output.levels, crop.size) if context.settings.attention else []
        self.first = self._create_features(crop, output)

    def crop_template(self, frame: Frame, box: ScoredBox, dx: float = 0, dy: float = 0) -> TemplateCrop:
        """Crop `box` with its context. `dx` and `dy` shift the crop, in crop pixels."""
        architecture = self._engine.architecture
        scale = box.context_size / architecture.context_size
        pixels = crop_square(frame, box.x + dx * scale, box.y + dy * scale, scale, architecture.template_size)
        return TemplateCrop(pixels, np.array((box.w / scale, box.h / scale), np.float32))

    def encode_crop(self, crop: TemplateCrop) -> TemplateFeatures:
        """Costs one pass of the backbone."""
        return self._create_features(crop, self._engine.embed(crop.pixels))

    def encode_box(self, frame: Frame, box: ScoredBox) -> TemplateFeatures:
        return self.encode_crop(self.crop_template(frame, box))

    def _create_features(self, crop: TemplateCrop, output: Embedding) -> TemplateFeatures:
        levels = output.levels
        if self._gates:
            levels = [level * gate for level, gate in zip(levels, self._gates, strict=True)]
        if output.reid is not None:
            return TemplateFeatures(crop, levels, output.reid)
        parts = [(level * weights).ravel() for level, weights in zip(levels, self._center_weights, strict=True)]
        vector = self._engine.array_module.concatenate(parts)
        return TemplateFeatures(crop, levels, vector / (math.sqrt(float(vector @ vector)) + 1e-12))

    def _create_labels(
        self, context: FrameContext, levels: FeatureMaps, centers: np.ndarray, size: np.ndarray
    ) -> list[np.ndarray]:
        labels = []
        for level in levels:
            cell_count = level.shape[-1]
            pitch, first_offset = self._engine.architecture.get_template_grid(cell_count)
            sigma = np.maximum(context.tuning.appearance.attention_sigma * size, pitch / 2)
            labels.append(create_gaussian_labels(first_offset + pitch * np.arange(cell_count), centers, sigma))
        return labels

    def _fit_gates(self, context: FrameContext, box: ScoredBox, first: FeatureMaps, size: np.ndarray) -> FeatureMaps:
        frame, _, settings = context
        config = settings.tuning.appearance
        engine = self._engine
        directions = VIEW_DIRECTIONS[: 1 + settings.attention_views]
        shifts = directions * config.attention_shift * engine.architecture.template_size
        views = [first] + [engine.embed(self.crop_template(frame, box, *shift).pixels).levels for shift in shifts[1:]]
        levels = [np.concatenate([engine.to_host(view) for view in level]) for level in zip(*views, strict=True)]
        rates = (settings.attention_rate_shallow, settings.attention_rate_middle, settings.attention_rate_deep)
        labels = self._create_labels(context, levels, -shifts, size)
        gates = fit_attention(levels, labels, settings.attention_steps, rates, config.attention_ridge)
        return [engine.to_device(gate) for gate in gates]
