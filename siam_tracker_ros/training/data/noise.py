"""Seeded random draws that are cheap enough to make hundreds of times for each sample."""

import math
from random import Random

import numpy as np

_NOISE_BANK = np.random.default_rng(0).standard_normal(1 << 20).astype(np.float32)


def draw_noise(random: Random, *shape: int) -> np.ndarray:
    """Return standard normal noise as a view of a fixed bank."""
    count = math.prod(shape)
    start = random.randrange(len(_NOISE_BANK) - count)
    return _NOISE_BANK[start : start + count].reshape(shape)


def draw_bool(random: Random, probability: float) -> bool:
    return random.random() < probability


def draw_factor(random: Random, sigma: float) -> float:
    """Return a log-normal factor with a median of 1."""
    return math.exp(random.gauss(0, sigma))
