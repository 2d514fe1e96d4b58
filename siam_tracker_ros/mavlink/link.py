"""One MAVLink connection, which is read on a thread and reopened after a failure."""

import re
import select
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from pymavlink import mavutil

from ..errors import SettingsError
from .framing import FrameParser

RECONNECT_INTERVAL = 1.0
READ_TIMEOUT = 0.05
WRITE_TIMEOUT = 0.05
UDP_CLIENT_TIMEOUT = 10.0
READ_SIZE = 65536
MAX_EMPTY_READS = 3
"""A stream that stays readable without data has ended. Accepting a `tcpin` client causes one empty read."""
_NETWORK_ADDRESS = re.compile(r"((udp|udpin|udpout|udpbcast|tcp|tcpin):)?[\w.-]+:(?P<port>\d{1,5})")
_SERIAL_ADDRESS = re.compile(r"(?P<device>/dev/[^,:]+)(,\d+)?")


def validate_address(address: str) -> None:
    """Accept only network and serial addresses: pymavlink would also replay a log file, or execute a program."""
    if (match := _NETWORK_ADDRESS.fullmatch(address)) and 0 < int(match["port"]) < 2**16:
        return
    if (match := _SERIAL_ADDRESS.fullmatch(address)) and not Path(match["device"]).is_file():
        return
    raise SettingsError(
        f"connection must be udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, tcpin:HOST:PORT or /dev/DEVICE,BAUD, "
        f"not {address!r}"
    )


class Link:
    """`on_message` and `on_failure` are called on the link's thread."""

    def __init__(self, address: str, on_message: Callable[[Any], None], on_failure: Callable[[str], None]) -> None:
        validate_address(address)
        self._address = address
        self._on_message = on_message
        self._on_failure = on_failure
        self._connection: Any = None
        self._write_lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._maintain_connection, name="mavlink", daemon=True)
        self._thread.start()

    def write(self, data: bytes) -> None:
        """Send a frame, or discard it while the connection is down. pymavlink's encoder calls this."""
        with self._write_lock:
            if self._connection:
                self._connection.write(data)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(RECONNECT_INTERVAL)

    def _maintain_connection(self) -> None:
        while not self._closed.is_set():
            try:
                with closing(self._open_connection()) as connection:
                    self._connection = connection
                    try:
                        self._read_messages(connection)
                    finally:
                        with self._write_lock:
                            self._connection = None
            except (ImportError, OSError, ValueError) as error:  # pymavlink imports pyserial on first use.
                self._on_failure(f"connection {self._address} failed, and will be retried: {error}")
                self._closed.wait(RECONNECT_INTERVAL)

    def _open_connection(self) -> Any:
        connection = mavutil.mavlink_connection(self._address, retries=1, udp_timeout=UDP_CLIENT_TIMEOUT)
        if isinstance(connection, mavutil.mavserial):
            connection.port.write_timeout = WRITE_TIMEOUT
        return connection

    def _read_messages(self, connection: Any) -> None:
        parser = FrameParser()
        empty_read_count = 0
        while not self._closed.is_set():
            data = b""
            if select.select([connection.fd], [], [], READ_TIMEOUT)[0]:
                data = connection.recv(READ_SIZE) or b""
                empty_read_count = 0 if data or isinstance(connection, mavutil.mavudp) else empty_read_count + 1
                if empty_read_count >= MAX_EMPTY_READS:
                    raise ConnectionError("the peer closed it")
            for message in parser.parse_messages(data, time.monotonic()):
                self._on_message(message)
