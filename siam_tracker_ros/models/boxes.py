"""The candidate boxes of a response map, with anchors or without, and their IoU."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from .layers import create_cell_grid

MAX_EXPONENT = 8
"""Far beyond any real box; it keeps the output of an untrained network finite."""
_FROM_EDGES = [[1, 0, 0, 0, 0], [0, -0.5, 0, 0.5, 0], [0, 0, -0.5, 0, 0.5], [0, 1, 0, 1, 0], [0, 0, 1, 0, 1]]


def to_corners(boxes: Tensor) -> Tensor:
    """Convert the last axis from center and size to x1, y1, x2, y2."""
    centers, sizes = boxes.split(2, -1)
    return torch.cat([centers - sizes / 2, centers + sizes / 2], -1)


def compute_iou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return the IoU and the generalized IoU of boxes whose last axis is x1 y1 x2 y2."""

    def compute_area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    intersection = compute_area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    union = compute_area(a[..., :2], a[..., 2:]) + compute_area(b[..., :2], b[..., 2:]) - intersection + 1e-6
    hull = compute_area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])) + 1e-6
    return intersection / union, intersection / union - (hull - union) / hull


class Candidates(nn.Module):
    """One candidate for each anchor, row and column, in that order."""

    points: Tensor
    sides: Tensor
    origins: Tensor
    from_edges: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        # A coarse grid needs a wider ellipse for the same number of positives.
        self._positive_radius = 1 / 3 if architecture.head == "transformer" else 1 / 4
        self.stride = architecture.stride
        self.per_cell = architecture.candidates_per_cell
        cells = create_cell_grid(architecture.response_size, architecture.stride, architecture.first_cell_offset)
        self.count = self.per_cell * len(cells)
        sides = torch.tensor(architecture.anchors or ((1, 1),), dtype=torch.float32)
        self.register_buffer("points", cells.repeat(self.per_cell, 1).T.contiguous(), persistent=False)
        self.register_buffer("sides", sides.repeat_interleave(len(cells), 0).T.contiguous(), persistent=False)
        self.register_buffer("origins", functional.pad(self.points, (0, 0, 1, 2)), persistent=False)
        self.register_buffer("from_edges", torch.tensor(_FROM_EDGES), persistent=False)

    def decode(self, raw: Tensor) -> Tensor:
        """Convert (batch, 5, count) to a logit, a center and a size.

        After the logit, `raw` holds the distances to the four edges, or with anchors dx, dy, dw, dh.
        """
        if self.per_cell == 1:
            with torch.autocast(raw.device.type, enabled=False):
                return self.from_edges @ raw + self.origins
        logits, shifts, log_scales = raw.split([1, 2, 2], 1)
        sizes = self.sides * log_scales.clamp(max=MAX_EXPONENT).exp()
        return torch.cat([logits, self.points + shifts * self.sides, sizes], 1)

    def select_positives(self, truth: Tensor) -> Tensor:
        """Return a mask of the candidates in the central ellipse of each true box whose anchor fits its aspect."""
        centers, sizes = (truth[:, :2, None] + truth[:, 2:, None]) / 2, truth[:, 2:, None] - truth[:, :2, None]
        radii = (sizes * self._positive_radius).clamp(min=0.95 * self.stride)
        central = (((self.points - centers) / radii) ** 2).sum(1) <= 1
        mismatch = (sizes[:, 0] / sizes[:, 1] * self.sides[1] / self.sides[0]).log().abs()
        return central & (mismatch <= mismatch.amin(1, keepdim=True) + 0.5)


class CandidateSets(nn.ModuleDict):
    """The candidates of each crop size that an architecture searches."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(
            {str(variant.response_size): Candidates(variant) for variant in architecture.get_search_variants().values()}
        )
        self._cells = {
            variant.search_size: str(variant.response_size) for variant in architecture.get_search_variants().values()
        }

    def get_for_map(self, response: Tensor) -> Candidates:
        return cast(Candidates, self[str(int(response.shape[-1]))])

    def get_for_crops(self, crops: Tensor) -> Candidates:
        return cast(Candidates, self[self._cells[crops.shape[1]]])
