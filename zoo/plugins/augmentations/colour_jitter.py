"""Random brightness, contrast, saturation and hue."""

import math

import torch

import zoo
from zoo.core.geometry import compose, rotation_of
from zoo.plugins._ranges import require_within
from zoo.plugins.augmentations._colour import luma


def colour_jitter(
    batch: zoo.Batch,
    brightness: float = 0.2,
    contrast: float = 0.2,
    saturation: float = 0.2,
    hue: float = 0.1,
    probability: float = 0.5,
) -> zoo.Batch:
    """Vary brightness, contrast, saturation and hue, alike for all frames of a clip.

    The first three are factors drawn from 1 +- the option, and `hue` is a shift of up to that share of a
    full turn, as in torchvision. The defaults are Monodepth2's. Contrast pivots on frame 0's mean grey.

    Departures from torchvision, which make the four one affine map of colour: the order is fixed, values are
    clipped once at the end, and hue is a rotation about the grey axis, not a round trip through HSV. That
    gives the same hue to about two degrees, but keeps the channels' mean where HSV keeps their largest.
    """
    require_within(0, 1, brightness=brightness, contrast=contrast, saturation=saturation)
    require_within(0, 0.5, hue=hue)
    chosen = batch.chance(probability)
    gain, spread, vividness = (1 + chosen * batch.uniform(-x, x) for x in (brightness, contrast, saturation))
    angle = chosen * batch.uniform(-hue, hue) * 2 * math.pi

    identity = torch.eye(3, device=batch.image.device)
    saturate = torch.lerp(luma(identity[:, None]), identity, vividness[:, 0])
    turn = rotation_of(angle.view(-1, 1).expand(-1, 3) / math.sqrt(3))
    matrix = (gain * spread)[:, 0] * compose(turn, saturate)

    image = gain * (1 - spread) * luma(batch.image[0].mean((-2, -1), keepdim=True))
    for column, channel in zip(matrix[..., None].split(1, -2), batch.image.split(1, -3), strict=True):
        image = torch.addcmul(image, column, channel)
    return batch.replace(image=image.clamp(0, 1))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(colour_jitter)
