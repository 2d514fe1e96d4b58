"""The field's accuracy metrics, on arrays of x, y, w, h."""

from typing import NamedTuple

import cv2
import numpy as np

from ..datasets.boxes import compute_ious, convert_to_polygons

IOU_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51)
NORMALIZED_THRESHOLDS = np.linspace(0, 0.5, 51)
PRECISION_PIXELS = 20
LONG_TERM_THRESHOLD_COUNT = 100
BOOTSTRAP_SAMPLE_COUNT = 5000


def compute_polygon_iou(box: np.ndarray, region: np.ndarray, width: int, height: int) -> float:
    """Return VOT's overlap, of the parts of a box and a convex polygon or box that lie inside the image."""

    def get_hull(row: np.ndarray) -> np.ndarray:
        points = convert_to_polygons(row[None]) if len(row) == 4 else row
        return cv2.convexHull(points.reshape(-1, 2).astype(np.float32))

    if not np.isfinite(box).all():
        return 0.0
    image_hull = get_hull(np.array([0, 0, width, height]))
    box_area, clipped_box = cv2.intersectConvexConvex(get_hull(box), image_hull)
    region_area, clipped_region = cv2.intersectConvexConvex(get_hull(region), image_hull)
    if min(box_area, region_area) <= 0:
        return 0.0
    intersection = max(0.0, cv2.intersectConvexConvex(clipped_box, clipped_region)[0])
    return min(1.0, intersection / (box_area + region_area - intersection))


def compute_curves(boxes: np.ndarray, true_boxes: np.ndarray) -> dict[str, np.ndarray]:
    """Return the one-pass curves under their keys in `report.json`. A frame with a NaN box is a miss."""
    offsets = (boxes[:, :2] + boxes[:, 2:] / 2) - (true_boxes[:, :2] + true_boxes[:, 2:] / 2)
    normalized_offsets = offsets / np.maximum(1, true_boxes[:, 2:])
    return {
        "success": (compute_ious(boxes, true_boxes)[:, None] > IOU_THRESHOLDS).mean(0),
        "precision": (np.linalg.norm(offsets, axis=1)[:, None] <= PIXEL_THRESHOLDS).mean(0),
        "normalised": (np.linalg.norm(normalized_offsets, axis=1)[:, None] <= NORMALIZED_THRESHOLDS).mean(0),
    }


def average_curves(sequence_curves: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.mean([curves[name] for curves in sequence_curves], 0) for name in sequence_curves[0]}


def summarize_curves(curves: dict[str, np.ndarray]) -> dict[str, float]:
    """Return the three figures under their keys in `report.json`."""
    return {
        "auc": float(curves["success"].mean()),
        "precision": float(curves["precision"][PRECISION_PIXELS]),
        "normalised_precision": float(curves["normalised"].mean()),
    }


class LongTermInput(NamedTuple):
    ious: np.ndarray
    scores: np.ndarray
    visible_count: int


def compute_long_term_scores(sequences: list[LongTermInput]) -> dict[str, float]:
    """Return VOT's long-term precision, recall and F-score at the score threshold with the best F-score."""
    sorted_scores = np.sort(np.concatenate([scores for _, scores, _ in sequences]))
    ranks = np.linspace(0, len(sorted_scores) - 1, LONG_TERM_THRESHOLD_COUNT).astype(int)
    thresholds = np.unique(sorted_scores[ranks])
    precision = np.zeros(len(thresholds))
    recall = np.zeros(len(thresholds))
    for ious, scores, visible_count in sequences:
        order = np.argsort(scores)
        accepted_counts = len(scores) - np.searchsorted(scores[order], thresholds)
        iou_sums = np.concatenate([[0], ious[order][::-1].cumsum()])[accepted_counts]
        precision += np.where(accepted_counts, iou_sums / np.maximum(accepted_counts, 1), 1) / len(sequences)
        recall += iou_sums / visible_count / len(sequences)
    f_score = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    curves = {"precision": precision, "recall": recall, "f": f_score, "threshold": thresholds}
    return {name: float(values[f_score.argmax()]) for name, values in curves.items()}


def compute_eao(runs: list[tuple[np.ndarray, bool]], min_length: int, max_length: int) -> float | None:
    """Return VOT's expected average overlap from (overlaps, has_failed) pairs; None if all runs are too short."""
    sums = np.zeros(max_length)
    counts = np.zeros(max_length)
    for ious, has_failed in runs:
        padded = (np.pad(ious, (0, max_length)) if has_failed else ious)[:max_length]
        sums[1 : len(padded)] += padded[1:].cumsum() / np.arange(1, len(padded))
        counts[1 : len(padded)] += 1
    is_used = (counts > 0) & (np.arange(max_length) >= min_length - 1)
    return float((sums[is_used] / counts[is_used]).mean()) if is_used.any() else None


def compute_bootstrap_interval(values: np.ndarray) -> tuple[float, float]:
    """Return the 95% confidence interval of the mean."""
    generator = np.random.default_rng(0)
    means = [generator.choice(values, len(values)).mean() for _ in range(BOOTSTRAP_SAMPLE_COUNT)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
