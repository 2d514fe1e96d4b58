import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.images import compute_iou

from siam_tracker_ros.media.frames import PlainFrame

TARGET_REGION = (80, 180, 260, 340)
DISTANT_REGIONS = pytest.mark.parametrize(
    ("area", "low", "high"),
    [
        (np.s_[:1, -1:], 0, 1),
        (np.s_[:48, -48:], 16000, 16001),
        (np.s_[:, -64:], 12000, 60000),
        (np.s_[:100], 3000, 3300),
        (np.s_[:, 360:], 3000, 3010),
    ],
    ids=["dead pixel", "hot object", "fire", "cold sky", "uniform cold half"],
)


def render_thermal(image, area=np.s_[:0], low=0, high=1):
    pixels = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 2 + 7800
    pixels[area] = np.random.default_rng(0).integers(low, high, pixels[area].shape)
    return PlainFrame(pixels)


@DISTANT_REGIONS
def test_region_with_distant_extreme_values_keeps_its_contrast(images, area, low, high):
    expected = render_thermal(images[0]).get_region(*TARGET_REGION).astype(int)
    region = render_thermal(images[0], area, low, high).get_region(*TARGET_REGION)
    assert np.ptp(expected) > 240
    assert np.abs(region - expected).mean() < 15


@DISTANT_REGIONS
def test_tracker_when_distant_extreme_values_appear_keeps_the_target(tracker, scene, images, area, low, high):
    tracker.init(render_thermal(images[0]), scene.box(0))
    tracks = [tracker.update(render_thermal(image, area, low, high))[0] for image in images[1:7]]
    assert {track.state for track in tracks} == {"tracking"}
    assert compute_iou(tracks[-1].box, scene.box(6)) > 0.6


def test_full_image_with_a_hot_object_keeps_most_contrast_elsewhere(images):
    image = render_thermal(images[0], np.s_[:48, -48:], 16000, 16001).get_bgr()
    assert image[0, -1, 0] == 255
    assert image[48:].std() > 0.6 * render_thermal(images[0]).get_bgr()[48:].std()


@given(arrays(np.uint16, st.tuples(st.integers(1, 12), st.integers(1, 12))))
def test_mapping_of_any_pixels_keeps_their_order(pixels):
    levels = PlainFrame(pixels).get_bgr()[..., 0].ravel()[pixels.argsort(axis=None)]
    assert np.array_equal(levels, np.sort(levels))
