"""Writes tracks as CSV."""

import csv
import sys
from pathlib import Path

from ...tracking.track import ResponseMap, Track
from ..sources.base import StampedFrame, format_stamp
from .base import Writer

CSV_COLUMNS = ("frame", "stamp", "id", "x", "y", "w", "h", "state", "confidence")


class CsvWriter(Writer):
    def __init__(self, path: Path | None) -> None:
        """Without `path`, rows go to standard output."""
        self._file = sys.stdout if path is None else path.open("w", buffering=1, encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        try:
            self._writer.writerow(CSV_COLUMNS)
        except OSError:
            self.close()
            raise

    def write(self, stamped_frame: StampedFrame, tracks: list[Track], maps: dict[str, ResponseMap]) -> None:
        stamp = format_stamp(stamped_frame.nanoseconds)
        for track in tracks:
            box = (f"{value:.3f}" for value in track.box)
            confidence = f"{track.confidence:.4f}"
            self._writer.writerow([stamped_frame.frame_index, stamp, track.id, *box, track.state, confidence])
        self._file.flush()

    def close(self) -> None:
        if self._file is not sys.stdout:
            self._file.close()
