"""Adam and AdamW, in their fused forms."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

import zoo


def adam(
    parameters: Iterable[nn.Parameter],
    lr: float = 1e-4,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.0,
    reset_gradients: bool = True,
) -> torch.optim.Optimizer:
    """Adam (Kingma and Ba, 2015).

    With `reset_gradients: false` each step uses the sum of every gradient so far. The consistency paper's
    authors trained that way, and their rate of 4e-8 hardly moves a model otherwise.
    """
    optimizer = torch.optim.Adam(parameters, lr, betas, eps, weight_decay, fused=True)
    return optimizer if reset_gradients else _summing_gradients(optimizer)


def adamw(
    parameters: Iterable[nn.Parameter],
    lr: float = 1e-4,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.01,
) -> torch.optim.Optimizer:
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019)."""
    return torch.optim.AdamW(parameters, lr, betas, eps, weight_decay, fused=True)


def _summing_gradients(optimizer: torch.optim.Optimizer) -> torch.optim.Optimizer:
    """The sum is optimiser state rather than a `.grad` left standing, so that checkpoints hold it."""

    def gradients() -> list[tuple[Tensor, dict[str, Any]]]:
        parameters = (parameter for group in optimizer.param_groups for parameter in group["params"])
        return [(p.grad, optimizer.state[p]) for p in parameters if p.grad is not None]

    def add_earlier(*_: Any) -> None:
        for gradient, state in gradients():
            gradient += state.get("gradient_sum", 0)

    def remember(*_: Any) -> None:
        for gradient, state in gradients():
            state["gradient_sum"] = gradient.clone()

    optimizer.register_step_pre_hook(add_earlier)
    optimizer.register_step_post_hook(remember)
    return optimizer


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.optimizer(adam)
    registry.optimizer(adamw)
