import os
import queue
import socket
import sys
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v10 import common as mavlink_1
from pymavlink.dialects.v20 import common as mavlink
from support.mavlink import create_command, encode_message, find_free_port

from siam_tracker_ros.errors import SettingsError
from siam_tracker_ros.mavlink import link as link_module
from siam_tracker_ros.mavlink.framing import FrameParser
from siam_tracker_ros.mavlink.link import Link, validate_address

TIMEOUT_SECONDS = 20
COMMAND_ID = mavlink.MAV_CMD_CAMERA_TRACK_POINT
FRAME = encode_message(create_command(COMMAND_ID, 0.5, 0.5))


@given(
    st.lists(st.binary(max_size=40) | st.integers(1, len(FRAME) - 3).map(lambda n: FRAME[:n]), max_size=6), st.data()
)
def test_parser_recovers_every_frame_between_garbage_and_truncated_frames(gaps, data):
    stream = b"".join(gap + FRAME for gap in gaps)
    split = data.draw(st.integers(0, len(stream)))
    parser = FrameParser()
    chunks = [(stream[:split], 0.0), (stream[split:], 0.1), (b"", 0.5)]
    messages = [message for chunk in chunks for message in parser.parse_messages(*chunk)]
    assert [message.command for message in messages] == [COMMAND_ID] * len(gaps)


def test_parser_accepts_version_1_and_signed_frames_byte_by_byte():
    old_frame = mavlink_1.MAVLink_command_long_message(1, 100, 7, *[0] * 8).pack(mavlink_1.MAVLink(None))
    signer = mavlink.MAVLink(None)
    signer.signing.secret_key = bytes(32)
    signer.signing.sign_outgoing = True
    stream = old_frame + create_command(8).pack(signer) + FRAME
    parser = FrameParser()
    messages = [parser.parse_messages(bytes([byte]), index / 960) for index, byte in enumerate(stream)]
    assert [message.command for batch in messages for message in batch] == [7, 8, COMMAND_ID]


@pytest.mark.parametrize(
    "address", ["", "14550", "udpin:14550:", "udp://127.0.0.1:14550", "tcp:localhost:70000", "a.tlog", sys.executable]
)
def test_address_that_is_not_a_link_is_rejected(address):
    with pytest.raises(SettingsError, match="connection must be"):
        validate_address(address)


@contextmanager
def open_link(address):
    messages, failures = queue.Queue(), queue.Queue()
    with closing(Link(address, messages.put, failures.put)) as link:
        yield link, messages, failures


def test_tcp_link_connects_late_and_reconnects_after_the_peer_closes(monkeypatch):
    monkeypatch.setattr(link_module, "RECONNECT_INTERVAL", 0.05)
    port = find_free_port(socket.SOCK_STREAM)
    with open_link(f"tcp:127.0.0.1:{port}") as (link, messages, failures):
        assert f"tcp:127.0.0.1:{port}" in failures.get(timeout=TIMEOUT_SECONDS)
        link.write(b"discarded")
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(TIMEOUT_SECONDS)
            for _ in range(2):
                with server.accept()[0] as connection:
                    connection.settimeout(TIMEOUT_SECONDS)
                    connection.sendall(FRAME)
                    assert messages.get(timeout=TIMEOUT_SECONDS).command == COMMAND_ID
                    link.write(FRAME)
                    assert connection.recv(1000) == FRAME


def test_serial_link_exchanges_frames_and_reports_a_removed_device():
    controller, device = os.openpty()
    with open_link(f"{os.ttyname(device)},57600") as (link, messages, failures):
        for _ in range(20 * TIMEOUT_SECONDS):  # Opening the port discards its earlier input.
            os.write(controller, FRAME)
            try:
                messages.get(timeout=0.05)
                break
            except queue.Empty:
                continue
        else:
            pytest.fail("no message was received")
        reply = encode_message(create_command(9))
        link.write(reply)
        output = b""
        while reply not in output:
            output += os.read(controller, 4096)
        os.close(controller)
        assert "will be retried" in failures.get(timeout=TIMEOUT_SECONDS)
    os.close(device)
