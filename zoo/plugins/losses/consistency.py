"""The consistency paper's target loss."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate

import zoo
from zoo.core.geometry import apply_warp, compose, invert_affine, resizing_warp
from zoo.plugins._ranges import require_within
from zoo.plugins.losses._comparing import Reduction, Space, masked_mean, measured, reduce


def consistency(
    anchor: list[Tensor],
    views: list[Tensor],
    warp: Tensor | None = None,
    visible: Tensor | None = None,
    detach: bool = True,
    space: Space = "linear",
    unit: float = 1.0,
    scales: Reduction = "mean",
    centred: bool = False,
    slack: float = 0.0,
) -> Tensor:
    """L1 between the prediction for a picture and those for its perturbed views (consistency paper, Eq. 2-3).

    `anchor` is one or more maps `[B, C, h, w]`, of depth or features, and `views` the same maps for K
    copies, `[K, B, C, h, w]`. The result is summed over the copies.

    The authors neither detach the anchor nor realign it, so a rotated view is pulled towards an unrotated
    one. Given the views' `warp` and `visible`, the anchor is moved as each view was and fill is left out.

    `centred` takes each picture's mean difference out, so that in log space only the depth's shape counts.
    Otherwise, where views look nearer or farther than the picture, the model's scale drifts after them.
    The first `slack` of each difference is free, which makes the anchor a limit rather than a goal.
    """
    require_within(0, math.inf, slack=slack)
    if warp is not None and visible is None:
        raise zoo.ZooError("`warp` needs `visible` too: the same stream's mask, which gives the warp's size")
    terms = []
    for reference, view in zip(anchor, views, strict=True):
        copies = view.numel() // reference.numel()
        reference = measured(reference.detach() if detach else reference, space, unit)
        mask = None if visible is None else _shrunk(visible, view)
        if warp is not None and visible is not None:
            shrink = resizing_warp(view.shape[-2:], visible.shape[-2:], warp)
            reference = apply_warp(reference, compose(shrink, warp, invert_affine(shrink)))[0]
        difference = measured(view, space, unit) - reference
        distance = (_centred(difference, mask) if centred else difference).abs()
        terms.append(copies * masked_mean((distance - slack).relu(), mask))
    return reduce(terms, scales)


def _centred(values: Tensor, mask: Tensor | None) -> Tensor:
    counts = torch.ones_like(values) if mask is None else mask.to(values.dtype)
    total, count = (x.sum((-2, -1), keepdim=True) for x in (values * counts, counts))
    return values - total / count.clamp(min=1)


def _shrunk(visible: Tensor, like: Tensor) -> Tensor:
    if visible.shape[-2:] == like.shape[-2:]:
        return visible
    hidden = interpolate((~visible).flatten(0, -4).float(), like.shape[-2:], mode="area")
    return hidden.unflatten(0, visible.shape[:-3]) == 0


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(consistency)
