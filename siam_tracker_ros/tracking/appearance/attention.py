"""SiamSDP's attention, equations 1 to 11: gates that are fitted to each target on its first frame.

Features are (views, channels, rows, columns). A gate is twice a sigmoid, so it starts as the identity.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REDUCTION_RATIO = 4
"""Channels per hidden unit of the squeeze-and-excitation gate."""


def _compute_double_sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 + np.tanh(values / 2)


class Gate(ABC):
    weights: list[np.ndarray]

    @abstractmethod
    def pool(self, features: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def compute_factors(self, pooled: np.ndarray) -> np.ndarray:
        """Return factors that broadcast over the features."""

    @abstractmethod
    def compute_gradients(self, pooled: np.ndarray, logit_gradient: np.ndarray) -> list[np.ndarray]:
        """Return the loss's gradient for each weight, given that for the sigmoid's input at every feature."""


class SpatialGate(Gate):
    """Equations 1 to 4: the maximum and the mean over channels, through a 3x3 convolution."""

    def __init__(self) -> None:
        self.weights = [np.zeros(2 * 3 * 3, np.float32)]

    def pool(self, features: np.ndarray) -> np.ndarray:
        views, _, rows, columns = features.shape
        padded = np.zeros((views, rows + 2, columns + 2, 2), np.float32)
        padded[:, 1:-1, 1:-1, 0], padded[:, 1:-1, 1:-1, 1] = features.max(1), features.mean(1)
        return (
            sliding_window_view(padded, (1, 3, 3, 2))
            .transpose(0, 1, 2, 3, 4, 7, 5, 6)
            .reshape(views, 1, rows, columns, -1)
        )

    def compute_factors(self, pooled: np.ndarray) -> np.ndarray:
        return _compute_double_sigmoid(pooled @ self.weights[0])

    def compute_gradients(self, pooled: np.ndarray, logit_gradient: np.ndarray) -> list[np.ndarray]:
        return [logit_gradient.sum(1).ravel() @ pooled.reshape(-1, pooled.shape[-1])]


class ChannelGate(Gate):
    """Equations 7 to 9: squeeze and excitation."""

    def __init__(self, channels: int) -> None:
        hidden = channels // REDUCTION_RATIO
        # Any fixed, well-mixed first layer suffices; a cosine basis needs no random generator.
        squeeze = np.cos(np.outer(np.arange(channels) + 0.5, np.arange(hidden) * 2.4 + 1)) * np.sqrt(2 / channels)
        self.weights = [
            squeeze.astype(np.float32),
            np.zeros((hidden, channels), np.float32),
            np.zeros(channels, np.float32),
        ]

    def pool(self, features: np.ndarray) -> np.ndarray:
        return features.mean((2, 3))

    def compute_factors(self, pooled: np.ndarray) -> np.ndarray:
        squeeze, excite, bias = self.weights
        return _compute_double_sigmoid(np.maximum(pooled @ squeeze, 0) @ excite + bias)[..., None, None]

    def compute_gradients(self, pooled: np.ndarray, logit_gradient: np.ndarray) -> list[np.ndarray]:
        squeeze, excite, _ = self.weights
        hidden, output_gradient = np.maximum(pooled @ squeeze, 0), logit_gradient.sum((2, 3))
        return [
            pooled.T @ (output_gradient @ excite.T * (hidden > 0)),
            hidden.T @ output_gradient,
            output_gradient.sum(0),
        ]


def create_gaussian_labels(positions: np.ndarray, centers: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Return a Gaussian for each (x, y) of `centers`, on a square grid with `positions` along each axis."""
    along_x, along_y = np.exp(-(((positions - centers.T[..., None]) / sigma[:, None, None]) ** 2) / 2)
    return (along_y[:, :, None] * along_x[:, None, :]).astype(np.float32)


def compute_loss_gradients(
    gate: Gate, features: np.ndarray, pooled: np.ndarray, labels: np.ndarray, ridge_ratio: float
) -> list[np.ndarray]:
    """Return the gradients of equation 5 or 10 for the gate's weights, with the convolution W at its optimum.

    Lambda is `ridge_ratio` times the mean squared norm of a cell's features.
    """
    factors = gate.compute_factors(pooled)
    samples = (features * factors).transpose(0, 2, 3, 1).reshape(labels.size, -1)
    ridge = ridge_ratio * np.vdot(features, features) / labels.size + 1e-6
    sample_count, channels = samples.shape
    if channels <= sample_count:
        gram = samples.T @ samples + ridge * np.eye(channels, dtype=np.float32)
        regression = np.linalg.solve(gram, samples.T @ labels.ravel())
    else:
        gram = samples @ samples.T + ridge * np.eye(sample_count, dtype=np.float32)
        regression = samples.T @ np.linalg.solve(gram, labels.ravel())
    error = (samples @ regression).reshape(labels.shape) - labels
    factor_gradient = 2 * error[:, None] * regression[:, None, None] * features
    return gate.compute_gradients(pooled, factor_gradient * (factors * (1 - factors / 2)))


def fit_attention(
    views: list[np.ndarray], labels: list[np.ndarray], step_count: int, rates: tuple[float, ...], ridge_ratio: float
) -> list[np.ndarray]:
    """Return each level's factors for equations 6 and 11. The first view of each level is the template.

    The shallow level has a spatial gate and each deeper one a channel gate. Surplus `rates` are unused.
    """
    gates = [SpatialGate(), *(ChannelGate(level.shape[1]) for level in views[1:])]
    level_factors = []
    for gate, features, label, rate in zip(gates, views, labels, rates[: len(views)], strict=True):
        pooled = gate.pool(features)
        for _ in range(step_count):
            gradients = compute_loss_gradients(gate, features, pooled, label, ridge_ratio)
            for weight, gradient in zip(gate.weights, gradients, strict=True):
                weight -= rate * gradient
        # The template keeps the norm that the head was trained on.
        factors = gate.compute_factors(pooled[:1])
        template = features[:1]
        norm_ratio = (np.linalg.norm(template) + 1e-9) / (np.linalg.norm(template * factors) + 1e-9)
        level_factors.append((factors * norm_ratio).astype(np.float32))
    return level_factors
