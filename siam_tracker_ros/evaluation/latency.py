"""Measures a model's latency and memory on the generated scene."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..media.ping_pong import get_ping_pong_index
from ..media.scene import Scene
from ..runtime import initialize_worker
from ..tracking.tracker import Tracker

FRAME_COUNT = 61
"""The target is visible in this many frames at the start of the scene."""
MIN_UPDATE_COUNT = 8


class Latency(NamedTuple):
    startup_ms: float
    init_ms: float
    median_ms: float
    p99_ms: float
    peak_megabytes: float


def get_peak_megabytes() -> float:
    """Return this process's peak resident memory. `getrusage` would include the process that started it."""
    path = Path("/proc/self/status")
    match = re.search(r"VmHWM:\s*(\d+)", path.read_text()) if path.exists() else None
    return int(match[1]) / 1024 if match else np.nan


def _measure(model: str, settings: dict[str, Any], device: str, thread_count: int, seconds: float) -> Latency:
    scene = Scene()
    first_image = scene.picture(0)
    start_time = time.perf_counter()
    tracker = Tracker(model, device, thread_count, **settings)
    loaded_time = time.perf_counter()
    tracker.init(first_image, scene.box(0))
    initialized_time = time.perf_counter()
    update_seconds: list[float] = []
    while time.perf_counter() - initialized_time < seconds or len(update_seconds) < MIN_UPDATE_COUNT:
        image = scene.picture(get_ping_pong_index(len(update_seconds) + 1, FRAME_COUNT))
        update_start_time = time.perf_counter()
        tracker.update(image)
        update_seconds.append(time.perf_counter() - update_start_time)
    median_ms, p99_ms = 1000 * np.percentile(update_seconds, [50, 99])
    startup_ms = 1000 * (loaded_time - start_time)
    return Latency(startup_ms, 1000 * (initialized_time - loaded_time), median_ms, p99_ms, get_peak_megabytes())


def measure_in_new_process(
    model: str, settings: dict[str, Any], device: str, thread_count: int, seconds: float
) -> Latency:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=initialize_worker) as pool:
        return pool.submit(_measure, model, settings, device, thread_count, seconds).result()
