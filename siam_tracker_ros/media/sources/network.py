"""RTSP and HTTP sources. This is the only module in `media` that opens a connection, and only to a URL it is given."""

import re
import ssl
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial

import av
from av.container import InputContainer

from ...errors import InputError
from .base import NANOSECONDS_PER_SECOND, Source
from .live import LiveSource, ReceivedFrame
from .video import Video
from .video_decoding import FrameConverter, get_frame_rate, get_video_stream, open_container

TIMEOUT_SECONDS = 10.0
MAX_CLOCK_ERROR_NANOSECONDS = 10 * NANOSECONDS_PER_SECOND
PROTOCOL_WHITELISTS = {
    "http": "http,https,httpproxy,tcp,tls,crypto",
    "https": "https,httpproxy,tcp,tls,crypto",
    "rtsp": "rtp,udp,tcp",
    "rtsps": "tcp,tls",
}
"""By URL scheme. None includes `file`, so a remote playlist cannot read local files."""
FORMATS_WITHOUT_TIMESTAMPS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}
"""FFmpeg invents timestamps at 25 fps for these."""


class LiveStream(LiveSource):
    """Stamps are Unix time. They follow the stream's timestamps where it has any, and otherwise the arrival time."""

    def __init__(self, name: str, open_input: Callable[[], InputContainer], container: InputContainer) -> None:
        """`container` is the first connection, since some cameras accept only one."""
        super().__init__(name, frame_rate=get_frame_rate(get_video_stream(container)))
        self._open_input = open_input
        self._container: InputContainer | None = container

    def _receive_frames(self) -> Generator[ReceivedFrame, None, None]:
        container = self._container or self._open_input()
        self._container = None
        converter = FrameConverter()
        clock = StreamClock()
        with container:
            has_timestamps = container.format.name not in FORMATS_WITHOUT_TIMESTAMPS
            try:
                for packet in container.demux(get_video_stream(container)):
                    # The decoder recovers from a damaged packet at the next key frame.
                    with suppress(av.InvalidDataError):
                        for decoded in packet.decode():
                            nanoseconds = clock.to_unix_nanoseconds(decoded.time if has_timestamps else None)
                            if container.format.name == "hls":  # Segments arrive whole, ahead of their time.
                                time.sleep(max(0, nanoseconds - time.time_ns()) / NANOSECONDS_PER_SECOND)
                            yield nanoseconds, partial(converter.convert, decoded)
            except av.FFmpegError as error:
                raise InputError("timeout" if isinstance(error, av.ExitError) else error.strerror) from None


class StreamClock:
    """Maps a stream's timestamps to Unix time, and starts again when they jump."""

    def __init__(self) -> None:
        self._offset_nanoseconds = 0

    def to_unix_nanoseconds(self, stream_seconds: float | None) -> int:
        now = time.time_ns()
        if stream_seconds is None:
            return now
        stream_nanoseconds = round(stream_seconds * NANOSECONDS_PER_SECOND)
        if abs(stream_nanoseconds + self._offset_nanoseconds - now) > MAX_CLOCK_ERROR_NANOSECONDS:
            self._offset_nanoseconds = now - stream_nanoseconds
        return stream_nanoseconds + self._offset_nanoseconds


def open_url(url: str) -> Source:
    """A URL with a known duration or size is a recording, of which no frame is dropped. Any other is live."""
    scheme, _, remainder = url.partition("://")
    scheme = scheme.lower()
    name = _redact_url(url)
    if scheme not in PROTOCOL_WHITELISTS:
        raise InputError(f"{name} has an unsupported scheme; use one of {', '.join(PROTOCOL_WHITELISTS)}")
    options = {
        "protocol_whitelist": PROTOCOL_WHITELISTS[scheme],
        # In microseconds. The default of 5 s would delay the first frame of an MPEG-TS stream.
        "analyzeduration": "500000",
    }
    if scheme.startswith("rtsp"):
        options["rtsp_flags"] = "prefer_tcp"
    if scheme in ("https", "rtsps"):
        options["tls_verify"] = "1"
        if ca_file := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = ca_file
    open_input = partial(open_container, f"{scheme}://{remainder}", name, options, TIMEOUT_SECONDS)
    container = open_input()
    has_size = scheme.startswith("http") and container.format.name != "hls" and (container.size or 0) > 0
    if container.duration or has_size:
        container.close()
        return Video(name, open_input)
    return LiveStream(name, open_input, container)


def _redact_url(url: str) -> str:
    """Remove the user name, password and query, which may contain a token."""
    return re.sub(r"://.*@", "://", url).partition("?")[0]
