"""Measures whether the tracker reports an absent target as lost, finds it again, and avoids other objects."""

import argparse
import itertools
import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absences import (
    ABSENCE_LENGTH,
    ABSENT,
    FRAME_RATE,
    LEAD_IN_LENGTH,
    LONG_RETURN_LENGTH,
    LONG_SCENARIOS,
    SHORT_LENGTH,
    SHORT_SCENARIOS,
    Clip,
    LabeledFrame,
)

from siam_tracker_ros import Tracker
from siam_tracker_ros.cli.options import parse_model
from siam_tracker_ros.datasets.boxes import compute_ious
from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.datasets.sequence import Sequence
from siam_tracker_ros.evaluation import metrics
from siam_tracker_ros.runtime import initialize_worker

PARTS = ("plain", "short", "long")
PEER_NAME = "NanoTrack v3"
MAX_FRAME_COUNT = 600
"""Only this many frames of each sequence are used, since they are kept in memory."""
SCENE_FRAME_COUNT = 12
MAX_SCENE_COUNT = 30
GRACE_LENGTH = 5
RETURN_TIMEOUT = 30
LOCK_LENGTH = 15
FOUND_IOU = 0.3
WRONG_IOU = 0.1
MIN_WIDTH_RATIO = 1 / 40
"""Returns count only if the target's longer side is at least this fraction of the image's width."""


class Trial(NamedTuple):
    """One tracker in one scenario of one sequence. Each array has a row for each frame after the first."""

    tracker: str
    scenario: str
    sequence: str
    is_large: bool
    is_visible: np.ndarray
    is_scored: np.ndarray
    states: np.ndarray
    confidences: np.ndarray
    ious: np.ndarray
    candidate_ious: np.ndarray
    """NaN in frames without a candidate."""
    cpu_seconds: np.ndarray
    auc: float


@cache
def load_sequences(data: Path) -> list[Sequence]:
    return find_sequences(data)


@cache
def load_tracker(model: str, device: str) -> Tracker:
    name, settings = parse_model(model)
    return Tracker(name, device, **settings)


def read_images(sequence: Sequence, count: int) -> list[np.ndarray]:
    return [stamped.frame.get_bgr() for stamped in itertools.islice(sequence.open().read_frames(), count)]


@cache
def read_scene(sequence: Sequence) -> list[np.ndarray]:
    return read_images(sequence, SCENE_FRAME_COUNT)


def get_scene_name(sequence: Sequence) -> str:
    """Sequences with one name stem may show the same objects, as may UAV123's `group` and `person`."""
    return re.sub(r"[\d_]+$", "", Path(sequence.name).name).replace("group", "person")


def create_clip(sequences: list[Sequence], index: int, images: list[np.ndarray], boxes: np.ndarray, count: int) -> Clip:
    """Use the first run of visible frames that is long enough, or else the longest, and `count` other scenes."""
    runs = np.flatnonzero(np.diff(np.pad(np.isfinite(boxes[:, 0]), 1))).reshape(-1, 2)
    start, end = max(runs.tolist(), key=lambda run: min(run[1] - run[0], SHORT_LENGTH))
    sequence = sequences[index]
    middle = (index + len(sequences) // 2) % len(sequences)
    others = [
        other for other in sequences[middle:] + sequences[:middle] if get_scene_name(other) != get_scene_name(sequence)
    ]
    if not others:
        raise SystemExit("the data must contain sequences of at least two scenes")
    # After the first, scenes from the sequence's own group are preferred, as they have similar objects.
    others[1:] = [other for other in others[1:] if other.group == sequence.group] or others[1:]
    return Clip(images[start:end], boxes[start:end], [read_scene(other) for other in others[:count]], index)


def generate_scenarios(arguments: argparse.Namespace, index: int) -> Iterator[tuple[str, bool, Iterable[LabeledFrame]]]:
    sequences = load_sequences(arguments.data)
    sequence = sequences[index]
    images = read_images(sequence, min(MAX_FRAME_COUNT, len(sequence.boxes)))
    boxes = sequence.boxes[: len(images)]
    if arguments.backward:
        images, boxes = images[::-1], boxes[::-1]
    if "plain" in arguments.parts:
        first = int(np.isfinite(boxes[:, 0]).argmax())
        yield "plain", True, map(LabeledFrame, itertools.count(), images[first:], boxes[first:])
    if arguments.parts == ["plain"]:
        return
    clip = create_clip(sequences, index, images, boxes, MAX_SCENE_COUNT if "long" in arguments.parts else 1)
    is_large = max(clip.get_frame(LEAD_IN_LENGTH + ABSENCE_LENGTH)[1][2:]) >= MIN_WIDTH_RATIO * clip.size[0]
    if "short" in arguments.parts:
        for name, simulate in SHORT_SCENARIOS.items():
            yield name, is_large, simulate(clip)
    if "long" in arguments.parts:
        for name, simulate_long in LONG_SCENARIOS.items():
            yield name, is_large, simulate_long(clip, round(arguments.seconds * FRAME_RATE))


def start_trackers(arguments: argparse.Namespace, first: LabeledFrame) -> dict[str, Callable[[LabeledFrame], tuple]]:
    """Return, for each tracker, a function from a frame to its box, state, confidence and candidate."""

    def update_tracker(tracker: Tracker, frame: LabeledFrame) -> tuple:
        (track,) = tracker.update(frame.image, frame.frame_index / FRAME_RATE)
        return track.box, track.state.value, track.confidence, track.candidate or ABSENT

    updaters: dict[str, Callable[[LabeledFrame], tuple]] = {}
    for model in arguments.model:
        tracker = load_tracker(model, arguments.device).spawn()
        tracker.init(first.image, first.box, stamp=0)
        updaters[model] = partial(update_tracker, tracker)
    if arguments.nanotrack:
        from nanotrack import NanoTrack

        peer = NanoTrack(arguments.nanotrack)
        peer.init(first.image, first.box)
        updaters[PEER_NAME] = lambda frame: ((row := peer.update(frame.image))[:4], "", row[4], ABSENT)
    return updaters


def run_trials(arguments: argparse.Namespace, index: int) -> list[Trial]:
    trials = []
    for scenario, is_large, frames in generate_scenarios(arguments, index):
        frames = iter(frames)
        first = next(frames)
        updaters = start_trackers(arguments, first)
        rows: dict[str, list[tuple]] = {name: [] for name in updaters}
        labels = []
        for frame in frames:
            labels.append((frame.box, frame.is_scored))
            for name, update in updaters.items():
                start_time = time.thread_time()
                rows[name].append((*update(frame), time.thread_time() - start_time))
        true_boxes, is_scored = map(np.array, zip(*labels, strict=True))
        is_visible = np.isfinite(true_boxes[:, 0])
        for name in updaters:
            boxes, states, confidences, candidates, cpu_seconds = map(np.array, zip(*rows[name], strict=True))
            curves = metrics.compute_curves(*(np.vstack([first.box, part[is_visible]]) for part in (boxes, true_boxes)))
            trial = Trial(
                tracker=name,
                scenario=scenario,
                sequence=load_sequences(arguments.data)[index].name,
                is_large=is_large,
                is_visible=is_visible,
                is_scored=is_scored,
                states=states,
                confidences=confidences,
                ious=compute_ious(boxes, true_boxes),
                candidate_ious=np.where(np.isfinite(candidates[:, 0]), compute_ious(candidates, true_boxes), np.nan),
                cpu_seconds=cpu_seconds,
                auc=metrics.summarize_curves(curves)["auc"],
            )
            trials.append(trial)
    return trials


def compute_long_term_scores(trials: list[Trial]) -> dict[str, float]:
    return metrics.compute_long_term_scores(
        [
            (
                trial.ious[trial.is_scored],
                trial.confidences[trial.is_scored],
                int((trial.is_visible & trial.is_scored).sum()),
            )
            for trial in trials
        ]
    )


def assign_peer_states(trials: list[Trial]) -> list[Trial]:
    """NanoTrack has no states, so it counts as lost below the score threshold that gives its best F-score."""
    threshold = compute_long_term_scores(trials)["threshold"]
    return [trial._replace(states=np.where(trial.confidences < threshold, "lost", "tracking")) for trial in trials]


def summarize_plain(trials: list[Trial]) -> dict[str, float]:
    ious = np.concatenate([trial.ious for trial in trials])
    is_tracking = np.concatenate([trial.states == "tracking" for trial in trials])
    return {
        "AUC": np.mean([trial.auc for trial in trials]),
        "tracking frames wrong": np.mean(ious[is_tracking] < WRONG_IOU),
        "correct frames tracking": np.mean(is_tracking[ious > 0.5]),
    }


def summarize_short(trials: list[Trial]) -> dict[str, float]:
    outcomes: dict[str, list[bool]] = {"absent frames lost": [], "returns found": [], "end on a wrong object": []}
    for trial in trials:
        if not len(absent := np.flatnonzero(~trial.is_visible)):
            continue
        outcomes["absent frames lost"] += (trial.states[absent[GRACE_LENGTH:]] == "lost").tolist()
        if trial.is_large:
            start = absent[-1] + 1 + trial.is_scored[absent[-1] + 1 :].argmax()
            is_tracking = trial.states[start : start + RETURN_TIMEOUT] == "tracking"
            ious = trial.ious[start : start + RETURN_TIMEOUT]
            outcomes["returns found"].append((is_tracking & (ious > FOUND_IOU)).any())
            outcomes["end on a wrong object"].append((is_tracking & (ious < WRONG_IOU))[-GRACE_LENGTH:].mean() > 0.5)
    rates = {name: np.mean(values) for name, values in outcomes.items() if values}
    return {"long-term F": compute_long_term_scores(trials)["f"]} | rates


def has_lock(trial: Trial) -> bool:
    is_tracking = trial.states[~trial.is_visible] == "tracking"
    return bool((np.convolve(is_tracking, np.ones(LOCK_LENGTH, int)) == LOCK_LENGTH).any())


def was_on_target(trial: Trial) -> bool:
    """Whether the box was on the target when the absence began."""
    return bool(trial.ious[np.argmin(trial.is_visible) - 1] > FOUND_IOU)


def summarize_long(trials: list[Trial]) -> dict[str, float]:
    returns = np.s_[-LONG_RETURN_LENGTH:]
    large = [trial for trial in trials if trial.is_large]
    is_found = np.array([((trial.states == "tracking") & (trial.ious > FOUND_IOU))[returns].any() for trial in large])
    is_offered = np.array([(trial.candidate_ious[returns] > FOUND_IOU).any() for trial in large])
    return {
        "locks": np.mean([has_lock(trial) for trial in trials]),
        "locks if on target before": np.mean([has_lock(trial) for trial in trials if was_on_target(trial)]),
        "returns found": np.mean(is_found),
        "found or offered": np.mean(is_found | is_offered),
        "absent frames with an offer": np.mean(
            [np.isfinite(trial.candidate_ious[~trial.is_visible]).mean() for trial in trials]
        ),
    }


def summarize_cost(trials: list[Trial]) -> dict[str, float]:
    states = np.concatenate([trial.states for trial in trials])
    milliseconds = 1000 * np.concatenate([trial.cpu_seconds for trial in trials])
    return {
        f"{state} {name} ms": statistic(milliseconds[states == state])
        for state in ("tracking", "lost")
        for name, statistic in (("median", np.median), ("mean", np.mean))
        if state in states
    }


def print_summary(trials: list[Trial]) -> None:
    rows = [
        ("plain", ["plain"], summarize_plain),
        ("short, all", SHORT_SCENARIOS, summarize_short),
        *((name, [name], summarize_short) for name in SHORT_SCENARIOS),
        *((name, [name], summarize_long) for name in LONG_SCENARIOS),
        ("CPU time", ["plain", *SHORT_SCENARIOS, *LONG_SCENARIOS], summarize_cost),
    ]
    for title, scenarios, summarize in rows:
        for tracker in dict.fromkeys(trial.tracker for trial in trials):
            if selected := [trial for trial in trials if trial.tracker == tracker and trial.scenario in scenarios]:
                figures = summarize(assign_peer_states(selected) if tracker == PEER_NAME else selected)
                print(f"{title:12} {tracker:12}", "  ".join(f"{name} {value:.3f}" for name, value in figures.items()))
    for trial in trials:
        if trial.scenario in LONG_SCENARIOS and has_lock(trial):
            print(
                f"lock: {trial.tracker}, {trial.scenario}, {trial.sequence}, on target before: {was_on_target(trial)}"
            )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append", help="as for eval, and repeatable (default: fast)")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes; each needs up to 4 GB for 720p")
    parser.add_argument("--backward", action="store_true", help="play each sequence from its end")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seconds", type=float, default=60, help="duration of the long absences")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth sequence")
    parser.add_argument("--nanotrack", type=Path, help="directory with NanoTrack v3's two ONNX files, to compare with")
    arguments = parser.parse_args()
    arguments.model = arguments.model or ["fast"]
    return arguments


def main() -> None:
    arguments = parse_arguments()
    indices = range(0, len(load_sequences(arguments.data)), arguments.every)
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn"), initialize_worker) as executor:
        print_summary([trial for trials in executor.map(partial(run_trials, arguments), indices) for trial in trials])


if __name__ == "__main__":
    main()
