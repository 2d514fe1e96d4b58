"""The interface between the tracking loop and an inference engine."""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..model_store.architecture import Architecture

DeviceArray: TypeAlias = Any
"""An array in the engine's memory: a NumPy array or a PyTorch tensor. Use only operations that both support."""
FeatureMaps: TypeAlias = list[DeviceArray]
"""Template features: one (1, channels, rows, columns) array for each level."""
Kernel: TypeAlias = Any
"""The templates, preprocessed for `Engine.search`. Only the engine that created a kernel can read it."""


class Embedding(NamedTuple):
    levels: FeatureMaps
    attention: list[DeviceArray]
    """DBA-Siam's template attention matrix, if the search branch uses one."""
    reid: np.ndarray | None
    """The unit-length re-ID embedding, in host memory; None if the network has no re-ID head."""


class Engine(ABC):
    description: str
    array_module: ModuleType = np
    """The library of this engine's device arrays: `numpy` or `torch`."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture

    def to_device(self, array: np.ndarray) -> DeviceArray:
        return array

    def to_host(self, array: DeviceArray) -> np.ndarray:
        return array

    @abstractmethod
    def embed(self, crop: np.ndarray) -> Embedding:
        """Run the template branch on a BGR crop of `template_size` pixels."""

    @abstractmethod
    def update_template(
        self,
        result: FeatureMaps | None,
        cumulative: FeatureMaps,
        first: FeatureMaps,
        attention: list[DeviceArray],
        sizes: np.ndarray,
    ) -> tuple[FeatureMaps, Kernel]:
        """Merge `result`, unless it is None, into the cumulative template. Return that template and the kernel.

        `sizes` is (2, 2): the target's width and height in the first and in the cumulative template.
        """

    @abstractmethod
    def search(self, crops: list[np.ndarray], kernels: list[Kernel]) -> list[np.ndarray]:
        """Return a (5, candidates) array for each crop: score, center x and y, width and height."""


class GraphEngine(Engine):
    """Maps the interface to the positional inputs and outputs of the graphs in `models/graphs.py`."""

    def embed(self, crop: np.ndarray) -> Embedding:
        outputs = self._run_embed(crop)
        reid = self.to_host(outputs.pop())[0] if self.architecture.embedding_dim else None
        level_count = self.architecture.level_count
        return Embedding(outputs[:level_count], outputs[level_count:], reid)

    def update_template(
        self,
        result: FeatureMaps | None,
        cumulative: FeatureMaps,
        first: FeatureMaps,
        attention: list[DeviceArray],
        sizes: np.ndarray,
    ) -> tuple[FeatureMaps, Kernel]:
        update_rate = np.array([result is not None], np.float32)
        outputs = self._run_refresh([update_rate, sizes[None], *(result or cumulative), *cumulative, *first])
        return outputs[: len(first)], self._pack_kernel(outputs[len(first) :] + attention)

    @abstractmethod
    def _run_embed(self, crop: np.ndarray) -> list[DeviceArray]: ...

    @abstractmethod
    def _run_refresh(self, inputs: list[DeviceArray]) -> list[DeviceArray]: ...

    @abstractmethod
    def _pack_kernel(self, arrays: list[DeviceArray]) -> Kernel: ...
