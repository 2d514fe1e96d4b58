"""Reads serialized messages from bag storage, through `rosbags` or `mcap`."""

import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from mcap.reader import NonSeekingReader
from rosbags import rosbag1, rosbag2
from rosbags.typesys.msg import normalize_msgtype


class Record(NamedTuple):
    topic: str
    message_type: str
    ros1_definition: str | None
    """None for a ROS 2 message."""
    recorded_nanoseconds: int
    data: bytes


class StorageReader(ABC):
    """The libraries raise many kinds of error on damaged files. Readers pass them on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topic_types: dict[str, str] = {}
        self.message_counts: Counter[str] = Counter()

    @abstractmethod
    def read_records(self, topics: Collection[str], start_nanoseconds: int | None = None) -> Iterator[Record]:
        """Yield the records of `topics` from the recorded time `start_nanoseconds` on."""


class IndexedReader(StorageReader):
    """An intact ROS 2 bag directory, or an intact storage file of ROS 1 or ROS 2."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._exit_stack = ExitStack()
        weakref.finalize(self, self._exit_stack.close)
        # Opening may decompress the whole bag, so readers are reused. Concurrent reads need one each.
        self._idle_readers = [self._open_reader()]
        for connection in self._idle_readers[0].connections:
            self.topic_types[connection.topic] = connection.msgtype
            self.message_counts[connection.topic] += connection.msgcount

    def _open_reader(self) -> rosbag1.Reader | rosbag2.Reader:
        if self.path.suffix.lower() == ".bag" and self.path.is_file():
            return self._exit_stack.enter_context(rosbag1.Reader(self.path))
        return self._exit_stack.enter_context(rosbag2.Reader(self.path))

    def read_records(self, topics: Collection[str], start_nanoseconds: int | None = None) -> Iterator[Record]:
        reader = self._idle_readers.pop() if self._idle_readers else self._open_reader()
        try:
            if connections := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, nanoseconds, data in reader.messages(connections, start_nanoseconds):
                    definition = connection.msgdef.data if isinstance(reader, rosbag1.Reader) else None
                    yield Record(connection.topic, connection.msgtype, definition, nanoseconds, data)
        finally:
            self._idle_readers.append(reader)


class McapStreamReader(StorageReader):
    """An MCAP file that `rosbags` rejects: one that is truncated or was not written by ROS 2. Needs no index."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.is_truncated = False
        for record in self.read_records(None):
            self.topic_types[record.topic] = record.message_type
            self.message_counts[record.topic] += 1
        if self.is_truncated and not self.message_counts:
            raise EOFError("it has no complete message")

    def read_records(self, topics: Collection[str] | None, start_nanoseconds: int | None = None) -> Iterator[Record]:
        with self.path.open("rb") as file:
            messages = NonSeekingReader(file).iter_messages(topics, start_nanoseconds, log_time_order=False)
            try:
                for schema, channel, message in messages:
                    if schema and channel.message_encoding in ("ros1", "cdr"):
                        definition = schema.data.decode() if channel.message_encoding == "ros1" else None
                        message_type = normalize_msgtype(schema.name)
                        yield Record(channel.topic, message_type, definition, message.log_time, message.data)
            except Exception:
                self.is_truncated = True
