"""FOLLOW_TARGET and the gimbal."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common as mavlink
from support.mavlink import AUTOPILOT, create_positions, transmit_message

from siam_tracker_ros.errors import InputError, SettingsError
from siam_tracker_ros.mavlink.follow_target import FollowTargetSender, offset_coordinates
from siam_tracker_ros.mavlink.gimbal import GimbalManagerClient
from siam_tracker_ros.mavlink.settings import MavlinkSettings

TARGET = {"frame_id": "map", "position": (30, 1100, 0), "velocity": (1, 2, 3), "variance": (4, 9, 16), "now": 1.0}


def convert_to_earth_centered(latitude, longitude):
    latitude, longitude = math.radians(latitude), math.radians(longitude)
    major, minor = 6378137.0, 6356752.314245
    radius = major**2 / math.hypot(major * math.cos(latitude), minor * math.sin(latitude))
    horizontal = radius * math.cos(latitude)
    vertical = radius * (minor / major) ** 2 * math.sin(latitude)
    return np.array([horizontal * math.cos(longitude), horizontal * math.sin(longitude), vertical])


@given(st.floats(-75, 75), st.floats(-180, 180), st.floats(-300, 300), st.floats(-300, 300))
def test_offset_coordinates_agrees_with_the_tangent_plane_within_10_cm(latitude, longitude, north, east):
    result = offset_coordinates(latitude, longitude, north, east)
    difference = convert_to_earth_centered(*result) - convert_to_earth_centered(latitude, longitude)
    phi, lam = math.radians(latitude), math.radians(longitude)
    north_axis = (-math.sin(phi) * math.cos(lam), -math.sin(phi) * math.sin(lam), math.cos(phi))
    east_axis = (-math.sin(lam), math.cos(lam), 0)
    assert (difference @ north_axis, difference @ east_axis) == pytest.approx((north, east), abs=0.1)
    assert -180 <= result[1] <= 180


def create_sender(peer, source=AUTOPILOT, **positions):
    sender = FollowTargetSender(peer.create_encoder(), MavlinkSettings())
    for message in create_positions(**positions):
        sender.handle_message(transmit_message(message, source), 0.0)
    return sender


def test_follow_target_is_relative_to_the_vehicle_in_north_east_down(peer):
    sender = create_sender(peer, local=(995, 10, -40), velocity=(10, 0, 0), skew_milliseconds=500)
    sender.send_target(**TARGET)
    sender.send_target(**TARGET | {"now": 1.03})
    (message,) = peer.pop_messages("FOLLOW_TARGET")
    # At 47 degrees, one degree is 111,171 m to the north and 76,056 m to the east.
    assert (message.lat / 1e7, message.lon / 1e7) == pytest.approx((47 + 100 / 111171, 8 + 20 / 76056), abs=2e-7)
    assert (message.alt, message.vel, message.position_cov) == (460, [2, 1, -3], [3, 2, 4])


@pytest.mark.parametrize(
    ("positions", "target", "expected"),
    [
        ({"source": (2, 1)}, {}, "does not stream"),
        ({}, {"now": 2.0}, "does not stream"),
        ({"degrees": (0, 0)}, {}, "no global position"),
        ({"skew_milliseconds": -9000}, {}, "apart"),
        ({"local": (math.nan, 0, 0)}, {}, "out of range"),
        ({}, {"velocity": (math.inf, 0, 0)}, "out of range"),
        ({}, {"frame_id": "odom"}, "follow_frame"),
    ],
)
def test_follow_target_without_a_valid_reference_is_not_sent(peer, positions, target, expected):
    with pytest.raises(InputError, match=expected):
        create_sender(peer, **positions).send_target(**TARGET | target)
    assert peer.messages == []


def test_follow_system_id_equal_to_the_vehicles_is_rejected():
    with pytest.raises(SettingsError, match="must differ"):
        MavlinkSettings(follow_target=True, system_id=200)


def pop_rates(peer):
    messages = peer.pop_messages("GIMBAL_MANAGER_SET_ATTITUDE")
    assert all(math.isnan(value) for message in messages for value in message.q)
    return [(message.angular_velocity_y, message.angular_velocity_z) for message in messages]


def pop_primary_controllers(peer):
    return [(message.param1, message.param2) for message in peer.pop_messages("COMMAND_LONG")]


@pytest.fixture
def gimbal(peer):
    return GimbalManagerClient(peer.create_encoder(), MavlinkSettings())


def test_gimbal_without_a_target_is_left_to_the_operator(peer, gimbal):
    gimbal.set_rates(0.0, 0.0, 0.0)
    gimbal.send_command(False, 0.0)
    gimbal.release_control()
    assert peer.messages == []


def test_gimbal_requests_control_until_granted_and_negates_the_rates(peer, gimbal):
    for second in range(4):
        if second == 2:
            ack = mavlink.MAVLink_command_ack_message(mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, 0)
            gimbal.handle_message(transmit_message(ack, AUTOPILOT), second)
        gimbal.set_rates(0.25, -0.5, second)
        gimbal.send_command(True, second)
    assert pop_rates(peer) == [(-0.25, 0.5)] * 4
    assert pop_primary_controllers(peer) == [(1, 100)] * 2


@pytest.mark.parametrize(("has_target", "moving_count"), [(False, 1), (True, 5)], ids=["lost", "commands end"])
def test_gimbal_stops_repeatedly_and_is_then_released(peer, gimbal, has_target, moving_count):
    gimbal.set_rates(0.25, 0.25, 0.0)
    gimbal.send_command(True, 0.0)
    for step in range(1, 40):
        gimbal.send_command(has_target, step / 8)
    assert pop_rates(peer) == [(-0.25, -0.25)] * moving_count + [(0, 0)] * 5
    assert pop_primary_controllers(peer) == [(1, 100), (-3, -3)]


@pytest.mark.parametrize("rate", [math.nan, math.inf, 90.0])
def test_gimbal_rate_out_of_range_becomes_zero(peer, gimbal, rate):
    gimbal.set_rates(rate, 0.25, 0.0)
    gimbal.send_command(True, 0.0)
    assert pop_rates(peer) == [(0, 0)]
