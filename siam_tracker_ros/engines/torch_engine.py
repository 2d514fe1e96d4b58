"""The CUDA engine. It also runs on the CPU, as the device `torch-cpu`. Templates and kernels stay on the device."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from ..model_store.directory import ModelDirectory
from ..models.graphs import Graph, build_graphs
from ..models.storage import load_network
from .base import GraphEngine, Kernel
from .cuda_graph import CudaGraphRunner

BATCH_SIZES = (1, 2, 4, 8, 16)
"""A CUDA graph has fixed shapes, so a batch runs at the smallest of these sizes that fits it."""


class _BatchedSearch:
    """One search graph at each batch size. A kernel is copied into a slot only if it is not already there."""

    def __init__(self, graph: Graph, inputs: list[Tensor], batch_sizes: tuple[int, ...]) -> None:
        self.runners = {
            size: CudaGraphRunner(graph, [torch.cat([tensor] * size) for tensor in inputs], 1) for size in batch_sizes
        }
        self._loaded_kernels: dict[int, list[Kernel]] = {size: [None] * size for size in batch_sizes}
        self.max_batch_size = max(batch_sizes)

    def run(self, batch: list[tuple[np.ndarray, Kernel]]) -> np.ndarray:
        size = min(size for size in self.runners if size >= len(batch))
        runner = self.runners[size]
        loaded_kernels = self._loaded_kernels[size]
        for slot, (crop, kernel) in enumerate(batch):
            runner.host_inputs[0][slot] = crop
            if loaded_kernels[slot] is not kernel:
                for buffer, part in zip(runner.device_inputs, kernel, strict=True):
                    buffer[slot : slot + 1].copy_(part)
                loaded_kernels[slot] = kernel
        return runner.run_to_host()[: len(batch)]


class TorchEngine(GraphEngine):
    array_module = torch

    def __init__(self, model: ModelDirectory, device: str, thread_count: int, half: bool | None = None) -> None:
        """`half` runs the backbone in half precision, which is the default on CUDA."""
        super().__init__(model.architecture)
        self._device = torch.device(device)
        self._thread_count = thread_count
        is_cuda = self._device.type == "cuda"
        device_name = torch.cuda.get_device_name(self._device) if is_cuda else "CPU"
        self.description = f"{device} ({device_name}, PyTorch {torch.__version__})"
        with self._limit_threads():
            network = load_network(model)
            network.fuse_layers()
            network.requires_grad_(False).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            if is_cuda if half is None else half:
                network.backbone.half()
            graphs = build_graphs(network)
            self._embed_runner = CudaGraphRunner(*graphs["embed"], host_input_count=1)
            self._refresh_runner = CudaGraphRunner(*graphs["refresh"], host_input_count=2)
            batch_sizes = BATCH_SIZES if is_cuda or self.architecture.backbone == "light" else (1,)
            self._searches = {
                variant.search_size: _BatchedSearch(*graphs[name], batch_sizes)
                for name, variant in self.architecture.get_search_variants().items()
            }

    @property
    def uses_cuda_graphs(self) -> bool:
        search_runners = [runner for search in self._searches.values() for runner in search.runners.values()]
        return all(runner.is_captured for runner in (self._embed_runner, self._refresh_runner, *search_runners))

    def to_device(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._device)

    def to_host(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def search(self, crops: list[np.ndarray], kernels: list[Kernel]) -> list[np.ndarray]:
        responses: dict[int, np.ndarray] = {}
        with self._limit_threads():
            for size, search in self._searches.items():
                indices = [index for index, crop in enumerate(crops) if len(crop) == size]
                for start in range(0, len(indices), search.max_batch_size):
                    batch = indices[start : start + search.max_batch_size]
                    outputs = search.run([(crops[index], kernels[index]) for index in batch])
                    responses.update(zip(batch, outputs, strict=True))
        return [responses[index] for index in range(len(crops))]

    @contextmanager
    def _limit_threads(self) -> Iterator[None]:
        """PyTorch's thread count is process-wide, so the host program's value is restored."""
        previous_count = torch.get_num_threads()
        torch.set_num_threads(self._thread_count)
        try:
            yield
        finally:
            torch.set_num_threads(previous_count)

    def _run_graph(self, runner: CudaGraphRunner, inputs: list) -> list[Tensor]:
        for host_buffer, array in zip(runner.host_inputs, inputs, strict=False):
            host_buffer[:] = array
        with self._limit_threads():
            for device_buffer, tensor in zip(runner.device_inputs, inputs[len(runner.host_inputs) :], strict=True):
                device_buffer.copy_(tensor)
            return [output.clone() for output in runner.run()]

    def _run_embed(self, crop: np.ndarray) -> list[Tensor]:
        return self._run_graph(self._embed_runner, [crop])

    def _run_refresh(self, inputs: list) -> list[Tensor]:
        return self._run_graph(self._refresh_runner, inputs)

    def _pack_kernel(self, arrays: list[Tensor]) -> Kernel:
        return arrays
