import cv2
import numpy as np
import pytest
from support.images import compute_iou, render_scene

from siam_tracker_ros import State
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.overlay import OverlayFilter
from siam_tracker_ros.tracking.scored_box import ScoredBox
from siam_tracker_ros.tuning import OverlayConfig

BOX = ScoredBox(120, 120, 40, 40)


def draw_crosshair(image, color):
    cv2.drawMarker(image, (120, 120), color, cv2.MARKER_CROSS, 36, 2)
    return cv2.circle(image, (120, 120), 9, color, 2)


def run_filter(images):
    overlay_filter = OverlayFilter(Frame(images[0]), BOX)
    detections = [overlay_filter.observe_frame(Frame(image), BOX, OverlayConfig()) for image in images[1:]]
    return overlay_filter, any(detections)


@pytest.mark.parametrize("color", [(0, 255, 0), (255, 255, 255), (0, 0, 0)])
def test_filter_with_crosshair_over_moving_target_inpaints_it(color):
    clean = [render_scene((1, 100 + 2 * index, 100, 40)) for index in range(30)]
    images = [draw_crosshair(image.copy(), color) for image in clean]
    overlay_filter, is_detected = run_filter(images)
    assert is_detected
    original = images[-1].copy()
    error = cv2.absdiff(overlay_filter.clean_frame(Frame(images[-1])).get_bgr(), clean[-1]).sum()
    assert error < 0.25 * cv2.absdiff(images[-1], clean[-1]).sum()
    assert np.array_equal(images[-1], original)


def test_filter_with_static_target_on_moving_background_detects_nothing():
    target = render_scene((1, 100, 100, 40))[100:140, 100:140]
    images = [np.roll(render_scene((2, 60, 60, 120)), 3 * index, 1) for index in range(30)]
    for image in images:
        image[100:140, 100:140] = target
    assert not run_filter(images)[1]


def test_filter_after_crosshair_disappears_stops_inpainting():
    images = [render_scene((1, 100 + 2 * index, 100, 40)) for index in range(40)]
    overlay_filter, is_detected = run_filter(
        [draw_crosshair(image, (0, 255, 0)) for image in images[:30]] + images[30:]
    )
    frame = Frame(images[-1])
    assert is_detected
    assert overlay_filter.clean_frame(frame) is frame


@pytest.mark.parametrize(("interval", "is_held"), [(3, True), (0, False)], ids=["enabled", "disabled"])
def test_target_that_leaves_crosshair_is_held_only_with_detection(tracker, interval, is_held):
    tracker.configure(**{"overlay.interval": interval})
    for index in range(50):
        gray = cv2.cvtColor(render_scene((1, 108 + index, 108, 24)), cv2.COLOR_BGR2GRAY)
        image = draw_crosshair(np.dstack([gray] * 3), (0, 255, 0))
        track = tracker.update(image)[0] if index else tracker.init(image, (108, 108, 24, 24))
    assert (track.state is State.TRACKING and compute_iou(track.box, (157, 108, 24, 24)) > 0.5) == is_held
