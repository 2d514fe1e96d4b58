"""The heads of the ViT preset: box prediction from search tokens, and a re-ID embedding from template tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from .boxes import CandidateSets
from .layers import FeatureMaps, create_cell_grid, to_feature_map, to_tokens

HIDDEN_WIDTH = 256
INITIAL_LOGIT = -4.0
REID_PART_COUNT, REID_PART_WIDTH = 4, 128


def _create_template_grid(architecture: Architecture) -> Tensor:
    cell_count = architecture.template_size // architecture.stride
    return create_cell_grid(cell_count, *architecture.get_template_grid(cell_count))


class TransformerHead(nn.Module):
    """Encodes the template boxes for the backbone, and predicts a score, four edge distances and a mask per cell."""

    template_cells: Tensor
    slots: Tensor

    def __init__(self, architecture: Architecture, width: int, block_count: int) -> None:
        super().__init__()
        self.candidates = CandidateSets(architecture)
        self._stride = architecture.stride
        self._typical_half_side = architecture.context_size / 4
        self.register_buffer("template_cells", _create_template_grid(architecture), persistent=False)
        self.register_buffer("slots", torch.tensor([-1.0, 1.0])[:, None, None], persistent=False)
        self.box_encoder = nn.Sequential(nn.Linear(8, 64), nn.GELU(), nn.Linear(64, block_count * width))
        self.layers = nn.Sequential(
            *(nn.Conv2d(width, HIDDEN_WIDTH, 1), nn.GELU()),
            *(nn.Conv2d(HIDDEN_WIDTH, HIDDEN_WIDTH, 3, padding=1), nn.GELU()),
            *(nn.Conv2d(HIDDEN_WIDTH, HIDDEN_WIDTH, 1), nn.GELU()),
        )
        self.predict = nn.Linear(HIDDEN_WIDTH, 5)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(torch.tensor([INITIAL_LOGIT, 0, 0, 0, 0]))
        upsampling = architecture.mask_upsampling
        self.mask = nn.Sequential(nn.Conv2d(HIDDEN_WIDTH, upsampling**2, 1), nn.PixelShuffle(upsampling))

    def encode_boxes(self, sizes: Tensor) -> Tensor:
        """Map (batch, 2 templates, width and height) to (batch, 2 * cells, block_count * width) state offsets."""
        half_sizes = sizes[:, :, None] / 2
        cells = self.template_cells
        overlap = ((half_sizes - cells.abs()) / self._stride + 0.5).clamp(0, 1)
        coverage = overlap[..., :1] * overlap[..., 1:]
        edges = torch.cat([half_sizes + cells, half_sizes - cells], -1) / self._typical_half_side - 1
        geometry = [edges, torch.tanh(cells / half_sizes), 4 * coverage - 2, self.slots.expand_as(coverage)]
        return self.box_encoder(torch.cat(geometry, -1).flatten(1, 2))

    def forward(self, tokens: Tensor) -> FeatureMaps:
        hidden = self.layers(to_feature_map(tokens))
        with torch.autocast(hidden.device.type, enabled=False):
            logits, edges = self.predict(to_tokens(hidden).float()).transpose(1, 2).split([1, 4], 1)
            raw = torch.cat([logits, (1 + edges) * self._typical_half_side], 1)
        boxes = self.candidates.get_for_map(hidden).decode(raw)
        return [boxes, self.mask(hidden)[:, 0]] if self.training else [boxes]


class TokenReidHead(nn.Module):
    """A unit vector for the object at the center of a template, pooled over a few learned parts."""

    def __init__(self, architecture: Architecture, width: int) -> None:
        super().__init__()
        squared_distances = _create_template_grid(architecture).square().sum(1, keepdim=True)
        sigma = architecture.context_size / 6
        self.locate = nn.Linear(width, REID_PART_COUNT)
        self.prior = nn.Parameter(-squared_distances.repeat(1, REID_PART_COUNT) / (2 * sigma**2))
        self.project = nn.Sequential(
            nn.Linear(width, REID_PART_WIDTH),
            nn.GELU(),
            nn.Flatten(),
            nn.Linear(REID_PART_COUNT * REID_PART_WIDTH, architecture.embedding_dim),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        pooling = (self.locate(tokens) + self.prior).softmax(1)
        return functional.normalize(self.project(pooling.transpose(1, 2) @ tokens).float(), dim=1)
