"""A virtual gimbal renders a narrow window from each clip, and steers it from the tracker's results.

Usage: python benchmarks/closed_loop.py DATA [--nanotrack DIRECTORY] [--model NAME] [--backward]
"""

import argparse
import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from siam_tracker_ros import State, Tracker
from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.datasets.sequence import Sequence
from siam_tracker_ros.geometry.camera import Camera
from siam_tracker_ros.geometry.gimbal import GimbalController, GimbalSettings
from siam_tracker_ros.geometry.pose import Pose
from siam_tracker_ros.geometry.spatial_tracker import SpatialTrack, SpatialTracker

WINDOW_SIZE = (320, 180)
FOCAL_LENGTH = WINDOW_SIZE[0] / 2 / math.tan(math.radians(10 / 2))
WINDOW_CAMERA = Camera(*WINDOW_SIZE, (FOCAL_LENGTH, FOCAL_LENGTH))
LATENCY_SECONDS = 0.1
CONTROL_RATE = 60
POSE_NOISE_STD = math.radians(0.05)
DRIFTS = (0, 8)
"""Degrees per second of yaw that the carrier adds to the commands, for the whole clip."""
LIMITS = GimbalSettings()
BASELINE_GAINS = (2.0, 3.5, 5.0, 6.5, 8.0)
MIN_IOU = 0.3
ORIGIN = (0, 0, 0)


def get_intrinsics(width: int, height: int) -> np.ndarray:
    return np.array(((FOCAL_LENGTH, 0, width / 2), (0, FOCAL_LENGTH, height / 2), (0, 0, 1)))


def is_held(box: np.ndarray | None, ground_truth: np.ndarray) -> bool:
    if box is None:
        return False
    extent = np.minimum(box[:2] + box[2:], ground_truth[:2] + ground_truth[2:]) - np.maximum(box[:2], ground_truth[:2])
    intersection = extent.clip(0).prod()
    return intersection >= MIN_IOU * (box[2:].prod() + ground_truth[2:].prod() - intersection)


class Follower:
    """Our tracker and controller. Without `use_pose`, neither is told the camera's pose."""

    def __init__(self, tracker: Tracker, use_pose: bool = True) -> None:
        self._tracker = SpatialTracker(tracker)
        self._controller = GimbalController()
        self._use_pose = use_pose

    def init(self, image: np.ndarray, box: np.ndarray) -> None:
        self._tracker.init(image, box, stamp=0)

    def track(self, image: np.ndarray, stamp: float, pose: Pose) -> tuple[np.ndarray | None, SpatialTrack]:
        (result,) = self._tracker.update(image, stamp, WINDOW_CAMERA, pose if self._use_pose else None)
        return (None if result.track.state is State.LOST else np.array(result.track.box)), result

    def deliver_result(self, now: float, stamp: float, result: SpatialTrack) -> None:
        if result.track.state is State.LOST:
            self._controller.stop()
        elif result.track.state is State.TRACKING and result.bearing:
            self._controller.observe_target(now, stamp, result.bearing, result.line_of_sight)
        elif result.bearing:
            self._controller.observe_uncertain_target(now, stamp, result.bearing)

    def compute_command(self, now: float) -> np.ndarray:
        return np.array(self._controller.compute_command(now))


class ProportionalFollower:
    """NanoTrack, with rates proportional to the offset of its box."""

    def __init__(self, nanotrack: object, gain: float) -> None:
        self._tracker = nanotrack
        self._gain = gain
        self._command = np.zeros(2)

    def init(self, image: np.ndarray, box: np.ndarray) -> None:
        self._tracker.init(image, box)

    def track(self, image: np.ndarray, stamp: float, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        box = np.array(self._tracker.update(image)[:4])
        return box, box

    def deliver_result(self, now: float, stamp: float, box: np.ndarray) -> None:
        offset = box[:2] + box[2:] / 2 - np.divide(WINDOW_SIZE, 2)
        self._command = self._gain * np.arctan(offset / FOCAL_LENGTH) * (-1, 1)

    def compute_command(self, now: float) -> np.ndarray:
        return self._command


class ClosedLoop:
    """The clip is the view of a pinhole camera at zero yaw and pitch. Beyond its edges, the window is gray."""

    def __init__(self, follower: Follower | ProportionalFollower, drift: float, seed: int) -> None:
        self._follower = follower
        self._random = np.random.default_rng(seed)
        self._drift = np.array((math.radians(drift) * (-1) ** seed, 0))
        self._angles = np.zeros(2)
        self._rates = np.zeros(2)
        self._time = 0.0
        self._results: deque[tuple[float, object]] = deque()

    def start(self, image: np.ndarray, box: np.ndarray) -> None:
        x, y = box[:2] + box[2:] / 2 - np.divide(image.shape[1::-1], 2)
        self._angles = np.array((math.atan2(-x, FOCAL_LENGTH), math.atan2(y, math.hypot(x, FOCAL_LENGTH))))
        self._follower.init(*self._render_window(image, box))
        self.step(image, box, 0)

    def step(self, image: np.ndarray, ground_truth: np.ndarray, stamp: float) -> bool:
        """Advance to `stamp`, track in the window, and return whether the box is on the target."""
        while self._time < stamp - 1e-6:
            self._advance_gimbal(min(1 / CONTROL_RATE, stamp - self._time))
        window, window_ground_truth = self._render_window(image, ground_truth)
        reported_pose = Pose.from_yaw_pitch(ORIGIN, *(self._angles + self._random.normal(0, POSE_NOISE_STD, 2)))
        box, result = self._follower.track(window, stamp, reported_pose)
        self._results.append((stamp, result))
        return is_held(box, window_ground_truth)

    def _advance_gimbal(self, interval: float) -> None:
        while self._results and self._results[0][0] + LATENCY_SECONDS <= self._time + 1e-6:
            self._follower.deliver_result(self._time, *self._results.popleft())
        command = self._follower.compute_command(self._time).clip(-LIMITS.max_rate, LIMITS.max_rate)
        max_step = LIMITS.max_acceleration * interval
        self._rates += (command - self._rates).clip(-max_step, max_step)
        self._angles += (self._rates + self._drift) * interval
        self._time += interval

    def _render_window(self, image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        clip_pose = Pose.from_yaw_pitch(ORIGIN, 0, 0)
        pose = Pose.from_yaw_pitch(ORIGIN, *self._angles)
        rotation = np.array([pose.rotate_to_camera(clip_pose.rotate_to_fixed(axis)) for axis in np.eye(3)]).T
        if rotation[2, 2] < 0.5:  # The window is far outside the clip, and the homography could mirror it.
            return np.full((*WINDOW_SIZE[::-1], 3), 128, np.uint8), np.full(4, np.nan)
        homography = get_intrinsics(*WINDOW_SIZE) @ rotation @ np.linalg.inv(get_intrinsics(*image.shape[1::-1]))
        window = cv2.warpPerspective(image, homography, WINDOW_SIZE, borderValue=(128, 128, 128))
        x, y, w, h = box
        edges = np.array(((x, y + h / 2, 1), (x + w / 2, y, 1), (x + w, y + h / 2, 1), (x + w / 2, y + h, 1)))
        edges = edges @ homography.T
        (left, _), (_, top), (right, _), (_, bottom) = edges[:, :2] / edges[:, 2:]
        return window, np.array((left, top, right - left, bottom - top))


class FullImage:
    """Our tracker on the whole clip, with no gimbal."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def start(self, image: np.ndarray, box: np.ndarray) -> None:
        self._tracker.init(image, box, stamp=0)

    def step(self, image: np.ndarray, ground_truth: np.ndarray, stamp: float) -> bool:
        (track,) = self._tracker.update(image, stamp)
        return track.state is not State.LOST and is_held(np.array(track.box), ground_truth)


@dataclass(frozen=True)
class Configuration:
    name: str
    create_loop: Callable[[int], ClosedLoop | FullImage]
    """Its argument is a seed."""


def list_configurations(model: str, nanotrack_directory: Path | None) -> list[Configuration]:
    tracker = Tracker(model)
    followers: dict[str, Callable[[], Follower | ProportionalFollower]] = {
        "ours": lambda: Follower(tracker.spawn()),
        "ours without pose": lambda: Follower(tracker.spawn(), use_pose=False),
    }
    if nanotrack_directory:
        from nanotrack import NanoTrack

        for gain in BASELINE_GAINS:
            followers[f"NanoTrack, gain {gain}"] = lambda gain=gain: ProportionalFollower(
                NanoTrack(nanotrack_directory), gain
            )
    return [
        Configuration("full image", lambda _: FullImage(tracker.spawn())),
        *(
            Configuration(
                f"{name}, drift {drift}°/s", lambda seed, create=create, drift=drift: ClosedLoop(create(), drift, seed)
            )
            for drift in DRIFTS
            for name, create in followers.items()
        ),
    ]


def count_held_frames(
    sequence: Sequence, configurations: list[Configuration], seed: int, backward: bool
) -> tuple[int, list[int]]:
    """Return the number of scored frames, and the number on which each configuration holds the target."""
    source = sequence.open()
    frames = ((frame.frame.get_bgr(), sequence.boxes[frame.frame_index]) for frame in source.read_frames())
    frames = iter(list(frames)[::-1]) if backward else frames
    image, box = next((image, box) for image, box in frames if np.isfinite(box).all())
    loops = [configuration.create_loop(seed) for configuration in configurations]
    for loop in loops:
        loop.start(image, box)
    results = [
        [np.isfinite(box).all(), *(loop.step(image, box, index / source.frame_rate) for loop in loops)]
        for index, (image, box) in enumerate(frames, 1)
    ]
    scored_count, *held_counts = np.sum(results, axis=0).tolist()
    return scored_count, held_counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nanotrack", type=Path, help="directory of NanoTrack v3's two ONNX files")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--backward", action="store_true", help="play each clip in reverse")
    arguments = parser.parse_args()
    configurations = list_configurations(arguments.model, arguments.nanotrack)
    totals: dict[str, int] = defaultdict(int)
    total_count = 0
    for seed, sequence in enumerate(find_sequences(arguments.data)):
        scored_count, held_counts = count_held_frames(sequence, configurations, seed, arguments.backward)
        print(
            f"{sequence.name:12} {scored_count:4} frames, held:", *(f"{count:4}" for count in held_counts), flush=True
        )
        total_count += scored_count
        for configuration, count in zip(configurations, held_counts, strict=True):
            totals[configuration.name] += count
    print(f"\n{total_count} frames\n\n| Configuration | Held | Of the full image's | Frames lost |\n|---|---|---|---|")
    for name, count in totals.items():
        print(f"| {name} | {count / total_count:.1%} | {count / totals['full image']:.1%} | {total_count - count} |")


if __name__ == "__main__":
    main()
