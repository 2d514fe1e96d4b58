"""The executable `demo_camera`: plays the generated scene to the node, and records its output."""

import time
from contextlib import closing
from functools import partial
from pathlib import Path

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D

from ...errors import DependencyError
from ...media.decoding import decode_message
from ...media.drawing import stack_horizontally
from ...media.messages import DEBUG_IMAGE_TOPIC, DETECTION_TOPIC, RESPONSE_MAP_TOPIC, get_box
from ...media.scene import Scene
from ...media.writers.paths import find_unused_path
from ...media.writers.video import VideoWriter
from ...msg import TrackArray
from ..program import run_ros_program
from .player import Player

NODE_NAME = "demo_camera"
PRINT_INTERVAL_FRAMES = 15
FLUSH_SECONDS = 0.3
IMAGE_TOPICS = (DEBUG_IMAGE_TOPIC, RESPONSE_MAP_TOPIC)


class Recorder:
    def __init__(self, player: Player, video: VideoWriter) -> None:
        self.detection_count = 0
        self.image_count = 0
        self._video = video
        self._state = ""
        self._latest_images: dict[str, Image] = {}
        player.create_subscription(Detection2D, f"siam_tracker/{DETECTION_TOPIC}", self._print_detection, 100)
        player.create_subscription(TrackArray, "siam_tracker/tracks", self._print_state, 100)
        for topic in IMAGE_TOPICS:
            player.create_subscription(Image, f"siam_tracker/{topic}", partial(self._record_image, topic), 10)

    def _print_detection(self, detection: Detection2D) -> None:
        if self.detection_count % PRINT_INTERVAL_FRAMES == 0:
            x, y, w, h = get_box(detection.bbox)
            score = detection.results[0].hypothesis.score
            print(f"Detection2D {detection.id}: x={x:.0f} y={y:.0f} w={w:.0f} h={h:.0f} score={score:.2f}", flush=True)
        self.detection_count += 1

    def _print_state(self, message: TrackArray) -> None:
        for track in message.tracks:
            if track.state != self._state:
                print(f"{track.id} is now {track.state}", flush=True)
            self._state = track.state

    def _record_image(self, topic: str, image: Image) -> None:
        self._latest_images[topic] = image
        images = [self._latest_images.get(name) for name in IMAGE_TOPICS]
        if all(other is not None and other.header == image.header for other in images):
            self._video.write_image(stack_horizontally(*(decode_message(other).get_bgr() for other in images)))
            self._latest_images.clear()
            self.image_count += 1


def main() -> None:
    with run_ros_program(NODE_NAME):
        player = Player(NODE_NAME)
        scene = Scene()
        path = find_unused_path(Path(player.declare_parameter("video", "demo.mp4").value))
        with closing(VideoWriter(path, scene.frame_rate)) as video:
            recorder = Recorder(player, video)
            frame_count = player.play_source(scene, scene.box(0), speed=1, offset_nanoseconds=time.time_ns())
            player.spin_until(lambda: recorder.image_count >= frame_count, FLUSH_SECONDS)
        if not recorder.detection_count or not recorder.image_count:
            raise DependencyError(
                f"the node published {recorder.detection_count} detections and {recorder.image_count} debug images"
            )
        print(f"{recorder.detection_count} detections in {frame_count} frames. Wrote {path}")
