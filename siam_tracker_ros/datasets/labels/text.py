"""Splits delimited text into cells and converts cells to numbers."""

import csv
import io
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError

MAX_FILE_BYTES = 256 << 20
DELIMITERS = ("\t", ";", "|", ",", " ")
"""In order of preference."""
DELIMITER_SAMPLE_ROWS = 50
MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
NUMBER_PATTERN = re.compile(r"[-+]?(\d+([.,]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
SPREADSHEET_ERROR_PATTERN = re.compile(r"#(N/A|[A-Z/0]+[!?])", re.IGNORECASE)
CHARACTER_REPLACEMENTS = {ord("\N{MINUS SIGN}"): "-", ord("\N{NO-BREAK SPACE}"): " "}


class Row(NamedTuple):
    line_number: int
    cells: list[str]

    def count_numbers(self) -> int:
        return sum(NUMBER_PATTERN.fullmatch(cell) is not None for cell in self.cells)

    def trim(self) -> "Row":
        """Return the row without trailing empty cells."""
        end = len(self.cells)
        while end and not self.cells[end - 1]:
            end -= 1
        return self if end == len(self.cells) else Row(self.line_number, self.cells[:end])

    def split_single_cell(self) -> "Row":
        """Split a line whose delimiter differs from its file's, such as a comment, or one line of OTB's BlurCar1."""
        if len(self.cells) > 1 or NUMBER_PATTERN.fullmatch(self.cells[0]):
            return self
        return Row(self.line_number, re.split(r"\s*[,;]\s*|\s+", self.cells[0].lstrip("#% ")))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "%")) and not SPREADSHEET_ERROR_PATTERN.fullmatch(self.cells[0])


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV with the UTF-8 encoding")
    return text


def read_rows(path: Path) -> list[Row]:
    """Return the rows, without blank lines. The delimiter is the one that yields the most numeric cells."""
    text = unicodedata.normalize("NFC", read_text(path).translate(CHARACTER_REPLACEMENTS))

    def count_numbers(delimiter: str) -> int:
        count = 0
        with suppress(csv.Error):
            for row in islice(_split_rows(text, delimiter), DELIMITER_SAMPLE_ROWS):
                count += row.count_numbers()
        return count

    try:
        return list(_split_rows(text, max(DELIMITERS, key=count_numbers)))
    except csv.Error as error:
        raise InputError(f"{path} is not delimited text: {error}") from error


def _split_records(text: str, delimiter: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. A line break in a quoted cell continues the line."""
    quoted_cell_start = re.compile(rf'(^|{re.escape(delimiter)}) ?"')
    lines = enumerate(io.StringIO(text), 1)
    for line_number, line in lines:
        if line.count('"') % 2 and quoted_cell_start.search(line):
            parts = [line]
            for _, continuation in lines:
                parts.append(continuation)
                if continuation.count('"') % 2:
                    break
            else:
                raise csv.Error(f"line {line_number} has an unclosed quotation mark")
            line = "".join(parts)
        yield line_number, line.strip().replace("\t", " ") if delimiter == " " else line


def _split_rows(text: str, delimiter: str) -> Iterator[Row]:
    for line_number, line in _split_records(text, delimiter):
        if '"' in line or delimiter == " ":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        else:
            cells = line.split(delimiter)
        # Interning halves the memory of a large file, since most values repeat.
        cells = [sys.intern(cell.strip().strip("'")) for cell in cells]
        if len(cells) > 1 or any(cells):
            yield Row(line_number, cells)


def parse_numbers(path: Path, rows: list[Row], columns: list[int]) -> np.ndarray:
    """Return the given columns of `rows`, with NaN for a missing value."""
    for row in rows:
        if len(row.cells) <= max(columns):
            raise InputError(
                f"{path}, line {row.line_number}: the row has {len(row.cells)} cells; expected {max(columns) + 1}"
            )
    cells = [row.cells[column] for row in rows for column in columns]
    try:
        return np.array([cell or "nan" for cell in cells], float).reshape(len(rows), len(columns))
    except ValueError:
        pass
    cells = ["nan" if cell.lower() in MISSING_VALUES else cell for cell in cells]
    decimal_mark = _detect_decimal_mark(cells)
    group_mark = "," if decimal_mark == "." else "."
    grouped_number = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group_mark} ]\d{{3}})+([{decimal_mark or ','}]\d*)?")
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        location = f"{path}, line {rows[index // len(columns)].line_number}"
        if decimal_mark is None and "," in cell:
            raise InputError(f"{location}: the comma in {cell!r} is ambiguous; remove thousands separators")
        digits = re.sub(f"[{group_mark} ]", "", cell) if decimal_mark and grouped_number.fullmatch(cell) else cell
        try:
            values[index] = float(digits.replace(decimal_mark or ".", "."))
        except ValueError:
            raise InputError(f"{location}: {cell[:40]!r} is not a number") from None
    return values.reshape(len(rows), len(columns))


def _detect_decimal_mark(cells: list[str]) -> str | None:
    """Return None if every comma could be either a decimal mark or the thousands separator of a pixel coordinate."""
    comma_cells = [cell for cell in cells if "," in cell and NUMBER_PATTERN.fullmatch(cell.replace(" ", ""))]
    if not comma_cells or any(cell.rfind(".") > cell.rfind(",") for cell in comma_cells):
        return "."
    if not all(re.fullmatch(r"[-+]?[1-9],\d{3}", cell) for cell in comma_cells):
        return ","
    return "." if any("." in cell for cell in cells) else None


def read_numbers(path: Path, columns: list[int]) -> np.ndarray:
    """Return the given columns of a file without a header."""
    return parse_numbers(path, [row for row in read_rows(path) if any(row.cells)], columns)


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}") from error
