"""The window of `siam-tracker label`: shows a session, and maps keys and drags to it."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from ...errors import InputError
from ...tracking.track import Box, State
from ..box_selector import BoxSelector
from ..drawing import CANDIDATE_COLOR, STATE_COLORS, draw_box, draw_label, draw_tracks
from .label_file import Labeler
from .session import LabelingSession

TITLE = "siam-tracker label"
KEY_HELP = (
    "Drag: draw box    Enter: accept and run    Space: run or pause    A: absent\n"
    "Left, Right: step    Page Up, Page Down: jump    Delete: unlabel    Esc: quit"
)
LABEL_COLORS = {Labeler.USER: (255, 220, 0), Labeler.MODEL: STATE_COLORS[State.TRACKING]}
MIN_WINDOW_WIDTH = 640


class LabelingWindow:
    def __init__(self, session: LabelingSession) -> None:
        self._session = session
        self._selector = BoxSelector(TITLE, self._on_box)
        self._selector.root.minsize(MIN_WINDOW_WIDTH, 0)
        self._timer_id: str | None = None
        actions: dict[str, Callable[[], None]] = {
            "<Return>": session.accept,
            "<KP_Enter>": session.accept,
            "<space>": self._toggle_running,
            "a": session.mark_absent,
            "A": session.mark_absent,
            "<Delete>": session.delete_label,
            "<Left>": session.step_back,
            "<Right>": session.step_forward,
            "<Prior>": partial(self._jump, -1),
            "<Next>": partial(self._jump, 1),
        }
        for sequence, action in actions.items():
            self._selector.bind_key(sequence, partial(self._on_key, action))

    def run(self) -> None:
        """Block until the window is closed."""
        self._redraw()
        self._selector.run()

    def _toggle_running(self) -> None:
        if self._session.is_running:
            self._session.pause()
        else:
            self._session.run()

    def _jump(self, direction: int) -> None:
        session = self._session
        session.move_to(session.current.frame_index + direction * session.key_frame_interval)

    def _on_key(self, action: Callable[[], None]) -> None:
        # During a drag the frame must not change, since the box belongs to it.
        if not self._selector.is_dragging:
            self._perform(action)

    def _on_box(self, box: Box, _tag: None) -> None:
        self._perform(partial(self._session.set_box, box))

    def _on_timer(self) -> None:
        self._timer_id = None
        self._perform(self._session.pause if self._selector.is_dragging else self._session.advance)

    def _perform(self, action: Callable[[], None]) -> None:
        """Run `action`, redraw, and keep a running session at the source's frame rate."""
        start_time = time.monotonic()
        try:
            action()
        except InputError as error:
            self._session.pause()
            self._redraw(f"Rejected: {error}")
        else:
            self._redraw()
        if self._timer_id is not None:
            self._selector.root.after_cancel(self._timer_id)
            self._timer_id = None
        if self._session.is_running:
            delay_seconds = start_time + 1 / self._session.source.frame_rate - time.monotonic()
            self._timer_id = self._selector.root.after(max(1, round(1000 * delay_seconds)), self._on_timer)

    def _redraw(self, message: str = "") -> None:
        session = self._session
        message = message or (session.stop_reason.value if session.stop_reason else "Tracking.")
        position = f"frame {session.current.frame_index}"
        frame_count = session.source.estimated_frame_count
        details = f"{position.capitalize()} of {frame_count}" if frame_count else position.capitalize()
        if session.confidence is not None:
            details += f", confidence {session.confidence:.2f}"
        self._selector.show_image(draw_session(session))
        self._selector.set_status(f"{message}\n{details}, {len(session.labels)} labeled\n{KEY_HELP}")
        self._selector.root.title(TITLE if session.is_running else f"{TITLE}: stopped at {position}")


def draw_session(session: LabelingSession) -> np.ndarray:
    """The current frame with its label or proposal."""
    image = draw_tracks(session.current.frame, [])
    if session.proposal:
        draw_box(image, session.proposal, CANDIDATE_COLOR, "proposal")
    elif label := session.label:
        color = LABEL_COLORS[label.labeled_by]
        if label.box:
            draw_box(image, label.box, color, label.labeled_by.value)
        else:
            draw_label(image, f"absent ({label.labeled_by.value})", 0, 0, color, 2 * max(1, len(image) // 720))
    return image


def summarize_labels(session: LabelingSession) -> str:
    counts = Counter(label.labeled_by for label in session.labels.values())
    absent_count = sum(label.box is None for label in session.labels.values())
    return (
        f"{counts.total()} labeled frames: {counts[Labeler.USER]} by the user and {counts[Labeler.MODEL]} "
        f"model-labelled; the target is absent in {absent_count}"
    )
