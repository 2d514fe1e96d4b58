"""The software and hardware that a figure was measured on."""

import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import cv2
import numpy as np

from .. import __version__


def get_versions() -> dict[str, str]:
    versions = {
        "siam_tracker_ros": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    for name in ("av", "onnxruntime", "torch"):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def get_hardware() -> dict[str, str | int]:
    path = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.+)", path.read_text()) if path.exists() else None
    return {"cpu": match[1] if match else platform.machine(), "cores": os.cpu_count() or 1, "system": platform.system()}
