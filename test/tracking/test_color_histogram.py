import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.images import render_scene

from siam_tracker_ros.settings import Settings
from siam_tracker_ros.tracking.appearance.color_histogram import compute_histogram
from siam_tracker_ros.tracking.context import FrameContext
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.long_term.proposals import RegionProposer
from siam_tracker_ros.tracking.scored_box import ScoredBox

FRAME, BOX = Frame(render_scene((1, 100, 100, 40))), ScoredBox(120, 120, 40, 40)
positions, sides = st.floats(-100, 800), st.floats(4, 900)


@given(positions, positions, sides, sides)
def test_histogram_of_any_box_has_unit_length(x, y, w, h):
    assert np.linalg.norm(compute_histogram(FRAME, ScoredBox(x, y, w, h))) == pytest.approx(1, abs=1e-4)


def test_histogram_is_invariant_to_rotation_but_not_color():
    histogram = compute_histogram(FRAME, BOX)
    rotated = cv2.warpAffine(FRAME.pixels, cv2.getRotationMatrix2D((119.5, 119.5), 90, 1), (640, 360))
    assert compute_histogram(Frame(rotated), BOX) @ histogram > 0.95
    assert compute_histogram(Frame(FRAME.pixels[..., [1, 2, 0]].copy()), BOX) @ histogram < 0.6


@given(st.integers(0, 600), st.integers(0, 320))
def test_first_proposal_is_on_target(x, y):
    position = RegionProposer().propose_region(
        FrameContext(Frame(render_scene((1, x, y, 40))), 0, Settings()), compute_histogram(FRAME, BOX), BOX
    )
    assert position.compute_distance(ScoredBox(x + 20, y + 20, 40, 40)) < 0.4


def test_proposals_skip_searched_regions():
    proposals, histogram = RegionProposer(), compute_histogram(FRAME, BOX)
    frame = Frame(render_scene((1, 100, 100, 40), (1, 300, 200, 40), (1, 500, 50, 40)))
    columns = [proposals.propose_region(FrameContext(frame, 0, Settings()), histogram, BOX).x for _ in range(3)]
    assert sorted(columns) == pytest.approx([120, 320, 520], abs=20)
