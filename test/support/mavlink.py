"""The other end of a MAVLink link, with pymavlink's own encoder and parser."""

import socket
from contextlib import suppress

from pymavlink.dialects.v20 import common as mavlink

GROUND_STATION = (255, 190)
AUTOPILOT = (1, 1)
CAMERA = (1, 100)


def encode_message(message, source=GROUND_STATION):
    return message.pack(mavlink.MAVLink(None, *source))


def transmit_message(message, source=GROUND_STATION):
    """Return `message` as its receiver sees it."""
    return mavlink.MAVLink(None).parse_char(encode_message(message, source))


def create_command(command_id, *parameters, target=CAMERA):
    return mavlink.MAVLink_command_long_message(*target, command_id, 0, *parameters, *[0] * (7 - len(parameters)))


def create_positions(local=(0, 0, 0), velocity=(0, 0, 0), degrees=(47.0, 8.0), altitude=500, skew_milliseconds=0):
    """Return an autopilot's local (north, east, down) and global position messages."""
    latitude, longitude = (round(value * 1e7) for value in degrees)
    return [
        mavlink.MAVLink_local_position_ned_message(10_000, *local, *velocity),
        mavlink.MAVLink_global_position_int_message(
            10_000 + skew_milliseconds, latitude, longitude, 1000 * altitude, 0, 0, 0, 0, 0
        ),
    ]


def find_free_port(socket_type=socket.SOCK_DGRAM):
    with socket.socket(type=socket_type) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Peer:
    """Collects the messages that are written to it."""

    def __init__(self):
        self.messages = []
        self._parser = mavlink.MAVLink(None)

    def write(self, data):
        self.messages += self._parser.parse_buffer(data) or []

    def create_encoder(self, source=CAMERA):
        return mavlink.MAVLink(self, *source)

    def pop_messages(self, message_type):
        matches = [message for message in self.messages if message.get_type() == message_type]
        self.messages = [message for message in self.messages if message.get_type() != message_type]
        return matches


class UdpPeer(Peer):
    """A peer on a loopback port, which replies to the address that it last heard from."""

    def __init__(self):
        super().__init__()
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._remote_address = None
        self.connection = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"

    def close(self):
        self._socket.close()

    def pop_messages(self, message_type):
        with suppress(BlockingIOError):
            while True:
                data, self._remote_address = self._socket.recvfrom(65536)
                self.write(data)
        return super().pop_messages(message_type)

    def send_bytes(self, data):
        self._socket.sendto(data, self._remote_address)

    def send_command(self, *command, **options):
        self.send_bytes(encode_message(create_command(*command, **options)))


def normalize_corners(box, image):
    height, width = image.shape[:2]
    x, y, w, h = box
    return [min(max(value, 0), 1) for value in (x / width, y / height, (x + w) / width, (y + h) / height)]
