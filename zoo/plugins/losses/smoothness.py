"""A prior on unlabelled depth."""

from torch import Tensor

import zoo
from zoo.plugins._photometric import edge_aware_smoothness


def smoothness(depth: Tensor, image: Tensor) -> Tensor:
    """Depth should change where the picture does (Godard et al., 2019, Eq. 3).

    `depth` `[B, 1, H, W]` belongs to `image`. The term is taken on inverse depth divided by its mean, so
    shrinking or stretching the scene gains nothing.
    """
    return edge_aware_smoothness(depth, image)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(smoothness)
