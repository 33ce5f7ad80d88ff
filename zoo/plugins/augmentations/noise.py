"""Random sensor noise."""

import torch

import zoo
from zoo.plugins._ranges import require_within


def noise(batch: zoo.Batch, sigma: float = 0.03, probability: float = 0.5) -> zoo.Batch:
    """Add Gaussian noise whose deviation is drawn from 0 to `sigma`, where white is 1.

    All frames of a clip get the same pattern, so that frames which were equal stay equal.
    """
    require_within(0, 1, sigma=sigma)
    deviation = batch.chance(probability) * batch.uniform(0, sigma)
    return batch.replace(image=batch.image.addcmul(deviation, torch.randn_like(batch.image[0])).clamp(0, 1))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(noise)
