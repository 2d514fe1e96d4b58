"""Fits the re-detection verifier on simulated absences in labeled video. It does not need PyTorch on a CPU."""

import multiprocessing
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..datasets.annotations import read_annotations
from ..datasets.boxes import compute_ious
from ..errors import InputError
from ..runtime import initialize_worker
from ..tracking.crop import compute_context_size
from ..tracking.long_term.verifier import VerifierInputs
from ..tracking.track import State
from ..tracking.tracker import Tracker

MIN_TRACK_LENGTH = 30
MAX_CLIP_LENGTH = 300
MAX_LEAD_IN = 40
MAX_GAP = 90
"""Frames of the clip between the end of the lead-in and the end of the return."""
OTHER_SCENE_LENGTH = 24
HIDDEN_LENGTH = 24
RETURN_LENGTH = 24
SCENE_POOL_SIZE = 32
MIN_BOX_SIDE = 6
POSITIVE_IOU = 0.5
NEGATIVE_IOU = 0.1
MIN_TRIAL_COUNT = 20
"""Trials with a positive sample, and with a negative one, that a fit needs."""
RIDGE = 0.003
"""Penalty on the squared coefficients of standardized inputs, relative to the mean loss."""
COLLECTION_SETTINGS = {
    "redetect": True,
    "reacquisition": "confirm",
    "give_up_after": 0.0,
    "acceptance.base_threshold": 100.0,
    "acceptance.certain_threshold": 100.0,
    "acceptance.reject_threshold": -100.0,
    "probation.min_drop": 1000.0,
    "probation.max_drop": 1000.0,
    "probation.threshold": -100.0,
}
"""They make the samples independent of the model's present coefficients."""


class Clip(NamedTuple):
    images: list[np.ndarray]
    tracks: list[dict[int, np.ndarray]]
    """For each object, its box by image index."""


class OtherScene(NamedTuple):
    image: np.ndarray
    box: np.ndarray
    """An object in it."""


class Samples(NamedTuple):
    """The verifications in one trial."""

    inputs: np.ndarray
    is_target: np.ndarray


class VerifierFit(NamedTuple):
    settings: dict[str, float]
    trial_count: int
    sample_count: int
    true_accept_rate: float
    """Of single verifications of the target, at a false-accept rate of 1% on the same samples."""


def erase_box(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return a copy in which `box` and a margin are filled with the median color of their border."""
    x, y, w, h = box
    erased = image.copy()
    patch = erased[
        max(0, int(y - h / 4)) : max(0, int(y + 1.25 * h)), max(0, int(x - w / 4)) : max(0, int(x + 1.25 * w))
    ]
    if patch.size:
        patch[:] = np.median(np.vstack([patch[0], patch[-1], patch[:, 0], patch[:, -1]]), 0)
    return erased


def read_clips(directory: Path) -> Iterator[Clip]:
    """Group a data set's images into clips: runs of equal size that share identities."""
    images: list[np.ndarray] = []
    tracks: dict[str, dict[int, np.ndarray]] = {}
    for image, labels in read_annotations(directory):
        is_continued = any(label.identity in tracks for label in labels) and image.shape == images[0].shape
        if not is_continued or len(images) == MAX_CLIP_LENGTH:
            yield Clip(images, list(tracks.values()))
            images = []
            tracks = {}
        for label in labels:
            tracks.setdefault(label.identity, {})[len(images)] = np.array(label.box)
        images.append(image)
    yield Clip(images, list(tracks.values()))


def render_other_scene(scene: OtherScene, box: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Tile `scene` over an image of `shape`, scaled so that its object has the size of `box`."""
    scale = compute_context_size(*box[2:]) / compute_context_size(*scene.box[2:])
    offset = np.array(shape[1::-1]) / 2 - scale * (scene.box[:2] + scene.box[2:] / 2)
    matrix = np.column_stack([scale * np.eye(2), offset])
    return cv2.warpAffine(scene.image, matrix, (shape[1], shape[0]), borderMode=cv2.BORDER_REFLECT)


def run_trial(tracker: Tracker, images: list[np.ndarray], track: dict[int, np.ndarray], scene: OtherScene) -> Samples:
    """Track an object, then show another scene, its own scene without it, and finally its return."""
    indices = list(track)
    lead_in = min(MAX_LEAD_IN, len(indices) // 3)
    later = indices[lead_in : lead_in + MAX_GAP]
    first_box = track[indices[0]]
    rows = []
    labels = []

    def collect_samples(image: np.ndarray, box: np.ndarray | None) -> None:
        tracker.update(image)
        for hypothesis in tracker.get_hypotheses():
            iou = 0.0 if box is None else compute_ious(np.array([hypothesis.box.to_box()]), box[None])[0]
            is_eligible = hypothesis.is_reference_checked and hypothesis.distractor_embedding is None
            if is_eligible and not NEGATIVE_IOU <= iou <= POSITIVE_IOU:
                rows.append(hypothesis.inputs)
                labels.append(iou > POSITIVE_IOU)

    try:
        result = tracker.init(images[indices[0]], first_box.tolist())
    except InputError:  # The label is outside the image.
        return Samples(np.array(rows), np.array(labels))
    for index in indices[1:lead_in]:
        (result,) = tracker.update(images[index])
    last_box = track[indices[lead_in - 1]]
    if result.state is State.TRACKING and compute_ious(np.array([result.box]), last_box[None])[0] > POSITIVE_IOU:
        other_image = render_other_scene(scene, last_box, images[0].shape)
        for image in [np.zeros_like(other_image)] * tracker.settings.tuning.confidence.max_misses:
            tracker.update(image)
        for _ in range(OTHER_SCENE_LENGTH):
            collect_samples(other_image, None)
        for index in later[-HIDDEN_LENGTH - RETURN_LENGTH // 2 :][:HIDDEN_LENGTH]:
            collect_samples(erase_box(images[index], track[index]), None)
        returning = later[-RETURN_LENGTH // 2 :]
        for index in returning + returning[::-1]:
            collect_samples(images[index], track[index])
    return Samples(np.array(rows), np.array(labels, bool))


@cache
def _load_tracker(model: Path, device: str) -> Tracker:
    return Tracker(model, device).spawn(**COLLECTION_SETTINGS)


def _run_trials(model: Path, device: str, clip: Clip, scenes: list[OtherScene]) -> list[Samples]:
    tracker = _load_tracker(model, device)
    return [run_trial(tracker, clip.images, track, scene) for track, scene in zip(clip.tracks, scenes, strict=True)]


def _plan_trials(directories: Iterable[Path], max_targets: int, seed: int) -> Iterator[tuple[Clip, list[OtherScene]]]:
    """Choose each clip's objects and directions of play, and for each a scene from an earlier clip."""
    random = np.random.default_rng(seed)
    pool: list[OtherScene] = []
    for clip in (clip for directory in directories for clip in read_clips(directory)):
        usable = [{index: box for index, box in track.items() if min(box[2:]) >= MIN_BOX_SIDE} for track in clip.tracks]
        if not (usable := [track for track in usable if len(track) >= MIN_TRACK_LENGTH]):
            continue
        chosen = [usable[index] for index in random.permutation(len(usable))[:max_targets]]
        tracks = [dict(reversed(track.items())) if random.random() < 0.5 else track for track in chosen]
        image_index, box = next(iter(tracks[0].items()))
        scenes = pool or [OtherScene(np.zeros_like(clip.images[0]), box)]
        yield Clip(clip.images, tracks), [scenes[index] for index in random.integers(len(scenes), size=len(tracks))]
        if len(pool) == SCENE_POOL_SIZE:
            pool.pop(random.integers(SCENE_POOL_SIZE))
        pool.append(OtherScene(clip.images[image_index], box))


def collect_trials(
    model: Path, directories: Iterable[Path], device: str, job_count: int, max_targets: int, seed: int = 0
) -> Iterator[Samples]:
    """Yield the samples of up to `max_targets` trials for each clip. At most `job_count` + 1 clips are in memory."""
    plans = _plan_trials(directories, max_targets, seed)
    if job_count == 1:
        for clip, scenes in plans:
            yield from _run_trials(model, device, clip, scenes)
        return
    with ProcessPoolExecutor(job_count, multiprocessing.get_context("spawn"), initialize_worker) as executor:
        pending: deque[Future[list[Samples]]] = deque()
        for clip, scenes in plans:
            pending.append(executor.submit(_run_trials, model, device, clip, scenes))
            if len(pending) > job_count:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def fit_logistic_regression(inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the intercept and the coefficients, by Newton's method with a ridge penalty. `weights` sum to 1."""
    mean = np.average(inputs, 0, weights)
    deviation = np.sqrt(np.average((inputs - mean) ** 2, 0, weights)) + 1e-6
    design = np.column_stack([np.ones(len(inputs)), (inputs - mean) / deviation])
    penalty = np.diag([1e-9] + [RIDGE] * inputs.shape[1])
    solution = np.zeros(design.shape[1])
    for _ in range(50):
        probabilities = (1 + np.tanh(design @ solution / 2)) / 2
        gradient = design.T @ (weights * (probabilities - labels)) + penalty @ solution
        hessian = (design.T * (weights * probabilities * (1 - probabilities))) @ design + penalty
        solution -= np.linalg.solve(hessian, gradient)
    coefficients = solution[1:] / deviation
    return np.append(solution[0] - coefficients @ mean, coefficients)


def fit_verifier(trials: Iterable[Samples]) -> VerifierFit:
    """Weight both classes equally, so that the output is a log-likelihood ratio."""
    trials = [trial for trial in trials if len(trial.is_target)]
    positive_count = sum(trial.is_target.any() for trial in trials)
    negative_count = sum(not trial.is_target.all() for trial in trials)
    if min(positive_count, negative_count) < MIN_TRIAL_COUNT:
        raise InputError(
            f"fitting needs {MIN_TRIAL_COUNT} objects that are labeled in {MIN_TRACK_LENGTH} frames and that the model "
            f"can track; {positive_count} gave samples of the target and {negative_count} of other objects"
        )
    inputs = np.concatenate([trial.inputs for trial in trials])
    labels = np.concatenate([trial.is_target for trial in trials])
    # A target's views are near duplicates, so each trial's positives share one unit of weight.
    weights = np.concatenate([np.where(trial.is_target, 1 / max(1, trial.is_target.sum()), 1) for trial in trials])
    weights /= 2 * np.where(labels, weights[labels].sum(), weights[~labels].sum())
    solution = fit_logistic_regression(inputs, labels, weights)
    log_ratios = solution[0] + inputs @ solution[1:]
    is_accepted = log_ratios[labels] > np.quantile(log_ratios[~labels], 0.99)
    names = ("bias", *VerifierInputs._fields)
    settings = {f"verifier.{name}": round(float(value), 3) for name, value in zip(names, solution, strict=True)}
    return VerifierFit(settings, len(trials), len(labels), float(np.average(is_accepted, weights=weights[labels])))
