"""The thread that alone uses the tracker. Frames and commands reach it through queues, and frames take priority."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import InputError, UserError
from ..media.messages import get_nanoseconds, read_detection
from ..tracking.extent import NO_TEXTURE_WARNING, estimate_box, has_texture
from ..tracking.frame import Frame
from ..tracking.fusion import Detection
from ..tracking.track import Box
from ..tracking.tracker import DEFAULT_ID
from .diagnostics import Diagnostics
from .frame_buffer import FrameBuffer, ReceivedImage
from .frame_processor import Configuration, FrameProcessor
from .stamp_filter import StampFilter, StampStatus
from .watchdog import CameraSelector, Watchdog, find_repetition

POLL_SECONDS = 0.05
SENSOR_POLL_SECONDS = 0.002
STARTUP_GRACE_SECONDS = 1.0
WORKER_YIELD_SECONDS = 0.003
FRAME_WAIT_SECONDS = 1.0
"""How long an init waits for its frame, which is larger than the request and so may arrive later."""
CATCH_UP_SECONDS = 0.5
"""A stamped init skips cached frames as necessary to reach the newest in about this time."""
INIT_COOLDOWN_RATIO = 4
"""After an init has delayed a frame of other tracks, the next init waits this multiple of its duration."""
MAX_PENDING_INITS = 128
MAX_PENDING_DETECTIONS = 32
NOT_ACTIVE = "the node is not active"

Reply = Future[str | None]
"""Its result is a warning, or None."""


class PendingDetections(NamedTuple):
    message: Any
    nanoseconds: int
    deadline: float


@dataclass(frozen=True, eq=False)
class InitRequest:
    id: str
    class_id: str
    region: Box | tuple[float, float]
    """A box, or a point on the object."""
    nanoseconds: int
    """The stamp of the frame that the box refers to; 0 for the latest."""
    latest_index: int
    deadline: float
    future: Reply = field(default_factory=Future)


class TrackingWorker:
    """It lives from activate to deactivate. The executor's thread calls the `submit_*` methods."""

    def __init__(
        self,
        processor: FrameProcessor,
        configuration: Configuration,
        diagnostics: Diagnostics,
        decode_frame: Callable[[Any], Frame],
        topic: str,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.buffer = FrameBuffer()
        self._processor = processor
        self._configuration = configuration
        self._diagnostics = diagnostics
        self._decode_frame = decode_frame
        self._topic = topic
        self._clock = clock
        self._watchdog = Watchdog(clock())
        self._thread = threading.Thread(target=self._run, name="tracking", daemon=True)
        # State of the executor's thread.
        self._stamp_filter = StampFilter()
        self._camera_selector = CameraSelector()
        self._latest_index = -1
        # Shared state, guarded by the condition.
        self._condition = threading.Condition()
        self._commands: deque[tuple[Callable[[], str | None], Reply]] = deque()
        self._inits: list[InitRequest] = []
        self._detections: deque[PendingDetections] = deque(maxlen=MAX_PENDING_DETECTIONS)
        self._has_work = False
        self._is_idle = True
        self._is_stopping = False
        # State of the worker's thread.
        self._previous_image: ReceivedImage | None = None
        self._dequeued_arrival_time = -math.inf
        self._latency_seconds = math.inf
        self._lost_publish_time = -math.inf
        self._next_init_time = -math.inf

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """End the thread, and reject the requests that it has not run."""
        with self._condition:
            self._is_stopping = True
            self._notify_worker()
        self._thread.join()
        for future in [*(future for _, future in self._commands), *(init.future for init in self._inits)]:
            future.set_exception(InputError(NOT_ACTIVE))

    def _notify_worker(self) -> None:
        self._has_work = True
        self._is_idle = False
        self._condition.notify_all()

    def submit_frame(self, message: Any) -> None:
        now = self._clock()
        settings = self._configuration.settings
        self._diagnostics.increment_counter("frames_received")
        frame_id = message.header.frame_id
        if not self._camera_selector.accept_frame(frame_id, now, self._watchdog.get_timeout(settings.silence_timeout)):
            self._diagnostics.report_fault(
                "other_camera_frames",
                f"two cameras publish on {self._topic}: "
                f"using frame_id {self._camera_selector.frame_id!r} and ignoring {frame_id!r}",
            )
            return
        self._watchdog.record_arrival(now)
        if dropped_count := self.buffer.enqueue(self._stamp_image(message, now), settings):
            self._diagnostics.increment_counter("frames_dropped", dropped_count)
            if not settings.drop_frames:
                self._diagnostics.report_fault("queue", "the frame queue is full: dropping frames; see queue_megabytes")
        with self._condition:
            self._notify_worker()
            if 3 * self._latency_seconds < self._watchdog.frame_interval.seconds:
                # There is time before the next frame, and the executor would compete with the worker for the GIL.
                self._condition.wait_for(lambda: self._is_idle, WORKER_YIELD_SECONDS)

    def _stamp_image(self, message: Any, arrival_time: float) -> ReceivedImage:
        nanoseconds = get_nanoseconds(message.header.stamp)
        stamp = self._stamp_filter.filter_stamp(nanoseconds, arrival_time)
        report_fault = self._diagnostics.report_fault
        if stamp.status is StampStatus.MISSING:
            report_fault("zero_stamps", f"images on {self._topic} have no stamp; using their arrival time")
        if stamp.outlier_seconds:
            report_fault(
                "stamp_outliers", f"ignored a stamp on {self._topic} that was {stamp.outlier_seconds:+.3f} s off"
            )
        if stamp.jump_seconds:
            direction = "forward" if stamp.jump_seconds > 0 else "back"
            report_fault("time_jumps", f"time jumped {direction} by {abs(stamp.jump_seconds):.3f} s on {self._topic}")
        if stamp.jump_seconds < 0:
            self.buffer.invalidate_before(self._latest_index)
        self._latest_index += 1
        return ReceivedImage(message, self._latest_index, nanoseconds, stamp.time, stamp.status, arrival_time)

    def submit_detections(self, message: Any) -> None:
        pending = PendingDetections(message, get_nanoseconds(message.header.stamp), self._clock() + FRAME_WAIT_SECONDS)
        with self._condition:
            self._detections.append(pending)
            self._notify_worker()

    def submit_init(self, id: str, class_id: str, region: Box | tuple[float, float], nanoseconds: int) -> Reply:
        request = InitRequest(id, class_id, region, nanoseconds, self._latest_index, self._clock() + FRAME_WAIT_SECONDS)
        with self._condition:
            if len(self._inits) < MAX_PENDING_INITS:
                self._inits.append(request)
                self._notify_worker()
            else:
                self._drop_init(request, f"{MAX_PENDING_INITS} inits are already pending")
        return request.future

    def _drop_init(self, request: InitRequest, reason: str) -> None:
        self._diagnostics.increment_counter("inits_dropped")
        request.future.set_exception(InputError(reason))

    def submit_reset(self, id: str | None) -> Reply:
        """End one track or all, and cancel their pending inits, which would otherwise undo the reset."""
        with self._condition:
            canceled = [request for request in self._inits if id in (None, request.id)]
            for request in canceled:
                self._inits.remove(request)
                self._drop_init(request, "a reset canceled it")
        return self._submit_command(lambda: self._processor.reset_tracks(id, missing_ok=bool(canceled)))

    def submit_confirm(self, id: str) -> Reply:
        def confirm_candidate() -> None:
            if self._get_timeout_excess() > 0:
                raise InputError(f"the stream on {self._topic} is dead, so there is no current candidate")
            self._processor.confirm_candidate(id)

        return self._submit_command(confirm_candidate)

    def _submit_command(self, command: Callable[[], str | None]) -> Reply:
        future: Reply = Future()
        with self._condition:
            self._commands.append((command, future))
            self._notify_worker()
        return future

    def _run(self) -> None:
        while not self._is_stopping:
            try:
                if self.run_iteration():
                    continue
            except Exception:  # A bug in one iteration must not end the thread.
                self._diagnostics.report_exception()
            with self._condition:
                if not self._has_work and not self.buffer.peek_queue():
                    self._is_idle = True
                    self._condition.notify_all()
                    self._condition.wait(POLL_SECONDS)
                self._has_work = False

    def run_iteration(self) -> bool:
        """Process at most one frame, and then at most one command or init. Return whether one of the latter ran."""
        self._process_next_frame()
        self._check_timeout()
        self._process_detections()
        with self._condition:
            task = self._commands.popleft() if self._commands else self._take_ready_init()
        if task is None:
            return False
        command, future = task
        try:
            warning = command()
        except Exception as error:
            if not isinstance(error, UserError):  # For example, out of GPU memory.
                self._diagnostics.report_fault("engine_faults", f"the engine failed on a request: {error!r}")
            future.set_exception(error)
        else:
            future.set_result(warning)
        return True

    def _process_next_frame(self) -> None:
        settings = self._configuration.settings
        if not (image := self.buffer.dequeue(settings)):
            return
        self._dequeued_arrival_time = image.arrival_time
        try:
            frame = self._decode_frame(image.message)
        except UserError as error:
            self._diagnostics.report_fault("bad_frames", f"dropped an undecodable frame from {self._topic}: {error}")
            return
        repetition = None if settings.allow_repeated_frames else find_repetition(image, self._previous_image)
        self._previous_image = image
        if repetition:
            self._diagnostics.increment_counter("repeated_frames")
        else:
            self._watchdog.last_live_time = image.arrival_time
        if (excess := self._watchdog.get_timeout_excess(image.arrival_time, settings.silence_timeout)) > 0:
            self._diagnostics.report_fault(
                "frozen",
                f"{self._topic} is frozen: it has repeated the same {repetition} for "
                f"{image.arrival_time - self._watchdog.last_live_time:.1f} s; "
                "for a simulator, set allow_repeated_frames",
            )
            self._lost_publish_time = self._clock()
            self._processor.publish_lost_tracks(excess, image.message.header)
        else:
            self._wait_for_sensor_inputs(image, settings.sync_timeout)
            self._processor.process_frame(image, frame)
            self._latency_seconds = self._clock() - image.arrival_time

    def _wait_for_sensor_inputs(self, image: ReceivedImage, timeout: float) -> None:
        deadline = time.monotonic() + timeout - (self._clock() - image.arrival_time)
        while not self._processor.sensor_inputs.poll_inputs(image.message.header) and time.monotonic() < deadline:
            with self._condition:
                self._is_idle = True  # Releases the executor, which delivers the inputs.
                self._condition.notify_all()
                self._condition.wait(SENSOR_POLL_SECONDS)

    def _get_timeout_excess(self) -> float:
        # With frames in the queue, the stream can be judged only up to the frame that was dequeued last.
        now = self._clock()
        judged_time = self._dequeued_arrival_time if self.buffer.peek_queue() else now
        return self._watchdog.get_timeout_excess(judged_time, self._configuration.settings.silence_timeout)

    def _check_timeout(self) -> None:
        """Publish a dead stream's tracks as lost, so that no consumer steers on an old box."""
        if (excess := self._get_timeout_excess()) <= 0:
            return
        now = self._clock()
        watchdog = self._watchdog
        silence_timeout = self._configuration.settings.silence_timeout
        if watchdog.last_arrival_time is None:
            if excess > STARTUP_GRACE_SECONDS:
                self._report_silence(now - watchdog.last_live_time)
            return
        if (silence_seconds := now - watchdog.last_arrival_time) > watchdog.get_timeout(silence_timeout):
            self._report_silence(silence_seconds)
        if now - self._lost_publish_time >= silence_timeout:
            self._lost_publish_time = now
            self._processor.publish_lost_tracks(excess)

    def _report_silence(self, seconds: float) -> None:
        self._diagnostics.report_fault("silence", f"no image on {self._topic} for {seconds:.1f} s")

    def _is_init_ready(self, request: InitRequest) -> bool:
        if not request.nanoseconds:
            image = self.buffer.peek_queue()
            return image is None or image.index > request.latest_index
        return self._is_wait_over(request.nanoseconds, request.deadline)

    def _is_wait_over(self, nanoseconds: int, deadline: float) -> bool:
        """Return whether the frame with this stamp has been processed, or is no longer expected."""
        if not self.buffer.is_stamp_ahead(nanoseconds):
            return True
        return self._clock() >= deadline and not self.buffer.is_stamp_queued(nanoseconds)

    def _process_detections(self) -> None:
        with self._condition:
            ready = [item for item in self._detections if self._is_wait_over(item.nanoseconds, item.deadline)]
            for item in ready:
                self._detections.remove(item)
        for message, nanoseconds, _ in ready:
            try:
                for image in self.buffer.find_frames(nanoseconds)[:1]:
                    detections = [read_detection(detection) for detection in message.detections]
                    if (target := self._processor.add_detections(detections, image.time)) and not self._inits:
                        self._start_track(
                            DEFAULT_ID, target, image, self._decode_frame(image.message), is_detected=True
                        )
            except UserError as error:
                self._diagnostics.report_fault("bad_detections", f"ignored a message of the detector: {error}")

    def _take_ready_init(self) -> tuple[Callable[[], str | None], Reply] | None:
        """Take the first id that has a ready init. Its newest ready init supersedes its older ones."""
        if not self._inits or self._clock() < self._next_init_time:
            return None
        if not (ready := [request for request in self._inits if self._is_init_ready(request)]):
            return None
        newest = next(request for request in reversed(ready) if request.id == ready[0].id)
        for request in self._inits[: self._inits.index(newest)]:
            if request.id == newest.id:
                self._inits.remove(request)
                self._drop_init(request, "a newer init with the same id superseded it")
        self._inits.remove(newest)
        return lambda: self._run_init(newest), newest.future

    def _run_init(self, request: InitRequest) -> str | None:
        image, frame = self._find_readable_frame(request.nanoseconds)
        if isinstance(region := request.region, Box):
            return self._start_track(request.id, Detection(region, request.class_id), image, frame)
        if clicked := self._processor.fusion.find_detection_at(region, image.time):
            for cached in self.buffer.get_cached_frames():
                if cached.time == clicked.stamp:
                    frame = self._decode_frame(cached.message)
                    return self._start_track(request.id, clicked.detection, cached, frame, is_detected=True)
        return self._start_track(request.id, Detection(estimate_box(frame, region), request.class_id), image, frame)

    def _start_track(
        self, id: str, target: Detection, image: ReceivedImage, frame: Frame, is_detected: bool = False
    ) -> str | None:
        since = self._iterate_catch_up_frames(id, image.index, self._clock())
        self._processor.start_track(id, target, frame, image.time, since, is_detected)
        return None if has_texture(frame, target.box) else NO_TEXTURE_WARNING

    def _find_readable_frame(self, nanoseconds: int) -> tuple[ReceivedImage, Frame]:
        for image in self.buffer.find_frames(nanoseconds):
            with suppress(UserError):
                return image, self._decode_frame(image.message)
        condition = "with that stamp" if nanoseconds else "yet"
        raise InputError(f"no readable image has arrived on {self._topic} {condition}")

    def _iterate_catch_up_frames(self, id: str, index: int, init_start_time: float) -> Iterator[tuple[Frame, float]]:
        """Yield the cached frames after `index` to the new track, and process live frames between them."""
        start_time = self._clock()
        if self.buffer.peek_queue() and self._processor.has_other_tracks(id):
            self._next_init_time = start_time + INIT_COOLDOWN_RATIO * (start_time - init_start_time)
        step_count = 0
        while images := self.buffer.get_cached_frames(index):
            elapsed = self._clock() - start_time
            # The first steps are too few to estimate their duration from.
            is_early = step_count == 0 or elapsed < CATCH_UP_SECONDS / 5
            remaining_steps = len(images) if is_early else (CATCH_UP_SECONDS - elapsed) * step_count / elapsed
            image = images[math.ceil(len(images) / max(remaining_steps, 1)) - 1]
            with suppress(UserError):
                yield self._decode_frame(image.message), image.time
            if image is images[-1]:
                return
            index = image.index
            step_count += 1
            self._process_next_frame()
