"""camera_info, depth and camera poses, matched to each image by its stamp."""

import bisect
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.depth import DepthImage, decode_depth_message, validate_depth_image
from ..geometry.pose import Pose
from ..media.messages import get_nanoseconds
from ..media.sources.base import NANOSECONDS_PER_SECOND
from .diagnostics import Diagnostics

MAX_POSE_COUNT = 10_000
MAX_DEPTH_COUNT = 300
MAX_DEPTH_BYTES = 64 << 20
MAX_POSE_GAP_SECONDS = 1.0
MAX_POSE_EXTRAPOLATION_SECONDS = 0.1
MAX_EXTRAPOLATION_RATIO = 4.0
CLOCK_RESET_NANOSECONDS = NANOSECONDS_PER_SECOND
STAMP_TOLERANCE_NANOSECONDS = NANOSECONDS_PER_SECOND // 200
INPUT_TIMEOUT_NANOSECONDS = NANOSECONDS_PER_SECOND // 2
"""An image does not wait for an input that lags by more than this."""

Value = TypeVar("Value")


class PoseSample(NamedTuple):
    nanoseconds: int
    fixed_frame: str
    position: Any
    orientation: Any


class StampedHistory(Generic[Value]):
    """The latest values in the order of their stamps. Thread-safe."""

    def __init__(self) -> None:
        self._stamps: deque[int] = deque()
        self._values: deque[Value] = deque()
        self._lock = threading.Lock()

    def add_value(self, nanoseconds: int, value: Value, max_count: int) -> None:
        with self._lock:
            stamps = self._stamps
            if stamps and nanoseconds < stamps[-1] - CLOCK_RESET_NANOSECONDS:
                stamps.clear()
                self._values.clear()
            index = len(stamps) if not stamps or nanoseconds > stamps[-1] else bisect.bisect_left(stamps, nanoseconds)
            if index < len(stamps) and stamps[index] == nanoseconds:
                self._values[index] = value
                return
            stamps.insert(index, nanoseconds)
            self._values.insert(index, value)
            while len(stamps) > max_count:
                stamps.popleft()
                self._values.popleft()

    def get_neighbors(self, nanoseconds: int) -> list[tuple[int, Value]]:
        """Return the two entries around a stamp, or the nearest two if it lies outside them, or all if fewer."""
        with self._lock:
            end = min(max(bisect.bisect_left(self._stamps, nanoseconds) + 1, 2), len(self._stamps))
            return [(self._stamps[index], self._values[index]) for index in range(max(end - 2, 0), end)]

    def is_value_due(self, nanoseconds: int) -> bool:
        """Return whether, at the current rate, a value stamped at or before `nanoseconds` has yet to arrive."""
        with self._lock:
            stamps = self._stamps
            if not stamps or not 0 < nanoseconds - stamps[-1] < INPUT_TIMEOUT_NANOSECONDS:
                return False
            interval = stamps[-1] - stamps[-2] if len(stamps) > 1 else 0
            return stamps[-1] + interval <= nanoseconds + STAMP_TOLERANCE_NANOSECONDS


class SensorInputs:
    """The executor's thread adds messages, and the worker's thread reads. Unusable input is reported and omitted."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self.look_up_transform: Callable[[Any], PoseSample] | None = None
        """Maps an image's header to a pose from TF, or raises `InputError`. It replaces `add_pose`."""
        self._diagnostics = diagnostics
        self._camera_info: Any = None
        self._camera: Camera | None = None
        self._camera_key: tuple | None = None
        self._depth_history: StampedHistory[Any] = StampedHistory()
        self._pose_history: StampedHistory[PoseSample] = StampedHistory()
        self._transform_fault = ""

    def set_camera_info(self, message: Any) -> None:
        self._camera_info = message

    def add_depth(self, message: Any) -> None:
        max_count = min(max(MAX_DEPTH_BYTES // max(len(message.data), 1), 2), MAX_DEPTH_COUNT)
        self._depth_history.add_value(get_nanoseconds(message.header.stamp), message, max_count)

    def add_pose(self, message: Any) -> None:
        header = message.header
        sample = PoseSample(
            get_nanoseconds(header.stamp), header.frame_id, message.pose.position, message.pose.orientation
        )
        self._pose_history.add_value(sample.nanoseconds, sample, MAX_POSE_COUNT)

    def poll_inputs(self, header: Any) -> bool:
        """Query TF, and return whether the depth and the pose that can be expected for an image have arrived."""
        if self.look_up_transform:
            try:
                sample = self.look_up_transform(header)
                self._pose_history.add_value(sample.nanoseconds, sample, MAX_POSE_COUNT)
                self._transform_fault = ""
            except InputError as error:
                self._transform_fault = str(error)
        nanoseconds = get_nanoseconds(header.stamp)
        return not (self._depth_history.is_value_due(nanoseconds) or self._pose_history.is_value_due(nanoseconds))

    def get_camera(self, width: int, height: int, rectified: bool) -> Camera | None:
        if (info := self._camera_info) is None:
            return None
        roi = info.roi
        layout = (info.width, info.height, info.binning_x, info.binning_y, roi.x_offset, roi.y_offset)
        calibration = (info.distortion_model, info.k.tobytes(), info.p.tobytes(), *info.d)
        key = (width, height, rectified, roi.width, roi.height, layout, calibration)
        if key != self._camera_key:
            try:
                self._camera = Camera.from_camera_info(info, width, height, rectified)
            except InputError as error:
                self._diagnostics.report_fault("camera_info", f"no bearings: {error}")
                return None
            self._camera_key = key
        return self._camera

    def get_depth(self, header: Any, camera: Camera) -> DepthImage | None:
        """Return the depth image whose stamp is nearest to that of `header`."""
        nanoseconds = get_nanoseconds(header.stamp)
        if not (neighbors := self._depth_history.get_neighbors(nanoseconds)):
            return None
        depth_nanoseconds, message = min(neighbors, key=lambda entry: abs(entry[0] - nanoseconds))
        try:
            if not depth_nanoseconds:
                raise InputError("it has no stamp, so its age is unknown")
            if (frame_id := message.header.frame_id) and header.frame_id and frame_id != header.frame_id:
                raise InputError(f"its frame_id is {frame_id!r}, so it is not registered to {header.frame_id!r}")
            pixels = decode_depth_message(message)
            validate_depth_image(pixels, camera)
        except InputError as error:
            self._diagnostics.report_fault("depth", f"ignored a depth image: {error}")
            return None
        return DepthImage(pixels, (nanoseconds - depth_nanoseconds) / NANOSECONDS_PER_SECOND)

    def get_pose(self, header: Any) -> tuple[Pose | None, str]:
        """Return the camera's pose at the stamp of `header`, and the name of the fixed frame."""
        nanoseconds = get_nanoseconds(header.stamp)
        samples = [sample for _, sample in self._pose_history.get_neighbors(nanoseconds)]
        try:
            if self._transform_fault:
                raise InputError(self._transform_fault)
            return (_interpolate_pose(samples, nanoseconds), samples[-1].fixed_frame) if samples else (None, "")
        except InputError as error:
            self._diagnostics.report_fault("camera_pose", f"no camera pose: {error}")
            return None, ""


def _interpolate_pose(samples: list[PoseSample], nanoseconds: int) -> Pose:
    first, last = samples[0], samples[-1]
    nearest = first if abs(first.nanoseconds - nanoseconds) < abs(last.nanoseconds - nanoseconds) else last
    # As in TF, a pose with a zero stamp is static.
    if nearest.nanoseconds == nanoseconds or not last.nanoseconds:
        return Pose.from_messages(nearest.position, nearest.orientation)
    offset_seconds = abs(nearest.nanoseconds - nanoseconds) / NANOSECONDS_PER_SECOND
    gap = last.nanoseconds - first.nanoseconds
    is_continuous = 0 < gap <= MAX_POSE_GAP_SECONDS * NANOSECONDS_PER_SECOND and first.fixed_frame == last.fixed_frame
    ratio = (nanoseconds - first.nanoseconds) / gap if is_continuous else -1
    if not 0 <= ratio <= 1 and offset_seconds > MAX_POSE_EXTRAPOLATION_SECONDS:
        raise InputError(f"the nearest pose is {offset_seconds:.3f} s from the image's stamp")
    if ratio < 0:
        return Pose.from_messages(nearest.position, nearest.orientation)
    start, end = (Pose.from_messages(sample.position, sample.orientation) for sample in samples)
    # Extrapolating far beyond two close samples would amplify their noise.
    return start.interpolate(end, min(ratio, MAX_EXTRAPOLATION_RATIO))
