"""The logic of labeling, independent of any window."""

import time
from enum import Enum
from pathlib import Path

from ...errors import InputError
from ...tracking.track import Box, State, Track
from ...tracking.tracker import Tracker
from ..sources.base import NANOSECONDS_PER_SECOND, Source, StampedFrame, format_stamp
from .frame_cursor import FrameCursor
from .label_file import Label, Labeler, write_labels

SAVE_INTERVAL_SECONDS = 1.0
STAMP_TOLERANCE_NANOSECONDS = NANOSECONDS_PER_SECOND // 100


class StopReason(Enum):
    NO_TARGET = "Drag a box around the target."
    KEY_FRAME = "Key frame: accept or correct the label."
    LOW_CONFIDENCE = "Low confidence: accept, redraw or mark absent."
    POSSIBLE_RETURN = "The target may be back: accept, redraw or mark absent."
    END = "End of the recording."
    PAUSED = "Paused."


class LabelingSession:
    """The tracker labels frames until it reaches a key frame or is unsure. It never changes a label by the user.

    A box of low confidence is only a `proposal`, and is not stored unless the user accepts it.
    """

    def __init__(
        self,
        source: Source,
        tracker: Tracker,
        path: Path,
        labels: dict[int, Label],
        key_frame_interval: int,
        min_confidence: float,
    ) -> None:
        """`labels` are those to resume from; the session opens at the last of them."""
        if source.is_live:
            raise InputError(f"{source.name} is live; record it first, then label the recording")
        self.source = source
        self.labels = labels
        self.key_frame_interval = key_frame_interval
        self.proposal: Box | None = None
        self.confidence: float | None = None
        """The tracker's, if it has just processed the current frame."""
        self.stop_reason: StopReason | None = StopReason.PAUSED if labels else StopReason.NO_TARGET
        """None while running."""
        self._tracker = tracker
        self._path = path
        self._min_confidence = min_confidence
        self._cursor = FrameCursor(source)
        self._tracker_frame_index: int | None = None
        """The frame that the tracker last processed, or None if it must be restarted from a label."""
        self._is_absent = False
        self._had_match = False
        self._has_unsaved_changes = False
        self._save_time = time.monotonic()
        if labels:
            self._resume()

    @property
    def current(self) -> StampedFrame:
        return self._cursor.current

    @property
    def label(self) -> Label | None:
        return self.labels.get(self.current.frame_index)

    @property
    def is_running(self) -> bool:
        return self.stop_reason is None

    def set_box(self, box: Box) -> None:
        """Label the current frame with `box`, clipped to the image. An invalid box raises `InputError`."""
        clipped_box = self._start_tracker(box)
        self._store_label(clipped_box, Labeler.USER)
        self.pause()

    def mark_absent(self) -> None:
        """The following frames are labeled absent too, until the user draws or accepts a box."""
        self._is_absent = True
        self._store_label(None, Labeler.USER)
        self.pause()

    def delete_label(self) -> None:
        self._remove_label()
        self._tracker_frame_index = None
        self.pause()

    def accept(self) -> None:
        """Make the proposal or label that is shown the user's, and run."""
        if self.is_running:
            return
        if self.proposal and self.stop_reason is StopReason.POSSIBLE_RETURN:
            # A returning target is often partly hidden, so the tracker keeps its earlier templates.
            if self._tracker.tracks[0].state is State.LOST:
                self._tracker.confirm()
            self._is_absent = False
            self._store_label(self.proposal, Labeler.USER)
        elif self.proposal:
            self.set_box(self.proposal)
        elif self.label:
            self._store_label(self.label.box, Labeler.USER)
        self.save()
        self.run()

    def run(self) -> None:
        """While `is_running`, the caller calls `advance` for each frame."""
        self.stop_reason = None

    def pause(self, reason: StopReason = StopReason.PAUSED) -> None:
        self.stop_reason = reason
        self.save()

    def advance(self) -> None:
        """Track into the next frame and label it, and pause if it needs the user."""
        self._synchronize_tracker()
        previous_index = self.current.frame_index
        if not self._cursor.move_next():
            return self.pause(StopReason.END)
        self._clear_prediction()
        if self.label and self.label.labeled_by is Labeler.USER:
            self._tracker_frame_index = None
            return
        is_key_frame = self.current.frame_index // self.key_frame_interval > previous_index // self.key_frame_interval
        if reason := self._predict_label() or (StopReason.KEY_FRAME if is_key_frame else None):
            self.pause(reason)
        elif time.monotonic() - self._save_time > SAVE_INTERVAL_SECONDS:
            self.save()

    def step_forward(self) -> None:
        """Show the next frame, and track into it if it has no label."""
        if self.current.frame_index + 1 in self.labels:
            return self.move_to(self.current.frame_index + 1)
        self.run()
        self.advance()
        self.pause(self.stop_reason or StopReason.PAUSED)

    def step_back(self) -> None:
        if self._cursor.move_previous():
            self._clear_prediction()
            self._tracker_frame_index = None
        self.pause()

    def move_to(self, frame_index: int) -> None:
        """Show another frame without labeling any."""
        self._cursor.move_to(frame_index)
        self._clear_prediction()
        self._tracker_frame_index = None
        self.pause(StopReason.PAUSED if self.labels else StopReason.NO_TARGET)

    def save(self) -> None:
        if self._has_unsaved_changes:
            write_labels(self._path, self.labels)
            self._has_unsaved_changes = False
        self._save_time = time.monotonic()

    def _resume(self) -> None:
        last_index = max(self.labels)
        self._cursor.move_to(last_index)
        prefix = f"{self._path} belongs to another recording: its last row is frame {last_index}"
        if self.current.frame_index != last_index:
            raise InputError(f"{prefix}, which {self.source.name} does not have")
        nanoseconds = self.labels[last_index].nanoseconds
        if abs(nanoseconds - self.current.nanoseconds) > STAMP_TOLERANCE_NANOSECONDS:
            raise InputError(
                f"{prefix} at {format_stamp(nanoseconds)} s, but in {self.source.name} that frame is at "
                f"{format_stamp(self.current.nanoseconds)} s"
            )

    def _predict_label(self) -> StopReason | None:
        """Label the current frame as far as the tracker is sure. Return why the user is needed, if so."""
        track = self._update_tracker()
        if self._is_absent:
            match = _get_match(track)
            # A match that persists from a frame which the user marked absent is not the target.
            is_new_match = match is not None and not self._had_match
            self._had_match = match is not None
            if is_new_match:
                return self._propose(match, StopReason.POSSIBLE_RETURN)
            self._store_label(None, Labeler.MODEL)
            return None
        if track is None:
            return self._propose(None, StopReason.NO_TARGET)
        self._had_match = _get_match(track) is not None
        if track.state is not State.TRACKING or track.confidence < self._min_confidence:
            box = _get_match(track) if track.state is State.LOST else track.box
            return self._propose(box, StopReason.LOW_CONFIDENCE)
        self._store_label(track.box, Labeler.MODEL)
        return None

    def _propose(self, box: Box | None, reason: StopReason) -> StopReason:
        self._remove_label()
        self.proposal = box
        return reason

    def _update_tracker(self) -> Track | None:
        tracks = self._tracker.update(self.current.frame, self.current.stamp)
        self._tracker_frame_index = self.current.frame_index
        self.confidence = tracks[0].confidence if tracks else None
        return tracks[0] if tracks else None

    def _start_tracker(self, box: Box) -> Box:
        track = self._tracker.init(self.current.frame, box, stamp=self.current.stamp)
        self._tracker_frame_index = self.current.frame_index
        self._is_absent = False
        self._had_match = True
        return track.box

    def _synchronize_tracker(self) -> None:
        """After the user has moved, restart the tracker from the latest box at or before the current frame."""
        frame_index = self.current.frame_index
        if self._tracker_frame_index == frame_index:
            return
        self._tracker.reset()
        earlier_indices = sorted((index for index in self.labels if index <= frame_index), reverse=True)
        for index in earlier_indices:
            if box := self.labels[index].box:
                self._cursor.move_to(index)
                try:
                    self._start_tracker(box)
                    break
                except InputError:  # The box is too small or lies outside the image.
                    continue
        self._cursor.move_to(frame_index)
        if self._tracker_frame_index != frame_index:
            self._had_match = _get_match(self._update_tracker()) is not None
        self._is_absent = bool(earlier_indices) and self.labels[earlier_indices[0]].box is None

    def _store_label(self, box: Box | None, labeled_by: Labeler) -> None:
        self.labels[self.current.frame_index] = Label(self.current.nanoseconds, box, labeled_by)
        self.proposal = None
        self._has_unsaved_changes = True

    def _remove_label(self) -> None:
        if self.labels.pop(self.current.frame_index, None):
            self._has_unsaved_changes = True

    def _clear_prediction(self) -> None:
        self.proposal = None
        self.confidence = None


def _get_match(track: Track | None) -> Box | None:
    """Where the tracker believes, or suspects, that the target is."""
    if track is None:
        return None
    return track.box if track.state is State.TRACKING else track.candidate
