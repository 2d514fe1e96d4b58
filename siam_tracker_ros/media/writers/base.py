"""The interface of every result writer."""

from abc import ABC, abstractmethod

from ...tracking.track import ResponseMap, Track
from ..sources.base import StampedFrame


class Writer(ABC):
    """Results are written as they come, so that an interrupted run keeps them."""

    needs_response_maps = False

    @abstractmethod
    def write(self, stamped_frame: StampedFrame, tracks: list[Track], maps: dict[str, ResponseMap]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
