"""RandAugment's operations at FixMatch's strengths, in three families that each cost one pass.

`level` runs from 1 to 10, one for each sample. Pillow defines what each operation means.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

import zoo
from zoo.core.geometry import matrix_of
from zoo.plugins.augmentations._colour import luma
from zoo.plugins.augmentations._regions import turn

Picks = Mapping[str, Tensor]  # for each operation on offer, the [B, 1, 1, 1] mask of samples that get it


def recolour(image: Tensor, picks: Picks, level: Tensor) -> Tensor:
    """Apply the picked colour operations to `[F, B, 3, H, W]`, by the statistics of frame 0."""
    if curves := [name for name in CURVES if name in picks]:
        values = (image * 255).round().clamp(0, 255).long().flatten(-2)
        histogram = image.new_zeros(*values.shape[1:3], 256, dtype=torch.long)
        histogram = histogram.scatter_add(-1, values[0], torch.ones_like(values[0]))[:, :, None]
        table = ramp = torch.arange(256.0, device=image.device).expand_as(histogram)
        for name in curves:
            table = torch.where(picks[name], CURVES[name](ramp, histogram, level), table)
        table = table[:, :, 0].floor().clamp(0, 255) / 255
        looked_up = table.expand(len(image), -1, -1, -1).gather(-1, values).view(image.shape)
        image = torch.where(torch.stack([picks[name] for name in curves]).any(0), looked_up, image)
    for name, dulled in BLENDS.items():
        if name in picks:
            image = torch.lerp(image, dulled(image), picks[name] * (1 - _kept(level)))
    return image


def displacement(batch: zoo.Batch, picks: Picks, level: Tensor) -> Tensor:
    """The `[B, 3, 3]` warps of the picked geometric operations, for levels that carry a sign."""
    angle, shear_x, shear_y, across, down = ((level * picks.get(name, 0)).flatten() for name in GEOMETRIC)
    height, width = batch.image.shape[-2:]
    shear_x, shear_y = 0.03 * shear_x, 0.03 * shear_y
    # Shears are anchored at the picture's corner, which is half a pixel from the first pixel's centre.
    x = shear_x / 2 + (3 * across * width).div(100, rounding_mode="trunc")
    y = shear_y / 2 + (3 * down * height).div(100, rounding_mode="trunc")
    # A sample has at most one of the five, so their terms can be added.
    return turn(batch, 3 * angle) - matrix_of([[0, shear_x, x], [shear_y, 0, y], [0, 0, 0]])


def _kept(level: Tensor) -> Tensor:
    """Pillow's enhancement factor. It stays below 1, so a higher level is in fact a milder change."""
    return 0.05 + 0.09 * level


def _auto_contrast(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    low = torch.where(histogram > 0, ramp, 255).amin(-1, keepdim=True)
    span = _brightest(ramp, histogram) - low
    return torch.where(span > 0, (ramp - low) * 255 / span.clamp(min=1), ramp)


def _equalize(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    step = (histogram * (ramp < _brightest(ramp, histogram))).sum(-1, keepdim=True) // 255
    darker = histogram.cumsum(-1) - histogram
    return torch.where(step > 0, (darker + step // 2) // step.clamp(min=1), ramp)


def _brightest(ramp: Tensor, histogram: Tensor) -> Tensor:
    return (ramp * (histogram > 0)).amax(-1, keepdim=True)


def _brightness(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    return ramp * _kept(level)


def _contrast(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    mean = luma((ramp * histogram).sum(-1, keepdim=True) / histogram.sum(-1, keepdim=True)).round()
    return mean + (ramp - mean) * _kept(level)


def _posterize(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    step = (16 >> (4 * level.long() // 10)).float()
    return ramp - ramp % step


def _solarize(ramp: Tensor, histogram: Tensor, level: Tensor) -> Tensor:
    return torch.where(ramp < 256 - 256 * level // 10, ramp, 255 - ramp)


def _smoothed(image: Tensor) -> Tensor:
    """Pillow's SMOOTH filter: a 3x3 box with five times the weight at its centre, and the border kept."""
    rows = image[..., :-2, :] + image[..., 1:-1, :] + image[..., 2:, :]
    box = rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
    return image.add(pad(box.sub(image[..., 1:-1, 1:-1], alpha=9), (1, 1, 1, 1)), alpha=1 / 13)


# Each maps the ramp 0..255 to new 8-bit values, given the [B, 3, 1, 256] histogram.
CURVES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "auto_contrast": _auto_contrast,
    "brightness": _brightness,
    "contrast": _contrast,
    "equalize": _equalize,
    "posterize": _posterize,
    "solarize": _solarize,
}
# Each gives the picture that its operation fades towards.
BLENDS: dict[str, Callable[[Tensor], Tensor]] = {"colour": luma, "sharpness": _smoothed}
GEOMETRIC = ("rotate", "shear_x", "shear_y", "translate_x", "translate_y")
