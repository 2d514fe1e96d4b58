import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.display import start_virtual_display
from support.images import create_texture

from siam_tracker_ros.media.drawing import draw_reduced_tracks
from siam_tracker_ros.media.jpeg_stream import JpegPacer
from siam_tracker_ros.media.viewport import Viewport
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.track import Box, State, Track


@pytest.mark.parametrize(("cell", "min_image_count"), [(200, 40), (40, 40), (1, 5)])
def test_pacer_stays_within_the_bit_rate_for_any_content(cell, min_image_count):
    image = create_texture(0, 640, 360, cell)
    pacer = JpegPacer()
    sizes = [
        len(pacer.encode_image(image, now, 5, 400, 70)) for now in np.arange(300) / 30 if pacer.is_due(now, 5, 400)
    ]
    assert 8 * sum(sizes[:-1]) <= 10 * 400_000
    assert min_image_count <= len(sizes) <= 50


def test_pacer_raises_the_quality_again_after_a_detailed_image():
    pacer = JpegPacer()
    pacer.encode_image(create_texture(0, 640, 360, 1), 0, 5, 400, 70)
    image = create_texture(0, 320, 180, 100)
    sizes = [len(pacer.encode_image(image, now, 5, 400, 70)) for now in range(1, 30)]
    assert sizes[0] < sizes[-1] == len(JpegPacer().encode_image(image, 0, 5, 400, 70))


def test_reduced_image_shows_the_scaled_box():
    track = Track("a", Box(400, 200, 400, 100), State.TRACKING, 1.0)
    image = draw_reduced_tracks(Frame(np.zeros((720, 1280), np.uint8)), [track], 640)
    assert image.shape == (360, 640, 3)
    x, _, width, height = cv2.boundingRect(image[100:, :, 1].copy())
    assert (x, width, height) == pytest.approx((200, 200, 50), abs=3)


@given(st.lists(st.tuples(st.floats(0.3, 4), st.floats(0, 1), st.floats(0, 1)), max_size=5))
def test_viewport_shows_the_pixel_that_a_position_maps_to(zoom_steps):
    viewport = Viewport()
    for factor, *position in zoom_steps:
        viewport.change_zoom(factor, np.array(position))
    coordinates = np.dstack(np.meshgrid(np.arange(200), np.arange(100))).astype(np.float32) + 0.5
    shown = viewport.render_image(coordinates, 100, 50)
    assert shown[10, 70] == pytest.approx(viewport.map_to_image(np.array((0.705, 0.21))) * (200, 100), abs=0.1)
    assert (viewport.map_to_image(np.zeros(2)) >= 0).all()
    assert (viewport.map_to_image(np.ones(2)) <= 1 + 1e-9).all()


@pytest.mark.slow
def test_window_wraps_a_long_status_instead_of_cutting_it():
    program = """
from siam_tracker_ros.media.box_selector import BoxSelector
window = BoxSelector("test", print)
for text in ("short", "a long reason " * 40):
    window.set_status(text)
    window.root.update()
    print(window.root.winfo_width(), window.root.winfo_reqheight())"""
    with start_virtual_display() as environment:
        output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    short_width, short_height, long_width, long_height = map(int, output.split())
    assert long_width == short_width
    assert long_height > short_height + 30
