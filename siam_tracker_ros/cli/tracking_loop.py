"""Runs a tracker over a source, into writers."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ..errors import InputError
from ..media.sources.base import Source, StampedFrame
from ..media.writers.base import Writer
from ..media.writers.csv import CsvWriter
from ..media.writers.paths import check_file_path, check_outputs, stage_output
from ..tracking.track import State
from ..tracking.tracker import Tracker


@dataclass(frozen=True)
class Outputs:
    """Where the results go. The video and bag libraries are imported only if they are used."""

    csv_path: Path | None = None
    video_path: Path | None = None
    bag_path: Path | None = None
    print_rows: bool = False
    with_response_maps: bool = False

    def check(self, overwrite: bool, source: Source) -> None:
        """Reject every unusable path before any output is opened."""
        paths = [path for path in (self.csv_path, self.video_path, self.bag_path) if path]
        check_outputs(paths, overwrite, source.get_files())
        if self.csv_path:
            check_file_path(self.csv_path)
        if self.video_path:
            from ..media.writers.video import check_video_path

            check_file_path(self.video_path)
            check_video_path(self.video_path)
        if self.bag_path:
            from ..media.writers.rosbag import check_bag_path

            check_bag_path(self.bag_path)

    @contextmanager
    def open_writers(self, frame_rate: float) -> Iterator[list[Writer]]:
        """Existing outputs are replaced only after every writer has closed without an error.

        Ctrl-C and a source that fails are not errors of the outputs, so the results up to then are kept.
        """
        interruption: BaseException | None = None
        with ExitStack() as staging_stack, ExitStack() as writer_stack:
            writers = [
                writer_stack.enter_context(closing(writer))
                for writer in self._create_writers(frame_rate, staging_stack)
            ]
            try:
                yield writers
            except (KeyboardInterrupt, InputError) as error:
                interruption = error
        if interruption:
            raise interruption

    def _create_writers(self, frame_rate: float, staging_stack: ExitStack) -> Iterator[Writer]:
        if self.video_path:
            from ..media.writers.video import VideoWriter

            path = staging_stack.enter_context(stage_output(self.video_path))
            yield VideoWriter(path, frame_rate, self.with_response_maps)
        if self.bag_path:
            from ..media.writers.rosbag import BagWriter

            yield BagWriter(staging_stack.enter_context(stage_output(self.bag_path)))
        if self.csv_path:
            yield CsvWriter(staging_stack.enter_context(stage_output(self.csv_path)))
        if self.print_rows:
            yield CsvWriter(None)


def track_frames(
    tracker: Tracker,
    first_frame: StampedFrame,
    later_frames: Iterator[StampedFrame],
    writers: Sequence[Writer],
    frame_count: int | None,
) -> str:
    """Continue the tracks that were started on `first_frame`, and return a one-line summary."""
    state_counts: Counter[State] = Counter()
    tracked_count = 0
    start_time = time.perf_counter()
    needs_response_maps = any(writer.needs_response_maps for writer in writers)
    for stamped_frame in _show_progress(chain([first_frame], later_frames), first_frame.frame_index, frame_count):
        tracks = tracker.update(stamped_frame.frame, stamped_frame.stamp) if tracked_count else tracker.tracks
        maps = tracker.response_maps() if needs_response_maps else {}
        for writer in writers:
            writer.write(stamped_frame, tracks, maps)
        state_counts.update(track.state for track in tracks)
        tracked_count += 1
    ratios = ", ".join(f"{state_counts[state] / state_counts.total():.0%} {state}" for state in State)
    return f"{tracked_count} frames in {time.perf_counter() - start_time:.1f} s: {ratios}"


def _show_progress(frames: Iterable[StampedFrame], start_index: int, frame_count: int | None) -> Iterable[StampedFrame]:
    if not sys.stderr.isatty():
        return frames
    from tqdm import tqdm

    # The default lock is for several processes, and starts a resource tracker process.
    tqdm.set_lock(threading.RLock())
    return tqdm(frames, initial=start_index, total=frame_count, unit=" frames", leave=False, delay=1)
