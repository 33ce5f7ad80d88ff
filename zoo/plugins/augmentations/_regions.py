"""Rectangles and rotations of the picture, one for each sample."""

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import matrix_of


def rectangle(batch: zoo.Batch, top: Tensor, left: Tensor, bottom: Tensor, right: Tensor) -> Tensor:
    """A `[B, 1, H, W]` mask from `[B, 1, 1, 1]` edges, the bottom and right ones excluded."""
    rows, columns = (torch.arange(side, device=top.device) for side in batch.image.shape[-2:])
    return ((top <= rows) & (rows < bottom)).mT & ((left <= columns) & (columns < right))


def turn(batch: zoo.Batch, degrees: Tensor) -> Tensor:
    """The `[B, 3, 3]` warps that turn pictures anticlockwise about their centre by `[B]` degrees."""
    y, x = ((side - 1) / 2 for side in batch.image.shape[-2:])
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return matrix_of([[cos, sin, x - cos * x - sin * y], [-sin, cos, y + sin * x - cos * y], [0, 0, 1]])
