import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.images import compute_iou, render_scene

from siam_tracker_ros.errors import SettingsError
from siam_tracker_ros.tracking.fusion import Detection, DetectorFusion, DetectorSettings
from siam_tracker_ros.tracking.guidance import BoxOffset
from siam_tracker_ros.tracking.scored_box import ScoredBox
from siam_tracker_ros.tracking.track import Box, State

RETURN_BOX = Box(300, 200, 48, 48)
boxes = st.builds(ScoredBox, *[st.floats(-500, 500)] * 2, *[st.floats(4, 500)] * 2, st.just(1.0))


def get_true_box(index):
    return Box(60 + 12 * index, 100, 48, 48)


def get_tall_box(index):
    return get_true_box(index)._replace(h=72)


class FusionDriver:
    """A target moves by a quarter of its side in each frame, so a box four frames late does not overlap it."""

    def __init__(self, tracker, class_id="", **settings):
        self.tracker = tracker
        self.fusion = DetectorFusion(tracker, DetectorSettings(**settings))
        self.index = 0
        tracker.init(render_scene((1, 60, 100, 48)), get_true_box(0), stamp=0)
        self.fusion.record_init("target", class_id)
        self.run_frames(6)

    def run_frames(self, count, image=None, detections=None):
        for _ in range(count):
            self.index += 1
            shown = render_scene((1, *get_true_box(self.index)[:3])) if image is None else image
            tracks = self.tracker.update(shown, self.index / 10)
            self.fusion.record_frame(self.index / 10)
            if detections is not None:
                self.fusion.add_detections(detections, self.index / 10)
        return tracks[0]

    def lose_target(self):
        self.fusion.add_detections([Detection(get_true_box(self.index), "car")], self.index / 10)
        assert self.run_frames(8, render_scene(), []).state is State.LOST
        return render_scene((1, *RETURN_BOX[:3]))


@given(boxes, boxes)
def test_offset_maps_its_source_to_its_target_and_back(source, target):
    offset = BoxOffset.from_boxes(source, target)
    assert offset.apply_to(source) == pytest.approx(target, abs=1e-6)
    assert offset.remove_from(target) == pytest.approx(source, abs=1e-6)


@pytest.mark.parametrize("index", [2, 2.5])
def test_late_detection_is_matched_at_its_stamp_and_corrects_the_box(tracker, index):
    driver = FusionDriver(tracker)
    for _ in range(5):
        driver.fusion.add_detections([Detection(get_tall_box(index), "car")], index / 10)
    track = driver.run_frames(1)
    assert compute_iou(track.box, get_tall_box(7)) > 0.85
    assert (track.id, track.state, driver.fusion.get_class_ids()) == ("target", State.TRACKING, {"target": "car"})


def test_correction_decays_without_matches_and_leaves_the_search_unchanged(tracker):
    driver, reference = FusionDriver(tracker), FusionDriver(tracker.spawn())
    driver.fusion.add_detections([Detection(get_tall_box(6))], 0.6)
    assert driver.run_frames(1).box.h > 1.15 * reference.run_frames(1).box.h
    track, expected = driver.run_frames(36), reference.run_frames(36)
    assert track.box == pytest.approx(expected.box, rel=0.03)
    assert track.confidence == expected.confidence


@pytest.mark.parametrize(
    "detection",
    [
        Detection(get_tall_box(6), "car"),
        Detection(get_tall_box(2), "person"),
        Detection(get_tall_box(2), "car", 0.1),
        Detection(get_tall_box(2), "car", math.nan),
        Detection(Box(math.nan, 100, 48, 48), "car"),
        Detection(Box(84, 100, 0, math.inf), "car"),
    ],
)
def test_mismatched_or_invalid_detection_changes_nothing(tracker, detection):
    driver = FusionDriver(tracker, "car", auto_start="largest")
    driver.fusion.add_detections([detection], 0.2)
    assert driver.fusion.select_first_target(640, 360) is None
    assert driver.run_frames(2) == FusionDriver(tracker.spawn()).run_frames(2)


def test_lost_target_is_reacquired_only_through_a_detection_of_its_class(tracker):
    driver = FusionDriver(tracker)
    image = driver.lose_target()
    track = driver.run_frames(25, image, [Detection(RETURN_BOX, "person")])
    assert (track.state, track.candidate) == (State.LOST, None)
    track = driver.run_frames(10, image, [Detection(RETURN_BOX, "car")])
    assert track.state is State.TRACKING
    assert compute_iou(track.box, RETURN_BOX) > 0.7


def test_lost_target_is_not_replaced_by_another_object_of_its_class(tracker):
    driver = FusionDriver(tracker)
    driver.lose_target()
    assert driver.run_frames(20, render_scene((7, *RETURN_BOX[:3])), [Detection(RETURN_BOX, "car")]).state is State.LOST


def test_lost_target_is_searched_everywhere_after_the_detector_stops(tracker):
    driver = FusionDriver(tracker)
    assert driver.run_frames(50, driver.lose_target()).state is State.TRACKING


@pytest.mark.parametrize(("rule", "expected_index"), [("largest", 0), ("central", 1), ("none", None)])
def test_auto_start_selects_by_its_rule_unless_disarmed(tracker, rule, expected_index):
    detections = [Detection(Box(0, 0, 90, 90), "a"), Detection(Box(290, 160, 20, 20), "b")]
    expected = None if expected_index is None else detections[expected_index]
    fusion = DetectorFusion(tracker, DetectorSettings(auto_start=rule, detector_classes="a, b"))
    fusion.add_detections([*detections, Detection(Box(0, 0, 640, 360), "c")], 0)
    assert fusion.select_first_target(640, 360) == expected
    fusion.disarm_auto_start()
    assert fusion.select_first_target(640, 360) is None
    fusion.record_init("target")
    assert fusion.select_first_target(640, 360) == expected


def test_click_selects_the_smallest_detection_of_the_nearest_message(tracker):
    fusion = DetectorFusion(tracker)
    small, large = Detection(Box(10, 10, 20, 20)), Detection(Box(0, 0, 90, 90))
    fusion.add_detections([large, small], 1.0)
    fusion.add_detections([large], 1.2)
    assert fusion.find_detection_at((15, 15), 1.05) == (1.0, small)
    assert fusion.find_detection_at((15, 15), 1.3) == (1.2, large)
    assert fusion.find_detection_at((15, 15), 2.0) is None
    assert fusion.find_detection_at((95, 15), 1.0) is None


def test_detector_classes_accepts_lists_and_numbers():
    values = (["person", "car"], 0, [0, 2], [])
    assert [DetectorSettings(value).detector_classes for value in values] == ["person,car", "0", "0,2", ""]
    with pytest.raises(SettingsError, match="detector_classes"):
        DetectorSettings(0.5)
