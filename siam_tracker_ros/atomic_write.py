"""Atomic file replacement."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` so that, even after a crash, it contains all of the old content or all of the new."""
    temporary_path = path.with_name(path.name + ".part")
    with temporary_path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary_path.replace(path)
