"""Decisions about a lost target and about distractors, on a scripted engine."""

import numpy as np
import pytest
from support.scripted_engine import ScriptedEngine, render_squares

from siam_tracker_ros import State, Tracker
from siam_tracker_ros.errors import InputError
from siam_tracker_ros.settings import Settings
from siam_tracker_ros.tracking.long_term.acceptance import FalseAlarmBudget
from siam_tracker_ros.tuning import AcceptanceConfig

HOME = (100, 100)
FAR = (520, 280)
SCORE_ONLY = {name: 0.0 for name in Settings.get_fields() if name.startswith("verifier.")} | {
    "verifier.bias": -10.0,
    "verifier.score": 20.0,
}
"""With these coefficients, a test chooses the log-likelihood ratio through the score."""


def start_tracker(engine=None, others=None, **settings):
    tracker = Tracker.from_engine(engine or ScriptedEngine(), Settings(**SCORE_ONLY, **settings))
    objects = {"target": HOME} | (others or {})
    tracker.init(render_squares(**objects), (80, 80, 40, 40))
    run_frames(tracker, 12, **objects)
    return tracker


def run_frames(tracker, frame_count, **centers):
    image = render_squares(**centers)
    return [tracker.update(image)[0] for _ in range(frame_count)]


def get_center(box):
    return box.x + box.w / 2, box.y + box.h / 2


def compute_threshold(distance, absent_frames, clutter_evidence=-10):
    budget = FalseAlarmBudget()
    for count in range(absent_frames):
        budget.advance_frame(count + 1, 100, clutter_evidence, AcceptanceConfig())
    return budget.compute_threshold(distance, AcceptanceConfig())


def test_threshold_grows_with_distance_time_and_clutter():
    assert compute_threshold(0, 5) < compute_threshold(5, 5) < compute_threshold(5, 90) < compute_threshold(5, 1800)
    assert compute_threshold(50, 90) == compute_threshold(500, 90)
    assert compute_threshold(5, 1800) == AcceptanceConfig().certain_threshold
    assert compute_threshold(5, 1800, clutter_evidence=5) == 5 + AcceptanceConfig().clutter_margin


@pytest.mark.parametrize(("absence_length", "expected"), [(0, State.LOST), (30, State.TRACKING)])
def test_far_match_is_accepted_only_if_target_had_time_to_reach_it(absence_length, expected):
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    run_frames(tracker, absence_length)
    engine.scores["target"] = 0.65
    assert run_frames(tracker, 60, target=FAR)[-1].state is expected


@pytest.mark.parametrize(
    ("absence_length", "center", "is_accepted"), [(8, HOME, True), (8, FAR, False), (300, HOME, False)]
)
def test_moderate_match_is_accepted_only_near_and_soon_and_otherwise_offered(absence_length, center, is_accepted):
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    assert {track.candidate for track in run_frames(tracker, absence_length)} == {None}
    engine.scores["target"] = 0.58
    track = run_frames(tracker, 20, target=center)[-1]
    assert track.state is (State.TRACKING if is_accepted else State.LOST)
    assert get_center(track.box if is_accepted else track.candidate) == pytest.approx(center, abs=2)


def test_strong_match_after_long_absence_is_accepted():
    tracker = start_tracker()
    run_frames(tracker, 300)
    track = run_frames(tracker, 10, target=FAR)[-1]
    assert (track.state, track.candidate) == (State.TRACKING, None)


def test_poor_match_is_not_offered():
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    run_frames(tracker, 8)
    engine.scores["target"] = 0.35
    assert {(track.state, track.candidate) for track in run_frames(tracker, 30, target=HOME)} == {(State.LOST, None)}


def test_confirm_mode_offers_until_confirmed():
    tracker = start_tracker(reacquisition="confirm")
    run_frames(tracker, 8)
    tracks = run_frames(tracker, 40, target=FAR)
    assert {track.state for track in tracks} == {State.LOST}
    assert all(track.candidate for track in tracks[8:])
    confirmed = tracker.confirm()
    assert (confirmed.state, confirmed.box, confirmed.candidate) == (State.TRACKING, tracks[-1].candidate, None)
    assert tracker.tracks == [confirmed]
    assert {track.state for track in run_frames(tracker, 20, target=FAR)} == {State.TRACKING}


def test_confirm_without_candidate_or_track_raises():
    tracker = start_tracker()
    with pytest.raises(InputError, match="no candidate to confirm; its state is tracking"):
        tracker.confirm()
    with pytest.raises(InputError, match="no track with the id 'other'"):
        tracker.confirm("other")


def test_identical_neighbor_that_moves_to_position_of_hidden_target_is_rejected():
    engine = ScriptedEngine()
    engine.scores["other"] = 0.89
    engine.embeddings["other"] = engine.embeddings["target"]
    tracker = start_tracker(engine, {"other": (150, 100)})
    tracks = [run_frames(tracker, 1, other=(max(100, 150 - index), 100))[0] for index in range(120)]
    assert {(track.state, track.candidate) for track in tracks[4:]} == {(State.LOST, None)}


def test_target_in_front_of_known_distractor_is_accepted():
    tracker = start_tracker(others={"other": (150, 100)})
    run_frames(tracker, 20, other=(150, 100))
    assert run_frames(tracker, 20, target=(150, 100))[-1].state is State.TRACKING


def test_crossing_is_uncertain_until_objects_part():
    tracker = start_tracker(others={"other": (160, 100)})
    states = {x: run_frames(tracker, 1, other=(x, 104), target=HOME)[0].state for x in range(160, 20, -5)}
    assert (states[155], states[110], states[100], states[25]) == ("tracking", "uncertain", "uncertain", "tracking")


def test_occluded_match_is_a_miss():
    tracker = start_tracker()
    image = render_squares(target=HOME)
    states = [tracker.update(image, is_occluded=lambda id, box: id == "target")[0].state for _ in range(15)]
    assert states == [State.UNCERTAIN] * 3 + [State.LOST] * 12
    assert run_frames(tracker, 3, target=HOME)[-1].state is State.TRACKING


def create_shift(dx):
    return np.array([[1, 0, dx], [0, 1, 0], [0, 0, 1]])


def test_camera_motion_moves_search_and_adds_to_velocity():
    tracker = start_tracker()
    (track,) = tracker.update(render_squares(target=(400, 100)), camera_motion={"target": create_shift(300)})
    assert track.state is State.TRACKING
    assert track.velocity == pytest.approx((9000, 0), abs=30)


def test_camera_motion_out_of_view_and_back_keeps_position():
    tracker = start_tracker()
    empty = render_squares()
    run_frames(tracker, 5)
    assert get_center(tracker.update(empty, camera_motion=create_shift(-900))[0].box)[0] == 0
    assert get_center(tracker.update(empty, camera_motion=create_shift(900))[0].box) == pytest.approx(HOME, abs=2)


@pytest.mark.parametrize("matrix", [np.eye(2), np.full((3, 3), np.nan), "text"])
def test_invalid_camera_motion_raises(matrix):
    with pytest.raises(InputError, match="camera_motion"):
        start_tracker().update(render_squares(), camera_motion=matrix)


def test_tile_count_sets_batch_size_of_lost_frames():
    engine = ScriptedEngine()
    tracker = start_tracker(engine, **{"redetection.tile_count": 6, "redetection.full_tiles": True})
    run_frames(tracker, 4)
    engine.batch_sizes.clear()
    run_frames(tracker, 5)
    assert engine.batch_sizes == [6] * 5


def test_lasting_drop_in_verifier_result_is_adopted():
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    engine.scores["target"] = 0.6
    states = [track.state for track in run_frames(tracker, 80, target=HOME)]
    assert states.count(State.UNCERTAIN) == tracker.settings.tuning.probation.max_frames - 1
    assert states[-1] is State.TRACKING


def test_verifier_with_wrong_bias_keeps_steady_target_tracking():
    tracker = Tracker.from_engine(ScriptedEngine(), Settings(**{"verifier.bias": -50}))
    tracker.init(render_squares(target=HOME), (80, 80, 40, 40))
    run_frames(tracker, 15, target=HOME)
    run_frames(tracker, 1)
    assert {track.state for track in run_frames(tracker, 40, target=HOME)} == {State.TRACKING}


def test_drop_in_verifier_result_is_uncertain_until_it_recovers():
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    engine.scores["target"] = 0.7
    assert {track.state for track in run_frames(tracker, 20, target=HOME)[12:]} == {State.UNCERTAIN}
    engine.scores["target"] = 0.9
    assert run_frames(tracker, 15, target=HOME)[-1].state is State.TRACKING
