"""Compares the tracker alone with the tracker and a simulated detector, on the same frames.

The detector runs at 5 Hz and is 150 ms late. It misses 20% of the true boxes, adds Gaussian noise to each edge of the
others, and reports one false box of the target's class a second. It has no ids, since the fusion reads none.
"""

import argparse
import zlib
from collections import deque
from itertools import islice
from pathlib import Path

import numpy as np

from siam_tracker_ros import Tracker
from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.datasets.sequence import Sequence
from siam_tracker_ros.evaluation.metrics import compute_bootstrap_interval, compute_curves
from siam_tracker_ros.runtime import configure_allocator, limit_library_threads
from siam_tracker_ros.tracking.fusion import Detection, DetectorFusion, DetectorSettings
from siam_tracker_ros.tracking.track import Box
from siam_tracker_ros.tracking.tracker import DEFAULT_ID

INTERVAL_SECONDS = 0.2
LATENCY_SECONDS = 0.15
MISS_RATE = 0.2
FALSE_BOXES_PER_SECOND = 1.0
CLASS_ID = "object"


class SimulatedDetector:
    def __init__(self, seed: int, noise: float, typical_size: np.ndarray) -> None:
        self._random = np.random.default_rng(seed)
        self._noise = noise
        self._typical_size = typical_size
        self._next_stamp = -np.inf
        self._pending: deque[tuple[list[Detection], float]] = deque()

    def observe_frame(self, stamp: float, true_box: np.ndarray, frame_size: tuple[int, int]) -> None:
        if stamp < self._next_stamp:
            return
        self._next_stamp = stamp + INTERVAL_SECONDS - 1e-3
        random = self._random
        boxes = []
        if np.isfinite(true_box).all() and random.random() >= MISS_RATE:
            start_error, end_error = random.normal(0, self._noise, (2, 2)) * true_box[2:]
            boxes.append(true_box + np.concatenate([start_error, end_error - start_error]))
        if random.random() < FALSE_BOXES_PER_SECOND * INTERVAL_SECONDS:
            size = self._typical_size * random.uniform(0.5, 2)
            boxes.append(np.concatenate([random.random(2) * np.maximum(frame_size - size, 0), size]))
        self._pending.append(([Detection(Box(*box.tolist()), CLASS_ID) for box in boxes], stamp))

    def deliver_messages(self, fusion: DetectorFusion, now: float) -> None:
        while self._pending and self._pending[0][1] + LATENCY_SECONDS <= now:
            fusion.add_detections(*self._pending.popleft())


def run_sequence(base: Tracker, sequence: Sequence, arguments: argparse.Namespace) -> tuple[float, float, int]:
    """Return the AUC alone, the AUC with the detector, and the largest number of tracks."""
    alone, fused = base.spawn(), base.spawn()
    fusion = DetectorFusion(fused, DetectorSettings(auto_start="largest"))
    detector = SimulatedDetector(zlib.crc32(sequence.name.encode()), arguments.noise, np.nanmean(sequence.boxes, 0)[2:])
    read_frames = sequence.read_frames_backward if arguments.backward else sequence.read_frames
    rows = []
    max_track_count = 0
    for stamped in islice(read_frames(sequence.open()), arguments.frames):
        frame, stamp, true_box = stamped.frame, stamped.stamp, sequence.boxes[stamped.frame_index]
        is_visible = sequence.visible[stamped.frame_index]
        if alone.tracks:
            detector.deliver_messages(fusion, stamp)
            if detection := fusion.select_first_target(frame.width, frame.height):
                fused.init(frame, detection.box, f"automatic_{stamped.frame_index}", stamp)
            boxes = [tracker.update(frame, stamp)[0].box for tracker in (alone, fused)]
        elif is_visible:
            boxes = [tracker.init(frame, true_box, stamp=stamp).box for tracker in (alone, fused)]
            fusion.record_init(DEFAULT_ID)
        else:
            continue
        fusion.record_frame(stamp)
        detector.observe_frame(stamp, true_box, (frame.width, frame.height))
        max_track_count = max(max_track_count, len(fused.tracks))
        if is_visible:
            rows.append([true_box, *boxes])
    true_boxes, *results = np.array(rows).transpose(1, 0, 2)
    auc_alone, auc_fused = (compute_curves(boxes, true_boxes)["success"].mean() for boxes in results)
    return auc_alone, auc_fused, max_track_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--noise", type=float, default=0.05, help="Of each edge, as a fraction of the box's side.")
    parser.add_argument("--frames", type=int, help="Maximum frames of each sequence.")
    parser.add_argument("--backward", action="store_true", help="Play each sequence in reverse.")
    arguments = parser.parse_args()
    limit_library_threads()
    configure_allocator()
    base = Tracker(arguments.model, "cpu")
    results = []
    for sequence in find_sequences(arguments.dataset):
        results.append(run_sequence(base, sequence, arguments))
        print("{:<14} alone {:.3f}  with the detector {:.3f}".format(sequence.name, *results[-1]), flush=True)
    auc_alone, auc_fused, track_counts = np.array(results).T
    low, high = compute_bootstrap_interval(auc_fused - auc_alone)
    print(f"AUC alone {auc_alone.mean():.3f}, with the detector {auc_fused.mean():.3f}")
    print(f"gain {(auc_fused - auc_alone).mean():+.3f} (95% interval {low:+.3f} to {high:+.3f})")
    print(f"most tracks at one time: {track_counts.max():.0f}")


if __name__ == "__main__":
    main()
