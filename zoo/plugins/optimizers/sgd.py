"""Stochastic gradient descent."""

from collections.abc import Iterable

import torch
from torch import nn

import zoo


def sgd(
    parameters: Iterable[nn.Parameter],
    lr: float = 1e-3,
    momentum: float = 0.9,
    weight_decay: float = 0.0,
    nesterov: bool = False,
) -> torch.optim.Optimizer:
    """Stochastic gradient descent with momentum."""
    return torch.optim.SGD(
        parameters, lr, momentum, weight_decay=weight_decay, nesterov=nesterov, foreach=True
    )


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.optimizer(sgd)
