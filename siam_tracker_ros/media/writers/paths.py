"""Protects existing files from the outputs of a command."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...errors import OutputError


def check_outputs(paths: Sequence[Path], overwrite: bool, source_files: Sequence[Path] = ()) -> None:
    """Raise `OutputError` if writing `paths` would destroy data. Changes nothing."""
    for path, other in itertools.permutations(paths, 2):
        if path.resolve() == other.resolve():
            raise OutputError(f"{path} is given for two outputs")
        if other.resolve() in path.resolve().parents:
            raise OutputError(f"the output {path} lies inside the output {other}")
    for path in paths:
        if not path.exists() or _is_stream(path):
            continue
        if _contains_any(path, source_files):
            raise OutputError(f"the output {path} would replace the source, or a part of it")
        if not overwrite:
            raise OutputError(f"{path} exists; choose another name or pass --overwrite")


def check_file_path(path: Path) -> None:
    if path.is_dir():
        raise OutputError(f"{path} is a directory, so it cannot be written as a file")


def prepare_replaceable_file(path: Path) -> Path:
    """Check now that the file `path` can be replaced later, create its directory, and return it without symlinks."""
    check_file_path(path)
    if _is_stream(path):
        raise OutputError(f"{path} is not a regular file")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise OutputError(f"the directory {path.parent} is not writable")
    return path


@contextmanager
def stage_output(path: Path) -> Iterator[Path]:
    """Yield the path to write the file or directory `path` to.

    An existing output is replaced only when the block ends without an exception. A new one is written in place.
    """
    if not path.exists() or _is_stream(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
        return
    destination = path.resolve()
    staging_directory = Path(tempfile.mkdtemp(".part", f".{destination.name[:100]}.", destination.parent))
    staged_path = staging_directory / path.name
    previous_path = staging_directory / f"{path.name}.previous"
    try:
        yield staged_path
        if staged_path.exists():
            shutil.copymode(destination, staged_path)
            if destination.is_dir():  # A rename cannot replace a directory that has files.
                destination.rename(previous_path)
            staged_path.replace(destination)
    finally:
        if previous_path.exists() and not destination.exists():
            previous_path.rename(destination)
        shutil.rmtree(staging_directory)


def find_unused_path(path: Path) -> Path:
    """`demo.mp4`, or `demo-2.mp4` if that exists, and so on."""
    numbered_paths = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered_paths) if not candidate.exists())


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, which has no content to lose."""
    return path.is_char_device() or path.is_fifo()


def _contains_any(path: Path, files: Sequence[Path]) -> bool:
    """Whether `path` is one of `files` under any name, or a directory above one."""
    if path.is_dir():
        files = list({parent for file in files for parent in file.resolve().parents})
    return any(file.exists() and path.samefile(file) for file in files)
