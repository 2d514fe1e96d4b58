"""Muon for the convolution kernels and AdamW for the other parameters, on one schedule."""

import torch
from torch import Tensor, nn

from .muon import Muon

BACKBONE_RATE_RATIO = 0.5
MAX_GRADIENT_NORM = 5.0
MIN_MUON_WIDTH = 32
MUON_WEIGHT_DECAY = 0.02


def _view_as_matrix(kernel: Tensor) -> Tensor:
    """Return a two-dimensional view of a channels-last kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _create_groups(parameters: dict[str, Tensor]) -> list[dict]:
    """Return the backbone's parameter group and the other modules'."""
    return [
        {"params": [tensor for name, tensor in parameters.items() if name.startswith("backbone") == is_backbone]}
        for is_backbone in (True, False)
    ]


class HybridOptimizer:
    def __init__(self, network: nn.Module, precision: torch.dtype) -> None:
        self._scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
        self._parameters: dict[str, Tensor] = {
            name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad
        }
        self._matrices = {
            name: _view_as_matrix(parameter.detach())
            for name, parameter in self._parameters.items()
            if parameter.ndim == 4 and min(parameter.shape[:2]) >= MIN_MUON_WIDTH and not name.startswith("updater")
        }
        others = {name: parameter for name, parameter in self._parameters.items() if name not in self._matrices}
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(_create_groups(others), weight_decay=0, fused=True)
        ]
        if self._matrices:
            dtype = torch.bfloat16 if precision == torch.bfloat16 else torch.float32
            self._optimizers.append(Muon(_create_groups(self._matrices), MUON_WEIGHT_DECAY, dtype))

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self._scaler.scale(loss).backward()
        for name, matrix in self._matrices.items():
            gradient = self._parameters[name].grad
            matrix.grad = None if gradient is None else _view_as_matrix(gradient)
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
            backbone_group, other_group = optimizer.param_groups
            backbone_group["lr"] = learning_rate * BACKBONE_RATE_RATIO
            other_group["lr"] = learning_rate
        nn.utils.clip_grad_norm_(self._parameters.values(), MAX_GRADIENT_NORM, foreach=True)
        # One overflow would corrupt every weight. Clipping has turned such gradients into zeros and NaNs.
        for parameter in self._parameters.values():
            if parameter.grad is not None:
                parameter.grad.nan_to_num_(0)
        for optimizer in self._optimizers:
            self._scaler.step(optimizer)
        self._scaler.update()
        for parameter in self._parameters.values():
            parameter.grad = None

    def state_dict(self) -> list[dict]:
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, states: list[dict]) -> None:
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)
