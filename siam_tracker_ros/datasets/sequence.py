"""A recording with the ground truth of one target."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..media.sources.base import Source, StampedFrame
from ..media.sources.factory import open_source
from ..media.sources.images import ImageFiles
from .boxes import compute_bounding_boxes

Recording = Path | list[Path]
"""A video, a bag, or image files."""
BACKWARD_BUFFER_BYTES = 256 << 20


class Benchmark(Enum):
    """The benchmarks whose own metric, or whose published result files, need special handling."""

    GOT10K = "GOT-10k"
    LASOT = "LaSOT"
    OTB = "OTB"
    UAV123 = "UAV123"
    UAV123_10FPS = "UAV123_10fps"
    UAV20L = "UAV20L"


def open_recording(name: str, recording: Recording, topic: str | None) -> Source:
    return ImageFiles(name, recording) if isinstance(recording, list) else open_source(recording, topic)


@dataclass(frozen=True, eq=False)
class Sequence:
    name: str
    recording: Recording
    ground_truth: np.ndarray
    """A box or a polygon for each frame; NaN where the target is absent or the frame is unlabeled."""
    is_scored: np.ndarray
    """False for a frame that counts neither as present nor as absent."""
    label_origin: str
    """The file, topic or option that the labels come from, for messages."""
    topic: str | None = None
    group: str = ""
    benchmark: Benchmark | None = None
    class_name: str = ""
    result_names: tuple[str, ...] = ()
    """Other names that its result files may have."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.recording, list) and len(self.recording) != self.frame_count:
            raise self.build_mismatch_error(len(self.recording))
        if not self.visible.any():
            raise InputError(f"{self.label_origin} has no box to start from")

    @property
    def frame_count(self) -> int:
        return len(self.ground_truth)

    @cached_property
    def boxes(self) -> np.ndarray:
        return compute_bounding_boxes(self.ground_truth)

    @cached_property
    def visible(self) -> np.ndarray:
        return np.isfinite(self.ground_truth).all(1)

    def open(self) -> Source:
        return open_recording(self.name, self.recording, self.topic)

    def list_files(self) -> list[Path]:
        if isinstance(self.recording, list):
            return self.recording
        return sorted(self.recording.iterdir()) if self.recording.is_dir() else [self.recording]

    def build_mismatch_error(self, frame_count: int) -> InputError:
        return InputError(f"{self.label_origin} labels {self.frame_count} frames, but {self.name} has {frame_count}")

    def read_frames(self, source: Source) -> Iterator[StampedFrame]:
        """Yield the frames of `source`. Another count than the labels' is an error, unless `source` is damaged."""
        read_count = 0
        for stamped in source.read_frames():
            read_count = stamped.frame_index + 1
            if read_count > self.frame_count:
                raise self.build_mismatch_error(max(read_count, source.frame_count or 0))
            yield stamped
        if read_count < self.frame_count:
            if not source.warnings:
                raise self.build_mismatch_error(read_count)
            source.add_warning(f"{self.name} is scored on {read_count} of {self.frame_count} frames")

    def read_frames_backward(self, source: Source) -> Iterator[StampedFrame]:
        """Yield the frames in reverse from the last visible one, with stamps mirrored so that they increase.

        A forward pass checks the frame count and divides the frames into blocks of `BACKWARD_BUFFER_BYTES`.
        """
        last_index = np.flatnonzero(self.visible)[-1]
        block_starts: list[int] = []
        block: list[StampedFrame] = []
        block_bytes = BACKWARD_BUFFER_BYTES
        for stamped in self.read_frames(source):
            if stamped.frame_index > last_index:
                continue
            frame_bytes = 3 * stamped.frame.width * stamped.frame.height
            if block_bytes + frame_bytes > BACKWARD_BUFFER_BYTES:
                block_starts.append(stamped.frame_index)
                block.clear()
                block_bytes = 0
            block.append(stamped)
            block_bytes += frame_bytes
        mirror_nanoseconds = 2 * block[-1].nanoseconds if block else 0
        while block_starts:
            while block:
                stamped = block.pop()
                yield stamped._replace(nanoseconds=mirror_nanoseconds - stamped.nanoseconds)
            end_index = block_starts.pop()
            for stamped in source.read_frames(block_starts[-1]) if block_starts else ():
                if stamped.frame_index >= end_index:
                    break
                block.append(stamped)
