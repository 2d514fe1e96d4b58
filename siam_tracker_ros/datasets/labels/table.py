"""The content of a label or result file, whatever its format."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

NO_MARKER, START_MARKER, FAILURE_MARKER = -1, 1, 2
"""In VOT's result files, a row of one number marks an initialization (1), a failure (2) or a skipped frame (0)."""


@dataclass(frozen=True, eq=False)
class LabelTable:
    """Each array has one entry for each row of the file, and is None if the file lacks that column."""

    path: Path
    regions: np.ndarray
    """x, y, w, h or a polygon's points; NaN where the object is absent."""
    frame_numbers: np.ndarray | None = None
    stamps: np.ndarray | None = None
    """In seconds."""
    object_ids: np.ndarray | None = None
    scores: np.ndarray | None = None
    states: np.ndarray | None = None
    markers: np.ndarray | None = None
    is_model_labeled: np.ndarray | None = None
    is_ignored: np.ndarray | None = None
    first_frame_number: int | None = None
    """The number of a recording's first frame, if the format defines it."""
    omits_absences: bool = False
    """Whether the format has no row for an absent object, as MOT does."""
    is_convention_stated: bool = True
    """False if neither a header nor an option says what the four numbers of a box are."""
    empty_row_positions: list[int] = field(default_factory=list)
    """For each row of empty cells, the number of other rows before it."""

    def select_rows(self, selection: np.ndarray) -> "LabelTable":
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        arrays = {name: value[selection] for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)
