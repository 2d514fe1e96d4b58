"""Times `fast` on the CPU across image sizes, target sizes and counts, encodings, start-up and long runs."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from siam_tracker_ros.runtime import limit_library_threads

limit_library_threads()
# The input files and image encodings come from the tests' generators.
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from support.files import format_box, write_bag, write_ground_truth, write_video  # noqa: E402
from support.images import encode_image  # noqa: E402

import siam_tracker_ros  # noqa: E402
from siam_tracker_ros import Tracker  # noqa: E402
from siam_tracker_ros.media.decoding import decode_message  # noqa: E402
from siam_tracker_ros.media.ping_pong import get_ping_pong_index  # noqa: E402
from siam_tracker_ros.media.scene import Scene  # noqa: E402
from siam_tracker_ros.media.sources.factory import open_source  # noqa: E402

SIZES = {"320x240": (320, 240), "VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
SCENE = Scene()
FRAME_COUNT = 12
ROUND_COUNT = 18
FIRST_UPDATE_PROGRAM = """
import numpy
from siam_tracker_ros import Tracker
tracker = Tracker()
image = numpy.zeros((480, 640, 3), "u1")
tracker.init(image, (9, 9, 50, 50))
tracker.update(image)
"""
# A child inherits its parent's peak memory, so a small process starts the measured one.
RESOURCE_USAGE_PROGRAM = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]]), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(bool(status))
"""


def get_frame_indices(count: int) -> list[int]:
    return [get_ping_pong_index(step, FRAME_COUNT) for step in range(count)]


def time_updates(
    frames: list, boxes: list, update_frames: list | None = None, decode: Callable = lambda frame: frame
) -> Iterator[list[float]]:
    """Yield the update times, in milliseconds, of one ping-pong pass after another."""
    tracker = Tracker(device="cpu")
    for index, box in enumerate(boxes):
        tracker.init(decode(frames[0]), box, str(index))
    while True:
        times = []
        for index in get_frame_indices(2 * FRAME_COUNT - 2):
            start_time = time.perf_counter()
            tracker.update(decode((update_frames or frames)[index]))
            times.append(1000 * (time.perf_counter() - start_time))
        yield times


def create_cases(size: tuple[int, int]) -> dict[str, Iterator[list[float]]]:
    frames = [cv2.resize(SCENE.picture(index), size) for index in range(FRAME_COUNT)]
    box = np.array(SCENE.box(0)) * np.array(size * 2) / (640, 360, 640, 360)
    cases = {f"{count} targets": time_updates(frames, [box] * count) for count in (1, 10, 50)}
    cases["tiny"] = time_updates(frames, [(*(box[:2] + 2), 6, 6)])
    cases["frame-filling"] = time_updates(frames, [(2, 2, size[0] - 4, size[1] - 4)])
    cases["lost"] = time_updates(frames, [box], [np.full_like(frames[0], 60)] * FRAME_COUNT)
    for encoding in ("rgb8", "mono16", "bayer_rggb8", "yuyv", "nv12"):
        cases[encoding] = time_updates(
            [encode_image(frame, encoding) for frame in frames], [box], decode=decode_message
        )
    return cases


def report_update_times() -> None:
    """The cases are interleaved, so that a change in the machine's load affects all equally."""
    cases = {name: create_cases(size) for name, size in SIZES.items()}
    times = defaultdict(list)
    for _ in range(ROUND_COUNT):
        for name, row in cases.items():
            for case, passes in row.items():
                times[name, case] += next(passes)
    print("Median/mean update in ms")
    for name, row in cases.items():
        cells = (f"{case} {np.median(times[name, case]):.2f}/{np.mean(times[name, case]):.2f}" for case in row)
        print(f"{name:8}", *cells, sep="  ")


def measure_program(*arguments: object) -> tuple[float, float, float]:
    """Return the seconds, the cores used and the peak megabytes of a Python program."""
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    start_time = time.perf_counter()
    command = [sys.executable, "-S", "-c", RESOURCE_USAGE_PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, check=True)
    seconds = time.perf_counter() - start_time
    cpu_seconds, kilobytes = result.stdout.split()[-2:]
    return seconds, float(cpu_seconds) / seconds, int(kilobytes) / 1024


def report_startup_time() -> None:
    """The package's bytecode is compiled first, as pip does at installation."""
    compileall.compile_dir(Path(siam_tracker_ros.__file__).parent, quiet=1)
    pairs = [
        (measure_program("-c", "import numpy, cv2, onnxruntime")[0], measure_program("-c", FIRST_UPDATE_PROGRAM)[0])
        for _ in range(9)
    ]
    imports, first_update = np.median(pairs, 0)
    print(f"Imports {imports:.3f} s; to the first update {first_update:.3f} s: {first_update / imports:.2f} times")


def report_long_runs(directory: Path) -> None:
    images = [SCENE.picture(index) for index in range(FRAME_COUNT)]
    box = format_box(SCENE.box(0))
    for count in (500, 5000):
        order = get_frame_indices(count)
        run_directory = directory / str(count)
        video = write_video(run_directory / "clip/video.mp4", [images[index] for index in order], "mp4v")
        write_ground_truth(run_directory / "clip/groundtruth.txt", [SCENE.box(index) for index in order])
        bag = write_bag(run_directory / "bag", [images[index] for index in order])
        os.sync()
        for name, arguments in {
            "track video": ("track", video, "--box", box, "--out", run_directory / "video.csv"),
            "track bag": ("track", bag, "--box", box, "--out", run_directory / "bag.csv"),
            "eval": ("eval", run_directory / "clip", "--out", run_directory / "report"),
        }.items():
            seconds, cores, megabytes = measure_program("-m", "siam_tracker_ros", *arguments)
            print(f"{count} frames, {name}: {seconds:.1f} s, {cores:.2f} cores, {megabytes:.0f} MB")
        tracker = Tracker(device="cpu")
        start_time = time.perf_counter()
        stamped_frames = open_source(bag).read_frames()
        tracker.init(next(stamped_frames).frame, SCENE.box(0))
        for stamped_frame in stamped_frames:
            tracker.update(stamped_frame.frame)
        print(f"{count} frames, bag through the Python API: {time.perf_counter() - start_time:.1f} s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    report_update_times()
    report_startup_time()
    with tempfile.TemporaryDirectory() as temporary_directory:
        report_long_runs(Path(temporary_directory))
