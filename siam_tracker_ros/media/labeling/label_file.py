"""The CSV file that `siam-tracker label` writes and resumes from."""

import csv
import math
from decimal import Decimal
from enum import Enum
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from ...atomic_write import write_atomically
from ...errors import InputError
from ...tracking.track import Box
from ..sources.base import NANOSECONDS_PER_SECOND, format_stamp

LABEL_COLUMNS = ("frame", "stamp", "x", "y", "w", "h", "labeled_by")


class Labeler(Enum):
    USER = "user"
    """Drawn, accepted or marked absent by the user."""
    MODEL = "model"


class Label(NamedTuple):
    nanoseconds: int
    box: Box | None
    """None where the target is absent."""
    labeled_by: Labeler


def write_labels(path: Path, labels: dict[int, Label]) -> None:
    """Replace `path` atomically. `labels` is keyed by frame index."""
    lines = [",".join(LABEL_COLUMNS)]
    for frame_index, label in sorted(labels.items()):
        box = "{:.2f},{:.2f},{:.2f},{:.2f}".format(*label.box) if label.box else ",,,"
        lines.append(f"{frame_index},{format_stamp(label.nanoseconds)},{box},{label.labeled_by.value}")
    write_atomically(path, "\n".join([*lines, ""]).encode())


def read_labels(path: Path) -> dict[int, Label]:
    """Raise `InputError` for a file with rows or columns that `write_labels` would lose."""
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    if not "".join(lines).strip():
        return {}
    for delimiter in ",;\t":
        # A title may precede the header.
        if rows := list(dropwhile(lambda row: not _is_header(row[1]), _read_rows(path, lines, delimiter))):
            break
    else:
        raise InputError(
            f"cannot resume from {path}: its header is not {','.join(LABEL_COLUMNS)}; "
            "choose another name or pass --overwrite"
        )
    columns = [cell.lower() for cell in rows[0][1]]
    labels: dict[int, Label] = {}
    for line_number, cells in rows[1:]:
        try:
            if len(cells) != len(columns):
                raise InputError(f"it has {len(cells)} cells, not {len(columns)}")
            frame_index, label = _parse_row(dict(zip(columns, cells, strict=True)))
            if labels.setdefault(frame_index, label) != label:
                raise InputError(f"frame {frame_index} has two different labels")
        except InputError as error:
            raise InputError(f"cannot resume from {path}, line {line_number}: {error}") from error
    return labels


def _is_header(cells: list[str]) -> bool:
    return sorted(cell.lower() for cell in cells) == sorted(LABEL_COLUMNS)


def _read_rows(path: Path, lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty."""
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"cannot resume from {path}: {error}") from error
    stripped_rows = ([cell.strip() for cell in row] for row in rows)
    return [(number, row) for number, row in enumerate(stripped_rows, 1) if "".join(row).strip(",;")]


def _parse_row(row: dict[str, str]) -> tuple[int, Label]:
    frame_index = _parse_number(row, "frame")
    if frame_index < 0 or frame_index != int(frame_index):
        raise InputError(f"frame is {row['frame']!r}, not an index")
    box = None
    if any(row[column] for column in "xywh"):
        box = Box(*(float(_parse_number(row, column)) for column in "xywh"))
        if min(box.w, box.h) <= 0:
            raise InputError("w and h must be positive; for an absent target, leave x, y, w and h empty")
    if row["labeled_by"].lower() not in [labeler.value for labeler in Labeler]:
        raise InputError(f"labeled_by is {row['labeled_by']!r}, not user or model")
    nanoseconds = round(_parse_number(row, "stamp") * NANOSECONDS_PER_SECOND)
    return int(frame_index), Label(nanoseconds, box, Labeler(row["labeled_by"].lower()))


def _parse_number(row: dict[str, str], column: str) -> Decimal:
    """A spreadsheet may have saved it with a decimal comma."""
    try:
        if math.isfinite(number := Decimal(row[column].replace(",", "."))):
            return number
    except ArithmeticError:
        pass
    raise InputError(f"{column} is {row[column]!r}, not a number")
