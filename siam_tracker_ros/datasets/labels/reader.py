"""Reads a label or result file. Its format follows from an option, the header or the shape; ambiguity is an error."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError, SettingsError
from ..boxes import convert_box_format, convert_to_polygons
from . import shapes
from .columns import BOX_FORMATS, MOT_COLUMNS, Columns, parse_header
from .cvat import read_cvat
from .table import NO_MARKER, LabelTable
from .text import MISSING_VALUES, Row, parse_numbers, read_rows
from .vot_masks import MASK_PATTERN, compute_mask_box

FORMAT_NAMES = (*BOX_FORMATS, "polygon", "mot", "cvat")
MARKER_PATTERN = re.compile(r"[012](\.0*)?")
MIN_DATA_ROW_NUMBERS = 3
"""A title may contain fewer numbers."""
BOOLEAN_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}
MAX_FRAME_NUMBER = 2**53


@dataclass(frozen=True)
class FileFormat:
    name: str | None = None
    """One of `FORMAT_NAMES`, or column names such as `frame,x,y,w,h`. None lets the file decide."""
    is_result: bool = False
    """A result file may have a score after each box, and its caller checks the box convention."""
    is_benchmark: bool = False
    """A benchmark's rows are known to be x, y, w, h or polygons."""

    def __post_init__(self) -> None:
        if self.name and self.name not in FORMAT_NAMES and not parse_header(self.name.split(",")):
            raise SettingsError(f"the format {self.name!r} is unknown; {self.advice}")

    @property
    def advice(self) -> str:
        return (
            f"name the format with --{'results' if self.is_result else 'truth'}-format: {', '.join(FORMAT_NAMES)}, "
            "or the columns in order, such as frame,x,y,w,h"
        )


def read_label_table(path: Path, file_format: FileFormat) -> LabelTable:
    if file_format.name == "cvat" or path.suffix.lower() == ".xml":
        return read_cvat(path)
    header, columns, rows = _split_header(read_rows(path))
    empty_indices = [index for index, row in enumerate(rows) if not any(row.cells)]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError(f"{path} contains no rows of numbers")
    if header and columns and file_format.name in (None, *BOX_FORMATS):
        if file_format.name and len(columns.region) == 4:
            columns = replace(columns, region_format=file_format.name)
        table = _read_columns(path, rows, columns, header.cells, file_format)
    elif header and not file_format.name:
        raise InputError(
            f"{path}, line {header.line_number}: the header {','.join(header.cells)[:80]!r} does not name a box; "
            f"{file_format.advice}"
        )
    else:
        table = _read_without_header(path, _remove_margin(rows), file_format)
    if (values := table.regions[np.isfinite(table.regions)]).any() and np.abs(values).max() <= 1 and values.max() > 0:
        raise InputError(f"{path} has no coordinate above 1; give pixels, not fractions of the image size")
    return replace(table, empty_row_positions=[index - count for count, index in enumerate(empty_indices)])


def _split_header(rows: list[Row]) -> tuple[Row | None, Columns | None, list[Row]]:
    """Return the header, its meaning if it is known, and the data rows. Titles and comments are dropped."""
    data_start = next((index for index, row in enumerate(rows) if _is_data(row)), len(rows))
    for index in reversed(range(data_start)):
        header = rows[index].split_single_cell()
        # In a space-delimited file, the mark of a commented header is a cell. Elsewhere `#` can name a column.
        if header.cells[0] in ("#", "%") and data_start < len(rows) and len(header.cells) > len(rows[data_start].cells):
            header = Row(header.line_number, header.cells[1:])
        if columns := parse_header(header.cells):
            data = [row for row in rows[index + 1 :] if not row.is_comment and row.cells != header.cells]
            return header, columns, [row.split_single_cell() for row in data]
    titles = [row for row in rows[:data_start] if any(row.cells)]
    # Before the first box, a row of empty cells can be an absence.
    while not titles and data_start and not any(rows[data_start - 1].cells):
        data_start -= 1
    data = [row.split_single_cell() for row in rows[data_start:] if not row.is_comment]
    unknown_header = next((row for row in reversed(titles) if sum(map(bool, row.cells)) >= 4), None)
    return unknown_header, None, data


def _is_data(row: Row) -> bool:
    if row.is_comment:
        return False
    row = row.split_single_cell().trim()
    is_missing = bool(row.cells) and all(cell.lower() in MISSING_VALUES for cell in row.cells)
    return is_missing or _is_marker(row) or row.count_numbers() >= MIN_DATA_ROW_NUMBERS


def _is_marker(row: Row) -> bool:
    return len(row.cells) == 1 and MARKER_PATTERN.fullmatch(row.cells[0]) is not None


def _remove_margin(rows: list[Row]) -> list[Row]:
    """Remove the empty columns to the left of a spreadsheet's table."""
    margin = min(next(index for index, cell in enumerate(row.cells) if cell) for row in rows)
    return [Row(row.line_number, row.cells[margin:]) for row in rows] if margin else rows


def _read_columns(
    path: Path, rows: list[Row], columns: Columns, names: list[str], file_format: FileFormat
) -> LabelTable:
    if columns.ambiguous_name:
        raise InputError(f"{path} has several columns named {columns.ambiguous_name!r}")
    named_count = len(Row(0, names).trim().cells)
    usual_count = max(len(names), Counter(len(row.cells) for row in rows).most_common(1)[0][0])
    for row in rows:
        if len(row.cells) > usual_count or any(row.cells[named_count:]):
            raise InputError(
                f"{path}, line {row.line_number}: the row has {len(row.cells)} cells, but {named_count} are named"
            )
    rows = [Row(row.line_number, ["nan"] * named_count) if _is_missing(row) else row for row in rows]
    regions = parse_numbers(path, rows, columns.region)
    _check_regions(path, rows, regions, columns.region_format, file_format)
    if columns.region_format != "polygon":
        regions = convert_box_format(regions, columns.region_format)

    def get_texts(role: str) -> np.ndarray | None:
        if (column := columns.roles.get(role)) is None:
            return None
        return np.array([row.cells[column] if column < len(row.cells) else "" for row in rows], object)

    def get_numbers(role: str) -> np.ndarray | None:
        if (texts := get_texts(role)) is None:
            return None
        cells = ([BOOLEAN_VALUES.get(text.lower(), str(text))] for text in texts)
        return parse_numbers(path, [Row(row.line_number, cell) for row, cell in zip(rows, cells, strict=True)], [0])[
            :, 0
        ]

    def get_keys(role: str) -> np.ndarray | None:
        values = get_numbers(role)
        if values is not None:
            is_valid = np.abs(values) < (MAX_FRAME_NUMBER if role == "frame" else np.inf)
            if role == "frame":
                is_valid &= values == values.round()
            if not is_valid.all():
                raise InputError(
                    f"{path}, line {rows[is_valid.argmin()].line_number}: the {role} is missing or invalid"
                )
        return values

    def get_keywords(role: str) -> np.ndarray | None:
        texts = get_texts(role)
        return None if texts is None else np.array([text.lower() for text in texts], object)

    if (absent_flags := get_numbers("absent")) is not None:
        regions[absent_flags > 0] = np.nan
    if (visibilities := get_numbers("visible")) is not None:
        regions[visibilities == 0] = np.nan
    frame_numbers = get_keys("frame")
    stamps = get_keys("stamp") if frame_numbers is None else None
    scores = get_numbers("score")
    authors = get_keywords("labeled_by")
    object_ids = get_texts("id")
    if object_ids is not None and frame_numbers is None and stamps is None and len(set(object_ids)) == len(rows):
        object_ids = None  # The column numbers the rows.
    is_own_format = "stamp" in columns.roles or "labeled_by" in columns.roles
    return LabelTable(
        path,
        regions,
        frame_numbers=None if frame_numbers is None else frame_numbers.astype(np.int64),
        stamps=None if stamps is None else stamps * columns.seconds_per_unit,
        object_ids=object_ids,
        scores=scores,
        states=get_keywords("state"),
        is_model_labeled=None if authors is None else authors == "model",
        is_ignored=scores == 0 if columns.is_mot and scores is not None else None,
        first_frame_number=1 if columns.is_mot else 0 if is_own_format else None,
        omits_absences=columns.is_mot,
    )


def _is_missing(row: Row) -> bool:
    return row.cells[0].lower() in MISSING_VALUES and all(cell.lower() in MISSING_VALUES for cell in row.cells)


def _check_regions(
    path: Path, rows: list[Row], values: np.ndarray, region_format: str, file_format: FileFormat
) -> None:
    """Reject a partial or inverted box in a user's labels. Trackers and benchmarks write those for a missing box."""
    if file_format.is_result or file_format.is_benchmark:
        return
    is_partial = ~np.isfinite(values).all(1) & ~np.isnan(values).all(1)
    if is_partial.any():
        raise InputError(f"{path}, line {rows[is_partial.argmax()].line_number}: the box lacks some of its coordinates")
    if values.shape[1] == 4:
        sizes = convert_box_format(values, region_format)[:, 2:]
        # -1,-1,-1,-1 is a common mark of absence.
        is_inverted = (sizes < 0).any(1) & (values > 0).any(1)
        if is_inverted.any():
            raise InputError(
                f"{path}, line {rows[is_inverted.argmax()].line_number}: read as {BOX_FORMATS[region_format]}, "
                f"the box has a negative size; correct it, or {file_format.advice}"
            )


def _read_without_header(path: Path, rows: list[Row], file_format: FileFormat) -> LabelTable:
    name = file_format.name
    if name and name not in FORMAT_NAMES:
        return _read_named_columns(path, rows, name.split(","), file_format)
    values, markers = _parse_positional_rows(path, [row.trim() for row in rows])
    column_count = values.shape[1]
    is_rotated_box = shapes.is_rotated_box(values)
    is_mot = shapes.is_mot(values)
    if name == "mot" or (not name and is_mot and not is_rotated_box):
        if not 6 <= column_count <= len(names := MOT_COLUMNS.split(",")):
            raise InputError(f"{path} has {column_count} numbers in a row, but MOT has 6 to {len(names)}")
        # With ten columns, the last three are world coordinates.
        names = names[:column_count] if column_count < len(names) else [*names[:7], "_", "_", "_"]
        return _read_named_columns(path, rows, names, file_format)
    is_polygon = column_count >= 6 and column_count % 2 == 0
    if is_polygon and (
        name == "polygon" or (not name and (file_format.is_benchmark or (is_rotated_box and not is_mot)))
    ):
        _check_regions(path, rows, values, "polygon", file_format)
        return LabelTable(path, values, markers=markers)
    has_score = column_count == 5 and file_format.is_result
    if name == "polygon" or not (column_count == 4 or has_score):
        raise InputError(f"{path} has {column_count} numbers in a row and no header; {file_format.advice}")
    if not name and has_score and len(values) > 2 and (np.diff(values[:, 0]) == 1).all() and values[0, 0] in (0, 1):
        raise InputError(f"{path} has no header, and its first column may be the frame; {file_format.advice}")
    if not (name or file_format.is_result or file_format.is_benchmark) and shapes.resembles_corners(values):
        raise InputError(f"{path} has no header, and its rows may be corners, not x,y,w,h; {file_format.advice}")
    _check_regions(path, rows, values[:, :4], name or "xywh", file_format)
    return LabelTable(
        path,
        convert_box_format(values[:, :4], name or "xywh"),
        scores=values[:, 4] if has_score else None,
        markers=markers,
        is_convention_stated=name is not None,
    )


def _read_named_columns(path: Path, rows: list[Row], names: list[str], file_format: FileFormat) -> LabelTable:
    columns = parse_header(names)
    assert columns is not None
    return _read_columns(path, rows, columns, names, file_format)


def _parse_positional_rows(path: Path, rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of each row, and VOT's markers. As in VOT, boxes, polygons and masks may be mixed."""
    markers = np.full(len(rows), NO_MARKER)
    mask_boxes = {}
    indices_by_count: dict[int, list[int]] = {}
    for index, row in enumerate(rows):
        if _is_marker(row):
            markers[index] = int(row.cells[0][0])
        elif MASK_PATTERN.fullmatch(row.cells[0]):
            try:
                mask_boxes[index] = compute_mask_box(row.cells)
            except (ValueError, TypeError, OverflowError) as error:
                raise InputError(f"{path}, line {row.line_number}: invalid run-length mask ({error})") from error
        elif not _is_missing(row):
            indices_by_count.setdefault(len(row.cells), []).append(index)
    counts = list(indices_by_count)
    if len(counts) > 1 and set(counts) != {4, 8}:
        raise InputError(
            f"{path}, line {rows[indices_by_count[counts[1]][0]].line_number}: the row has {counts[1]} cells, "
            f"but line {rows[indices_by_count[counts[0]][0]].line_number} has {counts[0]}"
        )
    values = np.full((len(rows), max(counts, default=4)), np.nan)
    parts = [(list(mask_boxes), np.array(list(mask_boxes.values())))] if mask_boxes else []
    for count, indices in indices_by_count.items():
        selected_rows = [rows[index] for index in indices]
        parts.append((indices, parse_numbers(path, selected_rows, list(range(count)))))
    for indices, part in parts:
        if part.shape[1] != values.shape[1] and values.shape[1] != 8:
            raise InputError(f"{path} mixes run-length masks with rows of {values.shape[1]} numbers")
        values[indices] = part if part.shape[1] == values.shape[1] else convert_to_polygons(part)
    return values, markers
