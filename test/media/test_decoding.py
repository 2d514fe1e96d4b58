import io
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from support.images import compute_iou, create_texture, encode_image

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.media.decoding import decode_file, decode_message

BAYER_ENCODINGS = ["bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"]
YUV_ENCODINGS = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
COLOR_ENCODINGS = ["bgr8", "rgb8", "bgra8", "rgba8", *BAYER_ENCODINGS, *YUV_ENCODINGS]
ENCODINGS = [*COLOR_ENCODINGS, "mono8", "8UC1", "mono16", "16UC1"]
IMAGE = create_texture(1, 64, 48, 8)


def build_message(image, encoding, padding=0, big_endian=False):
    if encoding != "nv24":
        return encode_image(image, encoding, padding, big_endian)
    height, width = image.shape[:2]
    bt601 = np.array([[25, 129, 66], [112, -74, -38], [-18, -94, 112]]) / 256
    yuv = np.pad((image @ bt601.T + (16, 128, 128)).round().astype(np.uint8), ((0, 0), (0, padding), (0, 0)))
    data = np.concatenate([yuv[..., 0].ravel(), yuv[..., 1:].ravel()])
    return SimpleNamespace(height=height, width=width, encoding="nv24", step=width + padding, data=data)


def build_compressed_message(label, pixels):
    return SimpleNamespace(format=label, data=cv2.imencode(".png", pixels)[1].ravel())


@pytest.mark.parametrize("encoding", COLOR_ENCODINGS)
@pytest.mark.parametrize("color", [(0, 0, 255), (200, 90, 20)])
def test_decode_message_uniform_image_keeps_its_color(encoding, color):
    frame = decode_message(build_message(np.full((16, 16, 3), color, np.uint8), encoding))
    for pixels in (frame.get_bgr(), frame.to_bgr(frame.get_thumbnail(3))):
        assert np.abs(pixels.astype(int) - color).max() <= 3


@pytest.mark.parametrize("step_ratio", [1, 2, 3])
def test_decode_message_nv24_with_any_step_convention_equals_the_image(step_ratio):
    message = build_message(IMAGE, "nv24")
    message.step *= step_ratio
    assert np.abs(decode_message(message).get_bgr().astype(int) - IMAGE).max() <= 3


@settings(max_examples=150)
@given(
    encoding=st.sampled_from(ENCODINGS),
    padding=st.integers(0, 9),
    left=st.integers(0, 62),
    top=st.integers(0, 46),
    width=st.integers(1, 64),
    height=st.integers(1, 48),
)
def test_get_region_with_any_padding_and_byte_order_equals_the_full_image(encoding, padding, left, top, width, height):
    expected = decode_message(build_message(IMAGE, encoding)).get_bgr()
    frame = decode_message(build_message(IMAGE, encoding, padding, big_endian=padding % 3 == 1))
    right, bottom = min(left + width, 64), min(top + height, 48)
    assert np.array_equal(frame.to_bgr(frame.get_region(left, top, right, bottom)), expected[top:bottom, left:right])


@pytest.mark.parametrize("encoding", ["rgba8", "bayer_gbrg8", "yuyv", "nv12", "nv24", "mono8", "mono16"])
def test_tracker_on_each_frame_class_tracks_and_loses_the_target(encoding, tracker, scene, images):
    frames = [decode_message(build_message(image, encoding, padding=3)) for image in images[:4]]
    tracker.init(frames[0], scene.box(0))
    tracks = [tracker.update(frame)[0] for frame in frames[1:]]
    assert compute_iou(tracks[-1].box, scene.box(3)) > 0.6
    black_frame = decode_message(build_message(images[0] * 0, encoding))
    assert [tracker.update(black_frame)[0] for _ in range(6)][-1].state == "lost"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"step": 10}, "step of 10"),
        ({"data": b"short"}, "has 5 bytes"),
        ({"encoding": "32FC1"}, "'32FC1'"),
        ({"width": 0}, "0x48"),
        ({"encoding": "nv12", "width": 63}, "odd"),
        ({"encoding": "nv24", "data": b"short"}, "has 5 bytes"),
    ],
)
def test_decode_message_invalid_names_the_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_message(SimpleNamespace(**vars(build_message(IMAGE, "bgr8")) | changes))


@pytest.mark.parametrize("label", ["yuv422_yuy2; jpeg compressed bgr8", "bayer_rggb8; png compressed mono8", ""])
def test_decode_message_compressed_gray_stays_gray(label):
    frame = decode_message(build_compressed_message(label, IMAGE[..., 0]))
    assert np.array_equal(frame.get_bgr(), np.dstack([IMAGE[..., 0]] * 3))


@pytest.mark.parametrize("encoding", BAYER_ENCODINGS)
@pytest.mark.parametrize("template", ["{0}; png compressed ", "{0}; png compressed {0}"])
def test_decode_message_compressed_bayer_equals_raw_bayer(encoding, template):
    raw = build_message(IMAGE, encoding)
    compressed = build_compressed_message(template.format(encoding), raw.data.reshape(48, 64))
    assert np.array_equal(decode_message(compressed).get_bgr(), decode_message(raw).get_bgr())


def test_exif_rotation_applies_to_files_but_not_to_messages():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(IMAGE).save(jpeg := io.BytesIO(), "JPEG", exif=exif)
    unrotated = decode_message(SimpleNamespace(format="jpeg", data=jpeg.getvalue())).get_bgr()
    assert unrotated.shape == IMAGE.shape
    assert np.array_equal(decode_file(jpeg.getvalue()).get_bgr(), np.rot90(unrotated, -1))


@pytest.mark.parametrize(
    ("label", "data"),
    [
        ("jpeg", b""),
        ("h264", b"\0\0\0\1" + bytes(100)),
        ("16UC1; compressedDepth png", bytes(12) + cv2.imencode(".png", IMAGE)[1].tobytes()),
        ("png", cv2.imencode(".png", IMAGE)[1].tobytes()[:100]),
    ],
    ids=["empty", "h264", "depth", "truncated"],
)
def test_decode_message_undecodable_names_its_format(label, data):
    with pytest.raises(InputError, match=f"format '{label}'.* not a readable"):
        decode_message(SimpleNamespace(format=label, data=data))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 10000, 16000])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_decode_file_with_a_huge_declared_size_is_rejected_from_its_header(suffix, side):
    content = bytearray(cv2.imencode(suffix, IMAGE)[1])
    if suffix == ".png":
        struct.pack_into(">II", content, 16, side, side)
        struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    elif suffix == ".jpg":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    else:
        struct.pack_into("<II", content, 18, side, side)
    with pytest.raises(InputError, match=r"header declares .* limit of 80,000,000 pixels"):
        decode_file(content)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_decode_file_of_16_bit_color_keeps_every_bit(suffix):
    pixels = IMAGE.astype(np.uint16) * 201
    assert np.array_equal(decode_file(cv2.imencode(suffix, pixels)[1]).pixels, pixels)
