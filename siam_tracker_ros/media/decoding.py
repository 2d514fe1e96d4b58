"""Decodes image messages and image files into frames, for the node and for offline sources."""

import io
import re
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..tracking.frame import Frame, as_frame
from .frames import BlockFrame, Nv24Frame, PlainFrame

MAX_DECODED_PIXELS = 80_000_000
"""Compressed images above this size are rejected from their header. An 8K frame has 33 million pixels."""
MIN_MESSAGE_SIDE = 4

# OpenCV names a Bayer pattern by its second row, so its names differ from the camera makers'.
BAYER_CONVERSIONS = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
PACKED_YUV_CONVERSIONS = {
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
}
PLANAR_YUV_CONVERSIONS = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
ENCODING_ALIASES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc1": "mono16",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
}
CHANNEL_COUNTS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4} | dict.fromkeys(BAYER_CONVERSIONS, 1)

RowViewer = Callable[[Any, int, int], np.ndarray]
"""Takes a message's data, a row count and a step, and returns a byte array of that shape without a copy."""


def view_rows(data: Any, row_count: int, step: int) -> np.ndarray:
    return np.frombuffer(data, np.uint8, row_count * step).reshape(row_count, step)


def decode_message(message: Any, view: RowViewer = view_rows) -> Frame:
    """Decode a sensor_msgs Image or CompressedImage, from rclpy or from a bag. An invalid one raises `InputError`."""
    return as_frame(_decode_raw(message, view) if hasattr(message, "encoding") else _decode_compressed(message))


def decode_file(content: Any) -> Frame:
    """Decode a JPEG, PNG or other image file. An EXIF rotation is applied, as image viewers do."""
    return PlainFrame(_decode_pixels(content))


def _decode_compressed(message: Any) -> Frame:
    """The channel count comes from the content, since `format` is often wrong."""
    try:
        # `camera_info` describes the sensor's rows, so an EXIF rotation must not be applied.
        pixels = _decode_pixels(message.data, cv2.IMREAD_IGNORE_ORIENTATION)
    except InputError as error:
        raise InputError(f"cannot decode a compressed image of format {message.format!r}: {error}") from error
    label = message.format.strip().lower()
    pattern = re.match("|".join(BAYER_CONVERSIONS), label)
    # In "bayer_rggb8; jpeg compressed mono8" the publisher has already converted the mosaic to gray.
    if pattern and pixels.ndim == 2 and not label.endswith(("mono8", "mono16")):
        _check_min_size(pixels.shape[1], pixels.shape[0])
        return BlockFrame(pixels, BAYER_CONVERSIONS[pattern[0]])
    return PlainFrame(pixels)


def _decode_pixels(content: Any, flags: int = 0) -> np.ndarray:
    _check_header(content)
    try:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | flags)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"its {len(content)} bytes are not a readable 8- or 16-bit image")
    return pixels


def _check_header(content: Any) -> None:
    """Reject an oversized image before any memory is allocated for its pixels."""
    from PIL import Image  # Raw messages and videos do not need it.

    limit = f"the limit of {MAX_DECODED_PIXELS:,} pixels"
    try:
        width, height = Image.open(io.BytesIO(content)).size
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"its header declares a size above {limit}") from error
    except Exception as error:  # Each of Pillow's parsers has its own errors for a damaged header.
        raise InputError(f"its {len(content)} bytes are not a readable JPEG, PNG or other still image") from error
    if width * height > MAX_DECODED_PIXELS:
        raise InputError(f"its header declares {width}x{height} px, which is above {limit}")


def _decode_raw(message: Any, view: RowViewer) -> Frame:
    encoding = ENCODING_ALIASES.get(message.encoding.lower(), message.encoding.lower())
    width, height = message.width, message.height
    _check_min_size(width, height)
    if encoding in PACKED_YUV_CONVERSIONS:
        _check_even_size(message, width)
        return BlockFrame(_view_pixels(message, view, height, 2), PACKED_YUV_CONVERSIONS[encoding])
    if encoding in PLANAR_YUV_CONVERSIONS:
        _check_even_size(message, width, height)
        planes = _view_pixels(message, view, height * 3 // 2)
        return BlockFrame(planes[:height], PLANAR_YUV_CONVERSIONS[encoding], planes[height:])
    if encoding == "nv24":
        return _decode_nv24(message, view)
    match = re.fullmatch(r"(\D+)(8|16)", encoding)
    if not match or match[1] not in CHANNEL_COUNTS:
        raise InputError(f"the encoding {message.encoding!r} is not supported; docs/node.md lists those that are")
    layout = match[1]
    pixels = _view_pixels(message, view, height, CHANNEL_COUNTS[layout], int(match[2]) // 8)
    if layout in BAYER_CONVERSIONS:
        return BlockFrame(pixels, BAYER_CONVERSIONS[layout])
    return PlainFrame(pixels, is_rgb=layout.startswith("rgb"))


def _decode_nv24(message: Any, view: RowViewer) -> Frame:
    width, height = message.width, message.height
    # Some drivers give `step` for the luma plane, and others for all planes together.
    step = width if len(message.data) == 3 * width * height else message.step
    rows = _view_checked_rows(message, view, 3 * height, step, width)
    chroma = rows[height:].reshape(height, step, 2)
    return Nv24Frame(rows[:height, :width], chroma[:, :width])


def _view_pixels(
    message: Any, view: RowViewer, row_count: int, channel_count: int = 1, item_size: int = 1
) -> np.ndarray:
    pixel_size = channel_count * item_size
    rows = _view_checked_rows(message, view, row_count, message.step, message.width * pixel_size)
    dtype = np.uint8 if item_size == 1 else np.dtype(">u2" if message.is_bigendian else "<u2")
    shape = (row_count, message.width, channel_count)
    pixels: np.ndarray = np.ndarray(shape, dtype, rows, strides=(message.step, pixel_size, item_size))
    return pixels[..., 0] if channel_count == 1 else pixels


def _view_checked_rows(message: Any, view: RowViewer, row_count: int, step: int, min_step: int) -> np.ndarray:
    if step < min_step:
        raise InputError(f"its step of {step} bytes is too small for {message.width} pixels of {message.encoding}")
    if len(message.data) < row_count * step:
        raise InputError(f"it has {len(message.data)} bytes, but {row_count} rows of {step} need {row_count * step}")
    return view(message.data, row_count, step)


def _check_min_size(width: int, height: int) -> None:
    if min(width, height) < MIN_MESSAGE_SIDE:
        raise InputError(f"the image is only {width}x{height} px")


def _check_even_size(message: Any, *sides: int) -> None:
    if any(side % 2 for side in sides):
        raise InputError(f"a {message.encoding} image cannot have the odd size {message.width}x{message.height}")
