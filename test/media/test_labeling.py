from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.images import compute_iou

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.media.labeling.frame_cursor import FrameCursor
from siam_tracker_ros.media.labeling.label_file import Label, Labeler, read_labels, write_labels
from siam_tracker_ros.media.labeling.session import LabelingSession, StopReason
from siam_tracker_ros.media.sources.base import Source, StampedFrame
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.track import Box, State, Track

BOX = Box(10, 10, 20, 20)
OTHER_BOX = Box(40, 40, 8, 8)
USER, MODEL = Labeler.USER, Labeler.MODEL
LABELS = {0: Label(1_700_000_000_123_456_789, Box(1.5, 2, 3, 4), USER), 2: Label(10**8, None, MODEL)}


class IndexSource(Source):
    """Each pixel is its frame's index."""

    def __init__(self, indices, frame_rate=30):
        super().__init__("indices", max(indices) + 1, frame_rate)
        self.indices = indices

    def read_frames(self, start_index=0):
        for index in self.indices:
            if index >= start_index:
                frame = Frame(np.full((4, 4), index, np.uint8))
                yield StampedFrame(index, self.get_nominal_nanoseconds(index), frame)


class ScriptedTracker:
    """Repeats the box that it was started with. `changes` maps a frame index to other fields of the track."""

    def __init__(self, changes):
        self.changes = changes
        self.tracks = []

    def init(self, frame, box, stamp):
        self.box = box
        self.tracks = [Track("target", box, State.TRACKING, 0.9)]
        return self.tracks[0]

    def update(self, frame, stamp):
        changes = self.changes.get(frame.pixels[0, 0], {})
        self.tracks = [replace(Track("target", self.box, State.TRACKING, 0.9), **changes) for _ in self.tracks]
        return self.tracks

    def confirm(self):
        self.box = self.tracks[0].candidate

    def reset(self):
        self.tracks = []


@pytest.fixture
def path(tmp_path):
    return tmp_path / "truth.csv"


def start_session(path, changes=None, source=None):
    labels = read_labels(path) if path.exists() else {}
    session = LabelingSession(source or IndexSource(range(25)), ScriptedTracker(changes or {}), path, labels, 10, 0.5)
    if not labels:
        session.set_box(BOX)
    return session


def accept_and_run(session):
    session.accept()
    while session.is_running:
        session.advance()
    return session.current.frame_index, session.stop_reason


def read_rows(path):
    return {index: (label.box, label.labeled_by) for index, label in read_labels(path).items()}


def test_session_stops_at_key_frames_and_saves_who_labeled_each_row(path):
    session = start_session(path)
    assert accept_and_run(session) == (10, StopReason.KEY_FRAME)
    assert read_rows(path) == {0: (BOX, USER)} | dict.fromkeys(range(1, 11), (BOX, MODEL))
    assert accept_and_run(session) == (20, StopReason.KEY_FRAME)
    assert accept_and_run(session) == (24, StopReason.END)
    assert read_rows(path) == {index: (BOX, MODEL if index % 10 else USER) for index in range(25)}


@pytest.mark.parametrize("changes", [{"confidence": 0.4}, {"state": State.UNCERTAIN}])
def test_session_at_low_confidence_stores_the_box_only_once_accepted(path, changes):
    session = start_session(path, {4: changes | {"box": OTHER_BOX}})
    assert accept_and_run(session) == (4, StopReason.LOW_CONFIDENCE)
    assert (session.proposal, max(read_rows(path))) == (OTHER_BOX, 3)
    accept_and_run(session)
    assert [read_rows(path)[index] for index in (4, 5)] == [(OTHER_BOX, USER), (OTHER_BOX, MODEL)]


def test_session_after_an_absence_is_marked_runs_until_the_target_returns(path):
    session = start_session(path, {index: {"state": State.LOST} for index in range(3, 8)})
    assert (accept_and_run(session), session.proposal) == ((3, StopReason.LOW_CONFIDENCE), None)
    session.mark_absent()
    assert accept_and_run(session) == (8, StopReason.POSSIBLE_RETURN)
    accept_and_run(session)
    expected = [(None, USER), *[(None, MODEL)] * 4, (BOX, USER), (BOX, MODEL)]
    assert [read_rows(path)[index] for index in range(3, 10)] == expected


def test_session_with_an_accepted_candidate_continues_from_it(path):
    session = start_session(path, {3: {"state": State.LOST}, 4: {"state": State.LOST, "candidate": OTHER_BOX}})
    accept_and_run(session)
    session.mark_absent()
    assert accept_and_run(session) == (4, StopReason.POSSIBLE_RETURN)
    accept_and_run(session)
    assert [read_rows(path)[index] for index in (4, 5)] == [(OTHER_BOX, USER), (OTHER_BOX, MODEL)]


def test_session_marked_absent_while_the_tracker_has_a_wrong_object_stays_absent(path):
    session = start_session(path)
    accept_and_run(session)
    session.mark_absent()
    assert accept_and_run(session) == (20, StopReason.KEY_FRAME)
    assert {read_rows(path)[index][0] for index in range(10, 21)} == {None}


def test_session_redrawn_after_stepping_back_replaces_only_model_rows(path):
    session = start_session(path)
    accept_and_run(session)
    accept_and_run(session)
    for _ in range(13):
        session.step_back()
    session.set_box(OTHER_BOX)
    assert accept_and_run(session) == (20, StopReason.KEY_FRAME)
    expected = [(BOX, MODEL), (OTHER_BOX, USER), (OTHER_BOX, MODEL), (OTHER_BOX, MODEL), (BOX, USER), (BOX, MODEL)]
    assert [read_rows(path)[index] for index in range(6, 12)] == expected


def test_session_step_forward_labels_one_frame_and_delete_unlabels_it(path):
    session = start_session(path)
    session.step_forward()
    assert (read_rows(path), session.is_running) == ({0: (BOX, USER), 1: (BOX, MODEL)}, False)
    session.delete_label()
    assert read_rows(path) == {0: (BOX, USER)}


@pytest.mark.parametrize("expected_box", [BOX, None])
def test_session_resumed_continues_from_the_last_row(path, expected_box):
    accept_and_run(session := start_session(path))
    if expected_box is None:
        session.mark_absent()
    earlier_rows = read_rows(path)
    session = start_session(path)
    assert (session.current.frame_index, read_rows(path)) == (10, earlier_rows)
    assert accept_and_run(session) == (20, StopReason.KEY_FRAME)
    assert read_rows(path)[15] == (expected_box, MODEL)


@pytest.mark.parametrize("source", [IndexSource(range(5)), IndexSource(range(25), frame_rate=20)])
def test_session_resumed_on_another_recording_raises_input_error(path, source):
    accept_and_run(start_session(path))
    with pytest.raises(InputError, match="another recording"):
        start_session(path, source=source)


def test_session_with_an_unreadable_key_frame_stops_at_the_next_frame(path):
    assert accept_and_run(start_session(path, source=IndexSource([0, 1, 12, 13]))) == (12, StopReason.KEY_FRAME)
    assert list(read_rows(path)) == [0, 1, 12]


def test_session_with_the_real_tracker_labels_the_scene(path, scene, tracker):
    session = LabelingSession(scene, tracker, path, {}, 8, 0.5)
    with pytest.raises(InputError, match="outside"):
        session.set_box(Box(900, 900, 20, 20))
    session.set_box(scene.box(0))
    assert accept_and_run(session) == (8, StopReason.KEY_FRAME)
    assert min(compute_iou(read_rows(path)[index][0], scene.box(index)) for index in range(9)) > 0.6


@given(
    st.sets(st.integers(0, 250), min_size=1, max_size=120),
    st.lists(st.sampled_from(["next", "previous"]) | st.integers(-5, 300), max_size=40),
    st.integers(0, 1000),
)
def test_frame_cursor_with_any_gaps_and_cache_size_moves_as_in_a_list(index_set, moves, max_cache_bytes):
    indices = sorted(index_set)
    cursor = FrameCursor(IndexSource(indices), max_cache_bytes)
    position = 0
    for move in moves:
        if move == "next":
            assert cursor.move_next() == (position < len(indices) - 1)
            position += 1
        elif move == "previous":
            assert cursor.move_previous() == (position > 0)
            position -= 1
        else:
            cursor.move_to(move)
            position = np.searchsorted(indices, move)
        position = np.clip(position, 0, len(indices) - 1)
        assert cursor.current.frame_index == indices[position]


@pytest.mark.parametrize(
    "transform",
    [
        str,
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace(".", ",") + ";;;;;;\n",
        lambda text: "Flight 3\n" + text.replace(",", "\t"),
    ],
)
def test_read_labels_as_spreadsheets_save_them_gives_the_same_labels(path, transform):
    write_labels(path, LABELS)
    assert path.read_text().splitlines() == [
        "frame,stamp,x,y,w,h,labeled_by",
        "0,1700000000.123456789,1.50,2.00,3.00,4.00,user",
        "2,0.100000000,,,,,model",
    ]
    path.write_bytes(transform(path.read_text()).encode())
    assert read_labels(path) == LABELS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("labeled_by", "labeled_by,note", "header is not"),
        ("user", "user,note", "line 2: it has 8 cells"),
        ("3.00", "", "line 2: w is ''"),
        ("3.00", "nan", "line 2: w is 'nan'"),
        ("3.00", "-3", "must be positive"),
        ("\n2,", "\n0,", "line 3: frame 0 has two"),
        ("model", "robot", "line 3: labeled_by is 'robot'"),
    ],
)
def test_read_labels_of_an_invalid_file_names_the_cause(path, old, new, cause):
    write_labels(path, LABELS)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_labels(path)
