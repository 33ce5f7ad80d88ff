"""Erasing a square."""

import torch

import zoo
from zoo.plugins._ranges import require_positive
from zoo.plugins.augmentations._regions import rectangle

GREY = 127 / 255


def cutout(batch: zoo.Batch, side: int = 16, probability: float = 1.0) -> zoo.Batch:
    """Paint a grey square of `side` pixels at a random place, and mark it as not `visible`.

    DeVries and Taylor, 2017, placed as in FixMatch: the centre is uniform, and the square is pushed inside
    at the top and left edges but cut off at the other two. Labels are kept.
    """
    require_positive(side=side)
    top, left = (
        (batch.uniform(0, extent) - side // 2).clamp(min=0).floor() for extent in batch.image.shape[-2:]
    )
    erased = rectangle(batch, top, left, top + side, left + side) & batch.chance(probability)
    return batch.replace(image=torch.where(erased, GREY, batch.image), visible=batch.visible & ~erased)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(cutout)
