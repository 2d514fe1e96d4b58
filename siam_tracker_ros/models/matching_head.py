"""The light presets' head: pixel-wise cross-attention from search cells to template cells."""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from .boxes import CandidateSets
from .depthwise_mixing import create_depthwise_mixing
from .layers import FeatureMaps, create_cell_grid, create_conv_bn, normalize_tokens, to_tokens

VALUE_WIDTH = 16
TYPICAL_HALF_SIDE = 18.0


def _upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class PixelwiseCrossAttention(nn.Module):
    """Matches one level against the first and the cumulative template.

    Each search cell receives a linear projection of its similarities, and attends to the template cells, whose values
    encode their position in the box. A dustbin token (`spare`) absorbs the attention of cells that match none.
    """

    output_width = 4 * VALUE_WIDTH
    points: Tensor

    def __init__(self, template_size: int, stride: int) -> None:
        super().__init__()
        cells = template_size // stride
        self.register_buffer("points", create_cell_grid(cells, stride, 0.5 - template_size / 2), persistent=False)
        self.describe = nn.Sequential(nn.Linear(8, 48), nn.ReLU(), nn.Linear(48, VALUE_WIDTH + 2))
        self.mix = nn.Parameter(torch.randn(2 * VALUE_WIDTH - 2, 2 * cells**2) / cells)
        self.spare = nn.Parameter(torch.zeros(1, 1, 1, VALUE_WIDTH))
        self.spare_similarity = nn.Parameter(torch.full((1, 2, 1, 1), 0.5))
        self.log_sharpness = nn.Parameter(torch.tensor(2.3))

    def prepare_kernels(self, first: Tensor, cumulative: Tensor, sizes: Tensor) -> FeatureMaps:
        """Return the projection, keys, biases and values. `sizes` is (batch, 2 templates, width and height)."""
        keys = torch.stack([to_tokens(first), to_tokens(cumulative)], 1)
        half = sizes[:, :, None] * 0.5
        inside = torch.sigmoid(half * 0.5 - self.points.abs() * 0.5).prod(-1, keepdim=True)
        edges = sizes[:, :, None].repeat(1, 1, 1, 2) * (0.5 / TYPICAL_HALF_SIDE)
        edges = edges + (torch.cat([self.points, -self.points], -1) / TYPICAL_HALF_SIDE - 1)
        ones = torch.ones([int(side) for side in inside.shape], device=keys.device)
        geometry = torch.cat([edges, torch.tanh(self.points / half), inside, ones], -1)
        values, bias, weight = self.describe(geometry).split([VALUE_WIDTH, 1, 1], -1)
        pooled = normalize_tokens(((inside * torch.sigmoid(weight)).transpose(2, 3) @ keys)[:, :, 0])
        linear = torch.cat([self.mix @ keys.flatten(1, 2), 3 * pooled], 1)
        sharpness = self.log_sharpness.exp()
        dustbin = ones[:, :, :1]
        keys = functional.pad(keys * sharpness, (0, 0, 0, 1))
        bias = torch.cat([bias, dustbin * self.spare_similarity * sharpness], 2)
        values = torch.cat([3 * values, dustbin * self.spare], 2)
        linear = linear.reshape(-1, 2, VALUE_WIDTH, int(linear.shape[-1]))
        return [linear.transpose(2, 3), keys.transpose(2, 3), bias.transpose(2, 3), values]

    def forward(self, embedding: Tensor, kernels: FeatureMaps) -> Tensor:
        linear, keys, bias, values = kernels
        _, channels, side, _ = map(int, embedding.shape)
        queries = normalize_tokens(embedding.permute(0, 2, 3, 1).reshape(-1, 1, side * side, channels))
        matches = torch.cat([queries @ linear, torch.softmax(queries @ keys + bias, -1) @ values], 1)
        return matches.transpose(1, 2).reshape(-1, side, side, self.output_width).permute(0, 3, 1, 2)


def _create_dense_mixing(*widths: int) -> list[nn.Module]:
    """Plain 3x3 layers: in 8 bits, each is a single operation."""
    return [
        layer for pair in pairwise(widths) for layer in (nn.ReLU(), *create_conv_bn(*pair, 3, padding=1, relu=False))
    ]


class MatchingHead(nn.Module):
    template_channels = (32, 64)
    edge_offset: Tensor

    def __init__(self, architecture: Architecture, channels: tuple[int, ...]) -> None:
        super().__init__()
        self.candidates = CandidateSets(architecture)
        template_size = architecture.template_size
        per_cell = architecture.candidates_per_cell
        shallow, _, deep = channels
        fine, coarse = self.template_channels
        self.embed_shallow = nn.Conv2d(shallow, fine, 1)
        self.embed_deep = nn.Conv2d(deep, fine, 1)
        self.embed_coarse = nn.Conv2d(deep, coarse, 1)
        self.match_fine = PixelwiseCrossAttention(template_size, architecture.stride)
        self.match_coarse = PixelwiseCrossAttention(template_size, 2 * architecture.stride)
        dense = architecture.head == "dense-matching"
        self.coarse_features = create_conv_bn(deep, 96, relu=False)
        self.coarse_matches = create_conv_bn(PixelwiseCrossAttention.output_width, 96, relu=False)
        self.coarse = nn.Sequential(
            *(
                _create_dense_mixing(96, 64, 64, 64, 48)
                if dense
                else [*create_depthwise_mixing(96), create_conv_bn(96, 48, relu=False)]
            )
        )
        self.fine_features = create_conv_bn(shallow, 48, relu=False)
        self.fine_matches = create_conv_bn(PixelwiseCrossAttention.output_width, 48, relu=False)
        self.fine = nn.Sequential(
            *(_create_dense_mixing(48, 48, 48, 48) if dense else create_depthwise_mixing(48)), nn.ReLU()
        )
        self.predict = nn.Conv2d(48, 5 * per_cell, 1)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0]).repeat_interleave(per_cell))
        self.register_buffer("edge_offset", torch.tensor([0.0, 1, 1, 1, 1])[:, None], persistent=False)
        self.silhouette = nn.Sequential(nn.Conv2d(48, 4, 1), nn.PixelShuffle(2)) if dense else None

    def _compute_embeddings(self, maps: FeatureMaps) -> FeatureMaps:
        shallow, _, deep = maps
        return [self.embed_shallow(shallow) + _upsample(self.embed_deep(deep)), self.embed_coarse(deep)]

    def embed(self, maps: FeatureMaps) -> FeatureMaps:
        return [
            normalize_tokens(level.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) for level in self._compute_embeddings(maps)
        ]

    def prepare_kernels(self, first: FeatureMaps, cumulative: FeatureMaps, sizes: Tensor) -> FeatureMaps:
        fine = self.match_fine.prepare_kernels(first[0], cumulative[0], sizes)
        return fine + self.match_coarse.prepare_kernels(first[1], cumulative[1], sizes)

    def forward(self, maps: FeatureMaps, kernels: FeatureMaps) -> FeatureMaps:
        shallow, _, deep = maps
        fine, coarse = self._compute_embeddings(maps)
        coarse = self.coarse_features(deep) + self.coarse_matches(self.match_coarse(coarse, kernels[4:]))
        fine = self.fine_features(shallow) + self.fine_matches(self.match_fine(fine, kernels[:4]))
        mixed = self.fine(fine + _upsample(self.coarse(coarse)))
        outputs = [self._predict_boxes(mixed)]
        return [*outputs, self.silhouette(mixed)[:, 0]] if self.silhouette and self.training else outputs

    def _predict_boxes(self, mixed: Tensor) -> Tensor:
        """A matrix product instead of a convolution, so that quantization leaves it in floating point."""
        candidates = self.candidates.get_for_map(mixed)
        tokens = to_tokens(mixed).float().transpose(1, 2)
        weight, bias = self.predict.weight.flatten(1), cast(Tensor, self.predict.bias)[:, None]
        with torch.autocast(mixed.device.type, enabled=False):
            if candidates.per_cell > 1:
                return candidates.decode((weight @ tokens + bias).reshape(-1, 5, candidates.count))
            # Without anchors decoding is linear, so it folds into the weights.
            edges = candidates.from_edges * (1 + (TYPICAL_HALF_SIDE - 1) * self.edge_offset)
            return (edges @ weight) @ tokens + (edges @ (bias + self.edge_offset) + candidates.origins)
