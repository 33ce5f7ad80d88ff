"""Regression on labelled depth."""

from torch import Tensor

import zoo
from zoo.plugins.losses._comparing import Reduction, Resized, Space, masked_mean, reduce, residuals


def l1(
    pred: list[Tensor],
    truth: Tensor,
    mask: Tensor | None = None,
    space: Space = "linear",
    unit: float = 1.0,
    scales: Reduction = "mean",
    resized: Resized = "predictions",
) -> Tensor:
    """Mean absolute depth error over labelled pixels (consistency paper, Eq. 9).

    `pred` is one or more scales, `[B, 1, h, w]`; `truth` and `mask` are `[B, 1, H, W]`. The error is taken
    on depth / `unit`, or on log-depth. Coarse predictions are enlarged to the label's size, which suits
    sparse labels; `resized: labels` shrinks the labels instead and drops pixels that touch a hole.
    """
    errors = residuals(pred, truth, mask, space, unit, resized)
    return reduce([masked_mean(error.abs(), counts) for error, counts in errors], scales)


def l2(
    pred: list[Tensor],
    truth: Tensor,
    mask: Tensor | None = None,
    space: Space = "linear",
    unit: float = 1.0,
    scales: Reduction = "mean",
    resized: Resized = "predictions",
) -> Tensor:
    """Mean squared depth error over labelled pixels (CrossAdapt, Eq. 1).

    Inputs and options are those of `l1`. The paper gives no unit; its weights suggest `unit: 80`.
    """
    errors = residuals(pred, truth, mask, space, unit, resized)
    return reduce([masked_mean(error.square(), counts) for error, counts in errors], scales)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(l1)
    registry.loss(l2)
