"""The device, precision and rank of a training process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from ..engines.devices import parse_device


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    precision: torch.dtype
    rank: int
    process_count: int

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.precision, enabled=self.precision != torch.float32)

    @contextmanager
    def run_main_process_first(self) -> Iterator[None]:
        """The other processes enter the block after the main process has left it."""
        if not self.is_main_process:
            distributed.barrier()
        yield
        if self.is_main_process and self.process_count > 1:
            distributed.barrier()


def _select_precision(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Emulated bfloat16 is slower than float32. oneDNN's check honors ONEDNN_MAX_CPU_ISA.
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


@contextmanager
def create_distributed_context(device_name: str) -> Iterator[DistributedContext]:
    """Under `torchrun`, each process uses the GPU of its local rank."""
    process_count = int(os.environ.get("WORLD_SIZE", "1"))
    name = parse_device(device_name).torch_device
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if name == "cuda" else name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if process_count > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield DistributedContext(device, _select_precision(device), int(os.environ.get("RANK", "0")), process_count)
    finally:
        if process_count > 1:
            distributed.destroy_process_group()
