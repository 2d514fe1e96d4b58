from types import SimpleNamespace

import numpy as np
import pytest
from got10k.experiments import ExperimentGOT10k, ExperimentOTB
from got10k.utils import metrics as toolkit
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.datasets.sequence import Benchmark, Sequence
from siam_tracker_ros.evaluation import metrics
from siam_tracker_ros.evaluation.reliability import Loss, compute_reliability, find_losses, summarize_states
from siam_tracker_ros.evaluation.report.timeline import build_timeline
from siam_tracker_ros.evaluation.results import Run, SequenceResult
from siam_tracker_ros.evaluation.scoring import score_accuracy

BOX = (10.0, 10, 20, 20)
ELSEWHERE = (100.0, 10, 20, 20)
ABSENT = (np.nan,) * 4
FRAME_RATE = 10


def create_sequence(boxes, is_scored=None, name="clip", **fields):
    is_scored = np.ones(len(boxes), bool) if is_scored is None else is_scored
    return Sequence(name, None, np.where(is_scored[:, None], boxes, np.nan), is_scored, "test", **fields)


def create_run(boxes, states=None):
    indices = np.arange(len(boxes))
    states = np.array(states or ["tracking"] * len(boxes))
    return Run(indices, indices / FRAME_RATE, np.array(boxes), np.full(len(boxes), 0.5), states, np.zeros(len(boxes)))


def score(sequence, boxes):
    return score_accuracy([sequence], {sequence.name: SequenceResult([create_run(boxes)], (200, 200))})


def draw_boxes(generator, count):
    true_boxes = generator.uniform(10, 150, (count, 4))
    boxes = true_boxes + generator.normal(0, generator.uniform(1, 40), true_boxes.shape)
    return np.hstack([boxes[:, :2], np.abs(boxes[:, 2:])]), true_boxes


@given(st.integers(0, 10**6))
def test_curves_equal_the_got10k_toolkits(seed):
    boxes, true_boxes = draw_boxes(np.random.default_rng(seed), 80)
    success, precision = ExperimentOTB._calc_curves(
        SimpleNamespace(nbins_iou=21, nbins_ce=51),
        toolkit.rect_iou(boxes, true_boxes),
        toolkit.center_error(boxes, true_boxes),
    )
    curves = metrics.compute_curves(boxes, true_boxes)
    np.testing.assert_allclose(curves["success"], success)
    np.testing.assert_allclose(curves["precision"], precision)


@given(st.integers(0, 10**6))
def test_got10k_scores_equal_its_toolkits(seed):
    generator = np.random.default_rng(seed)
    sequences, results, ious = [], {}, []
    for count in (10, 50):
        boxes, true_boxes = draw_boxes(generator, count)
        is_visible = np.arange(count) % 7 != 3
        ground_truth = np.where(is_visible[:, None], true_boxes, np.nan)
        sequences.append(Sequence(str(count), None, ground_truth, np.arange(count) > 0, "", benchmark=Benchmark.GOT10K))
        results[str(count)] = SequenceResult([create_run(boxes)], (200, 160))
        ious += [*toolkit.rect_iou(boxes[1:].copy(), true_boxes[1:].copy(), bound=(200, 160))[is_visible[1:]]]
    ao, sr_50, _, curve = ExperimentGOT10k._evaluate(SimpleNamespace(nbins_iou=101), np.array(ious), [])
    assert score_accuracy(sequences, results).benchmarks["GOT-10k"] == pytest.approx(
        {"ao": ao, "sr_50": sr_50, "sr_75": curve[75], "sequence_count": 2}
    )


@pytest.mark.parametrize(("benchmark_id", "precision"), [(Benchmark.LASOT, 0.75), (Benchmark.UAV123, 1)])
def test_benchmark_counts_absences_and_repeats_the_last_valid_box(benchmark_id, precision):
    accuracy = score(create_sequence([BOX, BOX, BOX, ABSENT], benchmark=benchmark_id), [BOX, ABSENT, BOX, BOX])
    assert accuracy.one_pass.auc == pytest.approx(2 / 3 * 20 / 21)
    assert accuracy.benchmarks[benchmark_id.value] == pytest.approx(
        {"auc": 0.75 * 20 / 21, "precision": precision, "normalised_precision": precision, "sequence_count": 1}
    )


def test_curve_summary_has_known_values():
    true_boxes = np.array([[0.0, 0, 100, 50]] * 2)
    assert metrics.summarize_curves(metrics.compute_curves(true_boxes, true_boxes))["auc"] == pytest.approx(20 / 21)
    summary = metrics.summarize_curves(
        metrics.compute_curves(true_boxes + np.array([(20, 0, 0, 0), ABSENT]), true_boxes)
    )
    assert (summary["precision"], summary["normalised_precision"]) == pytest.approx((0.5, 31 / 51 / 2))


def test_unlabeled_frames_are_not_scored():
    sequence = create_sequence([BOX] * 3, np.array([True, False, True]))
    assert score(sequence, [BOX, ELSEWHERE, BOX]).one_pass.auc == pytest.approx(20 / 21)
    assert score(create_sequence([BOX] * 2, np.array([True, False])), [BOX] * 2) is None


@pytest.mark.parametrize(
    ("box", "region", "expected"),
    [
        ((0, 0, 10, 10), (5, 0, 10, 5, 5, 10, 0, 5), 0.5),
        ((-10, 0, 20, 10), (0, 0, 10, 10), 1),
        ((50, 0, 20, 10), (0, 0, 10, 10), 0),
    ],
)
def test_polygon_iou_is_taken_inside_the_image(box, region, expected):
    assert metrics.compute_polygon_iou(np.array(box), np.array(region), 99, 99) == pytest.approx(expected)


def test_long_term_scores_use_the_best_threshold():
    scores = metrics.compute_long_term_scores([(np.array([0.8, 0.6, 0, 0]), np.array([0.9, 0.7, 0.2, 0.1]), 3)])
    assert scores == pytest.approx({"precision": 0.7, "recall": 1.4 / 3, "f": 0.56, "threshold": 0.7})


def test_eao_pads_failed_runs_and_drops_finished_ones():
    runs = [(np.array([1, 0.6, 0]), True), (np.array([1, 0.8, 0.4]), False)]
    assert metrics.compute_eao(runs, 2, 4) == pytest.approx((0.7 + 0.45 + 0.2) / 3)
    assert metrics.compute_eao(runs[1:], 100, 356) is None


def test_bootstrap_interval_is_about_two_standard_errors():
    assert metrics.compute_bootstrap_interval(np.tile([0.0, 2.0], 50)) == pytest.approx((0.8, 1.2), abs=0.021)


@pytest.fixture
def episode():
    """(frame count, ground truth, box, state): a false lock in an absence, a late recovery, and a missed return."""
    phases = [
        (10, BOX, BOX, "tracking"),
        (20, ABSENT, BOX, "tracking"),
        (5, BOX, ELSEWHERE, "uncertain"),
        (5, BOX, ELSEWHERE, "tracking"),
        (30, BOX, BOX, "tracking"),
        (20, ABSENT, BOX, "lost"),
        (10, BOX, BOX, "lost"),
    ]
    true_boxes, boxes, states = zip(*(values for count, *values in phases for _ in range(count)), strict=True)
    return true_boxes, create_run(boxes, states)


@pytest.mark.parametrize("label_interval", [1, 5])
def test_reliability_has_known_values_for_dense_and_sparse_labels(episode, label_interval):
    true_boxes, run = episode
    is_scored = (np.arange(100) % label_interval == 0) | (np.arange(100) == 99)
    assert vars(compute_reliability([(create_sequence(true_boxes, is_scored), run)])) == pytest.approx(
        {
            "seconds": 10,
            "wrong_object_seconds": 2.5,
            "wrong_tracking_ratio": 25 / 65,
            "false_locks": 1,
            "false_locks_per_minute": 6,
            "returns": 2,
            "reacquisitions": 1,
            "median_reacquisition_seconds": 1,
        }
    )


def test_state_summary_ignores_a_clock_jump(episode):
    _, run = episode
    run.stamps[80:] += 1000
    summary = summarize_states([run])
    assert summary.ratios == {"tracking": 0.65, "uncertain": 0.05, "lost": 0.3}
    assert (summary.seconds, summary.loss_count, summary.lost_seconds) == pytest.approx((10, 1, 3))
    assert find_losses(run) == [Loss(70, pytest.approx(7), pytest.approx(3), False)]


def test_timeline_has_a_band_for_each_state(episode):
    true_boxes, run = episode
    timeline = build_timeline(create_sequence(true_boxes), SequenceResult([run], (200, 200)))
    assert timeline.label_bands == [("absent", 10, 20), ("absent", 70, 20)]
    assert timeline.state_bands == [
        ("tracking", 0, 30),
        ("tracking", 35, 35),
        ("uncertain", 30, 5),
        ("lost", 70, 30),
        ("wrong", 10, 20),
        ("wrong", 35, 5),
    ]


def test_long_timeline_keeps_a_failure_of_one_frame():
    boxes = [BOX] * 5003 + [ELSEWHERE] + [BOX] * 4996
    timeline = build_timeline(create_sequence([BOX] * 10000), SequenceResult([create_run(boxes)], (200, 200)))
    points = timeline.iou_points.split()
    assert (len(points), points[250], timeline.state_bands[-1]) == (500, "5010.0,100", ("wrong", 5000, 20))
