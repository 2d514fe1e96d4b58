from types import SimpleNamespace

import cv2
import numpy as np

from siam_tracker_ros.datasets.boxes import compute_ious


def compute_iou(a, b):
    return compute_ious(np.array([a], float), np.array([b], float))[0]


def create_texture(seed, width, height, cell):
    cells = np.random.default_rng(seed).integers(0, 256, (max(2, height // cell), max(2, width // cell), 3), np.uint8)
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)


def render_scene(*objects, size=(640, 360)):
    """Return a low-contrast background with a textured square for each (seed, x, y, side), later ones in front."""
    image = create_texture(0, *size, 30) // 4 + 90
    for seed, x, y, side in objects:
        patch = create_texture(seed, side, side, side // 4)
        cv2.rectangle(patch, (0, 0), (side - 1, side - 1), patch[side // 2, side // 2].tolist(), 3)
        shift = np.float32([[1, 0, round(x)], [0, 1, round(y)]])
        cv2.warpAffine(patch, shift, size, image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return image


def encode_image(image, encoding, padding=0, big_endian=False):
    """Return the fields of a sensor_msgs/Image, computed without OpenCV's Bayer and YUV conversions."""
    height, width = image.shape[:2]
    if encoding.startswith("bayer_"):
        rows = np.empty((height, width), np.uint8)
        for index, letter in enumerate(encoding[6:10]):
            rows[index // 2 :: 2, index % 2 :: 2] = image[index // 2 :: 2, index % 2 :: 2, "bgr".index(letter)]
    elif encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"):
        bt601 = np.array([[25, 129, 66], [112, -74, -38], [-18, -94, 112]]) / 256
        luma, *chroma = np.moveaxis((image @ bt601.T + (16, 128, 128)).round().astype(np.uint8), 2, 0)
        pairs = np.dstack(chroma[::-1] if encoding == "nv21" else chroma)[:, ::2].reshape(height, width)
        if encoding.startswith("nv"):
            rows = np.vstack([luma, pairs[::2]])
        else:
            rows = np.dstack([pairs, luma] if encoding in ("yuv422", "uyvy") else [luma, pairs])
    elif encoding in ("mono8", "8UC1"):
        rows = image[..., 1]
    elif encoding in ("mono16", "16UC1"):
        rows = (7000 + image[..., 1].astype(np.uint16)).astype(">u2" if big_endian else "<u2")
    else:
        rows = np.dstack([image, image[..., 0]])[..., ["bgra".index(letter) for letter in encoding[:-1]]]
    rows = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.ravel(),
    )
