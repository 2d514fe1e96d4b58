import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.images import compute_iou, create_texture, render_scene

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.tracking.extent import estimate_box, has_texture
from siam_tracker_ros.tracking.frame import Frame


@pytest.mark.parametrize("side", [20, 60, 160])
def test_estimated_box_follows_the_size_of_the_object(side):
    box = estimate_box(Frame(render_scene((1, 200, 100, side))), (200 + side / 2, 100 + side / 2))
    assert compute_iou(box, (200, 100, side, side)) > 0.6


def test_init_point_tracks_the_object_under_the_point(tracker, scene, images):
    x, y, w, h = scene.box(0)
    assert tracker.init_point(images[0], (x + w / 2, y + h / 2), "van").id == "van"
    (track,) = [tracker.update(image) for image in images[1:20]][-1]
    assert track.state == "tracking"
    assert compute_iou(track.box, scene.box(19)) > 0.6


@settings(max_examples=12)
@given(st.integers(4, 300), st.integers(4, 300), st.floats(0, 1), st.floats(0, 1))
def test_any_point_in_a_gray_image_gives_a_valid_box(shared_tracker, width, height, x, y):
    image = create_texture(0, width, height, 8)[..., 0]
    box = shared_tracker.spawn().init_point(image, (x * width, y * height)).box
    assert -1e-6 <= box.x < box.x + box.w <= width + 1e-6
    assert -1e-6 <= box.y < box.y + box.h <= height + 1e-6


@pytest.mark.parametrize("point", [(-1, 5), (5, 361), (math.nan, 5), (1, 2, 3), "12", None])
def test_invalid_point_is_rejected_and_keeps_the_track(tracker, scene, images, point):
    track = tracker.init(images[0], scene.box(0))
    with pytest.raises(InputError, match="the point"):
        tracker.init_point(images[0], point)
    assert tracker.tracks == [track]


def test_noisy_gradient_has_no_texture_but_a_plain_object_on_it_has():
    sky = np.linspace(60, 220, 200)[:, None, None] + np.random.default_rng(0).normal(0, 3, (200, 200, 3))
    image = sky.astype(np.uint8)
    assert not has_texture(Frame(image), (70, 70, 60, 60))
    image[70:130, 70:130] = 120
    assert has_texture(Frame(image), (70, 70, 60, 60))
    assert has_texture(Frame(image), (-1e308, -1e308, 1.7e308, 1.7e308))
