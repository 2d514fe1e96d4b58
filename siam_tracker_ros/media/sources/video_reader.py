"""One pass over a video, which assigns frame indices and detects damage."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

from .video_decoding import get_video_stream

MAX_BLOCK_OVERHEAD_BYTES = 256
"""More bytes than this between Matroska blocks mean that the demuxer skipped some to resynchronize."""
MAX_DEMUX_RETRIES = 10_000
MAX_TRANSPORT_GAP_SECONDS = 10.0
"""A longer gap is taken for a discontinuity between two recordings."""
MAX_AUDIO_DELAY_SECONDS = 0.5
MIN_INTERVAL_SECONDS = 1e-6
MAX_PENDING_PACKETS = 4096
TRUNCATION_TOLERANCE_FRAMES = 2.5


class DecodedFrame(NamedTuple):
    frame_index: int
    seconds: float
    """From the start of the video stream; always increasing."""
    decoded: av.VideoFrame


class SeekPoint(NamedTuple):
    """A key frame of an earlier pass."""

    frame_index: int
    seconds: float
    pts: int


class VideoReader:
    """Frames are numbered by counting, as players do. Timestamps decide an index only next to evidence of damage,
    since a gap in the timestamps alone is normal at a variable frame rate.
    """

    def __init__(self, container: InputContainer, frame_rate: float, add_warning: Callable[[str], None]) -> None:
        self._container = container
        self._stream = get_video_stream(container)
        self._frame_rate = frame_rate
        self._add_warning = add_warning
        self._time_base = float(self._stream.time_base or 1 / frame_rate)
        self._is_matroska = "matroska" in container.format.name
        self._has_packet_table = "mp4" in container.format.name
        """If so, even a destroyed frame arrives as a packet, and can be counted at any frame rate."""
        self._time_bases = {stream.index: float(stream.time_base or 0) for stream in container.streams}
        self._is_transport_stream = container.format.name == "mpegts"
        self._previous_dts: int | None = None
        self._is_avi = container.format.name == "avi"
        self._pending_pts: list[int] = []
        """Of the packets that the decoder has received, but has not returned a frame for."""
        self._damage_pts: int | None = None
        """Frames may be missing or out of order until the first key frame from this timestamp on."""
        self._has_lost_packets = False
        self._has_skipped_bytes = False
        self._video_end_seconds = 0.0
        self._container_end_seconds = 0.0
        self._read_error: str | None = None

    def count_frames(self) -> int:
        """Count packets without decoding. A damaged video counts as long as its header says."""
        packet_count = sum(not packet.is_discard for packet in self._read_packets())
        if self._has_lost_packets or self._is_truncated():
            return max(packet_count, self.estimate_frame_count() or 0)
        return packet_count

    def estimate_frame_count(self) -> int | None:
        return round(self._get_duration() * self._frame_rate) or self._stream.frames or None

    def read_frames(self, seek_point: SeekPoint | None = None) -> Iterator[DecodedFrame]:
        """Yield from the start, or from `seek_point`. Yields nothing if the seek misses that frame."""
        frames = self._decode_frames()
        frame_index = -1
        seconds = -1 / self._frame_rate
        time_offset = None
        if seek_point:
            if (key_frame := self._seek(seek_point.pts, frames)) is None:
                return
            frame_index, seconds, pts = seek_point
            time_offset = seconds - pts * self._time_base
            self._count_missing_frames(pts, 0)
            yield DecodedFrame(frame_index, seconds, key_frame)
        for decoded in frames:
            elapsed_seconds = 1 / self._frame_rate
            missing_count = 0
            if decoded.pts is not None:
                if time_offset is None:
                    start_pts = decoded.pts if self._damage_pts is None else self._stream.start_time or 0
                    time_offset = -start_pts * self._time_base
                stated_seconds = decoded.pts * self._time_base + time_offset
                if stated_seconds > seconds + MIN_INTERVAL_SECONDS:
                    elapsed_seconds = stated_seconds - seconds
                elif self._damage_pts is not None and not decoded.key_frame:
                    continue  # Damage has reordered the frames, and this one was counted as missing.
                missing_count = self._count_missing_frames(decoded.pts, elapsed_seconds)
                if decoded.key_frame and decoded.pts >= (self._damage_pts or 0):
                    self._damage_pts = None
            if missing_count:
                self._add_warning(f"is damaged: frames {frame_index + 1} to {frame_index + missing_count} are missing")
            frame_index += 1 + missing_count
            seconds = max(0.0, seconds + elapsed_seconds)
            if decoded.is_corrupt:
                self._add_warning(f"is damaged: frame {frame_index} has decoding errors")
            yield DecodedFrame(frame_index, seconds, decoded)
        if self._is_truncated() or self._read_error:
            cause = f" ({self._read_error})" if self._read_error else ""
            self._add_warning(f"is truncated or damaged: nothing after frame {frame_index} is readable{cause}")
        elif self._damage_pts is not None and self._pending_pts and not self._is_avi:
            self._add_warning(f"is damaged: the frames after frame {frame_index} are missing")

    def _seek(self, pts: int, frames: Iterator[av.VideoFrame]) -> av.VideoFrame | None:
        try:
            self._container.seek(pts, stream=self._stream)
        except av.FFmpegError:
            return None
        decoded = next((frame for frame in frames if frame.pts is None or frame.pts >= pts), None)
        return decoded if decoded is not None and decoded.pts == pts else None

    def _count_missing_frames(self, pts: int, elapsed_seconds: float) -> int:
        """The number of frames lost between the previous frame and the one at `pts`."""
        undecoded_count = sum(pending < pts for pending in self._pending_pts)
        self._pending_pts = [pending for pending in self._pending_pts if pending > pts]
        if self._damage_pts is None:
            return 0
        if self._has_packet_table:
            return undecoded_count
        return max(0, round(elapsed_seconds * self._frame_rate) - 1)

    def _decode_frames(self) -> Iterator[av.VideoFrame]:
        for packet in self._read_packets():
            if packet.pts is not None and not packet.is_discard and len(self._pending_pts) < MAX_PENDING_PACKETS:
                self._pending_pts.append(packet.pts)
            try:
                frames = self._decode_packet(packet)
            except av.FFmpegError:
                self._mark_damage(packet)
                continue
            # After damage, a decoder may silently drop frames whose references are missing.
            if any(frame.is_corrupt for frame in frames):
                self._mark_damage(packet)
            yield from frames
        try:
            yield from self._decode_packet(None)
        except av.FFmpegError as error:
            self._read_error = error.strerror

    def _decode_packet(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        frames = self._stream.decode(packet)
        if self._is_avi:
            # AVI stores no presentation times, and FFmpeg's guesses are out of order around B-frames.
            for frame in frames:
                frame.pts = frame.dts
        return frames

    def _demux(self) -> Iterator[av.Packet]:
        """The MPEG-TS demuxer asks to be called again while it searches a long damaged stretch."""
        for _ in range(MAX_DEMUX_RETRIES):
            try:
                yield from self._container.demux()
                return
            except av.BlockingIOError:
                self._has_skipped_bytes = True
        self._read_error = "no packet found"

    def _read_packets(self) -> Iterator[av.Packet]:
        """Yield the video packets. Those of other streams are read too, to account for every byte and second."""
        next_position = None
        try:
            for packet in self._demux():
                if not packet.size:
                    continue
                if self._is_matroska and packet.pos is not None:
                    if next_position is not None and packet.pos > next_position + MAX_BLOCK_OVERHEAD_BYTES:
                        self._has_skipped_bytes = True
                    # Laced packets share the position of their block.
                    next_position = max(packet.pos, next_position or 0) + packet.size
                self._update_end_times(packet)
                if packet.stream_index != self._stream.index:
                    continue
                if self._has_transport_gap(packet) or self._has_skipped_bytes or packet.is_corrupt:
                    self._has_lost_packets = True
                    self._mark_damage(packet)
                    self._has_skipped_bytes = False
                yield packet
        except av.FFmpegError as error:
            self._read_error = error.strerror

    def _has_transport_gap(self, packet: av.Packet) -> bool:
        """Whether whole frames are absent before `packet`. MPEG-TS's 4-bit continuity counter misses some losses."""
        previous_dts = self._previous_dts
        self._previous_dts = packet.dts
        if not self._is_transport_stream or previous_dts is None or packet.dts is None:
            return False
        gap_seconds = (packet.dts - previous_dts) * self._time_base
        step_count = gap_seconds * self._frame_rate
        is_whole_frames = round(step_count) > 1 and abs(step_count - round(step_count)) < 0.05
        return is_whole_frames and gap_seconds < MAX_TRANSPORT_GAP_SECONDS

    def _mark_damage(self, packet: av.Packet) -> None:
        self._damage_pts = max([packet.pts or packet.dts or 0, *self._pending_pts]) + 1

    def _update_end_times(self, packet: av.Packet) -> None:
        if packet.pts is None:
            return
        end_seconds = (packet.pts + (packet.duration or 0)) * self._time_bases.get(packet.stream_index, 0)
        self._container_end_seconds = max(self._container_end_seconds, end_seconds)
        if packet.stream_index == self._stream.index:
            self._video_end_seconds = max(self._video_end_seconds, end_seconds)

    def _get_duration(self) -> float:
        """In seconds, from the header; 0 if unknown. An edit list has already been applied to it."""
        if self._is_avi:  # FFmpeg scales the duration of a truncated AVI to its size.
            return self._stream.frames * self._time_base
        if self._stream.duration:
            return self._stream.duration * self._time_base
        return (self._container.duration or 0) / av.time_base

    def _is_truncated(self) -> bool:
        end_seconds = self._video_end_seconds
        if end_seconds and not self._stream.duration and len(self._container.streams) > 1:
            # A container's duration includes the audio and its codec delay, and may exceed that of the video.
            end_seconds = self._container_end_seconds + MAX_AUDIO_DELAY_SECONDS
        return 0 < end_seconds < self._get_duration() - TRUNCATION_TOLERANCE_FRAMES / self._frame_rate
