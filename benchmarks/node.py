"""Times the node from another process. Usage: tools/in-env --isolated python benchmarks/node.py PART"""

import argparse
import math
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from support.node_harness import NodeHarness, create_header, create_image, open_harness
from support.spatial_harness import SpatialCamera, create_camera_info, to_array
from support.spatial_scene import Cylinder, aim_camera, create_camera, render_view
from vision_msgs.msg import Detection2DArray

from siam_tracker_ros.geometry.pose import Pose
from siam_tracker_ros.media.messages import get_nanoseconds
from siam_tracker_ros.media.ping_pong import get_ping_pong_index
from siam_tracker_ros.media.scene import Scene
from siam_tracker_ros.ros.message_factory import message_factory

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080)}
# The baseline gets the node's allocator settings, so that both pay the same for receiving an image.
ECHO_NODE = """
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from siam_tracker_ros.runtime import configure_allocator
from vision_msgs.msg import Detection2DArray
configure_allocator()
rclpy.init()
node = rclpy.create_node("echo")
publisher = node.create_publisher(Detection2DArray, "siam_tracker/detections", 10)
node.create_subscription(Image, "image", lambda image: publisher.publish(Detection2DArray(header=image.header)), 5)
rclpy.spin(node)
"""


class BenchmarkCamera:
    """Plays a few frames forward and backward, stamped as they are sent, and records the latency of each result."""

    def __init__(self, harness: NodeHarness, size: tuple[int, int]) -> None:
        scene = Scene()
        self.box = np.array(scene.box(0)) * (np.array(size * 2) / (640, 360, 640, 360))
        self.latencies_ms: list[float] = []
        self._harness = harness
        self._sent_count = 0
        self._images = [create_image(cv2.resize(scene.picture(index), size), 0) for index in range(8)]
        harness.node.create_subscription(Detection2DArray, "siam_tracker/detections", self._on_detections, 100)
        harness.connect_camera(depth=5).publish_until(self._images[0], lambda: self.latencies_ms)

    def _on_detections(self, detections: Detection2DArray) -> None:
        self.latencies_ms.append((time.time_ns() - get_nanoseconds(detections.header.stamp)) / 1e6)

    def send_frame(self, image: Image | None = None) -> None:
        if image is None:
            image = self._images[get_ping_pong_index(self._sent_count, len(self._images))]
            self._sent_count += 1
        image.header = message_factory.build_header(time.time_ns(), "optical")
        self._harness.camera.publish(image)

    def send_and_wait(self) -> None:
        result_count = len(self.latencies_ms)
        self.send_frame()
        self._harness.wait_until(lambda: len(self.latencies_ms) > result_count)

    def measure_round_trip_ms(self, frame_count: int = 300) -> float:
        self.latencies_ms.clear()
        for _ in range(frame_count):
            self.send_and_wait()
            self._harness.spin_for(0.015)
        return float(np.median(self.latencies_ms[frame_count // 2 :]))


def start_tracking(
    harness: NodeHarness, size: tuple[int, int], target_count: int = 1, **parameters: object
) -> BenchmarkCamera:
    harness.tracker = harness.run_program("tracker_node", device="cpu", silence_timeout=600, **parameters)
    camera = BenchmarkCamera(harness, size)
    for index in range(target_count):
        if not (response := harness.init_target(camera.box, id=str(index))).success:
            raise RuntimeError(response.message)
    return camera


def measure_overhead() -> None:
    for name, size in SIZES.items():
        with open_harness(check_fields=False) as harness:
            harness.run_program(sys.executable, "-c", ECHO_NODE)
            echo_ms = BenchmarkCamera(harness, size).measure_round_trip_ms()
        with open_harness(check_fields=False) as harness:
            camera = start_tracking(harness, size)
            node_ms = camera.measure_round_trip_ms()
            update_ms = float(harness.get_diagnostics()["update_ms"])
            harness.subscribe("debug/image", Image)
            harness.subscribe("debug/response_map", Image)
            debug_ms = camera.measure_round_trip_ms(60)
        added_ms = node_ms - echo_ms - update_ms
        print(f"{name}: echo {echo_ms:.2f} ms, node {node_ms:.2f}, update {update_ms:.2f}, added {added_ms:.2f}")
        print(f"{name}: node with both debug images subscribed {debug_ms:.2f} ms")


def measure_overload() -> None:
    """Many targets make the node slow enough for a Python camera to overload it."""
    with open_harness(check_fields=False) as harness:
        camera = start_tracking(harness, SIZES["VGA"], target_count=40)
        idle_ms = camera.measure_round_trip_ms(60)
        frame_ms = float(harness.get_diagnostics()["latency_ms"])
        camera.latencies_ms.clear()
        start_time = time.monotonic()
        for index in range(600):
            camera.send_frame()
            harness.spin_for(start_time + (index + 1) * frame_ms / 3000 - time.monotonic())
        counts = harness.get_diagnostics()
    median_ms, percentile_ms = np.percentile(camera.latencies_ms, [50, 99])
    print(f"Frame {frame_ms:.1f} ms, transport {idle_ms - frame_ms:.1f}")
    print(f"Two frames and transport {idle_ms + frame_ms:.1f} ms")
    print(f"At three times that rate, output latency: median {median_ms:.1f} ms, 99% {percentile_ms:.1f}")
    print(f"600 sent: {len(camera.latencies_ms)} processed, {counts['frames_dropped']} counted as dropped")


def measure_soak(frame_count: int = 100_000) -> None:
    """The frame cache is small enough to stay full; otherwise its size would follow the frame rate."""
    undecodable_image = create_image(np.zeros((8, 8, 3), np.uint8), 0, step=1)
    megabytes = []
    max_restart_seconds = 0.0
    with open_harness(check_fields=False) as harness:
        camera = start_tracking(harness, (320, 180), cache_megabytes=32)
        for index in range(frame_count):
            camera.send_and_wait()
            if index % 250 == 0:
                camera.send_frame(undecodable_image)
            if index % 98 == 97:
                start_time = time.monotonic()
                if not (harness.reset_target().success and harness.init_target(camera.box, id=str(index)).success):
                    raise RuntimeError("a service request failed")
                max_restart_seconds = max(max_restart_seconds, time.monotonic() - start_time)
                megabytes.append(harness.tracker.get_resident_kilobytes() / 1024)
            if index % 10_000 == 9_999:
                harness.connect_camera(depth=5).spin_for(0.3)
        counts = harness.get_diagnostics()
    warm_megabytes = megabytes[len(megabytes) // 10 :]
    print(f"{counts['frames_processed']} frames, {counts['bad_frames']} bad, {len(megabytes)} resets and inits")
    print(f"Slowest reset and init {1000 * max_restart_seconds:.0f} ms")
    print(f"Memory after warm-up {min(warm_megabytes):.0f} to {max(warm_megabytes):.0f} MB")


def measure_position_errors(range_source: str, cylinder: Cylinder, distance: float) -> list[float]:
    """The camera and the target both move. Depth has half the rate and resolution, 1% noise and 20% holes."""
    camera = create_camera(640, 480)
    random = np.random.default_rng(cylinder.seed)
    has_depth = range_source == "depth"
    depression = 0 if has_depth else math.radians(30)
    altitude = 0.8 if has_depth else distance * math.sin(depression)

    def get_state(index: int) -> tuple[Pose, Cylinder]:
        x = 0.02 * index - distance * math.cos(depression)
        pose = aim_camera((x, 0, altitude), (0.02 * index, 0.02 * index, cylinder.height / 2))
        return pose, cylinder._replace(x=0.04 * index, y=0.03 * index)

    errors = []
    with open_harness(check_fields=False) as harness:
        harness.start_tracker(range_source=range_source, sync_timeout=1)
        pose, target = get_state(0)
        source = SpatialCamera(
            harness, camera, render_view(camera, pose, target), pose, {"pose": PoseStamped}, has_depth
        )
        for index in range(1, 41):
            pose, target = get_state(index)
            view = render_view(camera, pose, target)
            depth = view.depth[::2, ::2] * random.normal(1, 0.01, (240, 320))
            depth[random.random(depth.shape) < 0.2] = 0
            source.publish_view(index, view, pose, depth if has_depth and index % 2 else None, "16UC1")
            point = pose.transform_to_fixed(
                to_array(harness.wait_for_message("pose", create_header(index)).pose.position)
            )
            expected = np.array((target.x, target.y, 0.0))
            if has_depth:  # The surface that faces the camera, at half the height.
                offset = np.subtract(pose.position[:2], expected[:2])
                expected += (*(target.radius * offset / np.linalg.norm(offset)), target.height / 2)
            errors.append(math.dist(point, expected) / math.dist(pose.position, expected))
    return errors


def measure_position() -> None:
    for range_source, distances in (("depth", (4, 10)), ("ground_plane", (15, 30))):
        errors = [
            error
            for distance in distances
            for cylinder in (Cylinder(0, 0, seed=2), Cylinder(0, 0, radius=0.6, height=1.0, seed=3))
            for error in measure_position_errors(range_source, cylinder, distance)
        ]
        print(f"{range_source}: error of the range, median {np.median(errors):.1%}, maximum {max(errors):.1%}")


def measure_sensor_cost(frame_count: int = 640) -> None:
    """Two nodes take turns on the same VGA frames. One also gets VGA depth and poses, and publishes ~/pose."""
    camera = create_camera(640, 480)
    pose = Pose.from_yaw_pitch((0, 0, 1), 0, 0)
    views = [render_view(camera, pose, Cylinder(6, 0.02 * index)) for index in range(8)]
    with ExitStack() as stack:
        plain, spatial = (stack.enter_context(open_harness(check_fields=False)) for _ in range(2))
        plain.start_tracker().connect_camera().publish_first_frame(create_image(views[0].image, 0))
        plain.init_target(views[0].box)
        camera_info = plain.advertise(CameraInfo, "camera_info")
        spatial.start_tracker(range_source="depth")
        source = SpatialCamera(spatial, camera, views[0], pose, {"pose": PoseStamped}, has_depth=True)
        for index in range(1, frame_count):
            view = views[get_ping_pong_index(index, len(views))]
            camera_info.publish(create_camera_info(camera))
            source.publish_sensors(index, pose, view.depth, "16UC1")
            for harness in (plain, spatial):
                harness.spin_for(0.01)
                harness.publish_and_wait(create_image(view.image, index))
        plain_ms, spatial_ms = (
            np.median(
                [
                    float(entry.value)
                    for report in harness.received["diagnostics"][-10:]
                    for entry in report.status[0].values
                    if entry.key == "latency_ms"
                ]
            )
            for harness in (plain, spatial)
        )
    print(f"Arrival to outputs: {plain_ms:.2f} ms, with depth and pose {spatial_ms:.2f} ({spatial_ms - plain_ms:+.2f})")


PARTS = {
    "overhead": measure_overhead,
    "overload": measure_overload,
    "soak": measure_soak,
    "position": measure_position,
    "sensors": measure_sensor_cost,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    PARTS[parser.parse_args().part]()
