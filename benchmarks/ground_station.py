"""Measures how often a rectangle that is drawn on late video starts on the right object.

Each clip plays in real time into the tracker node. A ground station on loopback sends `mavlink_camera` the true box
of a frame, some time after that frame was published. The first box that is published after the acknowledgment is
compared with the ground truth of its own frame. Run it with `tools/in-env --isolated python`.
"""

import argparse
import itertools
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support.images import compute_iou
from support.mavlink import UdpPeer, normalize_corners
from support.node_harness import NodeHarness, create_image, open_harness

from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.media.messages import get_box

LEAD_IN_SECONDS = 0.6
RESPONSE_SECONDS = 2.0
MIN_IOU = 0.3
"""The overlap that counts as the right object."""


class Trial(NamedTuple):
    iou: float
    acknowledgment_seconds: float


class Experiment:
    def __init__(self, harness: NodeHarness, station: UdpPeer, video_delay: float) -> None:
        self._harness = harness
        self._station = station
        self._video_delay = video_delay
        self._stamp_indices = itertools.count(1)

    def run_trial(self, images: list[np.ndarray], boxes: np.ndarray, frame_rate: float, drawn_index: int) -> Trial:
        harness, station = self._harness, self._station
        messages = [create_image(image, next(self._stamp_indices)) for image in images]
        start_time = time.monotonic()
        command_time = acknowledgment_time = float("inf")
        is_command_sent = False
        for index, message in enumerate(messages):
            while time.monotonic() < start_time + index / frame_rate or time.monotonic() >= command_time:
                if time.monotonic() >= command_time:
                    corners = normalize_corners(boxes[drawn_index], images[drawn_index])
                    station.send_command(mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE, *corners)
                    send_time = time.monotonic()
                    command_time = float("inf")
                    is_command_sent = True
                harness.spin_for(0.002)
            if is_command_sent and station.pop_messages("COMMAND_ACK"):
                acknowledgment_time = time.monotonic()
            if acknowledgment_time < float("inf") and np.isfinite(boxes[index]).all():
                tracks = harness.publish_and_wait(message)
                iou = compute_iou(get_box(tracks[0].bbox), boxes[index]) if tracks and tracks[0].state != "lost" else 0
                return Trial(iou, acknowledgment_time - send_time)
            harness.camera.publish(message)
            if index == drawn_index:
                command_time = time.monotonic() + self._video_delay
        return Trial(0.0, float("nan"))

    def stop_tracking(self) -> None:
        self._station.send_command(mavlink.MAV_CMD_CAMERA_STOP_TRACKING)
        self._harness.wait_until(
            lambda: any(
                ack.command == mavlink.MAV_CMD_CAMERA_STOP_TRACKING for ack in self._station.pop_messages("COMMAND_ACK")
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds by which the video is late")
    parser.add_argument("--video-latency", type=float, help="the bridge's parameter; by default equal to --delay")
    parser.add_argument("--trials", type=int, default=3, help="rectangles per clip, evenly spaced")
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    video_latency = arguments.delay if arguments.video_latency is None else arguments.video_latency

    trials = []
    with open_harness(check_fields=False) as harness, closing(UdpPeer()) as station:
        harness.start_tracker(model=arguments.model, allow_repeated_frames=True).connect_camera()
        harness.run_program("mavlink_camera", connection=station.connection, video_latency=video_latency)
        harness.wait_until(lambda: station.pop_messages("HEARTBEAT"))
        harness.publish_first_frame(create_image(np.zeros((64, 64, 3), np.uint8), 0))
        experiment = Experiment(harness, station, arguments.delay)
        for sequence in find_sequences(arguments.data):
            source = sequence.open()
            images = [stamped_frame.frame.get_bgr() for stamped_frame in source.read_frames()]
            lead_in = round(LEAD_IN_SECONDS * source.frame_rate)
            lead_out = round((arguments.delay + RESPONSE_SECONDS) * source.frame_rate)
            visible_indices = [index for index in range(lead_in, len(images)) if sequence.visible[index]]
            usable_indices = [index for index in visible_indices if index + lead_out <= len(images)] or visible_indices
            for position in range(arguments.trials):
                drawn_index = usable_indices[position * len(usable_indices) // arguments.trials]
                window = slice(drawn_index - lead_in, drawn_index + lead_out)
                trials.append(experiment.run_trial(images[window], sequence.boxes[window], source.frame_rate, lead_in))
                experiment.stop_tracking()
            ious = " ".join(f"{trial.iou:.2f}" for trial in trials[-arguments.trials :])
            print(f"{sequence.name:24} {source.frame_rate:g} fps  IoU {ious}", flush=True)

    ious, seconds = np.array(trials).T
    print(
        f"Video {arguments.delay:g} s late, video_latency {video_latency:g} s: {(ious > MIN_IOU).sum()} of {len(ious)} "
        f"on the right object ({(ious > MIN_IOU).mean():.0%}), mean IoU {ious.mean():.2f}, "
        f"median acknowledgment {1000 * np.nanmedian(seconds):.0f} ms"
    )


if __name__ == "__main__":
    main()
