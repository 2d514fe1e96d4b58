import time
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import pytest
from support.streams import FRAME_INTERVAL_SECONDS, FileHandler, Handler, MjpegHandler, RtspHandler, start_server
from support.videos import encode_video, read_number

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.media.sources.factory import open_source

LIVE_PROTOCOLS = pytest.mark.parametrize(("scheme", "handler"), [("http", MjpegHandler), ("rtsp", RtspHandler)])


@pytest.fixture(autouse=True)
def disable_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
@LIVE_PROTOCOLS
def test_live_stream_with_a_slow_reader_drops_old_frames(scheme, handler):
    with start_server(handler) as server:
        source = open_source(f"{scheme}://{server.address}/camera")
        with closing(source.read_frames()) as frames:
            first_frame = next(frames)
            expected_count = server.sent_count + 40
            wait_until(lambda: server.sent_count >= expected_count)
            frame = next(frames)
        assert read_number(frame) >= expected_count - 20
        assert frame.frame_index - first_frame.frame_index == read_number(frame) - read_number(first_frame)
        assert frame.stamp == pytest.approx(time.time(), abs=15)
        assert (source.is_live, source.frame_count, source.warnings, server.connection_count) == (True, None, [], 1)


def test_rtsp_stream_stamps_follow_its_timestamps():
    with start_server(RtspHandler) as server, closing(open_source(f"rtsp://{server.address}/").read_frames()) as frames:
        points = np.array([(read_number(frame), frame.stamp) for frame in islice(frames, 2, 8)])
    number_steps, stamp_steps = np.diff(points, axis=0).T
    assert stamp_steps == pytest.approx(number_steps * FRAME_INTERVAL_SECONDS, abs=1e-4)


@pytest.mark.slow
@LIVE_PROTOCOLS
def test_live_stream_reconnects_and_fails_after_the_timeout(scheme, handler):
    frames = []
    with start_server(handler, frames_per_connection=30, max_connections=2) as server:
        source = open_source(f"{scheme}://{server.address}/camera")
        source.reconnect_timeout = 2.5
        with pytest.raises(InputError, match=r"sent no frame for 2\.5 s"):
            frames.extend(source.read_frames())
    assert read_number(frames[-1]) >= 57
    assert all(a.frame_index < b.frame_index and a.nanoseconds < b.nanoseconds for a, b in pairwise(frames))
    assert ["interrupted" in warning for warning in source.warnings] == [True, True]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.ts", "clip.h264"])
def test_http_file_gives_every_frame(tmp_path, name):
    with start_server(FileHandler, content=encode_video(tmp_path / name, 30).read_bytes()) as server:
        source = open_source(f"HTTP://{server.address}/{name}")
        assert [read_number(frame) for frame in source.read_frames()] == list(range(30))
    assert (source.is_live, source.warnings) == (False, [])


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{}/clip.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile http://{}/clip.ts\n"),
    ],
)
def test_local_playlist_of_urls_opens_no_connection(tmp_path, name, template):
    with start_server(FileHandler, content=encode_video(tmp_path / "clip.ts", 5).read_bytes()) as server:
        (tmp_path / name).write_text(template.format(server.address))
        with pytest.raises(InputError, match="not a readable video"):
            open_source(tmp_path / name)
        assert server.connection_count == 0


def test_url_error_omits_password_and_token():
    with start_server(Handler, max_connections=0) as server, pytest.raises(InputError) as error:
        open_source(f"rtsp://pilot:secret@{server.address}/camera?token=secret")
    assert f"rtsp://{server.address}/camera is not" in str(error.value)
    assert "secret" not in str(error.value)


def test_url_of_another_scheme_lists_the_supported_ones():
    with pytest.raises(InputError, match="use one of http, https, rtsp"):
        open_source("unknown://clip.mp4")
