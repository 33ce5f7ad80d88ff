"""Random roll of the camera."""

import zoo
from zoo.plugins.augmentations._regions import turn


def rotate(
    batch: zoo.Batch, degrees: float = 5.0, probability: float = 0.5, mask_corners: bool = True
) -> zoo.Batch:
    """Turn each sample about its centre by up to `degrees` either way, with its labels and camera.

    The empty corners are black, and neither `visible` nor `valid`. With `mask_corners: false` they count as
    valid labels of 0 m, as in the consistency paper's code; a loss on log-depth cannot use those.
    """
    warp = turn(batch, (batch.chance(probability) * batch.uniform(-degrees, degrees)).flatten())
    if mask_corners or batch.valid is None:
        return batch.moved(warp)
    # Moving fills a mask with false, so moving the holes leaves the corners outside them.
    moved = batch.replace(valid=~batch.valid).moved(warp)
    assert moved.valid is not None
    return moved.replace(valid=~moved.valid)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(rotate)
