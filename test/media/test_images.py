import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import write_images
from support.videos import read_number, render_numbered_image

from siam_tracker_ros.errors import InputError, SettingsError
from siam_tracker_ros.media.sources.base import MAX_WARNING_COUNT, format_stamp
from siam_tracker_ros.media.sources.factory import open_source
from siam_tracker_ros.media.sources.images import list_images
from siam_tracker_ros.media.sources.slicing import parse_position, slice_frames

STAMPS = [round(1_700_000_000 + index / 20, 6) for index in range(45)]


@pytest.fixture
def directory(tmp_path):
    return write_images(tmp_path, map(render_numbered_image, range(12)), "frame{}.PNG")


@pytest.mark.parametrize(
    "stems",
    [
        STAMPS,
        [f"{stamp:.6f}" for stamp in STAMPS],
        [f"cam-0_{stamp}_left" for stamp in STAMPS],
        [f"{index / 20:g}" for index in range(45)],
        [f"1700000000.{nanoseconds}" for nanoseconds in range(0, 10**9, 33_333_330)],
        [1_700_000_000 * 10**9 + index for index in range(12)],
        [f"clip1.{index}" for index in range(25)],
        [f"frame-{index}" for index in range(12)],
        ["a1", "A2", "a10"],
        [f"2026-05-01 10.15.{second:02d}" for second in range(12)],
    ],
    ids=lambda stems: str(stems[1]),
)
def test_list_images_with_each_naming_scheme_is_in_time_order(tmp_path, stems):
    expected = [tmp_path / f"{stem}.png" for stem in stems]
    for path in [*expected, tmp_path / "._0.png", tmp_path / "notes.txt"]:
        path.touch()
    assert list_images(tmp_path) == expected


def test_image_directory_with_a_damaged_file_warns_and_leaves_a_gap(directory):
    (directory / "frame3.PNG").write_bytes(b"junk")
    source = open_source(directory)
    pairs = [(frame.frame_index, read_number(frame)) for frame in source.read_frames()]
    assert pairs == [(index, index) for index in range(12) if index != 3]
    assert len(source.warnings) == 1
    assert "frame3.PNG" in source.warnings[0]


def test_warnings_past_the_limit_are_summarized(tmp_path):
    for index in range(2 * MAX_WARNING_COUNT):
        (tmp_path / f"{index}.png").touch()
    source = open_source(tmp_path)
    assert list(source.read_frames()) == []
    assert source.warnings[MAX_WARNING_COUNT:] == [f"further warnings about {tmp_path} are omitted"]


@pytest.mark.parametrize(("name", "cause"), [(".", "no images and no bag"), ("missing.mp4", "does not exist")])
def test_open_source_without_frames_names_the_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path / name)


@pytest.mark.parametrize(("start", "end"), [("4", "10"), ("0.2s", "0.5"), ("4", "0:00.5"), ("0.2s", "10")])
def test_slice_frames_by_index_or_time_excludes_the_end(directory, start, end):
    frames = slice_frames(open_source(directory, frame_rate=20), parse_position(start), parse_position(end))
    assert [frame.frame_index for frame in frames] == list(range(4, 10))


def test_parse_position_reads_hours_and_rejects_other_text():
    assert parse_position("1:02:03.5") == 3723.5
    with pytest.raises(SettingsError, match="neither"):
        parse_position("-1")


@given(st.integers(-(2**62), 2**62))
def test_format_stamp_is_exact(nanoseconds):
    assert np.int64(format_stamp(nanoseconds).replace(".", "")) == nanoseconds
