"""Metres from odometry."""

from typing import Literal

from torch import Tensor

import zoo
from zoo.plugins._ranges import require_positive
from zoo.plugins.losses._comparing import masked_mean


def distance_travelled(
    motion: Tensor, true_motion: Tensor, space: Literal["linear", "log"] = "log", shortest: float = 0.005
) -> Tensor:
    """L1 between the lengths of the predicted and the measured translation (Guizilini et al., 2020, Eq. 6).

    Both are `[K, B, 4, 4]`; `true_motion` is the stream's own `motion`. Only lengths are compared, so the
    odometry's axes need not be the camera's. Pairs less than `shortest` metres apart are left out, as they
    hold little but noise. The paper and CoMoDA use `space: linear`; `log` suits any speed with one weight.

    It reaches the depth directly where the pose net's translation is in units of the depth.
    """
    require_positive(shortest=shortest)
    # The offset keeps the gradient finite at rest.
    predicted, measured = ((m[..., :3, 3].square().sum(-1) + 1e-12).sqrt() for m in (motion, true_motion))
    error = (predicted / measured).log() if space == "log" else predicted - measured
    return masked_mean(error.abs(), measured > shortest)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(distance_travelled)
