"""A user's own layout: a label file beside its video, bag or images."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..labels.reader import FileFormat, read_label_table
from ..sequence import Sequence
from .base import LoadOptions, build_sequences, find_recording, list_recordings

LABEL_FILE_PATTERN = re.compile(
    r"((ground_?)?truth(_rect)?([._]?(?P<target>\d))?|.+_gt|gt)\.(txt|csv|tsv)|annotations\.xml", re.IGNORECASE
)
HEADER_BYTES = 200


def find_label_files(directory: Path) -> list[Path]:
    """Return the files with a conventional name, and those that `siam-tracker label` wrote."""
    paths = sorted(
        path
        for path in directory.iterdir()
        if not path.name.startswith(".") and (LABEL_FILE_PATTERN.fullmatch(path.name) or _is_label_output(path))
    )
    # OTB's Human4 has an empty file beside its real one.
    return [path for path in paths if path.stat().st_size > 2] or paths


def _is_label_output(path: Path) -> bool:
    if not path.name.lower().endswith(".csv") or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"labeled_by" in file.read(HEADER_BYTES).lower()


def find_label_files_beside(recording: Path) -> list[Path]:
    """Return the label files in the recording's directory that belong to it."""
    paths = find_label_files(recording.parent)
    same_stem = [path for path in paths if path.stem == recording.stem]
    return same_stem or (paths if list_recordings(recording.parent) == [recording] else [])


def get_sequence_name(directory: Path, path: Path, file_count: int) -> str:
    match = LABEL_FILE_PATTERN.fullmatch(path.name)
    return f"{directory.name}-{(match and match['target']) or path.name}" if file_count > 1 else directory.name


def detect(directory: Path) -> bool:
    return bool(find_label_files(directory))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    paths = find_label_files(directory)
    directories = (child for child in directory.iterdir() if child.is_dir())
    recordings_by_stem = {recording.stem: recording for recording in (*directories, *list_recordings(directory))}
    for path in paths:
        if path.stem in recordings_by_stem and not LABEL_FILE_PATTERN.fullmatch(path.name):
            yield from load_file(path.stem, recordings_by_stem[path.stem], path, options)
        else:
            yield from load_file(get_sequence_name(directory, path, len(paths)), directory, path, options)


def load_file(name: str, recording_path: Path, label_path: Path, options: LoadOptions) -> Iterator[Sequence]:
    table = read_label_table(label_path, FileFormat(options.label_format))
    return build_sequences(name, find_recording(recording_path), table, options)
