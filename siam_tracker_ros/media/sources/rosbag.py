"""ROS 1 and ROS 2 bags, read without ROS."""

from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from ...errors import InputError
from ..decoding import decode_message
from ..messages import get_nanoseconds
from ..typestores import get_ros1_typestore, get_ros2_typestore
from .bag_files import METADATA_NAME, ROS1_SUFFIXES, list_bag_files, list_storage_files
from .bag_readers import IndexedReader, McapStreamReader, Record, StorageReader
from .base import DEFAULT_FRAME_RATE, NANOSECONDS_PER_SECOND, Source, StampedFrame, format_stamp
from .rosbag_recovery import recover_ros1, recover_sqlite
from .stamp_repair import WINDOW_RADIUS, repair_stamps

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FRAME_RATE_SAMPLE_COUNT = 17


class BagMessage(NamedTuple):
    topic: str
    recorded_nanoseconds: int
    message: Any
    """None if the data is not a valid message of the topic's type."""

    @property
    def nanoseconds(self) -> int:
        """The header's stamp, or the recorded time if there is none."""
        header = getattr(self.message, "header", None)
        return (header and get_nanoseconds(header.stamp)) or self.recorded_nanoseconds


class Bag:
    """A bag directory or one storage file. Of a damaged bag the readable part is used, with an entry in `warnings`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self.topic_types: dict[str, str] = {}
        self.message_counts: Counter[str] = Counter()
        self._temporary_directory: TemporaryDirectory | None = None
        self._readers = self._open_readers()
        if not self._readers:
            raise InputError(f"cannot read the bag {path}: {'; '.join(self.warnings) or 'it has no storage file'}")
        for reader in self._readers:
            self.topic_types |= reader.topic_types
            self.message_counts += reader.message_counts

    def select_topic(self, requested: str | None, types: tuple[str, ...], kind: str, option: str) -> str:
        """The topic `requested`, or else the only one of `types`. `kind` and `option` are for the error message."""
        topics = sorted(topic for topic in self.message_counts if self.topic_types[topic] in types)
        matches = [topic for topic in topics if requested is None or topic.lstrip("/") == requested.lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        if not topics:
            all_topics = ", ".join(sorted(self.topic_types)) or "none"
            raise InputError("; ".join([f"{self.path} has no {kind} messages (topics: {all_topics})", *self.warnings]))
        cause = f"no {kind} topic {requested}" if requested else f"several {kind} topics"
        raise InputError(f"{self.path} has {cause}; choose with {option} from: {', '.join(topics)}")

    def read_messages(self, *topics: str, start_nanoseconds: int | None = None) -> Iterator[BagMessage]:
        """Yield the messages of `topics` in recorded order, from the recorded time `start_nanoseconds` on."""
        for record in self._read_records(topics, start_nanoseconds):
            yield BagMessage(record.topic, record.recorded_nanoseconds, _deserialize(record))

    def _read_records(self, topics: tuple[str, ...], start_nanoseconds: int | None) -> Iterator[Record]:
        for reader in self._readers:
            record_count = 0
            try:
                for record in reader.read_records(topics, start_nanoseconds):
                    record_count += 1
                    yield record
            except Exception as error:
                self._add_warning(f"{self.path} is truncated or damaged inside {reader.path.name} ({error})")
                continue
            expected_count = sum(reader.message_counts[topic] for topic in set(topics))
            if start_nanoseconds is None and record_count < expected_count:
                self._add_warning(f"{self.path} lists {expected_count} messages, but only {record_count} are readable")

    def _add_warning(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _open_readers(self) -> list[StorageReader]:
        files = list_storage_files(self.path)
        if (self.path / METADATA_NAME).exists():
            if not any(map(_has_write_ahead_log, files)):
                try:
                    return [IndexedReader(self.path)]
                except Exception as error:
                    self._add_warning(f"cannot open {self.path} as a whole, so each file is read separately ({error})")
        elif self.path.is_dir() and not all(file.name.lower().endswith(ROS1_SUFFIXES) for file in files):
            self._add_warning(f"{self.path} has no {METADATA_NAME}, so its recording may be truncated")
        # A recorder that is killed while it compresses a file leaves both versions.
        files = [file for file in files if file.with_suffix("") not in files]
        return [reader for file in files if (reader := self._open_file(file))]

    def _open_file(self, stored_file: Path) -> StorageReader | None:
        file = self._decompress(stored_file) if stored_file.suffix == ".zstd" else stored_file
        if not _has_write_ahead_log(file):
            with suppress(Exception):
                return IndexedReader(file)
        try:
            reader = McapStreamReader(file) if file.suffix.lower() == ".mcap" else IndexedReader(self._recover(file))
        except Exception as error:
            self._add_warning(f"{stored_file} is truncated or damaged, and nothing in it is readable ({error})")
            return None
        if not isinstance(reader, McapStreamReader) or reader.is_truncated:
            self._add_warning(f"{stored_file} is truncated or damaged; only its readable part is used")
        return reader

    def _decompress(self, file: Path) -> Path:
        output_path = self._get_temporary_path(file.stem)
        with file.open("rb") as source, output_path.open("wb") as output, suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(source, output)
        return output_path

    def _recover(self, file: Path) -> Path:
        output_path = self._get_temporary_path(f"recovered-{file.name.lower().removesuffix('.active')}")
        recover = recover_sqlite if output_path.suffix == ".db3" else recover_ros1
        recover(file, output_path)
        return output_path

    def _get_temporary_path(self, name: str) -> Path:
        self._temporary_directory = self._temporary_directory or TemporaryDirectory(prefix="siam-tracker-")
        return Path(self._temporary_directory.name, name)


class BagImages(Source):
    """The frames of one image topic."""

    def __init__(self, bag: Bag, topic: str | None) -> None:
        self.bag = bag
        self.topic = bag.select_topic(topic, IMAGE_TYPES, "image", "--topic")
        self._recorded_times = array("q")
        """Of the frames read so far, while they increase. A later read seeks with them."""
        super().__init__(str(bag.path), bag.message_counts[self.topic], self._measure_frame_rate())

    @property
    def warnings(self) -> list[str]:
        return self.bag.warnings + super().warnings

    def get_files(self) -> list[Path]:
        return list_bag_files(self.bag.path)

    def read_stamps(self) -> list[int]:
        """The stamp of every frame in nanoseconds, as `read_frames` gives it, without decoding the images."""
        return [nanoseconds for _, nanoseconds in repair_stamps(self.bag.read_messages(self.topic))]

    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        seek_index = max(0, min(start_index, len(self._recorded_times)) - 2 * WINDOW_RADIUS)
        start_nanoseconds = self._recorded_times[seek_index] if seek_index else None
        messages = self.bag.read_messages(self.topic, start_nanoseconds=start_nanoseconds)
        for frame_index, (bag_message, nanoseconds) in enumerate(repair_stamps(messages), seek_index):
            self._store_recorded_time(frame_index, bag_message.recorded_nanoseconds)
            if frame_index < start_index:
                continue
            description = f"frame {frame_index} of {self.name}"
            if nanoseconds != bag_message.nanoseconds:
                self.add_warning(
                    f"{description} has the outlier stamp {format_stamp(bag_message.nanoseconds)}; "
                    f"{format_stamp(nanoseconds)} is used instead"
                )
            try:
                if bag_message.message is None:
                    raise InputError(f"it is not a valid {self.bag.topic_types[self.topic]}")
                frame = decode_message(bag_message.message)
            except InputError as error:
                self.add_warning(f"skipped {description}: {error}")
            else:
                yield StampedFrame(frame_index, nanoseconds, frame, bag_message.message.header.frame_id)

    def _store_recorded_time(self, frame_index: int, nanoseconds: int) -> None:
        times = self._recorded_times
        if frame_index == len(times) and (not times or nanoseconds > times[-1]):
            times.append(nanoseconds)

    def _measure_frame_rate(self) -> float:
        messages = islice(self.bag.read_messages(self.topic), FRAME_RATE_SAMPLE_COUNT)
        stamps = [nanoseconds for _, nanoseconds in repair_stamps(messages)]
        seconds = (stamps[-1] - stamps[0]) / NANOSECONDS_PER_SECOND if stamps else 0
        return (len(stamps) - 1) / seconds if seconds > 1e-3 else DEFAULT_FRAME_RATE


def _has_write_ahead_log(file: Path) -> bool:
    """A killed SQLite recorder leaves its last rows in a log that `rosbags` does not read."""
    log = Path(f"{file}-wal")
    return log.exists() and log.stat().st_size > 0


def _deserialize(record: Record) -> Any:
    data = record.data
    try:
        if record.ros1_definition is not None:
            typestore = get_ros1_typestore(record.message_type, record.ros1_definition)
            return typestore.deserialize_ros1(data, record.message_type)
        # Without its metadata.yaml, nothing else says that a bag compresses each message.
        if data[:4] == ZSTD_MAGIC:
            data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        return get_ros2_typestore().deserialize_cdr(data, record.message_type)
    except (SerdeError, TypesysError, zstandard.ZstdError, AssertionError, IndexError, KeyError):
        return None
