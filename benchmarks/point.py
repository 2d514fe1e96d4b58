"""Compares a start from a click on the true box with a start from the box itself, over each sequence's first frames."""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np

from siam_tracker_ros import Tracker
from siam_tracker_ros.datasets.boxes import compute_ious
from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.evaluation.metrics import compute_curves
from siam_tracker_ros.runtime import configure_allocator, limit_library_threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--jitter", type=float, default=0, help="Of the click, as a fraction of the box's side.")
    arguments = parser.parse_args()
    limit_library_threads()
    configure_allocator()
    base = Tracker(arguments.model, "cpu")
    random = np.random.default_rng(0)
    results = []
    for sequence in find_sequences(arguments.dataset):
        start_index = int(sequence.visible.argmax())
        first, *later = islice(sequence.read_frames(sequence.open()), start_index, start_index + arguments.frames)
        indices = [stamped.frame_index for stamped in (first, *later)]
        true_boxes, is_visible = sequence.boxes[indices], sequence.visible[indices]
        point = true_boxes[0, :2] + true_boxes[0, 2:] * random.normal(0.5, arguments.jitter, 2)
        point = np.clip(point, 0, (first.frame.width, first.frame.height))
        from_box, from_point = base.spawn(), base.spawn()
        from_box.init(first.frame, true_boxes[0], stamp=first.stamp)
        start_time = time.process_time()
        clicked = from_point.init_point(first.frame, point, stamp=first.stamp)
        milliseconds = 1000 * (time.process_time() - start_time)
        aucs = []
        for tracker in (from_box, from_point):
            boxes = [tracker.tracks[0].box] + [tracker.update(item.frame, item.stamp)[0].box for item in later]
            aucs.append(compute_curves(np.array(boxes)[is_visible], true_boxes[is_visible])["success"].mean())
        iou = compute_ious(np.array([clicked.box]), true_boxes[:1])[0]
        results.append((*aucs, iou, milliseconds))
        print("{:<14} box {:.3f}  click {:.3f}  first IoU {:.2f}  {:.0f} ms".format(sequence.name, *results[-1]))
    box_aucs, point_aucs, ious, times = np.array(results).T
    print(f"AUC from the box {box_aucs.mean():.3f}, from a click {point_aucs.mean():.3f}")
    print(f"ratio {point_aucs.mean() / box_aucs.mean():.1%}")
    print(f"first box: mean IoU {ious.mean():.3f}; over 0.5 in {(ious > 0.5).sum()} of {len(ious)}")
    print(f"CPU time of init_point: median {np.median(times):.0f} ms, maximum {times.max():.0f} ms")


if __name__ == "__main__":
    main()
