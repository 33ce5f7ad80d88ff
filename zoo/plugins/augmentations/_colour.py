"""Colour arithmetic on `[..., 3, H, W]` pictures."""

import torch
from torch import Tensor


def luma(image: Tensor) -> Tensor:
    """The `[..., 1, H, W]` grey picture, by ITU-R BT.601 as in Pillow."""
    red, green, blue = image.split(1, -3)
    return torch.add(0.299 * red, green, alpha=0.587).add(blue, alpha=0.114)
