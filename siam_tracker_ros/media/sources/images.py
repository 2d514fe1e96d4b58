"""A sequence of image files."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from natsort import natsorted, ns

from ...errors import InputError
from ..decoding import decode_file
from .base import DEFAULT_FRAME_RATE, Source, StampedFrame

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
DECIMAL_NUMBER = re.compile(r"(?<![\d.])(\d+)\.(\d+)(?!\.?\d)")
"""Does not match a part of a dotted date or time, such as 10.15.00."""


class ImageFiles(Source):
    def __init__(self, name: str, files: list[Path], frame_rate: float = DEFAULT_FRAME_RATE) -> None:
        super().__init__(name, len(files), frame_rate)
        self.files = files

    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        for frame_index, file in enumerate(self.files[start_index:], start_index):
            try:
                frame = decode_file(file.read_bytes())
            except (InputError, OSError) as error:
                self.add_warning(f"skipped {file}: {error}")
            else:
                yield StampedFrame(frame_index, self.get_nominal_nanoseconds(frame_index), frame)

    def get_files(self) -> list[Path]:
        return self.files


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort so that frame2 comes before frame10."""
    return natsorted(paths, key=str, alg=ns.IGNORECASE)


def list_images(directory: Path) -> list[Path]:
    """The directory's images in frame order: by the numbers in their names, which may be float timestamps."""
    files = sort_naturally(
        path for path in directory.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )
    if _has_decimal_fractions(files):
        return natsorted(files, key=lambda path: _pad_fractions(path.stem), alg=ns.IGNORECASE)
    return files


def _has_decimal_fractions(files: list[Path]) -> bool:
    """Whether 1.10 means 1.1, or the counter 10 after 1.9. A printed float has no trailing zero; a counter does."""
    fractions = {match[2] for file in files for match in DECIMAL_NUMBER.finditer(file.stem)}
    has_trailing_zero = any(len(fraction) > 1 and fraction.endswith("0") for fraction in fractions)
    return bool(fractions) and not has_trailing_zero


def _pad_fractions(name: str) -> str:
    """Give every fraction the same number of digits, so that it compares as an integer."""
    return DECIMAL_NUMBER.sub(lambda match: f"{Decimal(match[0]):.20f}", name)
