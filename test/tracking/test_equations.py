"""SiamSDP's equations 1 to 18, against values computed directly or by autograd."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.settings import Settings
from siam_tracker_ros.tracking.appearance import attention
from siam_tracker_ros.tracking.batching import SearchRequest, SearchResponse
from siam_tracker_ros.tracking.crop import PADDING_COLOR, compute_context_size, crop_square
from siam_tracker_ros.tracking.frame import Frame
from siam_tracker_ros.tracking.scored_box import ScoredBox
from siam_tracker_ros.tracking.short_term.constraint import FlexibleConstraint, compute_feature_distance, create_window
from siam_tracker_ros.tracking.short_term.decoding import decode_candidates

pytestmark = pytest.mark.slow


def create_random_gate(variant, channels, seed=0):
    gate = attention.SpatialGate() if variant == "spatial" else attention.ChannelGate(channels)
    random = np.random.default_rng(seed)
    gate.weights = [random.normal(0, 0.3, weight.shape).astype("f") for weight in gate.weights]
    return gate


def compute_reference_gate(variant, weights, features):
    if variant == "spatial":
        pooled = torch.stack([features.amax(1), features.mean(1)], 1)
        return 2 * torch.sigmoid(functional.conv2d(pooled, weights[0].view(1, 2, 3, 3), padding=1))
    return 2 * torch.sigmoid(torch.relu(features.mean((2, 3)) @ weights[0]) @ weights[1] + weights[2])[..., None, None]


def test_equations_1_to_3_match_known_value():
    gate = attention.SpatialGate()
    gate.weights[0][[4, 13]] = 1, -2
    features = np.array([3, -1], "f").reshape(1, 2, 1, 1)
    assert gate.compute_factors(gate.pool(features)).item() == pytest.approx(2 / (1 + math.exp(-(3 - 2 * 1))))


@pytest.mark.parametrize("variant", ["spatial", "channel"])
@pytest.mark.parametrize("shape", [(3, 8, 5, 5), (1, 64, 3, 3)])
def test_equations_3_5_7_8_and_10_against_autograd(variant, shape):
    random = np.random.default_rng(1)
    features, labels = random.normal(0.2, 1, shape).astype("f"), random.random((shape[0], *shape[2:])).astype("f")
    gate = create_random_gate(variant, shape[1])
    weights = [torch.tensor(weight, dtype=torch.float64, requires_grad=True) for weight in gate.weights]
    given_features, target = torch.tensor(features).double(), torch.tensor(labels).double().flatten()
    factors = compute_reference_gate(variant, weights, given_features)
    np.testing.assert_allclose(gate.compute_factors(gate.pool(features)), factors.detach(), atol=1e-5)
    samples = (factors * given_features).permute(0, 2, 3, 1).flatten(0, 2)
    ridge = 0.1 * given_features.square().sum(1).mean()
    regression = torch.linalg.solve(samples.T @ samples + ridge * torch.eye(shape[1]), samples.T @ target)
    ((target - samples @ regression).square().sum() + ridge * regression.square().sum()).backward()
    for actual, expected in zip(
        attention.compute_loss_gradients(gate, features, gate.pool(features), labels, 0.1), weights, strict=True
    ):
        np.testing.assert_allclose(actual, expected.grad, atol=2e-4, rtol=2e-3)


def test_equations_4_6_9_and_11_start_as_the_identity_and_learn_the_target():
    label = attention.create_gaussian_labels(np.arange(-24, 25, 8), np.zeros((1, 2)), np.array([8, 8]))
    assert label[0, 3, 3:5] == pytest.approx([1, math.exp(-0.5)])
    features = np.random.default_rng(0).normal(0, 0.3, (1, 8, 7, 7)).astype("f")
    features[0, 0] = label[0]
    levels = [features, features]
    for factors in attention.fit_attention(levels, [label] * 2, 0, (1, 1), 0.1):
        np.testing.assert_allclose(factors, 1, atol=1e-6)
    spatial, channel = attention.fit_attention(levels, [label] * 2, 50, (0.5, 0.5), 0.1)
    assert spatial[0, 0, 3, 3] > spatial[0, 0, 0, 0]
    assert channel[0, 0].min() > channel[0, 1:].max()


def test_equation_13():
    shallow, deep = np.zeros((1, 2, 1, 2)), np.zeros((1, 1, 1, 1))
    assert (
        compute_feature_distance([shallow, deep], [np.array([3, 4, 5, 12]).reshape(shallow.shape), deep + 2])
        == (5 + 13 + 2) / 2
    )


@pytest.mark.parametrize(("margin", "expected"), [(0, [0, 0, 1, 2, 0, 1]), (1.5, [0, 0, 0, 1, 0, 1])])
def test_equations_12_and_14(margin, expected):
    constraint, counts = FlexibleConstraint(), []
    for distance in (4, 2, 4, 6, 1, 9):
        constraint.observe_distance(distance, margin)
        counts.append(constraint.triggered_frames)
    assert counts == expected


@given(st.integers(0, 10))
def test_equations_16_to_18(triggered):
    initial, length = np.outer(*[np.hanning(27)[1:-1]] * 2).ravel(), 10
    off_center = initial < 1 - 1e-9
    alpha = np.log(initial[off_center]) / length
    sigma = np.log(initial[off_center]) * (-1 / alpha)
    constraint = FlexibleConstraint()
    constraint.triggered_frames = triggered
    actual = np.array(create_window(PRESETS["siamsdp"], constraint.get_relaxation(length)))
    np.testing.assert_allclose(actual[off_center], np.exp(-alpha * (triggered + sigma)), rtol=1e-5)


@pytest.mark.parametrize(("relaxation", "winner"), [(0, 0), (1, -96)])
def test_equation_15_lets_a_far_peak_win_once_relaxed(relaxation, winner):
    candidates = np.zeros((5, 625), "f")
    candidates[3:] = 64
    candidates[:3, 312], candidates[:3, 0] = (0.5, 0, 0), (0.9, -96, -96)
    peaks = decode_candidates(
        SearchResponse(SearchRequest(None, 0, 0, 1, None, PRESETS["siamsdp"]), candidates),
        create_window(PRESETS["siamsdp"], relaxation),
        ScoredBox(0, 0, 64, 64),
        (1, 1),
        Settings(window_weight=0.4, size_penalty=0),
    )
    assert peaks[0].x == pytest.approx(winner)


@given(st.floats(60, 140), st.floats(60, 140), st.floats(0.3, 3))
def test_crop_at_any_position_has_subpixel_center(x, y, scale):
    ramp = np.dstack([*np.meshgrid(np.arange(200), np.arange(200)), np.zeros((200, 200))]).astype(np.uint8)
    pixels = crop_square(Frame(ramp), x, y, scale, 32).astype(float)
    assert pixels.mean((0, 1))[:2] == pytest.approx((x - 0.5, y - 0.5), abs=0.76)
    assert pixels[:, -1, 0].mean() - pixels[:, 0, 0].mean() == pytest.approx(31 * scale, abs=1.1)


def test_crop_outside_image_is_padded():
    assert compute_context_size(30, 10) == pytest.approx(math.sqrt(50 * 30))
    image = np.random.default_rng(0).integers(0, 100, (20, 20, 3), np.uint8)
    pixels = crop_square(Frame(image), 0, 0, 1, 16)
    assert (pixels[8:, 8:] == image[:8, :8]).all()
    assert (pixels[:8] == PADDING_COLOR[0]).all()
