"""Supervised losses that care more for the shape of a depth map than for its scale."""

import torch
from torch import Tensor

import zoo
from zoo.plugins._ranges import require_positive, require_within
from zoo.plugins.losses._comparing import masked_mean, reduce, residuals


def scale_invariant(
    pred: list[Tensor], truth: Tensor, mask: Tensor | None = None, invariance: float = 0.5
) -> Tensor:
    """The scale-invariant log error (Eigen et al., 2014, Eq. 4), under a root for each picture.

    With e the log-depth error over a picture's labelled pixels: sqrt(mean(e^2) - `invariance` mean(e)^2).
    At 1 the scale is free; at 0 this is the RMS log error. Inputs are those of `l1`.
    """
    require_within(0, 1, invariance=invariance)
    terms = []
    for error, counts in residuals(pred, truth, mask, "log", 1.0, "predictions"):
        pixels, error = counts.sum((-2, -1)), torch.where(counts, error, 0)
        mean, square = (value.sum((-2, -1)) / pixels.clamp(min=1) for value in (error, error.square()))
        spread = (square - invariance * mean.square()).clamp(min=0)
        terms.append(masked_mean((spread + 1e-8).sqrt(), pixels > 0))  # the root's slope is finite at 0
    return reduce(terms, "mean")


def gradient_matching(pred: Tensor, truth: Tensor, mask: Tensor | None = None, scales: int = 4) -> Tensor:
    """Sharp edges and flat faces: L1 on the slope of the log-depth error (Li and Snavely, 2018, Eq. 3).

    `pred`, `truth` and `mask` are `[B, 1, H, W]`. Slopes are taken between labelled pixels 1, 2, 4, ...
    apart, at `scales` spacings, so the labels must be dense.
    """
    require_positive(scales=scales)
    ((error, counts),) = residuals([pred], truth, mask, "log", 1.0, "predictions")
    terms = []
    for scale in range(scales):
        e, known = error[..., :: 2**scale, :: 2**scale], counts[..., :: 2**scale, :: 2**scale]
        across = masked_mean(e.diff(dim=-1).abs(), known[..., 1:] & known[..., :-1])
        terms.append(across + masked_mean(e.diff(dim=-2).abs(), known[..., 1:, :] & known[..., :-1, :]))
    return reduce(terms, "mean")


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(scale_invariant)
    registry.loss(gradient_matching)
