import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siam_tracker_ros.errors import InputError
from siam_tracker_ros.geometry.camera import Camera
from siam_tracker_ros.geometry.depth import DepthGate, decode_depth_message, measure_depth
from siam_tracker_ros.tracking.track import Box

CAMERA = Camera(320, 240, (250, 250))
BOX = Box(100, 60, 80, 120)


def create_depth(target_depth, background_depth, target_width=80):
    pixels = np.full((240, 320), background_depth, np.float32)
    pixels[60:180, 140 - target_width // 2 : 140 + target_width // 2] = target_depth
    return pixels


@given(
    depth=st.floats(0.3, 15),
    background_ratio=st.sampled_from([1, 1.3, 4, math.inf]),
    target_width=st.integers(32, 80),
    hole=st.sampled_from([0, math.nan, math.inf, -math.inf]),
    step=st.sampled_from([1, 2, 4]),
    is_integer=st.booleans(),
)
def test_depth_ignores_background_holes_and_noise(depth, background_ratio, target_width, hole, step, is_integer):
    random = np.random.default_rng(0)
    pixels = create_depth(depth, depth * background_ratio, target_width)[::step, ::step]
    pixels *= random.normal(1, 0.01, pixels.shape)
    pixels[random.random(pixels.shape) < 0.25] = hole
    if is_integer:
        pixels = np.nan_to_num(1000 * pixels, posinf=65535, neginf=0).clip(0, 65535).astype(">u2")
    assert measure_depth(pixels, BOX, CAMERA) == pytest.approx(depth, rel=0.01)


@pytest.mark.parametrize("pixels", [create_depth(0, 0), create_depth(0, 8, target_width=32)])
def test_target_without_depth_gives_none_instead_of_the_background(pixels):
    assert measure_depth(pixels, BOX, CAMERA) is None


def test_gate_selects_the_target_behind_a_partial_occluder():
    pixels = create_depth(4, 9)
    pixels[60:130, 100:180] = 2
    assert measure_depth(pixels, BOX, CAMERA) == 2
    assert measure_depth(pixels, BOX, CAMERA, gate=(3.5, 4.5)) == 4


@given(st.floats(-15, 15), st.sampled_from([0.03, 0.1]))
def test_gate_admits_any_steady_approach_or_retreat(speed, interval):
    gate = DepthGate()
    for time in np.arange(0, 1, interval):
        near, far = gate.get_interval(time)
        assert near < 17 + speed * time < far
        gate.record_depth(time, 17 + speed * time)


def test_gate_excludes_a_lasting_occluder_until_its_memory_expires():
    gate = DepthGate()
    gate.record_depth(0, 4)
    gate.record_depth(0.1, 4)
    for time in np.arange(0.2, 3, 0.1):
        assert gate.get_interval(time)[0] > 3
        gate.record_occlusion(time)
    assert gate.get_interval(3.2)[0] == 0


@pytest.mark.parametrize(("encoding", "dtype"), [("16UC1", "<u2"), ("mono16", ">u2"), ("32FC1", "<f4")])
def test_depth_message_is_decoded_with_padding_and_byte_order(encoding, dtype):
    rows = np.arange(12).reshape(3, 4).astype(dtype)
    fields = {"height": 3, "width": 3, "step": rows[0].nbytes, "is_bigendian": dtype[0] == ">"}
    assert (
        decode_depth_message(SimpleNamespace(encoding=encoding, data=rows.tobytes(), **fields)) == rows[:, :3]
    ).all()
    with pytest.raises(InputError, match="cannot have 5 bytes"):
        decode_depth_message(SimpleNamespace(encoding=encoding, data=bytes(5), **fields))
