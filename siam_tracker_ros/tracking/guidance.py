"""What a detector contributes to one track."""

import math
from typing import NamedTuple

from .scored_box import ScoredBox
from .track import Box


class BoxOffset(NamedTuple):
    """A box relative to another, in the encoding of R-CNN: shifts in sides, and logarithms of size ratios."""

    dx: float = 0.0
    dy: float = 0.0
    log_width: float = 0.0
    log_height: float = 0.0

    @classmethod
    def from_boxes(cls, source: ScoredBox, target: ScoredBox) -> "BoxOffset":
        return cls(
            (target.x - source.x) / source.w,
            (target.y - source.y) / source.h,
            math.log(target.w / source.w),
            math.log(target.h / source.h),
        )

    def apply_to(self, box: ScoredBox) -> ScoredBox:
        x, y, w, h, score = box
        return ScoredBox(
            x + self.dx * w, y + self.dy * h, w * math.exp(self.log_width), h * math.exp(self.log_height), score
        )

    def remove_from(self, box: ScoredBox) -> ScoredBox:
        """The inverse of `apply_to`."""
        w, h = box.w / math.exp(self.log_width), box.h / math.exp(self.log_height)
        return ScoredBox(box.x - self.dx * w, box.y - self.dy * h, w, h, box.score)

    def interpolate_to(self, other: "BoxOffset", rate: float) -> "BoxOffset":
        return BoxOffset(*(start + rate * (end - start) for start, end in zip(self, other, strict=True)))


class Guidance(NamedTuple):
    offset: BoxOffset | None = None
    """Corrects the reported box. The search and the templates keep the tracker's own, so errors do not feed back."""
    regions: tuple[ScoredBox, ...] = ()
    """Where the re-detector searches first. A match there must still pass its verification."""
    is_exclusive: bool = False
    """Whether the re-detector searches only `regions`."""


def center_box(box: Box) -> ScoredBox:
    return ScoredBox(box.x + box.w / 2, box.y + box.h / 2, box.w, box.h)
