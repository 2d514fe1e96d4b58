"""Search requests and responses, and the only code that calls `Engine.search` or drives a search coroutine."""

from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..engines.base import Engine, Kernel
from ..model_store.architecture import Architecture
from .crop import PADDING_COLOR, crop_square
from .frame import Frame
from .scored_box import ScoredBox
from .track import Box, ResponseMap


class SearchRequest(NamedTuple):
    frame: Frame
    x: float
    y: float
    scale: float
    """Frame pixels per crop pixel."""
    kernel: Kernel
    architecture: Architecture
    """The network at this request's crop size."""
    mask: ScoredBox | None = None
    """A box to fill with the padding color, so that it does not dominate the response."""

    def crop_pixels(self) -> np.ndarray:
        size = self.architecture.search_size
        pixels = crop_square(self.frame, self.x, self.y, self.scale, size)
        if self.mask:
            x, y, w, h = self.mask.to_box()
            edges = (x - self.x, y - self.y, x + w - self.x, y + h - self.y)
            left, top, right, bottom = (max(0, round(edge / self.scale + size / 2)) for edge in edges)
            pixels[top:bottom, left:right] = PADDING_COLOR[0]
        return pixels


class SearchResponse(NamedTuple):
    request: SearchRequest
    cells: np.ndarray
    """The output of `Engine.search`."""

    def to_response_map(self) -> ResponseMap:
        request = self.request
        architecture = request.architecture
        cell_count = architecture.response_size
        corner = (architecture.first_cell_offset - architecture.stride / 2) * request.scale
        side = cell_count * architecture.stride * request.scale
        scores = self.cells[0].reshape(-1, cell_count, cell_count).max(0)
        return ResponseMap(scores, Box(request.x + corner, request.y + corner, side, side))


Result = TypeVar("Result")
SearchCoroutine = Generator[list[SearchRequest], list[SearchResponse], Result]
"""Yields requests, is sent their responses, and returns its result."""


def run_searches(engine: Engine, searches: list[SearchCoroutine[Result]]) -> list[Result]:
    """Run the coroutines to completion. Each round's requests, from all of them, are one batch."""
    results: list[Any] = [None] * len(searches)
    replies: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        pending = {}
        for index, reply in replies.items():
            try:
                pending[index] = searches[index].send(reply)
            except StopIteration as finished:
                results[index] = finished.value
        if not pending:
            return results
        batch = [request for requests in pending.values() for request in requests]
        outputs = engine.search([request.crop_pixels() for request in batch], [request.kernel for request in batch])
        responses = map(SearchResponse, batch, outputs)
        replies = {index: [next(responses) for _ in requests] for index, requests in pending.items()}
