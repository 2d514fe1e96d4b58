import os
import struct

import av
import numpy as np
import pytest
from support.files import write_video
from support.videos import encode_video, read_number, render_numbered_image, trim_video, zero_bytes

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.media.sources.factory import open_source
from siam_tracker_ros.media.writers.video import VideoWriter

FORMATS = [
    ("clip.mp4", "h264"),
    ("clip.mov", "mpeg4"),
    ("clip.mkv", "h264"),
    ("clip.mkv", "mpeg4"),
    ("clip.avi", "mjpeg"),
    ("clip.avi", "mpeg4"),
    ("clip.avi", "h264"),
    ("clip.ts", "h264"),
]


def read_indices_and_numbers(source, start_index=0):
    return [(frame.frame_index, read_number(frame)) for frame in source.read_frames(start_index)]


@pytest.mark.parametrize(("name", "codec"), [*FORMATS, ("clip.h264", "h264")])
def test_video_intact_gives_every_frame_from_any_start_without_warnings(tmp_path, name, codec):
    source = open_source(encode_video(tmp_path / name, 90, codec))
    frames = list(source.read_frames())
    assert [(frame.frame_index, read_number(frame)) for frame in frames] == [(index, index) for index in range(90)]
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(90) / 30, abs=1e-3)
    for start_index in (89, 61, 60, 35, 3):
        frame = next(source.read_frames(start_index))
        assert (frame.frame_index, read_number(frame)) == (start_index, start_index)
        assert frame.stamp == pytest.approx(frames[start_index].stamp, abs=1e-6)
    assert (source.frame_count, source.warnings) == (90, [])
    assert source.frame_rate == pytest.approx(30)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_video_with_variable_frame_rate_and_longer_audio_has_no_gaps_or_warnings(tmp_path, name):
    ticks = [*range(10), *range(40, 70, 3)]
    source = open_source(encode_video(tmp_path / name, 20, ticks=ticks, audio_seconds=4))
    frames = list(source.read_frames())
    assert [frame.frame_index for frame in frames] == list(range(20))
    assert [frame.stamp for frame in frames] == pytest.approx(np.divide(ticks, 30), abs=1e-3)
    assert (source.frame_count, source.warnings) == (20, [])


@pytest.mark.parametrize(("name", "codec"), FORMATS)
@pytest.mark.parametrize("damaged_range", [(0.33, 0.4), (0.5, 0.56), (0.2, 0.45)])
def test_video_damaged_in_the_middle_warns_and_keeps_later_indices(tmp_path, name, codec, damaged_range):
    zero_bytes(path := encode_video(tmp_path / name, 90, codec), *damaged_range)
    source = open_source(path)
    pairs = read_indices_and_numbers(source)
    assert pairs[:5] + pairs[-10:] == [(index, index) for index in (*range(5), *range(80, 90))]
    assert len(pairs) < source.frame_count == 90
    assert any("missing" in warning for warning in source.warnings)


@pytest.mark.parametrize(("name", "codec"), [("clip.mp4", "h264"), ("clip.mkv", "h264"), ("clip.avi", "mjpeg")])
def test_video_truncated_gives_its_start_and_warns(tmp_path, name, codec):
    options = {"movflags": "+faststart"} if name.endswith(".mp4") else {}
    path = encode_video(tmp_path / name, 60, codec, **options)
    os.truncate(path, path.stat().st_size // 2)
    source = open_source(path)
    assert read_indices_and_numbers(source)[:15] == [(index, index) for index in range(15)]
    assert "truncated" in source.warnings[-1]
    assert source.frame_count == 60


def test_transport_stream_with_whole_frames_absent_warns_and_leaves_a_gap(tmp_path):
    ticks = [*range(30), *range(35, 60)]
    source = open_source(encode_video(tmp_path / "clip.ts", len(ticks), "mpeg2video", ticks))
    assert [frame.frame_index for frame in source.read_frames()] == ticks
    assert "frames 30 to 34 are missing" in source.warnings[0]


@pytest.mark.parametrize("start_index", [4, 24])
def test_video_trimmed_by_an_edit_list_is_intact(tmp_path, start_index):
    source = open_source(trim_video(encode_video(tmp_path / "full.mp4", 60), tmp_path / "trimmed.mp4", start_index))
    assert read_indices_and_numbers(source) == list(enumerate(range(start_index, 60)))
    assert (source.frame_count, source.warnings) == (60 - start_index, [])
    assert next(source.read_frames()).nanoseconds == 0


@pytest.mark.parametrize(
    ("matrix", "transform"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
    ],
)
def test_video_with_a_display_matrix_is_upright(tmp_path, matrix, transform):
    path = encode_video(tmp_path / "clip.mp4", 3)
    expected = [transform(frame.frame.get_bgr()) for frame in open_source(path).read_frames()]
    content = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, a, b, 0, c, d, 0, 0, 0, 1 << 30)
    path.write_bytes(content)
    assert np.array_equal([frame.frame.get_bgr() for frame in open_source(path).read_frames()], expected)


@pytest.mark.parametrize("name", ["2026-05-01T10:15:00.mp4", "http:clip.mp4", "100%d ü.mp4"])
def test_video_with_special_characters_in_its_name_is_written_and_read(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    writer = VideoWriter(tmp_path.joinpath(name).relative_to(tmp_path), 30)
    writer.write_image(render_numbered_image(7))
    writer.close()
    assert read_indices_and_numbers(open_source(name)) == [(0, 7)]


def test_video_with_a_tag_that_is_not_utf_8_is_read(tmp_path):
    path = encode_video(tmp_path / "clip.mp4", 2)
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert read_indices_and_numbers(open_source(path)) == [(0, 0), (1, 1)]


def test_video_lossless_gives_exact_pixels(tmp_path):
    images = [render_numbered_image(number) for number in range(3)]
    frames = open_source(write_video(tmp_path / "clip.avi", images)).read_frames()
    assert np.array_equal([frame.frame.get_bgr() for frame in frames], images)


def test_video_of_16_bit_gray_keeps_its_contrast(tmp_path):
    with av.open(tmp_path / "thermal.mkv", "w") as container:
        stream = container.add_stream("ffv1", 30, width=128, height=96, pix_fmt="gray16le")
        pixels = 7000 + render_numbered_image(5)[..., 0].astype(np.uint16)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray16le")) + stream.encode(None))
    assert read_indices_and_numbers(open_source(tmp_path / "thermal.mkv")) == [(0, 5)]


@pytest.mark.parametrize("content", [b"", b"junk" * 100])
def test_video_of_other_bytes_raises_input_error(tmp_path, content):
    (tmp_path / "junk.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"junk\.mp4 is not a readable video"):
        open_source(tmp_path / "junk.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_writer_with_odd_and_changing_sizes_keeps_frames_and_colors(tmp_path, suffix):
    writer = VideoWriter(path := tmp_path / f"clip{suffix}", 29.97)
    for shape in ((721, 1281, 3), (721, 1281, 3), (100, 200, 3)):
        writer.write_image(np.full(shape, (200, 90, 20), np.uint8))
    writer.close()
    source = open_source(path)
    images = np.array([frame.frame.get_bgr() for frame in source.read_frames()], int)
    assert images.shape == (3, 722, 1282, 3)
    assert np.abs(images - (200, 90, 20)).max() <= 4
    assert source.frame_rate == pytest.approx(29.97, abs=0.01)


def test_writer_mp4_is_what_browsers_play(tmp_path):
    writer = VideoWriter(path := tmp_path / "clip.mp4", 30)
    writer.write_image(render_numbered_image(0))
    writer.close()
    with av.open(path) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
