"""Runs a pure function of fixed buffers, as a CUDA graph where that is possible."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

logger = logging.getLogger(__name__)
WARM_UP_RUN_COUNT = 2


def _create_host_buffer(tensor: Tensor) -> Tensor:
    return torch.zeros(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda)


class CudaGraphRunner:
    """Callers fill `host_inputs` and `device_inputs`, and then call `run` or `run_to_host`.

    The first `host_input_count` inputs are uploaded from pinned memory on each run. The others stay on the device.
    """

    def __init__(self, function: Callable[..., list[Tensor]], inputs: list[Tensor], host_input_count: int) -> None:
        self._function = function
        self._device = inputs[0].device
        self._inputs = [tensor.clone() for tensor in inputs]
        self._host_buffers = [_create_host_buffer(tensor) for tensor in inputs[:host_input_count]]
        self.host_inputs = [buffer.numpy() for buffer in self._host_buffers]
        self.device_inputs = self._inputs[host_input_count:]
        self._graph: torch.cuda.CUDAGraph | None = None
        self._outputs: list[Tensor] = []
        self._host_output: Tensor | None = None
        if self._device.type == "cuda":
            self.capture()

    @property
    def is_captured(self) -> bool:
        return self._graph is not None

    def run(self) -> Sequence[Tensor]:
        """Return the outputs on the device. The next run overwrites them."""
        for device_buffer, host_buffer in zip(self._inputs, self._host_buffers, strict=False):
            # Blocking, since the caller may refill the host buffer before the graph has run.
            device_buffer.copy_(host_buffer)
        if self._graph is None:
            return self._function(*self._inputs)
        with torch.cuda.device(self._device):
            self._graph.replay()
        return self._outputs

    def run_to_host(self) -> np.ndarray:
        """Return a copy of the function's only output."""
        (output,) = self.run()
        if self._host_output is None:
            self._host_output = _create_host_buffer(output)
        return self._host_output.copy_(output).numpy().copy()

    def capture(self) -> None:
        try:
            stream = torch.cuda.Stream(self._device)
            stream.wait_stream(torch.cuda.current_stream(self._device))
            with torch.cuda.device(self._device), torch.cuda.stream(stream):
                for _ in range(WARM_UP_RUN_COUNT):
                    self._function(*self._inputs)
                graph = torch.cuda.CUDAGraph()
                # In the global mode, a CUDA call in any other thread of the process would abort the capture.
                with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                    self._outputs = self._function(*self._inputs)
            torch.cuda.synchronize(self._device)
            self._graph = graph
        except (RuntimeError, ValueError) as error:
            logger.warning("CUDA graph capture failed, so this step runs eagerly and more slowly: %s", error)
