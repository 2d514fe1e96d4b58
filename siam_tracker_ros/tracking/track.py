"""The public result types."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..errors import InputError


class State(str, Enum):
    TRACKING = "tracking"
    UNCERTAIN = "uncertain"
    LOST = "lost"

    def __str__(self) -> str:
        return self.value


class Box(NamedTuple):
    """Pixels, with (0, 0) at the image's top-left corner."""

    x: float
    y: float
    w: float
    h: float


@dataclass(frozen=True)
class Track:
    id: str
    box: Box
    """While lost, the last estimate."""
    state: State
    confidence: float
    """From 0 to 1: an estimate of the IoU between this box and the target."""
    velocity: tuple[float, float] = (0.0, 0.0)
    """Of the box's center, in pixels per second."""
    lost_for: float = 0.0
    """Seconds since the state became lost."""
    candidate: Box | None = None
    """While lost, a plausible match with insufficient evidence. `Tracker.confirm` accepts it."""


class ResponseMap(NamedTuple):
    scores: np.ndarray
    """From 0 to 1, by row and column."""
    area: Box
    """The region of the frame that the cells cover."""


def parse_box(text: str) -> Box:
    try:
        return Box(*map(float, re.split(r"[\s,;]+", text.strip(" []()"))))
    except (TypeError, ValueError):
        raise InputError(f"a box is four numbers X,Y,W,H, not {text!r}") from None
