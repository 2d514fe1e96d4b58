"""Sends a target's position in the autopilot's local frame as FOLLOW_TARGET."""

import math
from collections.abc import Sequence
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from ..errors import InputError
from .settings import MavlinkSettings

MIN_SEND_INTERVAL = 0.09
POSITION_TIMEOUT = 1.5
"""Maximum age in seconds of the autopilot's two position messages, and maximum difference between their times."""
WGS84_SEMI_MAJOR_AXIS = 6378137.0
WGS84_ECCENTRICITY_SQUARED = 6.69437999014e-3
DEGREES_E7 = 1e7
HAS_POSITION_AND_VELOCITY = 0b11
MAX_MAGNITUDE = 1e6
"""Meters, or meters per second. It keeps each field within its type's range."""


def offset_coordinates(latitude: float, longitude: float, north: float, east: float) -> tuple[float, float]:
    """Return the WGS 84 degrees that lie `north` and `east` meters from a point, to first order."""
    factor = 1 - WGS84_ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    normal_radius = WGS84_SEMI_MAJOR_AXIS / math.sqrt(factor)
    meridian_radius = normal_radius * (1 - WGS84_ECCENTRICITY_SQUARED) / factor
    longitude += math.degrees(east / (normal_radius * math.cos(math.radians(latitude))))
    return latitude + math.degrees(north / meridian_radius), (longitude + 180) % 360 - 180


class FollowTargetSender:
    """Adds the target's offset from the vehicle to the vehicle's global position.

    Adding it to the local frame's origin would depend on the autopilot's map projection: PX4's and ArduPilot's differ
    by a meter for each kilometer from the origin.
    """

    def __init__(self, encoder: Any, settings: MavlinkSettings) -> None:
        self._encoder = encoder
        self._settings = settings
        self._positions: dict[str, tuple[float, Any]] = {}
        self._send_time = -math.inf

    def handle_message(self, message: Any, now: float) -> None:
        source = (message.get_srcSystem(), message.get_srcComponent())
        is_position = message.get_type() in ("LOCAL_POSITION_NED", "GLOBAL_POSITION_INT")
        if is_position and source == (self._settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1):
            self._positions[message.get_type()] = (now, message)

    def _get_position(self, message_type: str, now: float) -> Any:
        arrival_time, message = self._positions.get(message_type, (-math.inf, None))
        if now - arrival_time > POSITION_TIMEOUT:
            raise InputError(f"the autopilot of system {self._settings.system_id} does not stream {message_type}")
        return message

    def send_target(
        self, frame_id: str, position: Sequence[float], velocity: Sequence[float], variance: Sequence[float], now: float
    ) -> None:
        """The vectors are east, north and up. Raises `InputError` if the global position cannot be determined."""
        if now - self._send_time < MIN_SEND_INTERVAL:
            return
        if frame_id != self._settings.follow_frame:
            raise InputError(
                f"the target is in frame {frame_id!r}, but follow_frame is {self._settings.follow_frame!r}"
            )
        local = self._get_position("LOCAL_POSITION_NED", now)
        fix = self._get_position("GLOBAL_POSITION_INT", now)
        if not (fix.lat or fix.lon):
            raise InputError("the autopilot has no global position")
        if abs(skew := (fix.time_boot_ms - local.time_boot_ms) / 1000) > POSITION_TIMEOUT:
            raise InputError(f"LOCAL_POSITION_NED and GLOBAL_POSITION_INT are {abs(skew):.1f} s apart")
        east = position[0] - (local.y + skew * local.vy)
        north = position[1] - (local.x + skew * local.vx)
        up = position[2] + (local.z + skew * local.vz)
        deviations = [math.sqrt(abs(value)) for value in variance]
        if not all(abs(value) < MAX_MAGNITUDE for value in (east, north, up, *velocity, *deviations)):
            raise InputError("the position or velocity of the target or the vehicle is out of range")
        latitude, longitude = offset_coordinates(fix.lat / DEGREES_E7, fix.lon / DEGREES_E7, north, east)
        if abs(latitude) > 90:
            raise InputError(f"the target's latitude, {latitude:.1f} degrees, is out of range")
        self._send_time = now
        self._encoder.follow_target_send(
            timestamp=int(1000 * now),
            est_capabilities=HAS_POSITION_AND_VELOCITY,
            lat=round(latitude * DEGREES_E7),
            lon=round(longitude * DEGREES_E7),
            alt=fix.alt / 1000 + up,
            vel=(velocity[1], velocity[0], -velocity[2]),
            acc=(0, 0, 0),
            attitude_q=(1, 0, 0, 0),
            rates=(0, 0, 0),
            position_cov=(deviations[1], deviations[0], deviations[2]),
            custom_state=0,
        )
