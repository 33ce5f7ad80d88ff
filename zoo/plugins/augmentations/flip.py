"""Horizontal mirroring."""

import zoo


def flip(batch: zoo.Batch, probability: float = 0.5) -> zoo.Batch:
    """Mirror each sample left to right, with its labels, camera and motion."""
    return batch.mirrored(batch.chance(probability))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(flip)
