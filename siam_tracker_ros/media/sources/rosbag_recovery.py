"""Copies the readable part of a truncated SQLite or ROS 1 recording to a valid file. The original is not changed."""

import io
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from rosbags.interfaces import Connection
from rosbags.rosbag1 import ReaderError, Writer
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from ...errors import InputError

ROS1_MAGIC = b"#ROSBAG V2.0\n"


def recover_sqlite(path: Path, output_path: Path) -> None:
    """Copy rows until the damage. A killed recorder leaves its last rows in a write-ahead log."""
    working_copy = output_path.with_suffix(".damaged")
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{working_copy}{suffix}")
    with closing(sqlite3.connect(working_copy)) as source, closing(sqlite3.connect(output_path)) as output:
        # This also makes SQLite accept a file that is shorter than its header says.
        source.execute("PRAGMA writable_schema = ON")
        tables = dict(source.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        for name in tables.keys() & {"schema", "topics", "message_definitions", "messages"}:
            output.execute(tables[name])
            with suppress(sqlite3.DatabaseError):
                for row in source.execute(f"SELECT * FROM {name}"):
                    output.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", row)
        output.commit()
    working_copy.unlink()


def _read_ros1_records(stream: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    with suppress(ReaderError, OSError, RuntimeError, ValueError):
        while True:
            header, data = Header.read(stream), read_bytes(stream, read_uint32(stream))
            if header.get_uint8("op") == RecordType.CHUNK:
                # The chunk that was being written declares a size of 0, and its records follow it.
                yield from _read_ros1_records(io.BytesIO(decompressors[header.get_string("compression")](data)))
            else:
                yield header, data


def recover_ros1(path: Path, output_path: Path) -> None:
    connections: dict[int, Connection] = {}
    output_connections: dict[tuple[str, str], Connection] = {}
    with path.open("rb") as source, Writer(output_path) as writer:
        if source.read(len(ROS1_MAGIC)) != ROS1_MAGIC:
            raise InputError("it is not a ROS 1 bag")
        for header, data in _read_ros1_records(source):
            if header.get_uint8("op") == RecordType.CONNECTION:
                fields = Header.read(io.BytesIO(struct.pack("<I", len(data)) + data))
                key = header.get_string("topic"), normalize_msgtype(fields.get_string("type"))
                if key not in output_connections:
                    definition, digest = fields.get_string("message_definition"), fields.get_string("md5sum")
                    output_connections[key] = writer.add_connection(*key, msgdef=definition, md5sum=digest)
                connections[header.get_uint32("conn")] = output_connections[key]
            elif header.get_uint8("op") == RecordType.MSGDATA:
                writer.write(connections[header.get_uint32("conn")], header.get_time("time"), data)
