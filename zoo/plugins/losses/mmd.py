"""Feature alignment without a discriminator."""

import math

import torch
from torch import Tensor

import zoo
from zoo.plugins._ranges import require_positive


def mmd(source: Tensor, target: Tensor, kernels: int = 5, positions: int = 128) -> Tensor:
    """The squared maximum mean discrepancy between two domains' features (DAN; Long et al., 2015).

    Both are `[B, C, h, w]`, and each position is one sample. Maps are thinned to about `positions` a
    picture, as the cost is quadratic. The kernel is the mean of `kernels` Gaussians exp(-d^2 / s), with s an
    octave apart around the mean d^2 between samples, so shrinking the features gains nothing.

    Departures: the kernels count alike, and the estimate is the quadratic, biased one, which is never
    negative. The paper's linear one needs far larger batches.
    """
    require_positive(kernels=kernels, positions=positions)
    first, second = _samples(source, positions), _samples(target, positions)
    both = torch.cat([first, second])
    both = both - both.mean(0)  # or the products below would cancel to noise
    squares = both.square().sum(1)
    distances = (squares[:, None] + squares - 2 * both @ both.T).clamp(min=0)
    distances = distances / distances.mean().clamp(min=1e-12)
    octaves = (index - (kernels - 1) / 2 for index in range(kernels))
    likeness = torch.stack([(-distances / 2**octave).exp() for octave in octaves]).mean(0)
    n = len(first)
    return likeness[:n, :n].mean() + likeness[n:, n:].mean() - 2 * likeness[:n, n:].mean()


def _samples(maps: Tensor, positions: int) -> Tensor:
    stride = math.ceil(math.sqrt(maps.shape[-2] * maps.shape[-1] / positions))
    return maps[..., ::stride, ::stride].movedim(-3, -1).flatten(0, -2)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(mmd)
