"""Random defocus."""

import math

import torch
from torch.nn.functional import pad

import zoo
from zoo.plugins._ranges import require_positive


def blur(batch: zoo.Batch, sigma: float = 1.0, probability: float = 0.5) -> zoo.Batch:
    """Blur with a Gaussian whose width is drawn from a tenth of `sigma` pixels to all of it."""
    require_positive(sigma=sigma)
    radius = math.ceil(3 * sigma)
    offsets = torch.arange(-radius, radius + 1, device=batch.image.device)
    taps = (-0.5 * (offsets / batch.uniform(sigma / 10, sigma)).square()).softmax(-1)
    first, *others = torch.where(batch.chance(probability), taps, (offsets == 0).float()).split(1, -1)

    image = pad(batch.image, (radius, radius, radius, radius, 0, 0), mode="replicate")
    for axis in (-1, -2):
        side = batch.image.shape[axis]
        total = first * image.narrow(axis, 0, side)
        for shift, tap in enumerate(others, 1):
            total = total.addcmul_(tap, image.narrow(axis, shift, side))
        image = total
    return batch.replace(image=image.clamp(max=1))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(blur)
