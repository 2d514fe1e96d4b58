"""Creates the engine for a device. Only the chosen engine's library is imported."""

from ..errors import SettingsError
from ..extras import require_modules
from ..model_store.directory import ModelDirectory
from .base import Engine
from .devices import MAX_THREAD_COUNT, parse_device


def create_engine(model: ModelDirectory, device_name: str, threads: int) -> Engine:
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREAD_COUNT:
        raise SettingsError(f"threads must be an integer from 1 to {MAX_THREAD_COUNT}, not {threads!r}")
    device = parse_device(device_name)
    if not device.uses_torch:
        from .onnx_engine import OnnxEngine

        return OnnxEngine(model, threads)
    require_modules("torch", f"device {device.name}", "torch", "safetensors")
    from .torch_engine import TorchEngine

    return TorchEngine(model, device.torch_device, threads)
