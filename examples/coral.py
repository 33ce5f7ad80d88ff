"""A whole third-party loss. coral.yaml beside it puts it in the place of CrossAdapt's discriminator."""

from torch import Tensor

import zoo


def coral(source: Tensor, target: Tensor, scale: float = 0.25) -> Tensor:
    """Match the channel covariances of two domains."""
    return scale * (covariance(source) - covariance(target)).square().mean()


def covariance(features: Tensor) -> Tensor:
    rows = features.movedim(1, -1).flatten(0, -2)
    rows = rows - rows.mean(0)
    return rows.T @ rows / (len(rows) - 1)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(coral)
