"""Each transition of the state machine, on a scripted engine."""

import pytest
from support.scripted_engine import ScriptedEngine, render_squares

from siam_tracker_ros import State, Tracker
from siam_tracker_ros.tracking.mode import TRANSITIONS, Mode

BOX = (80, 80, 40, 40)
IMAGES = {
    "v": render_squares(target=(100, 100)),
    "-": render_squares(),
    "b": render_squares(other=(141, 106), target=(100, 100)),
    "c": render_squares(other=(123, 106), target=(100, 100)),
}
"""The target is visible, absent, beside another object, or crossing it."""
SCRIPTS = {
    (Mode.TRACKING, Mode.TRACKING): "v",
    (Mode.TRACKING, Mode.COASTING): "-",
    (Mode.TRACKING, Mode.PROBATION): "b" * 30 + "c",
    (Mode.COASTING, Mode.TRACKING): "-v",
    (Mode.COASTING, Mode.COASTING): "--",
    (Mode.COASTING, Mode.PROBATION): "b" * 30 + "c-c",
    (Mode.COASTING, Mode.LOST): "----",
    (Mode.LOST, Mode.LOST): "-----",
    (Mode.LOST, Mode.TRACKING): "----vvv",
    (Mode.PROBATION, Mode.PROBATION): "b" * 30 + "cc",
    (Mode.PROBATION, Mode.COASTING): "b" * 30 + "c-",
    (Mode.PROBATION, Mode.TRACKING): "b" * 30 + "ccb",
}


def start_tracker(engine):
    tracker = Tracker.from_engine(engine)
    tracker.init(IMAGES["v"], BOX)
    run_script(tracker, "v" * 12)
    return tracker


def run_script(tracker, script):
    return [tracker.update(IMAGES[symbol])[0] for symbol in script]


def test_scripts_cover_every_transition():
    assert set(SCRIPTS) == {(before, after) for (before, _), after in TRANSITIONS.items()}


@pytest.mark.parametrize(("before", "after"), SCRIPTS)
def test_script_ends_with_its_transition(before, after):
    tracker = start_tracker(ScriptedEngine())
    script = SCRIPTS[before, after]
    run_script(tracker, script[:-1])
    assert tracker.get_mode() is before
    (track,) = run_script(tracker, script[-1])
    assert tracker.get_mode() is after
    assert track.state is {Mode.TRACKING: State.TRACKING, Mode.LOST: State.LOST}.get(after, State.UNCERTAIN)


def test_score_below_tracking_threshold_is_uncertain_and_freezes_template():
    engine = ScriptedEngine()
    tracker = start_tracker(engine)
    tracker.configure(tracking_threshold=0.95)
    run_script(tracker, "v" * 2)
    merge_count = engine.merge_count
    assert {track.state for track in run_script(tracker, "v" * 30)} == {State.UNCERTAIN}
    assert engine.merge_count == merge_count


def test_resolution_change_while_lost_rescales_box_and_reacquires():
    tracker = start_tracker(ScriptedEngine())
    run_script(tracker, "-" * 8)
    (track,) = tracker.update(IMAGES["-"][::2, ::2])
    assert track.state is State.LOST
    assert track.box == pytest.approx((40, 40, 20, 20), abs=2)
    for _ in range(10):
        (track,) = tracker.update(IMAGES["v"][::2, ::2])
    assert track.state is State.TRACKING


def test_update_with_several_targets_batches_their_searches():
    engine = ScriptedEngine()
    tracker = Tracker.from_engine(engine)
    image = render_squares(target=(100, 100), third=(400, 200))
    tracker.init(image, BOX, "a")
    tracker.init(image, (380, 180, 40, 40), "b")
    engine.batch_sizes.clear()
    tracker.update(image)
    assert engine.batch_sizes == [2]
