"""Rate control of a yaw-pitch gimbal. As in a REP 103 Twist, positive yaw turns left and positive pitch down."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..schema import Schema, setting
from .camera import Vector
from .kalman import ConstantVelocityFilter
from .pose import compute_cross_product
from .spatial_tracker import LineOfSight

MAX_LATENCY_SECONDS = 1.0
"""A stamp that is older than this, or in the future, is taken to come from another clock."""
COMMAND_HISTORY_SECONDS = 2 * MAX_LATENCY_SECONDS
MAX_CONTROL_INTERVAL_SECONDS = 0.1
DRIFT_AGILITY = 30.0
"""1/s³: the drift filter's process noise per measurement variance. Low, as this filter is inside the control loop."""
DRIFT_MEMORY_SECONDS = 3.0
INITIAL_DRIFT_VARIANCE = 3000.0
MIN_HORIZONTAL_COMPONENT = 0.1
"""Bounds the yaw rate near the nadir, where the azimuth is undefined."""


@dataclass(frozen=True)
class GimbalSettings(Schema):
    gain: float = setting(6.0, "rad/s of rate per radian of pointing error.", 0, 50)
    max_rate: float = setting(1.5, "Limit of each axis's rate, in rad/s.", 0, 50)
    max_acceleration: float = setting(6.0, "Limit of each axis's acceleration, in rad/s².", 0.01, 1000)
    coast_time: float = setting(3.0, "Seconds of `uncertain` results after which the command is zero.", 0.01, 10)
    input_timeout: float = setting(0.5, "Seconds without a result after which the command is zero.", 0.01, 10)
    command_latency: float = setting(0.0, "Seconds from a command to the gimbal's response.", 0, 0.5)


def _wrap_angle(angle: float) -> float:
    return math.remainder(angle, math.tau)


def _compute_angles(bearing: Vector, line_of_sight: LineOfSight | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pointing error, the camera's angles and the target's rates, each as (yaw, pitch)."""
    x, y, z = bearing
    pitch_error = math.atan2(y, z)
    if line_of_sight is None:
        # With the target as the reference, its motion appears as drift of the camera.
        error = np.array((math.atan2(-x, z), math.atan2(y, math.hypot(x, z))))
        return error, -error, np.zeros(2)
    east, north, up = line_of_sight.direction
    camera_pitch = math.asin(max(-1, min(-up / max(math.hypot(y, z), 1e-6), 1))) - pitch_error
    forward = z * math.cos(camera_pitch) - y * math.sin(camera_pitch)
    yaw_error = math.atan2(-x, max(forward, MIN_HORIZONTAL_COMPONENT))
    camera_yaw = math.atan2(north, east) - math.atan2(-x, forward)
    east_rate, north_rate, up_rate = compute_cross_product(line_of_sight.angular_velocity, line_of_sight.direction)
    horizontal = max(math.hypot(east, north), MIN_HORIZONTAL_COMPONENT)
    rates = np.array(((east * north_rate - north * east_rate) / horizontal**2, -up_rate / horizontal))
    return np.array((yaw_error, pitch_error)), np.array((camera_yaw, camera_pitch)), rates


class GimbalController:
    """Feed-forward of the target's rate and the carrier's drift, plus feedback on the error predicted for now.

    The drift is the part of the camera's rotation that the commands do not explain. All times are seconds on one clock.
    """

    def __init__(self, settings: GimbalSettings | None = None) -> None:
        self.settings = settings or GimbalSettings()
        self._command = np.zeros(2)
        self._history: deque[tuple[float, float, float]] = deque()
        """Times of commands, with the integral of the yaw and pitch commands up to then."""
        self._drift_filter: ConstantVelocityFilter | None = None
        self._coast_filter: ConstantVelocityFilter | None = None
        self._deadline = -math.inf
        self._coast_deadline = -math.inf
        self._direction: Vector | None = None
        self._stamp = 0.0
        self._error = np.zeros(2)
        self._feed_forward = np.zeros(2)
        self._integral_at_stamp = np.zeros(2)

    def _integrate_commands(self, time: float) -> np.ndarray:
        if not self._history:
            return np.zeros(2)
        times, *integrals = np.array(self._history).T
        return np.array([np.interp(time, times, axis) for axis in integrals]) + self._command * max(time - times[-1], 0)

    def _record_error(self, now: float, stamp: float, error: np.ndarray) -> None:
        self._stamp = stamp if 0 <= now - stamp <= MAX_LATENCY_SECONDS else now
        self._error = error
        self._integral_at_stamp = self._integrate_commands(self._stamp - self.settings.command_latency)
        self._deadline = min(now + self.settings.input_timeout, self._coast_deadline)

    def observe_target(self, now: float, stamp: float, bearing: Vector, line_of_sight: LineOfSight | None) -> None:
        """Pass each result whose state is `tracking`. `stamp` is its image's."""
        error, camera_angles, target_rates = _compute_angles(bearing, line_of_sight)
        self._coast_deadline = now + self.settings.coast_time
        self._record_error(now, stamp, error)
        yaw, pitch = camera_angles - self._integral_at_stamp
        drift = self._drift_filter
        # Without a line of sight the filter contains the target's motion, which does not outlast a loss.
        memory_seconds = DRIFT_MEMORY_SECONDS if line_of_sight else self.settings.input_timeout
        has_same_reference = (self._direction is None) == (line_of_sight is None)
        if drift and has_same_reference and self._stamp - drift.time <= memory_seconds:
            drift.update(self._stamp, (drift.position[0] + _wrap_angle(yaw - drift.position[0]), pitch), (1, 1))
        else:
            # Without a line of sight, a large variance would turn the first samples of box noise into a command.
            variance = INITIAL_DRIFT_VARIANCE if line_of_sight else DRIFT_AGILITY
            drift = ConstantVelocityFilter(self._stamp, (yaw, pitch), (1, 1), variance, DRIFT_AGILITY)
        self._drift_filter = drift
        self._coast_filter = None
        self._direction = line_of_sight.direction if line_of_sight else None
        self._feed_forward = target_rates - drift.velocity

    def observe_uncertain_target(self, now: float, stamp: float, bearing: Vector) -> None:
        """Coast: center the tracker's estimate to keep the target in view, and adapt the feed-forward only slowly."""
        line_of_sight = LineOfSight(self._direction, (0, 0, 0)) if self._direction is not None else None
        self._record_error(now, stamp, _compute_angles(bearing, line_of_sight)[0])
        angles = (self._error + self._integral_at_stamp).tolist()
        if self._coast_filter is None:
            self._coast_filter = ConstantVelocityFilter(self._stamp, angles, (1, 1), DRIFT_AGILITY, DRIFT_AGILITY)
            self._coast_filter.velocity = self._feed_forward.tolist()
        else:
            self._coast_filter.update(self._stamp, angles, (1, 1))
            self._feed_forward = np.array(self._coast_filter.velocity)

    def stop(self) -> None:
        """Call when the target is lost: the next command is zero, regardless of the acceleration limit."""
        self._deadline = self._coast_deadline = -math.inf

    def compute_command(self, now: float) -> tuple[float, float]:
        """Return the yaw and pitch rates in rad/s. Call at a steady rate, and send each result to the gimbal."""
        settings = self.settings
        if self._history and now < self._history[-1][0]:  # The clock was reset.
            self._history.clear()
            self._drift_filter = None
            self.stop()
        interval = min(now - self._history[-1][0], MAX_CONTROL_INTERVAL_SECONDS) if self._history else 0.0
        integral = self._integrate_commands(now)
        self._history.append((now, integral[0], integral[1]))
        while self._history[0][0] < now - COMMAND_HISTORY_SECONDS:
            self._history.popleft()
        if now > self._deadline:
            self._command = np.zeros(2)
        else:
            horizon = now + settings.command_latency - self._stamp
            error = self._error + horizon * self._feed_forward - (integral - self._integral_at_stamp)
            # Approach no faster than the acceleration limit can brake, or a large error would overshoot.
            max_feedback = np.sqrt(settings.max_acceleration * abs(error))
            feedback = np.clip(settings.gain * error, -max_feedback, max_feedback)
            rates = np.clip(self._feed_forward + feedback, -settings.max_rate, settings.max_rate)
            max_step = settings.max_acceleration * interval
            self._command = np.clip(rates, self._command - max_step, self._command + max_step)
        return float(self._command[0]), float(self._command[1])
