"""Encodes, trims and damages test videos."""

from fractions import Fraction

import av
import numpy as np

FRAME_RATE = 30
BIT_COUNT = 8
CELL_SIZE = 16


def render_numbered_image(number):
    """A 128x96 image whose top row of cells spells `number` in binary, above noise that gives each packet a size."""
    image = np.random.default_rng(number).integers(96, 160, (96, BIT_COUNT * CELL_SIZE, 3), np.uint8)
    for bit in range(BIT_COUNT):
        image[:CELL_SIZE, bit * CELL_SIZE : (bit + 1) * CELL_SIZE] = 255 * (number >> bit & 1)
    return image


def read_number(stamped_frame):
    cells = stamped_frame.frame.get_bgr()[CELL_SIZE // 2, CELL_SIZE // 2 :: CELL_SIZE, 1]
    return sum(1 << bit for bit in range(BIT_COUNT) if cells[bit] > 127)


def encode_video(path, frame_count, codec="h264", ticks=None, audio_seconds=0, **container_options):
    """Numbered images, with B-frames and a key frame every 10. `ticks` are their times in 1/30 s."""
    with av.open(f"file:{path}", "w", container_options=container_options) as container:
        options = {"b": "2M"} | ({} if codec == "mjpeg" else {"g": "10", "bf": "2", "sc_threshold": "0"})
        stream = container.add_stream(codec, FRAME_RATE, options)
        encoder = stream.codec_context
        encoder.height, encoder.width = render_numbered_image(0).shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.thread_count = 1
        if audio_seconds:
            audio_stream = container.add_stream("aac", 8000, layout="mono")
            audio = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_seconds), np.float32), "fltp", "mono")
            audio.sample_rate = 8000
            audio.pts = 0
            container.mux(audio_stream.encode(audio) + audio_stream.encode(None))
        for number, tick in enumerate(ticks or range(frame_count)):
            frame = av.VideoFrame.from_ndarray(render_numbered_image(number), "bgr24")
            frame.pts = tick
            frame.time_base = Fraction(1, FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def trim_video(path, output_path, start_index):
    """As `ffmpeg -ss -c copy` does: keep the packets before `start_index`, and hide them with an edit list."""
    with av.open(path) as source, av.open(output_path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                offset = round(start_index / FRAME_RATE / float(packet.time_base))
                packet.pts -= offset
                packet.dts -= offset
                packet.stream = stream
                output.mux(packet)
    return output_path


def zero_bytes(path, start_ratio, end_ratio):
    content = bytearray(path.read_bytes())
    start, end = (int(ratio * len(content)) for ratio in (start_ratio, end_ratio))
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
