"""The Muon optimiser (Jordan et al., 2024). torch has it from 2.9, but we also run on 2.8."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAMW_RMS = 0.2
"""Updates are scaled to AdamW's usual size, so that one learning rate suits both."""


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each matrix's update made nearly orthogonal."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float):
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
            average.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _nearly_orthogonal(matrix.grad.lerp(average, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=group["lr"] * _ADAMW_RMS * max(matrix.shape) ** 0.5)


def _nearly_orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, which pull every singular value toward 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _nearly_orthogonal(matrix.T).T
    x, (first, third, fifth) = matrix / matrix.norm().clamp(min=1e-7), _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=third, alpha=fifth), x, beta=first)
    return x
