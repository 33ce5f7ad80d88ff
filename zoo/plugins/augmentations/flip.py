"""Horizontal mirroring."""

import zoo
from zoo.plugins.augmentations._options import Fraction


def flip(batch: zoo.Batch, probability: Fraction = 0.5) -> zoo.Batch:
    """Mirror each sample left to right, with its labels, camera and motion."""
    return batch.mirrored(batch.chance(probability))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(flip)
