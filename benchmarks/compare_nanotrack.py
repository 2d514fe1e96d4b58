"""Times a complete update on one thread, passing each decoded frame to this tracker and to NanoTrack v3 in turn.

It also prints how this tracker's states and confidences relate to the ground truth.
"""

import argparse
import time
from dataclasses import dataclass, field
from pathlib import Path

from siam_tracker_ros.runtime import limit_library_threads

limit_library_threads()

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from nanotrack import NanoTrack  # noqa: E402

from siam_tracker_ros import State, Track, Tracker  # noqa: E402
from siam_tracker_ros.cli.options import parse_model  # noqa: E402
from siam_tracker_ros.datasets.boxes import compute_ious  # noqa: E402
from siam_tracker_ros.datasets.discovery import find_sequences  # noqa: E402
from siam_tracker_ros.datasets.sequence import Sequence  # noqa: E402
from siam_tracker_ros.evaluation.environment import get_hardware, get_versions  # noqa: E402
from siam_tracker_ros.evaluation.metrics import compute_curves  # noqa: E402

SUCCESS_IOU = 0.5
CONFIDENCE_BIN_COUNT = 5


@dataclass
class TrackerRun:
    name: str
    tracker: Tracker | NanoTrack
    init_milliseconds: list[float] = field(default_factory=list)
    update_milliseconds: list[float] = field(default_factory=list)
    outputs: list = field(default_factory=list)
    ious: list[float] = field(default_factory=list)
    aucs: list[float] = field(default_factory=list)

    def process_frame(self, image: np.ndarray, initial_box: np.ndarray | None) -> None:
        start_time = time.perf_counter()
        if initial_box is not None:
            self.tracker.init(image, initial_box)
            self.init_milliseconds.append(1000 * (time.perf_counter() - start_time))
        else:
            output = self.tracker.update(image)
            self.update_milliseconds.append(1000 * (time.perf_counter() - start_time))
            self.outputs.append(output[0] if isinstance(self.tracker, Tracker) else output)

    def score_sequence(self, sequence: Sequence) -> None:
        outputs = self.outputs[len(self.ious) :]
        rows = [output.box if isinstance(output, Track) else output[:4] for output in outputs]
        boxes = np.array([sequence.boxes[0], *rows])
        self.ious += compute_ious(boxes, sequence.boxes)[1:].tolist()
        self.aucs.append(compute_curves(boxes[sequence.visible], sequence.boxes[sequence.visible])["success"].mean())


def print_speed(ours: TrackerRun, baseline: TrackerRun) -> None:
    for run in (ours, baseline):
        times = run.update_milliseconds
        print(
            f"{run.name:13} AUC {np.mean(run.aucs):.3f}  median {np.median(times):.3f} ms  mean {np.mean(times):.3f}  "
            f"99% {np.percentile(times, 99):.3f}  init {np.median(run.init_milliseconds):.1f}"
        )
    ratios = (
        average(baseline.update_milliseconds) / average(ours.update_milliseconds) for average in (np.median, np.mean)
    )
    print("Speedup: {:.2f} by the median, {:.2f} by the mean".format(*ratios))


def print_calibration(ours: TrackerRun, baseline: TrackerRun) -> None:
    states = np.array([track.state.value for track in ours.outputs])[np.array(baseline.ious) > SUCCESS_IOU]
    ratios = (f"{(states == state.value).mean():.1%} {state}" for state in State)
    print("States where NanoTrack succeeds:", ", ".join(ratios))
    confidences = np.array([track.confidence for track in ours.outputs])
    bin_indices = np.minimum(CONFIDENCE_BIN_COUNT * confidences, CONFIDENCE_BIN_COUNT - 1).astype(int)
    for index in np.unique(bin_indices):
        ious = np.array(ours.ious)[bin_indices == index]
        print(
            f"Confidence {index / CONFIDENCE_BIN_COUNT:.1f} to {(index + 1) / CONFIDENCE_BIN_COUNT:.1f}: "
            f"{len(ious)} frames, mean IoU {np.nanmean(ious):.2f}, {(ious > SUCCESS_IOU).mean():.0%} over {SUCCESS_IOU}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nanotrack", type=Path, required=True, help="directory with NanoTrack v3's two ONNX files")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth sequence")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    model, settings = parse_model(arguments.model)
    runs = [
        TrackerRun(arguments.model, Tracker(model, "cpu", **settings)),
        TrackerRun("NanoTrack v3", NanoTrack(arguments.nanotrack)),
    ]
    for sequence in find_sequences(arguments.data)[:: arguments.every]:
        for frame_index, stamped_frame in enumerate(sequence.open().read_frames()):
            image = stamped_frame.frame.get_bgr()
            # The first tracker finds the image in the CPU cache, so the order alternates.
            for run in reversed(runs) if frame_index % 2 else runs:
                run.process_frame(image, None if frame_index else sequence.boxes[0])
        for run in runs:
            run.score_sequence(sequence)
    print(get_hardware(), get_versions())
    print_speed(*runs)
    print_calibration(*runs)


if __name__ == "__main__":
    main()
