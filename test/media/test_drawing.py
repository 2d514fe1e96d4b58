import numpy as np
import pytest

from siam_tracker_ros.media.drawing import CANDIDATE_COLOR, STATE_COLORS, TILE_SIZE, draw_response_maps, draw_tracks
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.track import Box, ResponseMap, State, Track

TRACK = Track("van", Box(40, 60, 20, 20), State.LOST, 0.1)


def test_draw_tracks_draws_box_and_candidate_on_a_copy():
    frame = Frame(np.zeros((200, 200, 3), np.uint8))
    image = draw_tracks(frame, [Track("van", TRACK.box, State.LOST, 0.1, candidate=Box(120, 140, 30, 30))])
    assert (tuple(image[80, 50]), tuple(image[170, 135])) == (STATE_COLORS[State.LOST], CANDIDATE_COLOR)
    assert not frame.pixels.any()


def test_draw_response_maps_aligns_image_and_box_with_an_area_past_the_border():
    pixels = np.zeros((200, 200, 3), np.uint8)
    pixels[60:80, 40:60] = 255
    maps = {"van": ResponseMap(np.zeros((16, 16), np.float32), Box(-10, 10, 128, 128))}
    tile = draw_response_maps(maps, Frame(pixels), [TRACK])
    assert tuple(tile[140, 120]) == STATE_COLORS[State.LOST]
    assert tile[104:136, 104:136].min() > 100
    assert tile[104:136, 144:].max() < 10


@pytest.mark.parametrize("map_count", [0, 1, 3, 128])
def test_draw_response_maps_of_any_count_has_a_bounded_size(map_count):
    response_map = ResponseMap(np.ones((16, 16), np.float32), Box(500, 500, 50, 50))
    image = draw_response_maps({str(index): response_map for index in range(map_count)}, Frame(np.zeros((9, 9), "u1")))
    assert TILE_SIZE <= max(image.shape) <= 2 * TILE_SIZE
    assert image.any() == (map_count > 0)
