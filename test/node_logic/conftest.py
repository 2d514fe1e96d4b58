from types import SimpleNamespace

import numpy as np
import pytest

from siam_tracker_ros.media.decoding import decode_message
from siam_tracker_ros.ros.diagnostics import Diagnostics
from siam_tracker_ros.ros.frame_processor import FrameProcessor
from siam_tracker_ros.ros.node_settings import NodeSettings
from siam_tracker_ros.ros.tracking_worker import TrackingWorker

FRAME_INTERVAL = 0.05


class WorkerDriver:
    """Runs a worker with the real tracker on the calling thread and a manual clock, and records its output."""

    def __init__(self, tracker, scene, **settings):
        self.now = 0.0
        self.results = []
        self.log = []
        self.settings = NodeSettings(**settings)
        self.tracker_overrides = {}
        self.tracker = tracker
        self.scene = scene
        self.diagnostics = Diagnostics(lambda _, message: self.log.append(message), self.get_time)
        self.processor = FrameProcessor(tracker, self, self, self.diagnostics, self.get_time)
        self.worker = TrackingWorker(self.processor, self, self.diagnostics, decode_message, "/image", self.get_time)

    def get_time(self):
        return self.now

    def publish_result(self, result):
        self.results.append(result)

    def publish_image_size(self, width, height):
        self.image_size = (width, height)

    def has_debug_subscribers(self):
        return False

    def get_stamp(self, index):
        return 10**12 + round(index * FRAME_INTERVAL * 1e9)

    def create_header(self, index, frame_id="camera"):
        seconds, nanoseconds = divmod(self.get_stamp(index), 10**9)
        return SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)

    def create_message(self, index, image=None, frame_id="camera", encoding="bgr8"):
        image = self.scene.picture(index % 40) if image is None else image
        return SimpleNamespace(
            header=self.create_header(index, frame_id),
            height=image.shape[0],
            width=image.shape[1],
            step=image[0].nbytes,
            encoding=encoding,
            is_bigendian=False,
            data=np.ascontiguousarray(image).tobytes(),
        )

    def submit_frame(self, index, interval=FRAME_INTERVAL, **options):
        self.now += interval
        self.worker.submit_frame(self.create_message(index, **options))

    def run_frames(self, indices, **options):
        for index in indices:
            self.submit_frame(index, **options)
            self.run_until_idle()

    def run_until_idle(self):
        while self.worker.run_iteration():
            pass

    def submit_init(self, index, id="target", is_stamped=True):
        return self.worker.submit_init(id, "", self.scene.box(index), self.get_stamp(index) if is_stamped else 0)

    def start_tracking(self):
        self.run_frames([0])
        future = self.submit_init(0)
        self.run_until_idle()
        future.result(0)
        self.run_frames(range(1, 4))
        return self

    def get_states(self):
        return [track.state.value for track in self.results[-1].tracks]

    def get_counts(self):
        return self.diagnostics.finish_period().values


@pytest.fixture
def create_driver(tracker, scene):
    return lambda **settings: WorkerDriver(tracker, scene, **settings)
