"""Recognizes the files of a bag by name, without importing a bag library."""

from pathlib import Path

from .images import sort_naturally

METADATA_NAME = "metadata.yaml"
ROS1_SUFFIXES = (".bag", ".bag.active")
STORAGE_SUFFIXES = (*ROS1_SUFFIXES, ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def list_storage_files(path: Path) -> list[Path]:
    """The storage files in the directory `path` in recording order, or `path` itself if it is one."""
    return sort_naturally(
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        if file.name.lower().endswith(STORAGE_SUFFIXES) and not file.name.startswith("._") and file.is_file()
    )


def list_bag_files(path: Path) -> list[Path]:
    """Every file of the bag that `path` is, or is a part of."""
    if (path.parent / METADATA_NAME).exists() and not path.is_dir():
        path = path.parent
    files = list_storage_files(path)
    sidecar_files = [Path(f"{file}{suffix}") for file in files for suffix in ("-wal", "-shm")]
    return files + [file for file in (path / METADATA_NAME, *sidecar_files) if file.exists()]


def is_bag(path: Path) -> bool:
    return bool(list_storage_files(path))
