import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common as mavlink
from support.mavlink import CAMERA, GROUND_STATION, Peer, create_command, transmit_message

from siam_tracker_ros.mavlink.camera import Camera
from siam_tracker_ros.mavlink.settings import MavlinkSettings
from siam_tracker_ros.mavlink.tracker_state import TrackerState
from siam_tracker_ros.tracking.track import Box, State

POINT = (mavlink.MAV_CMD_CAMERA_TRACK_POINT, 0.25, 0.5, 0.1)
RECTANGLE = (mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE, 0.25, 0.25, 0.5, 0.75)
STOP = (mavlink.MAV_CMD_CAMERA_STOP_TRACKING,)
STATUS_ID = mavlink.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS
ACCEPTED = mavlink.MAV_RESULT_ACCEPTED
BOX = Box(160, 90, 160, 180)
FRAME_NANOSECONDS = 100_000_000


class Bridge:
    """A `Camera` on a manual clock at 10 frames a second. It is also the camera's `TrackerClient`."""

    def __init__(self, frame_count=20, **settings):
        self.peer = Peer()
        self.tracker = TrackerState()
        self.tracker.image_size = (640, 360)
        self.calls = []
        self.callbacks = []
        self.has_tracker = True
        self.has_point_service = True
        self.frame_index = 0
        self.camera = Camera(self.peer.create_encoder(), MavlinkSettings(**settings), self, self.tracker, 0.0)
        self.run_frames(frame_count)

    @property
    def now(self):
        return self.frame_index / 10

    def run_frames(self, count, state=None, box=BOX, has_output=True):
        for _ in range(count):
            self.frame_index += 1
            if has_output:
                self.tracker.add_frame(self.now, self.frame_index * FRAME_NANOSECONDS, state, box if state else None)
            self.camera.run_periodic_tasks(self.now)

    def send_command(self, *command, **options):
        self.camera.handle_message(transmit_message(create_command(*command, **options)), self.now)
        return self.pop_results()

    def complete_call(self, failure=""):
        self.callbacks.pop(0)(failure)
        return self.pop_results()

    def pop_results(self):
        return [ack.result for ack in self.peer.pop_messages("COMMAND_ACK")]

    def pop_statuses(self):
        return self.peer.pop_messages("CAMERA_TRACKING_IMAGE_STATUS")

    def is_available(self):
        return self.has_tracker

    def supports_points(self):
        return self.has_point_service

    def init_box(self, geometry, nanoseconds, on_done):
        self.calls.append((geometry, nanoseconds // FRAME_NANOSECONDS))
        self.callbacks.append(on_done)

    init_point = init_box

    def reset_tracks(self, on_done):
        self.calls.append("reset")
        self.callbacks.append(on_done)


@pytest.fixture
def bridge():
    return Bridge()


@pytest.mark.parametrize(
    ("command", "expected"),
    [(RECTANGLE, BOX), ((RECTANGLE[0], 0.5, 0.75, 0.25, 0.25), BOX), (POINT, (160, 180))],
    ids=["rectangle", "swapped corners", "point"],
)
def test_init_is_in_pixels_back_dated_and_acknowledged_after_the_tracker_responds(command, expected):
    bridge = Bridge(video_latency=0.5)
    assert bridge.send_command(*command) == []
    assert bridge.calls == [(expected, 15)]
    bridge.callbacks[0]("")
    (ack,) = bridge.peer.pop_messages("COMMAND_ACK")
    assert (ack.command, ack.result, ack.target_system, ack.target_component) == (command[0], ACCEPTED, *GROUND_STATION)


def test_command_int_starts_a_track(bridge):
    message = mavlink.MAVLink_command_int_message(1, 0, 0, RECTANGLE[0], 0, 0, *RECTANGLE[1:], 2**31 - 1, 0, 0)
    bridge.camera.handle_message(transmit_message(message), bridge.now)
    assert bridge.calls == [(BOX, 20)]


@pytest.mark.parametrize("length", [1, 40, 41, 90, 130])
def test_rejection_by_the_tracker_reaches_the_operator_in_full(bridge, length):
    bridge.send_command(*RECTANGLE)
    assert bridge.complete_call("x" * length) == [mavlink.MAV_RESULT_FAILED]
    chunks = bridge.peer.pop_messages("STATUSTEXT")
    assert "".join(chunk.text for chunk in chunks) == "Tracking: " + "x" * length
    assert [chunk.chunk_seq for chunk in chunks] == list(range(len(chunks)))
    assert (chunks[0].id == 0) if len(chunks) == 1 else (chunks[0].id and len(chunks[-1].text) < 50)


@pytest.mark.parametrize("value", [math.nan, math.inf, -0.1, 1.1, 320])
def test_coordinate_out_of_range_is_denied(bridge, value):
    assert bridge.send_command(*RECTANGLE[:-1], value) == [mavlink.MAV_RESULT_DENIED]
    assert bridge.calls == []


def test_retransmission_does_not_init_again_on_a_later_frame(bridge):
    bridge.send_command(*RECTANGLE)
    assert bridge.send_command(*RECTANGLE) == [mavlink.MAV_RESULT_IN_PROGRESS]
    bridge.complete_call()
    bridge.run_frames(12, State.TRACKING)
    assert bridge.send_command(*RECTANGLE) == [ACCEPTED]
    assert len(bridge.calls) == 1
    bridge.run_frames(50, State.TRACKING)
    bridge.send_command(*RECTANGLE)
    assert len(bridge.calls) == 2


def test_stop_waits_for_a_pending_init_and_disables_control_at_once(bridge):
    bridge.run_frames(1, State.TRACKING)
    bridge.send_command(*RECTANGLE)
    bridge.send_command(*STOP)
    assert bridge.calls == [(BOX, 21)]
    assert bridge.camera.get_target_state(bridge.now) is None
    assert bridge.complete_call() == [ACCEPTED]
    assert bridge.camera.get_target_state(bridge.now) is None
    assert bridge.calls[-1] == "reset"
    assert bridge.complete_call() == [ACCEPTED]

    bridge.send_command(*RECTANGLE)
    bridge.complete_call()
    assert bridge.camera.get_target_state(bridge.now) is State.TRACKING


def test_stop_that_the_tracker_ignores_times_out_and_keeps_control_disabled(bridge):
    bridge.run_frames(1, State.TRACKING)
    bridge.send_command(*STOP)
    bridge.run_frames(52, State.TRACKING)
    assert bridge.pop_results() == [mavlink.MAV_RESULT_FAILED]
    assert bridge.complete_call() == []
    assert bridge.camera.get_target_state(bridge.now) is None


def test_init_without_images_or_tracker_is_temporarily_rejected(bridge):
    bridge.has_tracker = False
    assert bridge.send_command(*RECTANGLE) == [mavlink.MAV_RESULT_TEMPORARILY_REJECTED]
    bridge.has_tracker = True
    bridge.run_frames(21, has_output=False)
    assert bridge.send_command(*RECTANGLE) == [mavlink.MAV_RESULT_TEMPORARILY_REJECTED]
    assert bridge.calls == []


@pytest.mark.parametrize(
    ("command", "target"),
    [
        (RECTANGLE, (2, 100)),
        (RECTANGLE, (1, 101)),
        (STOP, (1, 1)),
        ((*RECTANGLE, 101), (1, 0)),
        ((mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1), (1, 0)),
        ((mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_ATTITUDE, 1000), (0, 0)),
        ((mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION), (1, 0)),
    ],
)
def test_command_for_another_component_gets_no_response(bridge, command, target):
    bridge.peer.messages.clear()
    assert bridge.send_command(*command, target=target) == []
    assert bridge.peer.messages == bridge.calls == []


def test_unknown_command_for_the_camera_is_unsupported(bridge):
    assert bridge.send_command(mavlink.MAV_CMD_IMAGE_START_CAPTURE) == [mavlink.MAV_RESULT_UNSUPPORTED]


@pytest.mark.parametrize("command", [(mavlink.MAV_CMD_REQUEST_MESSAGE, 259), (521, 1)], ids=["current", "legacy"])
@pytest.mark.parametrize(("has_point_service", "expected_flags"), [(True, 1536), (False, 1024)])
def test_information_advertises_points_only_with_the_service(bridge, command, has_point_service, expected_flags):
    bridge.has_point_service = has_point_service
    assert bridge.send_command(*command) == [ACCEPTED]
    (information,) = bridge.peer.pop_messages("CAMERA_INFORMATION")
    assert (information.flags, information.resolution_h, information.resolution_v) == (expected_flags, 640, 360)
    assert bridge.send_command(*POINT) == ([] if has_point_service else [mavlink.MAV_RESULT_UNSUPPORTED])


def test_heartbeat_waits_for_the_tracker_until_the_discovery_timeout():
    bridge = Bridge(frame_count=0)
    bridge.has_tracker = False
    bridge.run_frames(50)
    assert bridge.peer.messages == []
    bridge.run_frames(30)
    assert [message.type for message in bridge.peer.pop_messages("HEARTBEAT")] == [mavlink.MAV_TYPE_CAMERA] * 3


def test_status_follows_the_requested_interval(bridge):
    assert bridge.pop_statuses() == []
    assert bridge.send_command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, STATUS_ID, 500_000) == [ACCEPTED]
    bridge.run_frames(100)
    assert len(bridge.pop_statuses()) == pytest.approx(20, abs=1)
    bridge.send_command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, STATUS_ID, -1)
    bridge.run_frames(100, State.TRACKING)
    assert bridge.pop_statuses() == []


@pytest.mark.parametrize(
    ("state", "has_output", "expected_flags"),
    [(State.TRACKING, True, 1), (State.UNCERTAIN, True, 9), (State.LOST, True, 2), (None, True, 0), (None, False, 2)],
    ids=["tracking", "uncertain", "lost", "ended", "tracker stopped"],
)
def test_status_has_a_clipped_rectangle_only_while_the_target_is_visible(bridge, state, has_output, expected_flags):
    bridge.run_frames(5, State.TRACKING)
    bridge.run_frames(25, state, Box(-20, 90, 340, 180), has_output)
    status = bridge.pop_statuses()[-1]
    corners = (status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y)
    assert status.tracking_status == expected_flags
    assert corners == pytest.approx((0, 0.25, 0.5, 0.75) if expected_flags & 1 else [math.nan] * 4, nan_ok=True)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([POINT[0], RECTANGLE[0], STOP[0], 511, 512, 521, 522, 527, 0, 65535]),
            st.lists(st.floats(width=32) | st.sampled_from([0.25, 0.5, 259, 275]), min_size=5, max_size=5),
            st.booleans(),
        ),
        max_size=12,
    )
)
def test_every_command_for_the_camera_is_acknowledged_once(steps):
    bridge = Bridge()
    results = []
    for command_id, parameters, completes_call in steps:
        results += bridge.send_command(command_id, *parameters, target=CAMERA)
        bridge.run_frames(1, State.TRACKING)
        if completes_call and bridge.callbacks:
            results += bridge.complete_call()
    while bridge.callbacks:
        results += bridge.complete_call()
    assert len(results) == len(steps)
