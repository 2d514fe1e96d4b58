import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siam_tracker_ros.geometry.gimbal import GimbalController, GimbalSettings
from siam_tracker_ros.geometry.pose import Pose, compute_cross_product
from siam_tracker_ros.geometry.spatial_tracker import LineOfSight

INTERVAL = 0.02
rates = st.tuples(st.floats(-0.3, 0.3), st.floats(-0.1, 0.1))


def get_direction(angles):
    return np.array(Pose.from_yaw_pitch((0, 0, 0), *angles).rotate_to_fixed((0, 0, 1)))


def simulate(controller, target_rates=(0, 0), drift=(0, 0), has_pose=True, step_count=200, actuator_steps=0):
    """Run a gimbal whose results are 100 ms late. Return its commands and its final pointing error."""
    angles = [np.array((3.0, 0.5))]
    commands = []
    for step in range(step_count):
        if step >= 5 and step % 2:
            stamp = (step - 5) * INTERVAL
            direction, next_direction = (
                get_direction(np.multiply(target_rates, time) + np.array((3.2, 0.6))) for time in (stamp, stamp + 1e-4)
            )
            bearing = Pose.from_yaw_pitch((0, 0, 0), *angles[step - 5]).rotate_to_camera(direction)
            line_of_sight = LineOfSight(direction, compute_cross_product(direction, next_direction / 1e-4))
            controller.observe_target(step * INTERVAL, stamp, bearing, line_of_sight if has_pose else None)
        commands.append(controller.compute_command(step * INTERVAL))
        angles.append(angles[-1] + INTERVAL * np.add(commands[max(step - actuator_steps, 0)], drift))
    return np.array(commands), np.multiply(target_rates, step_count * INTERVAL) + np.array((3.2, 0.6)) - angles[-1]


@settings(max_examples=12)
@given(rates, rates, st.booleans(), st.sampled_from([0, 3]))
def test_error_vanishes_under_target_motion_and_drift_within_the_limits(target_rates, drift, has_pose, actuator_steps):
    controller = GimbalController(GimbalSettings(max_rate=0.8, max_acceleration=3))
    commands, error = simulate(controller, target_rates, drift, has_pose, actuator_steps=actuator_steps)
    assert abs(error).max() < math.radians(0.2)
    assert abs(commands).max() <= 0.8
    assert abs(np.diff(commands, axis=0)).max() <= 3 * INTERVAL + 1e-9


def test_command_latency_stabilizes_a_slow_gimbal():
    errors = [
        abs(simulate(GimbalController(GimbalSettings(gain=8, command_latency=latency)), actuator_steps=10)[1]).max()
        for latency in (0, 0.2)
    ]
    assert errors[1] < 1e-3 < errors[0]


def test_gimbal_coasts_without_results_and_then_stops():
    controller = GimbalController()
    simulate(controller, target_rates=(0.2, 0))
    assert controller.compute_command(4.4) == pytest.approx((0.2, 0), abs=0.01)
    assert controller.compute_command(4.6) == (0, 0)


def test_uncertain_results_keep_the_target_centered_only_for_the_coast_time():
    controller = GimbalController()
    simulate(controller)
    error = 0.0
    for now in np.arange(4, 6.8, INTERVAL):
        controller.observe_uncertain_target(now, now, (0, math.sin(error), math.cos(error)))
        error += INTERVAL * (0.1 - controller.compute_command(now)[1])
    assert abs(error) < 0.002
    controller.observe_uncertain_target(7.1, 7.1, (0, 0.1, 1))
    assert controller.compute_command(7.1) == (0, 0)


def test_lost_target_or_clock_reset_gives_zero_at_once():
    stopped, reset = GimbalController(), GimbalController()
    for controller in (stopped, reset):
        assert simulate(controller, target_rates=(0.3, 0))[0][-1, 0] > 0.25
    stopped.stop()
    assert stopped.compute_command(4) == reset.compute_command(1) == (0, 0)


def test_target_at_the_nadir_gives_a_bounded_command():
    controller = GimbalController()
    for step in range(20):
        controller.observe_target(step * INTERVAL, step * INTERVAL, (0, 0, 1), LineOfSight((0, 0, -1), (0.1, 0, 0)))
        assert max(map(abs, controller.compute_command(step * INTERVAL))) <= 1.5
