"""Runs the `Tracker` on decoded frames and builds the results. Only the tracking worker's thread calls it."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ..geometry.spatial_tracker import SpatialTrack, SpatialTracker
from ..tracking.frame import Frame
from ..tracking.fusion import Detection, DetectorFusion
from ..tracking.track import ResponseMap, State, Track
from ..tracking.tracker import Tracker
from .diagnostics import Diagnostics
from .frame_buffer import ReceivedImage
from .node_settings import NodeSettings
from .sensor_inputs import SensorInputs


class Configuration(Protocol):
    """Both values are replaced, never mutated, so any thread may read them."""

    settings: NodeSettings
    tracker_overrides: Mapping[str, Any]


@dataclass(frozen=True)
class FrameResult:
    header: Any
    """None if the result does not come from an image."""
    frame_id: str
    spatial_tracks: list[SpatialTrack]
    class_ids: Mapping[str, str]
    fixed_frame: str = ""
    primary_track: SpatialTrack | None = None

    @property
    def tracks(self) -> list[Track]:
        return [spatial_track.track for spatial_track in self.spatial_tracks]


class Output(Protocol):
    def publish_result(self, result: FrameResult) -> None: ...

    def publish_image_size(self, width: int, height: int) -> None: ...

    def has_debug_subscribers(self) -> bool: ...

    def publish_debug_images(self, result: FrameResult, frame: Frame, maps: dict[str, ResponseMap]) -> None: ...


class FrameProcessor:
    """It lives from configure to cleanup, so tracks survive a deactivation."""

    def __init__(
        self,
        tracker: Tracker,
        configuration: Configuration,
        output: Output,
        diagnostics: Diagnostics,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.published_tracks: list[Track] = []
        """A snapshot that any thread may read."""
        self.sensor_inputs = SensorInputs(diagnostics)
        self.fusion = DetectorFusion(tracker)
        self._tracker = tracker
        self._spatial_tracker = SpatialTracker(tracker)
        self._configuration = configuration
        self._output = output
        self._diagnostics = diagnostics
        self._clock = clock
        self._applied_overrides = configuration.tracker_overrides
        self._frame_id = ""
        self._image_size: tuple[int, int] | None = None

    def _apply_overrides(self) -> None:
        if (overrides := self._configuration.tracker_overrides) is not self._applied_overrides:
            self._applied_overrides = overrides
            self._tracker.configure(**overrides)

    def process_frame(self, image: ReceivedImage, frame: Frame) -> None:
        header = image.message.header
        self._frame_id = header.frame_id
        self._apply_overrides()
        self._check_image_size(frame)
        settings = self._spatial_tracker.settings = self._configuration.settings
        inputs = self.sensor_inputs
        camera = inputs.get_camera(frame.width, frame.height, settings.rectified)
        pose, fixed_frame = inputs.get_pose(header)
        depth = inputs.get_depth(header, camera) if camera and settings.range_source == "depth" else None
        start_time = self._clock()
        try:
            tracks = self._spatial_tracker.update(frame, image.time, camera, pose, depth)
        except Exception as error:  # For example, out of GPU memory; the next frame may succeed.
            self._diagnostics.report_fault("engine_faults", f"the engine failed on a frame: {error!r}")
            self.publish_lost_tracks(0.0, header)
            return
        update_seconds = self._clock() - start_time
        primary_track = next((track for track in tracks if settings.primary_id in ("", track.track.id)), None)
        result = FrameResult(header, self._frame_id, tracks, self.fusion.get_class_ids(), fixed_frame, primary_track)
        self._publish(result)
        self.fusion.record_frame(image.time)
        for track in tracks:
            if track.range_fault:
                self._diagnostics.report_fault("missing_ranges", f"no range for {track.track.id}: {track.range_fault}")
        self._diagnostics.record_frame(update_seconds, self._clock() - image.arrival_time)
        if self._output.has_debug_subscribers():
            self._output.publish_debug_images(result, frame, self._tracker.response_maps())

    def _check_image_size(self, frame: Frame) -> None:
        size = (frame.width, frame.height)
        if size == self._image_size:
            return
        self._output.publish_image_size(*size)
        if self._image_size:
            self.fusion.clear_history()
            message = "the resolution changed from {}x{} to {}x{}; tracks were rescaled"
            self._diagnostics.report_fault("resolution_changes", message.format(*self._image_size, *size))
        self._image_size = size

    def publish_lost_tracks(self, extra_lost_seconds: float, header: Any = None) -> None:
        """Publish every track as lost, without changing the tracker's state."""
        tracks = [
            SpatialTrack(Track(track.id, track.box, State.LOST, 0.0, lost_for=track.lost_for + extra_lost_seconds))
            for track in self._tracker.tracks
        ]
        self._publish(FrameResult(header, self._frame_id, tracks, self.fusion.get_class_ids()))

    def _publish(self, result: FrameResult) -> None:
        self.published_tracks = result.tracks
        self._output.publish_result(result)

    def has_other_tracks(self, id: str) -> bool:
        return any(track.id != id for track in self._tracker.tracks)

    def add_detections(self, detections: list[Detection], stamp: float) -> Detection | None:
        """Return the detection that `auto_start` selects, if a track is due."""
        self.fusion.settings = self._configuration.settings
        self.fusion.add_detections(detections, stamp)
        return self.fusion.select_first_target(*self._image_size) if self._image_size else None

    def start_track(
        self,
        id: str,
        target: Detection,
        frame: Frame,
        stamp: float,
        since: Iterable[tuple[Frame, float]],
        is_detected: bool,
    ) -> None:
        self._apply_overrides()
        self._spatial_tracker.init(frame, target.box, id, stamp, since=since)
        self.fusion.record_init(id, target.class_id, stamp if is_detected else None)

    def confirm_candidate(self, id: str) -> None:
        self._spatial_tracker.confirm(id)

    def reset_tracks(self, id: str | None, missing_ok: bool) -> None:
        if not missing_ok or id is None or any(track.id == id for track in self._tracker.tracks):
            self._tracker.reset(id)
        self.fusion.disarm_auto_start()
