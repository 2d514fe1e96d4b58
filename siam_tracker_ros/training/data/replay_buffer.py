"""Data echoing: trains on each sample several times, since a GPU consumes samples faster than CPUs generate them."""

import torch
from torch import Tensor

from ...model_store.architecture import Architecture
from .compositor import TrainingSample, get_mask_shift
from .dataset import Batch

CAPACITY_IN_BATCHES = 128


class ReplayBuffer:
    """The latest samples of one crop size, on their device."""

    def __init__(self, reuse: int, architecture: Architecture) -> None:
        self._reuse = reuse
        self._architecture = architecture
        self._batch_count = 0
        self._fields: list[Tensor] = []

    def add_and_sample(self, batch: Batch) -> Batch:
        """Store `batch`, and return it followed by `reuse - 1` times as many stored samples, mirrored."""
        if self._reuse == 1:
            return batch
        size = len(batch.search)
        self._fields = self._fields or [
            field.new_empty(CAPACITY_IN_BATCHES * size, *field.shape[1:]) for field in batch
        ]
        start = self._batch_count % CAPACITY_IN_BATCHES * size
        for stored, field in zip(self._fields, batch, strict=True):
            stored[start : start + size] = field
        self._batch_count += 1
        stored_count = min(self._batch_count, CAPACITY_IN_BATCHES) * size
        indices = torch.randint(stored_count, ((self._reuse - 1) * size,), device=batch.search.device)
        replayed = mirror_batch(TrainingSample._make(stored[indices] for stored in self._fields), self._architecture)
        return TrainingSample._make(map(torch.cat, zip(batch, replayed, strict=True)))


def mirror_batch(batch: Batch, architecture: Architecture) -> Batch:
    x1, y1, x2, y2 = batch.box.unbind(1)
    mask_offset = round(2 * get_mask_shift(architecture) * architecture.mask_upsampling / architecture.stride)
    return batch._replace(
        templates=batch.templates.flip(3),
        search=batch.search.flip(2),
        box=torch.stack([-x2, y1, -x1, y2], 1),
        mask=batch.mask.flip(2).roll(mask_offset, 2),
    )
