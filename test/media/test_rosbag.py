import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from support.files import get_stamp, write_bag
from support.images import create_texture

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.media.sources.factory import open_source
from siam_tracker_ros.media.sources.rosbag import BagMessage
from siam_tracker_ros.media.sources.slicing import slice_frames
from siam_tracker_ros.media.sources.stamp_repair import repair_stamps

IMAGES = [create_texture(seed, 320, 240, 2) for seed in range(24)]
SECOND = 10**9


def assert_frames(source, frame_count=24):
    frames = list(source.read_frames())
    assert [frame.frame_index for frame in frames] == list(range(frame_count))
    assert np.array_equal([frame.frame.get_bgr() for frame in frames], IMAGES[:frame_count])
    assert [(frame.nanoseconds, frame.frame_id) for frame in frames] == [
        (get_stamp(index), "optical") for index in range(frame_count)
    ]


@pytest.mark.parametrize(
    ("storage", "compression", "encoding"),
    [
        ("mcap", None, "bgr8"),
        ("mcap", "storage", "png"),
        ("mcap", "file", "rgb8"),
        ("sqlite3", None, "png"),
        ("sqlite3", "message", "bgr8"),
        ("sqlite3", "file", "bgr8"),
        ("ros1", None, "rgb8"),
    ],
)
def test_bag_of_each_storage_named_dot_bag_gives_every_frame(tmp_path, storage, compression, encoding):
    source = open_source(write_bag(tmp_path / "flight.bag", IMAGES, storage, compression, encoding))
    assert_frames(source)
    assert [(frame.frame_index, frame.nanoseconds) for frame in source.read_frames(20)] == [
        (index, get_stamp(index)) for index in range(20, 24)
    ]
    assert (source.frame_count, source.frame_rate, source.warnings) == (24, pytest.approx(20), [])


def test_bag_directory_named_dot_bag_does_not_make_its_parent_a_bag(tmp_path):
    write_bag(tmp_path / "flight.bag", IMAGES[:1])
    with pytest.raises(InputError, match="no images and no bag"):
        open_source(tmp_path)


def test_mcap_of_ros1_messages_is_intact(tmp_path):
    bag = write_bag(tmp_path / "flight.bag", IMAGES, "ros1")
    with rosbag1.Reader(bag) as reader, (tmp_path / "flight.mcap").open("wb") as file:
        writer = McapWriter(file)
        writer.start("ros1")
        schema = writer.register_schema("sensor_msgs/Image", "ros1msg", reader.connections[0].msgdef.data.encode())
        channel = writer.register_channel("/camera", "ros1", schema)
        for _, nanoseconds, data in reader.messages():
            writer.add_message(channel, nanoseconds, data, nanoseconds)
        writer.finish()
    assert_frames(source := open_source(tmp_path / "flight.mcap"))
    assert source.warnings == []


def test_bag_without_type_definitions_is_read(tmp_path):
    bag = write_bag(tmp_path / "bag", IMAGES, "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert_frames(open_source(bag))


def test_split_bag_is_read_in_order_and_a_missing_part_is_reported(tmp_path):
    bag = write_bag(tmp_path / "bag", IMAGES)
    (bag / "bag.mcap").unlink()
    for part in range(12):
        part_bag = write_bag(tmp_path / f"b_{part}", IMAGES[2 * part : 2 * part + 2], start_index=2 * part)
        shutil.move(part_bag / f"b_{part}.mcap", bag)
    metadata = bag / "metadata.yaml"
    listing = "\n  ".join(f"- b_{part}.mcap" for part in range(12))
    metadata.write_text(metadata.read_text().replace("- bag.mcap", listing))
    assert_frames(source := open_source(metadata))
    assert source.warnings == []
    (bag / "b_11.mcap").unlink()
    assert_frames(source := open_source(bag), 22)
    assert "b_11.mcap" in source.warnings[0]
    metadata.unlink()
    assert_frames(source := open_source(bag), 22)
    assert "no metadata.yaml" in source.warnings[0]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "storage"), ("sqlite3", None), ("sqlite3", "file"), ("ros1", None)],
)
def test_truncated_bag_gives_its_readable_frames_and_is_not_changed(tmp_path, storage, compression):
    bag = write_bag(tmp_path / ("old.bag" if storage == "ros1" else "bag"), IMAGES, storage, compression)
    file = bag if bag.is_file() else next(bag.glob("bag.*"))
    os.truncate(file, file.stat().st_size * 7 // 10)
    content = file.read_bytes()
    source = open_source(bag)
    assert 10 <= source.frame_count < 24
    assert_frames(source, source.frame_count)
    assert "truncated" in source.warnings[-1]
    assert file.read_bytes() == content


def test_sqlite_bag_with_a_write_ahead_log_includes_its_rows(tmp_path):
    bag = write_bag(tmp_path / "bag", IMAGES, "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL;"
            "INSERT INTO messages SELECT id + 99, topic_id, timestamp * 2, data FROM messages LIMIT 2"
        )
        assert open_source(shutil.copytree(bag, tmp_path / "killed")).frame_count == 26


def test_bag_with_several_image_topics_lists_them_and_reads_them_concurrently(tmp_path):
    bag = write_bag(tmp_path / "bag", IMAGES, topics=("/left", "/right"))
    for topic in (None, "/middle"):
        with pytest.raises(InputError, match="--topic from: /left, /right"):
            open_source(bag, topic)
    source = open_source(bag, "right")
    pairs = zip(source.read_frames(), source.bag.read_messages("/left"), strict=True)
    assert [(frame.nanoseconds, left.nanoseconds) for frame, left in pairs] == [
        (get_stamp(index),) * 2 for index in range(24)
    ]


@pytest.mark.parametrize("outlier_index", [0, 5, 23])
def test_bag_with_a_far_future_stamp_gives_the_same_frames_and_time_range(tmp_path, outlier_index):
    bag = write_bag(tmp_path / "bag", IMAGES, "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        (data,) = database.execute("SELECT data FROM messages WHERE id = ?", [outlier_index + 1]).fetchone()
        data = data[:4] + (2_000_000_000).to_bytes(4, "little") + data[8:]
        database.execute("UPDATE messages SET data = ? WHERE id = ?", [data, outlier_index + 1])
    assert_frames(source := open_source(bag))
    assert source.read_stamps() == [get_stamp(index) for index in range(24)]
    assert len(list(slice_frames(source, 0, 1.0))) == 20
    assert len(source.warnings) == 1
    assert f"frame {outlier_index} " in source.warnings[0]


def build_message(stamp_seconds, recorded_seconds):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=stamp_seconds, nanosec=0))
    return BagMessage("/camera", recorded_seconds * SECOND, SimpleNamespace(header=header))


@pytest.mark.parametrize(
    ("stamps", "recorded", "expected"),
    [
        ([1, 2, 3, 900, 900, 6, 7, 8, 9], range(1, 10), range(1, 10)),
        ([501, 502, 503, 1, 505, 506, 507], range(1, 8), range(501, 508)),
        ([1, 2, 3, 4, 5, 906, 907, 908, 909, 910], range(1, 11), None),
        ([901, 902, 903, 904, 905, 6, 7, 8, 9, 10], range(1, 11), None),
        ([1, 2, 3, 4, 50, 90, 91, 92, 93], [1, 2, 3, 4, 50, 90, 91, 92, 93], None),
        (range(1, 10), [1, 2, 3, 4, 9, 9, 9, 9, 9], None),
    ],
    ids=["two outliers", "past outlier", "clock set forward", "clock set back", "camera pauses", "recorder stalls"],
)
def test_repair_stamps_changes_only_outliers(stamps, recorded, expected):
    repaired = [nanoseconds // SECOND for _, nanoseconds in repair_stamps(map(build_message, stamps, recorded))]
    assert repaired == list(expected or stamps)


@pytest.mark.parametrize("name", ["junk.mcap", "junk.db3", "junk.bag"])
def test_bag_of_other_bytes_raises_input_error(tmp_path, name):
    (tmp_path / name).write_bytes(b"junk" * 100)
    with pytest.raises(InputError, match="cannot read the bag"):
        open_source(tmp_path / name)
