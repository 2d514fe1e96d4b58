"""Times the CUDA engine's search step beside the same network in eager PyTorch, for every preset.

Presets without bundled weights get random ones, which take just as long.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from siam_tracker_ros import Tracker
from siam_tracker_ros.engines.devices import parse_device
from siam_tracker_ros.media.scene import Scene
from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.model_store.directory import BUNDLED_MODELS_DIRECTORY
from siam_tracker_ros.models.graphs import build_graphs
from siam_tracker_ros.models.network import create_network
from siam_tracker_ros.models.storage import load_network, save_network
from siam_tracker_ros.settings import PAPER_SETTINGS

FRAME_COUNT = 50
BATCH_SIZE = 16


def measure_milliseconds(step: Callable[[int], object], run_count: int) -> np.ndarray:
    durations = []
    for index in range(run_count):
        start_time = time.perf_counter()
        step(index)
        durations.append(time.perf_counter() - start_time)
    return 1000 * np.array(durations)


@torch.no_grad()
def compare_steps(model: str | Path, device: str, run_count: int) -> str:
    tracker = Tracker(model, device, lost_threshold=0.0, tracking_threshold=0.0)
    engine = tracker.engine
    architecture = engine.architecture
    scene = Scene()
    images = [scene.picture(index) for index in range(FRAME_COUNT)]
    crop = np.ascontiguousarray(images[0][: architecture.search_size, : architecture.search_size])
    levels, attention, _ = engine.embed(images[0][: architecture.template_size, : architecture.template_size])
    _, kernel = engine.update_template(None, levels, levels, attention, np.full((2, 2), 36, np.float32))
    torch_device = parse_device(device).torch_device
    search, (_, *kernels) = build_graphs(load_network(tracker.model).to(torch_device))["search"]

    def measure_median(step: Callable[[int], object]) -> float:
        return float(np.median(measure_milliseconds(step, run_count)))

    eager = measure_median(lambda _: search(torch.from_numpy(crop)[None].to(torch_device), *kernels)[0].cpu())
    single = measure_median(lambda _: engine.search([crop], [kernel]))
    batched = measure_median(lambda _: engine.search([crop] * BATCH_SIZE, [kernel] * BATCH_SIZE))
    tracker.init(images[0], scene.box(0))
    images += images[::-1]
    updates = measure_milliseconds(lambda index: tracker.update(images[index % len(images)]), run_count)
    return (
        f"search: eager {eager:.2f} ms, engine {single:.2f} ms, {BATCH_SIZE} crops {batched:.2f} ms; "
        f"update: median {np.median(updates):.2f} ms, mean {updates.mean():.2f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    for name, architecture in PRESETS.items():
        with tempfile.TemporaryDirectory() as directory:
            if not (is_bundled := (BUNDLED_MODELS_DIRECTORY / name).is_dir()):
                save_network(create_network(architecture), Path(directory), PAPER_SETTINGS, {})
            print(f"{name:8}", compare_steps(name if is_bundled else Path(directory), arguments.device, arguments.runs))


if __name__ == "__main__":
    main()
