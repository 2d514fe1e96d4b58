"""The Muon optimizer (K. Jordan and others, 2024), with the update scaled to AdamW's (J. Liu and others, 2025).

`torch.optim.Muon` always orthogonalizes in bfloat16, which is a hundred times slower than float32 on a CPU without
that type. The state and the parameter groups have the keys of that class, so its checkpoints load.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
ADAMW_UPDATE_RMS = 0.2


def orthogonalize(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `matrix` with its singular values moved close to 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    result = (matrix.T if is_tall else matrix).to(dtype)
    result = result / result.norm().clamp(min=1e-7)
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = result @ result.T
        result = torch.addmm(result, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return result.T if is_tall else result


class Muon(torch.optim.Optimizer):
    """For two-dimensional parameters, with Nesterov momentum. `dtype` is that of the orthogonalization."""

    def __init__(self, groups: Iterable[dict], weight_decay: float, dtype: torch.dtype, momentum: float = 0.95) -> None:
        super().__init__(groups, {"lr": 1e-3, "weight_decay": weight_decay, "momentum": momentum})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
                state = self.state[matrix]
                if not state:
                    state["momentum_buffer"] = torch.zeros_like(matrix)
                average = state["momentum_buffer"].lerp_(matrix.grad, 1 - group["momentum"])
                update = orthogonalize(matrix.grad.lerp(average, group["momentum"]), self._dtype)
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * ADAMW_UPDATE_RMS * math.sqrt(max(matrix.shape)))
