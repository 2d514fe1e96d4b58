"""Sends angular rates to a gimbal manager: https://mavlink.io/en/services/gimbal_v2.html."""

import math
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from .settings import MavlinkSettings

COMMAND_TIMEOUT = 0.5
"""Seconds without a rate command until the gimbal is stopped."""
STOP_DURATION = 0.5
"""Seconds for which zero rates are repeated. They are not acknowledged, and a gimbal keeps its last rate."""
CONFIGURE_RETRY_INTERVAL = 1.0
MAX_RATE = 2 * math.pi
LEAVE_UNCHANGED = -1
RELEASE_CONTROL = -3
ALL_GIMBALS = 0
EARTH_FRAME_FLAGS = (
    mavlink.GIMBAL_MANAGER_FLAGS_ROLL_LOCK
    | mavlink.GIMBAL_MANAGER_FLAGS_PITCH_LOCK
    | mavlink.GIMBAL_MANAGER_FLAGS_YAW_LOCK
)


class GimbalManagerClient:
    """Controls the gimbal only while there is a target, so that the operator can aim it otherwise.

    It uses GIMBAL_MANAGER_SET_ATTITUDE, which both PX4 and ArduPilot accept. Times are monotonic seconds.
    """

    def __init__(self, encoder: Any, settings: MavlinkSettings) -> None:
        self._encoder = encoder
        self._settings = settings
        self._manager = (settings.system_id, settings.gimbal_manager_id)
        self._rates = (0.0, 0.0)
        self._command_time = -math.inf
        self._configure_time = -math.inf
        self._active_time: float | None = None
        """When a commanded rate was last sent. None once control is released."""
        self._is_control_granted = False

    def set_rates(self, pitch_down_rate: float, yaw_left_rate: float, now: float) -> None:
        """Take rates in rad/s with the signs of REP 103, which are the opposite of MAVLink's."""
        rates = (-pitch_down_rate, -yaw_left_rate)
        self._rates = rates if all(abs(rate) <= MAX_RATE for rate in rates) else (0.0, 0.0)
        self._command_time = now

    def handle_message(self, message: Any, now: float) -> None:
        if (
            message.get_type() == "COMMAND_ACK"
            and (message.get_srcSystem(), message.get_srcComponent()) == self._manager
            and message.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE
            and message.result == mavlink.MAV_RESULT_ACCEPTED
            and message.target_component in (0, self._settings.component_id)
        ):
            self._is_control_granted = self._active_time is not None

    def send_command(self, has_target: bool, now: float) -> None:
        """Call this periodically."""
        if has_target and now - self._command_time <= COMMAND_TIMEOUT:
            self._active_time = now
            if not self._is_control_granted and now - self._configure_time >= CONFIGURE_RETRY_INTERVAL:
                self._configure_time = now
                self._set_primary_control(self._settings.system_id, self._settings.component_id)
            self._send_rates(*self._rates)
        elif self._active_time is not None:
            self._rates = (0.0, 0.0)
            if now - self._active_time > STOP_DURATION:
                self.release_control()
            else:
                self._send_rates(*self._rates)

    def release_control(self) -> None:
        """Stop the gimbal and give up control, if this client has it."""
        if self._active_time is not None:
            self._send_rates(0.0, 0.0)
            self._set_primary_control(RELEASE_CONTROL, RELEASE_CONTROL)
            self._active_time = None
            self._configure_time = -math.inf
            self._is_control_granted = False

    def _send_rates(self, pitch_rate: float, yaw_rate: float) -> None:
        self._encoder.gimbal_manager_set_attitude_send(
            *self._manager, EARTH_FRAME_FLAGS, ALL_GIMBALS, [math.nan] * 4, 0.0, pitch_rate, yaw_rate
        )

    def _set_primary_control(self, system_id: int, component_id: int) -> None:
        parameters = (system_id, component_id, LEAVE_UNCHANGED, LEAVE_UNCHANGED, 0, 0, ALL_GIMBALS)
        self._encoder.command_long_send(*self._manager, mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, 0, *parameters)
