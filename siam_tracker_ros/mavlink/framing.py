"""Splits a byte stream into MAVLink 1 and 2 messages."""

from typing import Any

from pymavlink.dialects.v20 import common as mavlink

PARTIAL_FRAME_TIMEOUT = 0.3
"""Seconds. The longest frame takes 0.29 s at 9600 baud."""
_MARKERS = (mavlink.PROTOCOL_MARKER_V1, mavlink.PROTOCOL_MARKER_V2)
_CHECKSUM_LENGTH = 2
_LENGTH_PREFIX = 3
"""Bytes that determine a frame's length: the marker, the payload length and MAVLink 2's incompatibility flags."""


class FrameParser:
    """Resynchronizes at the next byte after an invalid frame.

    pymavlink's parser skips the length that a corrupt header claims, and the valid frames within it.
    """

    def __init__(self) -> None:
        self._decoder = mavlink.MAVLink(None)
        self._buffer = bytearray()
        self._partial_since: float | None = None

    def parse_messages(self, data: bytes, now: float) -> list[Any]:
        """Return the messages that `data` completes. Call it with no data too, so that a truncated frame expires."""
        buffer = self._buffer
        has_expired = self._partial_since is not None and now - self._partial_since > PARTIAL_FRAME_TIMEOUT
        expired_length = len(buffer) if has_expired else 0
        buffer += data
        messages = []
        start = 0
        while start < len(buffer):
            length = self._get_frame_length(start)
            if length and start + length > len(buffer) and start >= expired_length:
                break
            if length and (message := self._decode_frame(start, length)):
                messages.append(message)
                start += length
            else:
                start += 1
        del buffer[:start]
        if not buffer:
            self._partial_since = None
        elif start or self._partial_since is None:
            self._partial_since = now
        return messages

    def _get_frame_length(self, start: int) -> int:
        """Return 0 if no frame starts at `start`, and a lower bound if its header is incomplete."""
        if self._buffer[start] not in _MARKERS:
            return 0
        if len(prefix := self._buffer[start : start + _LENGTH_PREFIX]) < _LENGTH_PREFIX:
            return _LENGTH_PREFIX
        marker, payload_length, flags = prefix
        if marker == mavlink.PROTOCOL_MARKER_V1:
            return mavlink.HEADER_LEN_V1 + payload_length + _CHECKSUM_LENGTH
        if flags & ~mavlink.MAVLINK_IFLAG_SIGNED:
            return 0
        signature_length = mavlink.MAVLINK_SIGNATURE_BLOCK_LEN if flags else 0
        return mavlink.HEADER_LEN_V2 + payload_length + _CHECKSUM_LENGTH + signature_length

    def _decode_frame(self, start: int, length: int) -> Any:
        try:
            message = self._decoder.decode(self._buffer[start : start + length])
        except mavlink.MAVError:
            return None
        # The checksum of an unknown message cannot be verified, so its length is not trusted either.
        return None if isinstance(message, mavlink.MAVLink_unknown) else message
