import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support.images import compute_iou, render_scene

from siam_tracker_ros import State, Tracker

START = (100, 100, 40, 40)


@pytest.fixture
def initialized_tracker(tracker):
    tracker.init(image := render_scene((1, 100, 100, 40)), START)
    for _ in range(8):
        tracker.update(image)
    return tracker


def run_frames(tracker, image, frame_count):
    return [tracker.update(image)[0] for _ in range(frame_count)]


def test_removed_target_is_lost_within_five_frames_with_constant_box(initialized_tracker):
    tracks = run_frames(initialized_tracker, render_scene(), 35)[4:]
    assert {track.state for track in tracks} == {State.LOST}
    assert len({track.box for track in tracks}) == 1
    assert tracks[-1].lost_for - tracks[0].lost_for == pytest.approx(1)
    assert max(track.confidence for track in tracks) < initialized_tracker.settings.lost_threshold


@pytest.mark.parametrize("position", [(100, 100), (560, 290), (330, 10)])
def test_returning_target_at_any_position_is_reacquired(initialized_tracker, position):
    run_frames(initialized_tracker, render_scene(), 40)
    track = run_frames(initialized_tracker, render_scene((1, *position, 40)), 30)[-1]
    assert (track.id, track.state, track.lost_for) == ("target", State.TRACKING, 0)
    assert compute_iou(track.box, (*position, 40, 40)) > 0.6


def test_returning_target_without_redetect_is_reacquired_only_nearby(initialized_tracker):
    initialized_tracker.configure(redetect=False)
    run_frames(initialized_tracker, render_scene(), 10)
    assert run_frames(initialized_tracker, render_scene((1, 560, 290, 40)), 30)[-1].state is State.LOST
    assert run_frames(initialized_tracker, render_scene((1, 110, 100, 40)), 10)[-1].state is State.TRACKING


def test_adjacent_distractor_after_loss_is_rejected(tracker):
    tracker.init(both := render_scene((1, 100, 100, 40), (2, 170, 100, 40)), START)
    run_frames(tracker, both, 40)
    assert State.TRACKING not in {track.state for track in run_frames(tracker, render_scene((2, 170, 100, 40)), 60)}


def test_duplicate_in_reference_frame_is_rejected(tracker):
    """The target disappears before mining finds the duplicate, so only the reference frame identifies it."""
    tracker.init(both := render_scene((1, 100, 100, 40), (1, 500, 250, 40)), START)
    run_frames(tracker, both, 1)
    assert State.TRACKING not in {track.state for track in run_frames(tracker, render_scene((1, 500, 250, 40)), 40)}


def test_target_with_known_duplicate_is_reacquired_at_its_position(tracker):
    tracker.init(both := render_scene((1, 100, 100, 40), duplicate := (1, 400, 200, 40)), START)
    run_frames(tracker, both, 60)
    assert run_frames(tracker, render_scene(duplicate), 15)[-1].state is State.LOST
    track = run_frames(tracker, both, 15)[-1]
    assert track.state is State.TRACKING
    assert compute_iou(track.box, START) > 0.6


def test_update_on_demo_scene_has_bounded_backbone_passes(tracker, scene, monkeypatch):
    tracker.init(scene.picture(0), scene.box(0))
    engine, passes = tracker.engine, []
    search, embed = engine.search, engine.embed
    monkeypatch.setattr(engine, "search", lambda crops, kernels: passes.extend(crops) or search(crops, kernels))
    monkeypatch.setattr(engine, "embed", lambda crop: passes.append(crop) or embed(crop))
    counts = []
    for index in range(1, 240):
        passes.clear()
        tracker.update(scene.picture(index))
        counts.append(len(passes))
    assert np.median(counts) == 1
    assert max(counts) <= 4


def test_demo_van_in_tunnel_is_lost_then_reacquired(tracker, scene):
    tracker.init(scene.picture(0), scene.box(0))
    tracks = {index: tracker.update(scene.picture(index))[0] for index in range(1, 240)}
    hidden = [index for index in tracks if scene.get_occluded_ratio(index) == 1]
    assert {tracks[index].state for index in hidden[5:]} == {State.LOST}
    assert compute_iou(tracks[240 - 1].box, scene.box(240 - 1)) > 0.6


def test_lost_track_after_give_up_after_ends(initialized_tracker):
    initialized_tracker.configure(give_up_after=0.5)
    counts = [len(initialized_tracker.update(render_scene())) for _ in range(30)]
    assert 15 <= counts.index(0) <= 21


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["black", "identical"])
def test_update_over_many_frames_has_bounded_size_memory_and_work(initialized_tracker, variant, monkeypatch):
    image = render_scene((1, 100, 100, 40)) * (variant == "identical")
    search, crop_counts = initialized_tracker.engine.search, [0]

    def count_search(crops, kernels):
        crop_counts[0] += len(crops)
        return search(crops, kernels)

    monkeypatch.setattr(initialized_tracker.engine, "search", count_search)
    run_frames(initialized_tracker, image, 100)
    tracemalloc.start()
    for _ in range(1000):
        crop_counts[0] = 0
        (track,) = initialized_tracker.update(image)
        assert crop_counts[0] <= 2
        assert track.box[2:] == pytest.approx((40, 40), rel=0.1)
    allocated_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert allocated_bytes < 2 << 20
    assert track.state is (State.LOST if variant == "black" else State.TRACKING)


@pytest.mark.parametrize("direction", [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
def test_exit_over_any_edge_is_lost_with_bounded_box(tracker, direction):
    tracker.init(render_scene((1, 100, 100, 40), size=(240, 240)), START)
    for index in range(1, 45):
        (track,) = tracker.update(
            render_scene((1, 100 + 6 * index * direction[0], 100 + 6 * index * direction[1], 40), size=(240, 240))
        )
        assert np.isfinite(track.box).all()
        assert max(track.box[2:]) < 80
    assert track.state is State.LOST


def test_model_without_reid_head_tracks_and_reacquires(shared_tracker, scene):
    engine = shared_tracker.engine
    plain_engine = copy.copy(engine)
    plain_engine.architecture = replace(engine.architecture, embedding_dim=0)
    plain_engine.embed = lambda crop: engine.embed(crop)._replace(reid=None)
    tracker = Tracker.from_engine(plain_engine)
    tracker.init(scene.picture(0), scene.box(0))
    tracks = [tracker.update(scene.picture(index))[0] for index in range(1, 240)]
    assert {track.state for track in tracks[:100]} == {State.TRACKING}
    assert tracks[-1].state is State.TRACKING
    assert compute_iou(tracks[-1].box, scene.box(239)) > 0.6
