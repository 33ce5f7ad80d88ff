"""A whole third-party loss. coral.yaml beside it puts it in the place of CrossAdapt's discriminator."""

import torch
from torch import Tensor

import zoo


def coral(source: Tensor, target: Tensor, scale: float = 0.25) -> Tensor:
    """Deep CORAL (Sun and Saenko, 2016): give both domains' `[B, C, H, W]` features one covariance."""
    first, second = (centred(maps.transpose(0, 1).flatten(1)) for maps in (source, target))
    return scale * torch.nn.functional.mse_loss(first @ first.T, second @ second.T)


def centred(channels: Tensor) -> Tensor:
    """Scaled so that its product with its own transpose is the covariance."""
    return (channels - channels.mean(1, keepdim=True)) / (channels.shape[1] - 1) ** 0.5


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(coral)
