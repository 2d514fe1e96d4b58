"""Device names. Importing this module loads no inference library."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from ..errors import DependencyError, SettingsError
from ..extras import require_modules

logger = logging.getLogger(__name__)
DEVICE_NAMES = "auto, cpu, cuda, cuda:N or torch-cpu"
MAX_THREAD_COUNT = 256
NVIDIA_DRIVER_FILES = (
    "/dev/nvidiactl",
    "/dev/nvgpu",
    "/dev/nvhost-gpu",
    "/usr/lib/wsl/lib/libcuda.so.1",
    "C:/Windows/System32/nvcuda.dll",
)
"""A driver on Linux, Jetson (two generations), WSL or Windows. Asking PyTorch instead would take seconds."""


class Device(NamedTuple):
    name: str
    """As the user writes it, but never `auto`."""
    uses_torch: bool
    torch_device: str


def get_cuda_error(index: int = 0) -> str | None:
    """Return the reason why the GPU `index` is unusable, or None."""
    try:
        require_modules("torch", "CUDA", "torch", "safetensors")
        import torch

        if not torch.cuda.is_available():
            return f"PyTorch {torch.__version__} finds no usable NVIDIA GPU"
        if index >= (count := torch.cuda.device_count()):
            return f"this machine has {count} GPU(s)"
        # A build without kernels for this GPU fails only when it runs one.
        torch.ones(1, device=f"cuda:{index}").sum().item()
    except (DependencyError, ImportError, OSError, RuntimeError) as error:
        return str(error)
    return None


def parse_device(name: str) -> Device:
    """Choose a device for `auto`, and check that any other one is usable."""
    if name == "auto":
        name = _select_device()
    elif not (match := re.fullmatch(r"cpu|torch-cpu|cuda(?::(\d+))?", str(name))):
        raise SettingsError(f"device must be {DEVICE_NAMES}, not {name!r}")
    elif name.startswith("cuda") and (reason := get_cuda_error(int(match[1] or 0))):
        raise DependencyError(f"cannot use device {name}: {reason}")
    return Device(name, uses_torch=name != "cpu", torch_device=name.removeprefix("torch-"))


def _select_device() -> str:
    if not any(Path(file).exists() for file in NVIDIA_DRIVER_FILES):
        logger.info("device auto: using the CPU, as there is no NVIDIA GPU")
        return "cpu"
    if reason := get_cuda_error():
        logger.warning("device auto: found an NVIDIA GPU but using the CPU: %s", reason)
        return "cpu"
    logger.info("device auto: using CUDA, as PyTorch can use the GPU")
    return "cuda"
