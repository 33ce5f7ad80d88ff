"""Pseudo-labels that two predictions agree on."""

from torch import Tensor

import zoo
from zoo.plugins._ranges import require_positive
from zoo.plugins.losses._comparing import Space
from zoo.plugins.losses.supervised import l1


def agreed_labels(
    pred: list[Tensor],
    label_depth: Tensor,
    second_depth: Tensor,
    tolerance: float = 0.5,
    space: Space = "log",
) -> Tensor:
    """L1 against a pseudo-label, where a second opinion is within `tolerance` metres of it.

    This is the style-consistent half of 3D-PL (Yen et al., 2022): `label_depth` is a fixed model's prediction
    for a target picture, and `second_depth` its prediction for a copy in the source's style. Both are
    `[B, 1, H, W]` and get no gradient. `pred` is one or more scales, as in `l1`.

    Departure: the error is on log-depth; `space: linear` is the paper's.
    """
    require_positive(tolerance=tolerance)
    return l1(pred, label_depth.detach(), (label_depth - second_depth).abs() < tolerance, space)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(agreed_labels)
