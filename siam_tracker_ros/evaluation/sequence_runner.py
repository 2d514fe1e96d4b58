"""Runs trackers over one sequence. Each frame is decoded once, for all trackers and protocols."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ..datasets.sequence import Sequence
from ..errors import InputError
from ..media.decoding import decode_file
from ..media.sources.base import Source, StampedFrame
from ..media.sources.images import ImageFiles
from ..tracking.frame import Frame
from .adapters import TrackerAdapter
from .failure_images import FailureImageCollector
from .protocols import MultiStart, ProtocolOptions, Reset
from .results import SequenceResult


class _TrackerSession:
    def __init__(self, adapter: TrackerAdapter, sequence: Sequence, options: ProtocolOptions, frame_count: int) -> None:
        self._sequence = sequence
        self._multi_start = MultiStart(adapter, sequence, 1 if adapter.is_recorded else options.starts, frame_count)
        self._reset = Reset(adapter, sequence) if options.restarts and adapter.supports_reset else None
        self._failures = FailureImageCollector(sequence)
        self._image_size: tuple[int, int] | None = None

    def process_frame(self, stamped: StampedFrame, position: int) -> None:
        self._image_size = self._image_size or (stamped.frame.width, stamped.frame.height)
        self._multi_start.process_frame(stamped, position)
        if self._reset:
            self._reset.process_frame(stamped, position)
        if self._multi_start.passes:
            self._failures.process_frame(stamped, self._multi_start.passes[0].last_result)

    def build_result(self, source: Source) -> SequenceResult:
        warnings = [*filter(None, [self._multi_start.warning]), *source.warnings]
        if not self._multi_start.passes or not self._image_size:
            raise InputError("; ".join([f"no frame of {self._sequence.name} could start a track", *warnings]))
        runs = [one_pass.build_run() for one_pass in self._multi_start.passes]
        reset_runs = self._reset.runs if self._reset else []
        return SequenceResult(runs, self._image_size, reset_runs, self._failures.images, warnings)


class _DeferredFrame:
    """Has the part of `Frame` that scoring result files uses, and decodes only for a failure image."""

    def __init__(self, path: Path, first_frame: Frame) -> None:
        self._path = path
        self.width = first_frame.width
        self.height = first_frame.height

    def get_bgr(self) -> np.ndarray:
        try:
            return decode_file(self._path.read_bytes()).get_bgr()
        except InputError as error:
            raise InputError(f"cannot read {self._path}: {error}") from error


def _read_deferred_frames(source: ImageFiles) -> Iterator[StampedFrame]:
    if first := next(source.read_frames(), None):
        for index, path in enumerate(source.files):
            frame = cast(Frame, _DeferredFrame(path, first.frame))
            yield StampedFrame(index, source.get_nominal_nanoseconds(index), frame)


def run_sequence(sequence: Sequence, adapters: list[TrackerAdapter], options: ProtocolOptions) -> list[SequenceResult]:
    source = sequence.open()
    start_index = int(np.flatnonzero(sequence.visible)[-1]) if options.backward else 0
    frame_count = start_index + 1 if options.backward else sequence.frame_count
    if options.backward:
        frames = sequence.read_frames_backward(source)
    elif isinstance(source, ImageFiles) and all(adapter.is_recorded for adapter in adapters):
        frames = _read_deferred_frames(source)
    else:
        frames = sequence.read_frames(source)
    sessions = [_TrackerSession(adapter, sequence, options, frame_count) for adapter in adapters]
    for stamped in frames:
        for session in sessions:
            session.process_frame(stamped, abs(stamped.frame_index - start_index))
    return [session.build_result(source) for session in sessions]
