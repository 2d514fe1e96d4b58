"""A camera component that serves MAVLink's tracking commands: https://mavlink.io/en/services/camera.html."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from pymavlink.dialects.v20 import common as mavlink

from ..tracking.track import Box, State
from .settings import MavlinkSettings
from .tracker_state import TrackerState

HEARTBEAT_INTERVAL = 1.0
DEFAULT_STATUS_INTERVAL = 0.2
DISCOVERY_TIMEOUT = 5.0
"""Seconds that the first heartbeat waits for the tracker, because a ground station reads the capabilities only once."""
REQUEST_TIMEOUT = 5.0
RETRANSMISSION_WINDOW = 5.0
"""Seconds in which an identical command is a retransmission. Senders do not reliably increment `confirmation`."""
STATUS_TEXT_LENGTH = 50
NAME_LENGTH = 32
STATUS_COASTING = 8
"""CAMERA_TRACKING_STATUS_FLAGS_COASTING, which older versions of pymavlink lack."""

_STATUS_FLAGS = {
    None: mavlink.CAMERA_TRACKING_STATUS_FLAGS_IDLE,
    State.TRACKING: mavlink.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
    State.UNCERTAIN: mavlink.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE | STATUS_COASTING,
    State.LOST: mavlink.CAMERA_TRACKING_STATUS_FLAGS_ERROR,
}
_TRACKING_COMMANDS = {
    mavlink.MAV_CMD_CAMERA_TRACK_POINT: (2, 3),
    mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE: (4, 4),
    mavlink.MAV_CMD_CAMERA_STOP_TRACKING: (0, 0),
}
"""For each command: the number of leading parameters that are coordinates, and the index of the camera id."""
_LEGACY_REQUESTS = {
    mavlink.MAV_CMD_REQUEST_CAMERA_INFORMATION: mavlink.MAVLINK_MSG_ID_CAMERA_INFORMATION,
    mavlink.MAV_CMD_REQUEST_CAMERA_SETTINGS: mavlink.MAVLINK_MSG_ID_CAMERA_SETTINGS,
    mavlink.MAV_CMD_REQUEST_CAMERA_CAPTURE_STATUS: mavlink.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS,
}

OnDone = Callable[[str], None]
"""Receives the reason for a failure, or an empty string."""


class TrackerClient(Protocol):
    """Coordinates are pixels, and `nanoseconds` is the stamp of the frame that they refer to."""

    def is_available(self) -> bool: ...
    def supports_points(self) -> bool: ...
    def init_box(self, box: Box, nanoseconds: int, on_done: OnDone) -> None: ...
    def init_point(self, point: tuple[float, float], nanoseconds: int, on_done: OnDone) -> None: ...
    def reset_tracks(self, on_done: OnDone) -> None: ...


@dataclass(frozen=True)
class Command:
    id: int
    sender: tuple[int, int]
    """System id and component id."""
    coordinates: tuple[float, ...] = ()
    """Normalized x and y, alternating."""


@dataclass(frozen=True)
class _Request:
    command: Command
    arrival_time: float
    submit: Callable[[OnDone], None]


class Camera:
    """Times are seconds on the monotonic clock.

    The tracker gets one request at a time, so that a stop cannot overtake the init before it.
    """

    def __init__(
        self, encoder: Any, settings: MavlinkSettings, client: TrackerClient, tracker: TrackerState, now: float
    ) -> None:
        self._encoder = encoder
        self._settings = settings
        self._client = client
        self._tracker = tracker
        self._start_time = now
        self._heartbeat_time = -math.inf
        self._status_time = -math.inf
        self._status_interval = DEFAULT_STATUS_INTERVAL
        self._is_status_requested = False
        self._reported_state: State | None = None
        self._active_request: _Request | None = None
        self._queued_request: _Request | None = None
        self._accepted_request: _Request | None = None
        self._is_stop_unconfirmed = False
        self._status_text_id = 0

    def get_target_state(self, now: float) -> State | None:
        """Return the state for control outputs: None from a stop command on, even if the tracker has not obeyed it."""
        if self._tracker.get_state(now) is None and not self._active_request:
            self._is_stop_unconfirmed = False
        return None if self._is_stop_unconfirmed else self._tracker.get_state(now)

    def run_periodic_tasks(self, now: float) -> None:
        if now - self._heartbeat_time >= HEARTBEAT_INTERVAL and self._is_discovery_complete(now):
            self._heartbeat_time = now
            self._encoder.heartbeat_send(
                mavlink.MAV_TYPE_CAMERA, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
            )
        if (request := self._active_request) and now - request.arrival_time > REQUEST_TIMEOUT:
            self._finish_request(request, f"the tracker did not respond within {REQUEST_TIMEOUT:g} s")
        has_status = self._is_status_requested or self._tracker.get_state(now) or self._reported_state
        if has_status and self._status_interval and now - self._status_time >= self._status_interval:
            self._status_time = max(self._status_time + self._status_interval, now - self._status_interval / 2)
            self._send_tracking_status(now)

    def _is_discovery_complete(self, now: float) -> bool:
        client = self._client
        return now - self._start_time > DISCOVERY_TIMEOUT or (client.is_available() and client.supports_points())

    def handle_message(self, message: Any, now: float) -> None:
        if message.get_type() == "COMMAND_LONG":
            fifth_parameter = message.param5
        elif message.get_type() == "COMMAND_INT":
            fifth_parameter = 0 if message.x == 2**31 - 1 else message.x  # INT32_MAX means unset.
        else:
            return
        own_ids = (0, self._settings.component_id)
        if message.target_system not in (0, self._settings.system_id) or message.target_component not in own_ids:
            return
        parameters = (message.param1, message.param2, message.param3, message.param4, fifth_parameter)
        sender = (message.get_srcSystem(), message.get_srcComponent())
        if message.command in _TRACKING_COMMANDS:
            coordinate_count, camera_id_index = _TRACKING_COMMANDS[message.command]
            camera_id = parameters[camera_id_index]
            if message.target_component or math.isnan(camera_id) or camera_id in own_ids:
                self._handle_tracking_command(Command(message.command, sender, parameters[:coordinate_count]), now)
            return
        command = Command(message.command, sender)
        result = self._handle_request(command, parameters, now)
        # Another component may serve a broadcast command, so only one that is addressed to the camera is rejected.
        if result is not None and message.target_component:
            self._acknowledge(command, result)

    def _handle_request(self, command: Command, parameters: tuple[float, ...], now: float) -> int | None:
        """Serve and acknowledge a request for messages, or return the result to reject it with."""
        if command.id == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            message_id, microseconds = parameters[:2]
            if message_id != mavlink.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS or not math.isfinite(microseconds):
                return mavlink.MAV_RESULT_DENIED
            self._is_status_requested = True
            self._status_interval = 0.0 if microseconds < 0 else microseconds / 1e6 or DEFAULT_STATUS_INTERVAL
            self._status_time = -math.inf
            self._acknowledge(command, mavlink.MAV_RESULT_ACCEPTED)
            return None
        if command.id != mavlink.MAV_CMD_REQUEST_MESSAGE and command.id not in _LEGACY_REQUESTS:
            return mavlink.MAV_RESULT_UNSUPPORTED
        senders = {
            mavlink.MAVLINK_MSG_ID_CAMERA_INFORMATION: self._send_information,
            mavlink.MAVLINK_MSG_ID_CAMERA_SETTINGS: self._send_settings,
            mavlink.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS: self._send_capture_status,
            mavlink.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: self._send_tracking_status,
        }
        if not (send_message := senders.get(_LEGACY_REQUESTS.get(command.id, parameters[0]))):
            return mavlink.MAV_RESULT_DENIED
        self._acknowledge(command, mavlink.MAV_RESULT_ACCEPTED)
        send_message(now)
        return None

    def _handle_tracking_command(self, command: Command, now: float) -> None:
        if command.id == mavlink.MAV_CMD_CAMERA_STOP_TRACKING:
            self._is_stop_unconfirmed = True
        if (pending := self._queued_request or self._active_request) and pending.command == command:
            self._acknowledge(command, mavlink.MAV_RESULT_IN_PROGRESS)
        elif not pending and self._is_retransmission(command, now):
            # A second init would use a later frame, in which the coordinates may be on another object.
            self._acknowledge(command, mavlink.MAV_RESULT_ACCEPTED)
        elif rejection := self._find_rejection(command, now):
            self._acknowledge(command, *rejection)
        else:
            if self._queued_request:
                self._acknowledge(self._queued_request.command, mavlink.MAV_RESULT_FAILED)
            self._queued_request = _Request(command, now, self._prepare_call(command, now))
            self._submit_queued_request()

    def _is_retransmission(self, command: Command, now: float) -> bool:
        accepted = self._accepted_request
        return (
            accepted is not None
            and accepted.command == command
            and now - accepted.arrival_time <= RETRANSMISSION_WINDOW
            and self.get_target_state(now) is not None
        )

    def _find_rejection(self, command: Command, now: float) -> tuple[int, str] | None:
        if not all(0 <= coordinate <= 1 for coordinate in command.coordinates):
            return mavlink.MAV_RESULT_DENIED, "coordinates must lie between 0 and 1"
        if not self._client.is_available():
            return mavlink.MAV_RESULT_TEMPORARILY_REJECTED, "the tracker node is not running"
        if command.id == mavlink.MAV_CMD_CAMERA_TRACK_POINT and not self._client.supports_points():
            return mavlink.MAV_RESULT_UNSUPPORTED, "the tracker accepts only rectangles"
        if command.coordinates and not (self._tracker.image_size and self._tracker.is_running(now)):
            return mavlink.MAV_RESULT_TEMPORARILY_REJECTED, "the tracker receives no images"
        return None

    def _prepare_call(self, command: Command, now: float) -> Callable[[OnDone], None]:
        if command.id == mavlink.MAV_CMD_CAMERA_STOP_TRACKING:
            return self._client.reset_tracks
        assert self._tracker.image_size
        width, height = self._tracker.image_size
        x_values = sorted(width * x for x in command.coordinates[0::2])
        y_values = sorted(height * y for y in command.coordinates[1::2])
        nanoseconds = self._tracker.find_stamp(now - self._settings.video_latency)
        if command.id == mavlink.MAV_CMD_CAMERA_TRACK_POINT:
            return partial(self._client.init_point, (x_values[0], y_values[0]), nanoseconds)
        box = Box(x_values[0], y_values[0], x_values[1] - x_values[0], y_values[1] - y_values[0])
        return partial(self._client.init_box, box, nanoseconds)

    def _submit_queued_request(self) -> None:
        if (request := self._queued_request) and not self._active_request:
            self._queued_request = None
            self._active_request = request
            request.submit(partial(self._finish_request, request))

    def _finish_request(self, request: _Request, failure: str) -> None:
        if request is not self._active_request:
            return  # It has timed out.
        self._active_request = None
        is_started = bool(request.command.coordinates) and not failure
        self._accepted_request = request if is_started else None
        if is_started and not self._queued_request:
            self._is_stop_unconfirmed = False
        result = mavlink.MAV_RESULT_FAILED if failure else mavlink.MAV_RESULT_ACCEPTED
        self._acknowledge(request.command, result, failure)
        self._submit_queued_request()

    def _acknowledge(self, command: Command, result: int, reason: str = "") -> None:
        self._encoder.command_ack_send(command.id, result, 0, 0, *command.sender)
        if reason:
            self._send_status_text(f"Tracking: {reason}".encode())

    def _send_status_text(self, text: bytes) -> None:
        """Send `text` in chunks. The last one must be shorter than the field, and is empty if need be."""
        self._status_text_id = self._status_text_id % 0xFFFF + 1
        text_id = self._status_text_id if len(text) > STATUS_TEXT_LENGTH else 0
        starts = range(0, len(text) + 1, STATUS_TEXT_LENGTH) if text_id else [0]
        for chunk_index, start in enumerate(starts):
            chunk = text[start : start + STATUS_TEXT_LENGTH]
            self._encoder.statustext_send(mavlink.MAV_SEVERITY_WARNING, chunk, text_id, chunk_index)

    def _get_boot_milliseconds(self, now: float) -> int:
        return int(1000 * (now - self._start_time)) % 2**32

    def _send_information(self, now: float) -> None:
        flags = mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE
        if self._client.supports_points():
            flags |= mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT
        width, height = self._tracker.image_size or (0, 0)
        self._encoder.camera_information_send(
            time_boot_ms=self._get_boot_milliseconds(now),
            vendor_name=b"siam_tracker_ros".ljust(NAME_LENGTH, b"\0"),
            model_name=b"Tracker".ljust(NAME_LENGTH, b"\0"),
            firmware_version=0,
            focal_length=math.nan,
            sensor_size_h=math.nan,
            sensor_size_v=math.nan,
            resolution_h=width,
            resolution_v=height,
            lens_id=0,
            flags=flags,
            cam_definition_version=0,
            cam_definition_uri=b"",
        )

    def _send_settings(self, now: float) -> None:
        self._encoder.camera_settings_send(
            self._get_boot_milliseconds(now), mavlink.CAMERA_MODE_VIDEO, math.nan, math.nan
        )

    def _send_capture_status(self, now: float) -> None:
        self._encoder.camera_capture_status_send(self._get_boot_milliseconds(now), 0, 0, 0.0, 0, 0.0)

    def _send_tracking_status(self, now: float) -> None:
        state = self._reported_state = self._tracker.get_state(now)
        box, image_size = self._tracker.box, self._tracker.image_size
        geometry = [math.nan] * 7
        target_data = 0
        if state in (State.TRACKING, State.UNCERTAIN) and box and image_size:
            width, height = image_size
            left, top, right, bottom = box.x, box.y, box.x + box.w, box.y + box.h
            center = ((left + right) / 2 / width, (top + bottom) / 2 / height)
            corners = (left / width, top / height, right / width, bottom / height)
            radius = max(box.w, box.h) / 2 / width
            geometry = [min(max(value, 0.0), 1.0) for value in (*center, radius, *corners)]
            target_data = mavlink.CAMERA_TRACKING_TARGET_DATA_IN_STATUS
        mode = mavlink.CAMERA_TRACKING_MODE_RECTANGLE if state else mavlink.CAMERA_TRACKING_MODE_NONE
        self._encoder.camera_tracking_image_status_send(_STATUS_FLAGS[state], mode, target_data, *geometry)
