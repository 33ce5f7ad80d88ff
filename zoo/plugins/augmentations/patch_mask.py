"""Hiding much of a picture, a patch at a time."""

import math

import torch

import zoo
from zoo.plugins._ranges import require_positive, require_within
from zoo.plugins.augmentations.cutout import GREY


def patch_mask(batch: zoo.Batch, side: int = 28, share: float = 0.5, probability: float = 1.0) -> zoo.Batch:
    """Paint each cell of a grid of `side` pixels grey with the chance `share` (Hoyer et al., 2023, MIC).

    Unlike `cutout`, it leaves the cells `visible`: a loss asks for their depth too, from the context.
    """
    require_positive(side=side)
    require_within(0, 1, share=share)
    _, count, _, height, width = batch.image.shape
    draws = torch.rand(count, 1, math.ceil(height / side), math.ceil(width / side), device=batch.image.device)
    hidden = (draws < share).repeat_interleave(side, -2).repeat_interleave(side, -1)[..., :height, :width]
    return batch.replace(image=torch.where(hidden & batch.chance(probability), GREY, batch.image))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(patch_mask)
