"""The inputs of one step of the tracking loop."""

from typing import NamedTuple

from ..settings import Settings
from ..tuning import Tuning
from .frame import Frame


class FrameContext(NamedTuple):
    frame: Frame
    stamp: float
    """Seconds."""
    settings: Settings

    @property
    def tuning(self) -> Tuning:
        return self.settings.tuning
