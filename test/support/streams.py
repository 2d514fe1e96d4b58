"""Minimal HTTP and RTSP servers on the loopback interface."""

import itertools
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress

import av
import cv2

from support.videos import render_numbered_image

FRAME_INTERVAL_SECONDS = 0.02
RTP_CLOCK_RATE = 90_000
SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)


@contextmanager
def start_server(handler_class, **attributes):
    """Yield a server with `attributes`, `address`, `connection_count` and `sent_count`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler_class) as server:
        server.daemon_threads = True
        defaults = {"connection_count": 0, "sent_count": 0, "frames_per_connection": None, "max_connections": 100}
        vars(server).update(defaults | attributes, address=f"127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.connection_count += 1
        if self.server.connection_count <= self.server.max_connections:
            with suppress(ConnectionError):
                self.serve()

    def read_request(self):
        return b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode()

    def generate_images(self):
        for _ in itertools.islice(itertools.count(), self.server.frames_per_connection):
            yield render_numbered_image(self.server.sent_count % 256)
            self.server.sent_count += 1
            time.sleep(FRAME_INTERVAL_SECONDS)


class FileHandler(Handler):
    """Serves the server's `content`, with range requests."""

    def serve(self):
        match = re.search(r"Range: bytes=(\d+)", self.read_request())
        start = int(match[1]) if match else 0
        size = len(self.server.content)
        headers = f"Content-Length: {size - start}\r\nContent-Range: bytes {start}-{size - 1}/{size}\r\n"
        self.wfile.write(
            f"HTTP/1.1 206 OK\r\nConnection: close\r\n{headers}\r\n".encode() + self.server.content[start:]
        )


class MjpegHandler(Handler):
    """An IP camera's multipart JPEG stream."""

    def serve(self):
        self.read_request()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        for image in self.generate_images():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            self.wfile.write(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            )


class RtspHandler(Handler):
    """H.264 in RTP packets of one NAL unit each, interleaved on the RTSP connection."""

    def serve(self):
        while request := self.read_request():
            method = request.split()[0]
            body = SDP if method == "DESCRIBE" else ""
            headers = [re.search(r"CSeq: \d+", request)[0], "Session: 1", f"Content-Length: {len(body)}"]
            if method == "SETUP":
                headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
            self.wfile.write("\r\n".join(["RTSP/1.0 200 OK", *headers, "", body]).encode())
            if method == "PLAY":
                return self.send_video()

    def send_video(self):
        encoder = av.CodecContext.create("h264", "w")
        encoder.height, encoder.width = render_numbered_image(0).shape[:2]
        encoder.pix_fmt = "yuv420p"
        encoder.framerate = round(1 / FRAME_INTERVAL_SECONDS)
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5", "threads": "1"}
        sequence_numbers = itertools.count()
        for index, image in enumerate(self.generate_images()):
            timestamp = round(index * FRAME_INTERVAL_SECONDS * RTP_CLOCK_RATE)
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(image, "bgr24"))
            units = re.split(b"\x00?\x00\x00\x01", bytes(packet))[1:]
            for unit in units:
                marker_and_type = 96 | (0x80 if unit is units[-1] else 0)
                rtp = struct.pack(">BBHII", 0x80, marker_and_type, next(sequence_numbers), timestamp, 1) + unit
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)
