"""Measures the JPEG data rate of ~/debug/image/compressed at the default settings, on each sequence scaled to 720p."""

import argparse
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.media.drawing import draw_reduced_tracks
from siam_tracker_ros.media.jpeg_stream import JpegPacer
from siam_tracker_ros.ros.node_settings import NodeSettings
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.track import Box, State, Track

FRAME_RATE = 30
FRAME_COUNT = 90
TRACKS = [Track("target", Box(600, 300, 80, 120), State.TRACKING, 0.9)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    settings = NodeSettings()
    rates = settings.jpeg_rate, settings.jpeg_bit_rate
    results = []
    for sequence in find_sequences(parser.parse_args().dataset):
        pacer = JpegPacer()
        kilobits = []
        for index, stamped in enumerate(islice(sequence.read_frames(sequence.open()), FRAME_COUNT)):
            kilobits.append(0.0)
            if pacer.is_due(now := index / FRAME_RATE, *rates):
                frame = Frame(cv2.resize(stamped.frame.get_bgr(), (1280, 720)))
                image = draw_reduced_tracks(frame, TRACKS, settings.jpeg_width)
                kilobits[-1] = 8 * len(pacer.encode_image(image, now, *rates, settings.jpeg_quality)) / 1000
        peak = np.convolve(kilobits, np.ones(FRAME_RATE)).max()
        results.append((FRAME_RATE * np.mean(kilobits), peak, FRAME_RATE * np.mean(np.greater(kilobits, 0))))
    means, peaks, frame_rates = np.array(results).T
    print(f"kbit/s: mean {means.mean():.0f}, highest sequence {means.max():.0f}, highest second {peaks.max():.0f}")
    print(f"frames/s: mean {frame_rates.mean():.1f}, lowest sequence {frame_rates.min():.1f}")


if __name__ == "__main__":
    main()
