import math
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.images import compute_iou, create_texture, render_scene

from siam_tracker_ros import State, Tracker
from siam_tracker_ros.tracking.tracker import MAX_TARGETS


def track_images(tracker, images, box):
    tracker.init(images[0], box)
    return [tracker.update(image)[0] for image in images[1:]]


@pytest.mark.parametrize("model", ["fast", "dba"])
def test_update_on_demo_scene_tracks_van_and_response_peaks_on_it(model, scene, images):
    tracker = Tracker(model, "cpu")
    tracks = track_images(tracker, images, scene.box(0))
    assert {track.state for track in tracks} == {"tracking"}
    assert min(compute_iou(track.box, scene.box(index)) for index, track in enumerate(tracks, 1)) > 0.6
    scores, area = tracker.response_maps()["target"]
    row, column = (np.array(np.unravel_index(scores.argmax(), scores.shape)) + 0.5) / len(scores)
    x, y, w, h = scene.box(len(tracks))
    assert x < area.x + column * area.w < x + w
    assert y < area.y + row * area.h < y + h


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 10, 0, 20), "empty"),
        ((10, 10, -5, 20), "empty"),
        ((math.nan, 10, 20, 20), "not finite"),
        ((0, 0, math.inf, 20), "not finite"),
        ((700, 10, 20, 20), "outside the 640x360"),
        ((639.5, 10, 20, 20), "less than 4x4"),
        ((1, 2, 3), "four numbers"),
        ("1234", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_init_with_invalid_box_raises_and_keeps_track(tracker, scene, images, box, cause):
    expected = track_images(tracker.spawn(), images[:3], scene.box(0))
    tracker.init(images[0], scene.box(0))
    with pytest.raises(ValueError, match=cause):
        tracker.init(images[0], box, stamp=99)
    assert [tracker.update(image)[0] for image in images[1:3]] == expected


@pytest.mark.parametrize(
    "image", [None, np.zeros((9, 9, 3)), np.zeros((9, 9, 2), "u1"), np.zeros((0, 9, 3), "u1"), np.zeros(9, "u1")]
)
def test_update_with_invalid_input_raises_and_keeps_track(tracker, scene, images, image):
    before = tracker.init(images[0], scene.box(0))
    with pytest.raises(ValueError, match="the image"):
        tracker.update(image)
    with pytest.raises(ValueError, match="stamp"):
        tracker.update(images[1], math.nan)
    assert tracker.tracks == [before]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "siamsdp"}, "siam-tracker import"),
        ({"model": "nowhere"}, "neither a preset"),
        ({"device": "cuda:99"}, "cannot use device cuda:99"),
        ({"device": "gpu"}, "device must be"),
        ({"threads": 0}, "threads"),
        ({"atention": False}, "unknown setting atention"),
        ({"attention": "no"}, "must be of type bool"),
        ({"size_rate": math.nan}, "between 0 and 1"),
    ],
)
def test_constructor_with_invalid_option_names_it(options, cause):
    with pytest.raises(ValueError, match=cause):
        Tracker(**options)


@pytest.mark.slow
@given(st.floats(-900, 636), st.floats(-900, 356), st.floats(4, 2000), st.floats(4, 2000))
def test_update_after_any_valid_box_returns_bounded_values(shared_tracker, images, x, y, w, h):
    box = (x, y, w - min(x, 0), h - min(y, 0))
    for track in track_images(shared_tracker.spawn(), images[:6], box):
        assert np.isfinite(track.box).all()
        assert 4 <= track.box.w <= 640
        assert 4 <= track.box.h <= 360
        assert 0 <= track.confidence <= 1


def test_update_after_thin_box_stays_on_it(tracker):
    image = render_scene()
    image[200:210, 50:550] = create_texture(3, 500, 10, 5)
    assert tracker.init(image, (50, 200, 500, 10)).box == (50, 200, 500, 10)
    x, y, w, h = tracker.update(image)[0].box
    assert (x + w / 2, y + h / 2) == pytest.approx((300, 205), abs=25)


def test_update_with_gray_or_strided_images_returns_same_tracks(tracker, scene, images):
    grays = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images[:10]]
    expected = track_images(tracker.spawn(), [np.dstack([gray] * 3) for gray in grays], scene.box(0))
    assert track_images(tracker.spawn(), grays, scene.box(0)) == expected
    assert track_images(tracker.spawn(), [np.dstack([gray] * 3)[..., ::-1] for gray in grays], scene.box(0)) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"attention": False},
        {"template_update": False},
        {"second_look": False},
        {"update_interval": 1},
        {"constraint_margin": 0.0, "constraint_frames": 1, "flexible_constraint": True, "update_interval": 2},
        {"size.reported_rate": 0.1},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_update_with_changed_setting_differs_and_keeps_target(tracker, scene, images, settings):
    tracks = track_images(tracker.spawn(**settings), images, scene.box(0))
    assert tracks != track_images(tracker, images, scene.box(0))
    assert min(compute_iou(track.box, scene.box(index)) for index, track in enumerate(tracks, 1)) > 0.55


def test_update_with_new_resolution_rescales_track(tracker, scene, images):
    track_images(tracker, images[:5], scene.box(0))
    (track,) = tracker.update(cv2.resize(images[5], (320, 180)))
    assert compute_iou(track.box, np.array(scene.box(5)) / 2) > 0.6


def test_init_with_later_images_advances_only_new_track(tracker, scene, images):
    live = track_images(tracker.spawn(), images[:12], scene.box(0))[-1]
    other = tracker.init(images[11], (400, 50, 40, 40), "other")
    assert tracker.init(images[0], scene.box(0), since=[(image, None) for image in images[1:12]]).box == live.box
    assert tracker.tracks[0] == other


def test_velocity_at_constant_motion_is_in_pixels_per_second(tracker):
    tracker.init(render_scene((1, 100, 100, 48)), (100, 100, 48, 48), stamp=50)
    for index in range(1, 20):
        (track,) = tracker.update(render_scene((1, 100 + 6 * index, 100 + 2 * index, 48)), 50 + index / 10)
    assert track.velocity == pytest.approx((60, 20), abs=8)


def test_update_after_dropped_frames_and_jump_keeps_target(tracker):
    tracker.init(render_scene((1, 20, 100, 40)), (20, 100, 40, 40), stamp=0)
    for index, y in [*((n, 100) for n in range(1, 10)), (19, 100), (20, 100), (21, 175), (22, 175)]:
        (track,) = tracker.update(render_scene((1, 20 + 16 * index, y, 40)), index / 30)
        assert compute_iou(track.box, (20 + 16 * index, y, 40, 40)) > 0.6


def test_update_with_other_targets_returns_same_track(tracker, scene, images):
    alone = track_images(tracker.spawn(), images[:20], scene.box(0))
    tracker.init(images[0], (300, 20, 30, 30))
    tracker.init(images[0], scene.box(0))
    together = []
    for index, image in enumerate(images[1:20], 1):
        together.append(tracker.update(image)[0])
        if index == 4:
            tracker.init(image, (500, 20, 40, 40), "other")
        if index == 12:
            tracker.reset("other")
    assert together == alone
    with pytest.raises(ValueError, match="no track with the id 'other'"):
        tracker.reset("other")
    tracker.reset()
    assert tracker.update(images[0]) == []


@pytest.mark.parametrize("second", [1, 2], ids=["identical", "different"])
def test_update_with_crossing_targets_keeps_both(tracker, second):
    def get_positions(index):
        return (150 + 5 * index, 150), (450 - 5 * index, 156)

    for index in range(61):
        left, right = get_positions(index)
        image = render_scene((1, *left, 44), (second, *right, 44))
        if index:
            tracks = tracker.update(image)
        else:
            tracker.init(image, (*left, 44, 44), "a")
            tracker.init(image, (*right, 44, 44), "b")
    assert [track.state for track in tracks] == [State.TRACKING] * 2
    assert all(
        compute_iou(track.box, (*position, 44, 44)) > 0.5
        for track, position in zip(tracks, get_positions(60), strict=True)
    )


def test_update_with_two_tracks_on_one_object_keeps_both(tracker, scene, images):
    tracker.init(images[0], scene.box(0), "duplicate")
    track_images(tracker, images[:10], scene.box(0))
    assert [track.state for track in tracker.tracks] == [State.TRACKING] * 2


@pytest.mark.slow
def test_init_above_target_limit_raises(tracker, images):
    tracker.configure(attention=False)
    for index in range(MAX_TARGETS):
        tracker.init(images[0], (4 * index, 10, 20, 20), str(index))
    with pytest.raises(ValueError, match=str(MAX_TARGETS)):
        tracker.init(images[0], (0, 0, 20, 20), "more")
    assert tracker.init(images[0], (0, 0, 20, 20), "0").id == "0"


@pytest.mark.slow
def test_cpu_tracker_avoids_torch_and_keeps_host_settings():
    script = """
import os, re, sys, cv2
cv2.setNumThreads(3)
from siam_tracker_ros import Tracker
from siam_tracker_ros.media.scene import Scene
scene, tracker = Scene(), Tracker(device="cpu")
tracker.init(scene.picture(0), scene.box(0))
[tracker.update(scene.picture(index)) for index in range(20)]
assert "torch" not in sys.modules and cv2.getNumThreads() == 3
assert int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) < 300 * 1024
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"})


def test_target_that_shrinks_to_few_pixels_is_not_tracking(tracker):
    image = render_scene((1, 296, 156, 48))
    tracker.init(image, (296, 156, 48, 48))
    states = []
    for scale in np.geomspace(1, 0.1, 90):
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = small.shape[:2]
        top, left = (360 - height) // 2, (640 - width) // 2
        padded = cv2.copyMakeBorder(small, top, 360 - height - top, left, 640 - width - left, cv2.BORDER_REPLICATE)
        states.append(tracker.update(padded)[0].state)
    assert states[20] is State.TRACKING
    assert states[-1] is not State.TRACKING


def test_velocity_with_stamps_in_pairs_is_unchanged(tracker):
    tracker.init(render_scene((1, 100, 100, 48)), (100, 100, 48, 48), stamp=0)
    for index in range(1, 20):
        (track,) = tracker.update(render_scene((1, 100 + 4 * index, 100, 48)), index // 2 / 15 + index % 2 / 1000)
    assert track.velocity == pytest.approx((120, 0), abs=20)


def test_future_stamp_while_lost_does_not_end_track(tracker):
    tracker.configure(give_up_after=5)
    tracker.init(render_scene((1, 100, 100, 48)), (100, 100, 48, 48), stamp=0)
    for index in range(1, 20):
        (track,) = tracker.update(render_scene(), 1e9 if index == 10 else index / 30)
    assert track.lost_for == pytest.approx(0.5)
