"""Muon, for convolutions too. PyTorch's own takes only linear layers, and needs bf16."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

import zoo
from zoo.plugins._ranges import require_within

NARROWEST = 16  # a head or a stem has too few directions to equalise


class Muon(torch.optim.AdamW):
    """Momentum with its singular values made equal (Jordan et al., 2024), and AdamW for what is no matrix.

    A head that starts from random weights learns in fewer steps so. Updates have the size of AdamW's
    (Liu et al., 2025), and one rate serves both.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float = 1e-3,
        momentum: float = 0.9,
        weight_decay: float = 0.01,
    ) -> None:
        require_within(0, 0.999, momentum=momentum)
        super().__init__(parameters, lr, (momentum, 0.99), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for parameter in group["params"]:
            if parameter.grad is None or parameter.dim() < 2 or min(parameter.shape[:2]) < NARROWEST:
                continue
            gradient, parameter.grad = parameter.grad, None  # so that AdamW passes it over
            state, momentum = self.state[parameter], group["betas"][0]
            if not state:
                state.update(step=parameter.new_zeros(()), average=torch.zeros_like(parameter))
            ahead = gradient.lerp(state["average"].lerp_(gradient, 1 - momentum), momentum).flatten(1)
            update = orthogonalised(ahead).view(parameter.shape) * 0.2 * max(ahead.shape) ** 0.5
            parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])
        return super().step(closure)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values to about 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).contiguous()


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.optimizer(Muon)
