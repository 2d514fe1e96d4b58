"""The pure functions of a network that tracking needs. Both engines run exactly these."""

import torch
from torch import Tensor, nn

from .network import SiameseNetwork


class Graph(nn.Module):
    def __init__(self, network: SiameseNetwork) -> None:
        super().__init__()
        self.network = network
        self.eval()


GraphTable = dict[str, tuple[Graph, list[Tensor]]]
"""Each graph with example inputs, by its name in a model directory."""


class EmbedGraph(Graph):
    """Maps a template crop to its levels, followed by its attention matrix and its re-ID embedding."""

    def forward(self, crop: Tensor) -> list[Tensor]:
        return [tensor for group in self.network.embed(crop) for tensor in group]


class RefreshGraph(Graph):
    """Maps the levels of the result, cumulative and first templates to the new cumulative levels and the kernels.

    `update_rate` is 1 to apply the update, or 0 to keep the cumulative template.
    """

    def forward(self, update_rate: Tensor, sizes: Tensor, *levels: Tensor) -> list[Tensor]:
        count = len(levels) // 3
        result, cumulative, first = (list(levels[start : start + count]) for start in range(0, len(levels), count))
        updated = self.network.updater(result, cumulative, first)
        updated = [old + update_rate * (new - old) for old, new in zip(cumulative, updated, strict=True)]
        return updated + self.network.prepare_kernels(first, updated, sizes)


class SearchGraph(Graph):
    """Maps search crops and their kernels to (batch, 5, candidates): score, center x and y, width and height."""

    minimums: Tensor
    is_score: Tensor

    def __init__(self, network: SiameseNetwork) -> None:
        super().__init__(network)
        minimums = torch.tensor([0, -1e9, -1e9, 1, 1], device=next(network.head.parameters()).device)[:, None]
        self.register_buffer("minimums", minimums)
        self.register_buffer("is_score", minimums == 0)

    def forward(self, crop: Tensor, *kernels: Tensor) -> list[Tensor]:
        (boxes,) = self.network.search(crop, list(kernels))
        return [torch.where(self.is_score, boxes.sigmoid(), torch.maximum(boxes, self.minimums))]


@torch.no_grad()
def build_graphs(network: SiameseNetwork, template: Tensor | None = None, search: Tensor | None = None) -> GraphTable:
    """Return each graph with inputs for a batch of one, computed from the given crops or from black ones."""
    architecture = network.architecture
    device = next(network.head.parameters()).device

    def create_black_crop(size: int) -> Tensor:
        return torch.zeros(1, size, size, 3, dtype=torch.uint8, device=device)

    template = create_black_crop(architecture.template_size) if template is None else template
    search = create_black_crop(architecture.search_size) if search is None else search
    refresh = RefreshGraph(network)
    levels, attention, _ = network.embed(template)
    sizes = torch.full((1, 2, 2), architecture.context_size / 2, device=device)
    refresh_inputs = [torch.ones(1, device=device), sizes, *(level.clone() for level in levels * 3)]
    kernels = refresh(*refresh_inputs)[architecture.level_count :] + attention
    graphs: GraphTable = {"embed": (EmbedGraph(network), [template]), "refresh": (refresh, refresh_inputs)}
    for name, variant in architecture.get_search_variants().items():
        crop = search[:, : variant.search_size, : variant.search_size].contiguous()
        graphs[name] = SearchGraph(network), [crop, *kernels]
    return graphs
