"""Differentiable camera geometry, in fp32 under every precision.

Products are written as broadcast sums: autocast and TF32 leave those alone, and the compiler fuses them.
Leading axes broadcast, so `[K, B, ...]` neighbours go with a `[B, ...]` depth map.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

NEAREST_VISIBLE = 1e-3


def compose(*matrices: Tensor) -> Tensor:
    """The matrix product of `[..., N, N]` transforms; the last one is applied first."""
    product = matrices[0]
    for matrix in matrices[1:]:
        product = (product[..., :, :, None] * matrix[..., None, :, :]).sum(-2)
    return product


def matrix_of(rows: list[list[Tensor | float]]) -> Tensor:
    """Assemble `[..., R, C]` matrices from entries of shape `[...]` and plain numbers."""
    like = next(entry for row in rows for entry in row if isinstance(entry, Tensor))
    entries = [e if isinstance(e, Tensor) else torch.full_like(like, e) for row in rows for e in row]
    return torch.stack(entries, -1).unflatten(-1, (len(rows), -1))


def invert_affine(matrix: Tensor) -> Tensor:
    """Invert `[..., 3, 3]` matrices that end in the row (0, 0, 1), as intrinsics and image warps do."""
    a, b, x, c, d, y = matrix[..., :2, :].flatten(-2).unbind(-1)
    k = 1 / (a * d - b * c)
    return matrix_of([[d * k, -b * k, (b * y - d * x) * k], [-c * k, a * k, (c * x - a * y) * k], [0, 0, 1]])


def solve_normal(normal: Tensor, right: Tensor) -> Tensor:
    """`[N, K, 1]` from small positive definite `[N, K, K]` systems, by Gauss-Jordan elimination.

    Not every solver behind `torch.linalg` can be recorded in a CUDA graph.
    """
    rows = torch.cat([normal, right], -1)
    for index, own in enumerate(torch.eye(normal.shape[-1], dtype=torch.bool, device=normal.device)):
        pivot = rows[:, index, None] / rows[:, index, index, None, None]
        rows = pivot.where(own[:, None], rows - rows[..., index, None] * pivot)
    return rows[..., -1:]


def resizing_warp(new: Sequence[int], old: Sequence[int], like: Tensor) -> Tensor:
    """The map from pixels at the `old` height and width to those at the `new`, shaped like `[..., 3, 3]`."""
    y, x = new[0] / old[0], new[1] / old[1]
    return matrix_of([[torch.full_like(like[..., 0, 0], x), 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def rigid(rotation: Tensor, translation: Tensor) -> Tensor:
    """`[..., 4, 4]` from a `[..., 3, 3]` rotation and a `[..., 3]` translation."""
    top = torch.cat([rotation, translation[..., None]], -1)
    bottom = torch.eye(4, device=top.device, dtype=top.dtype)[3:].expand(*top.shape[:-2], 1, 4)
    return torch.cat([top, bottom], -2)


def invert_rigid(motion: Tensor) -> Tensor:
    rotation = motion[..., :3, :3].mT
    return rigid(rotation, -(rotation * motion[..., None, :3, 3]).sum(-1))


def rotation_of(axis_angle: Tensor) -> Tensor:
    """Rodrigues' formula, `[..., 3]` to `[..., 3, 3]`, with a finite gradient at zero."""
    x, y, z = axis_angle.unbind(-1)
    cross = matrix_of([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    angle = (axis_angle.square().sum(-1) + 1e-12).sqrt()[..., None, None]
    identity = torch.eye(3, device=cross.device, dtype=cross.dtype)
    half = (angle / 2).sin() / angle
    return identity + angle.sin() / angle * cross + 2 * half.square() * compose(cross, cross)


def transform_pixels(matrix: Tensor, height: int, width: int) -> Tensor:
    """Apply `[..., 3, 3]` to every pixel (x, y, 1), giving `[..., 3, H, W]`."""
    x = torch.arange(width, device=matrix.device, dtype=matrix.dtype)
    y = torch.arange(height, device=matrix.device, dtype=matrix.dtype)[:, None]
    columns = matrix[..., None, None].unbind(-3)
    return columns[0] * x + (columns[1] * y + columns[2])


def sample(
    image: Tensor, pixels: Tensor, mode: Literal["bilinear", "nearest"] = "bilinear"
) -> tuple[Tensor, Tensor]:
    """Read `[..., C, H, W]` at `[..., 2, h, w]` pixel positions (x, y).

    Returns the values, with the border repeated, and a `[..., 1, h, w]` mask of positions in the picture.
    """
    height, width = image.shape[-2:]
    x, y = pixels.unbind(-3)
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    inside = (grid.abs() <= 1).all(-1).unsqueeze(-3)
    lead = torch.broadcast_shapes(image.shape[:-3], grid.shape[:-3])
    values = grid_sample(
        image.float().expand(*lead, -1, -1, -1).flatten(0, -4),
        grid.expand(*lead, -1, -1, -1).flatten(0, -4),
        mode=mode,
        padding_mode="border",
        align_corners=False,
    )
    return values.unflatten(0, lead), inside


def apply_warp(
    image: Tensor, warp: Tensor, mode: Literal["bilinear", "nearest"] = "bilinear"
) -> tuple[Tensor, Tensor]:
    """Move `[..., C, H, W]` by an affine `[..., 3, 3]` map from old pixels to new. Returns as `sample`."""
    return sample(image, transform_pixels(invert_affine(warp), *image.shape[-2:])[..., :2, :, :], mode)


def reconstruct(frames: Tensor, depth: Tensor, motion: Tensor, intrinsics: Tensor) -> tuple[Tensor, Tensor]:
    """Rebuild the view that `depth` `[..., 1, H, W]` belongs to from other `frames` `[..., C, H, W]`.

    `motion` `[..., 4, 4]` takes points from that view's camera to each frame's. Returns the
    reconstruction and the mask of pixels that the frame can see.
    """
    depth, motion, intrinsics = depth.float(), motion.float(), intrinsics.float()
    rotation = compose(intrinsics, motion[..., :3, :3], invert_affine(intrinsics))
    shift = (intrinsics * motion[..., None, :3, 3]).sum(-1)
    points = transform_pixels(rotation, *depth.shape[-2:]) * depth + shift[..., None, None]
    across, ahead = points.split([2, 1], -3)
    rebuilt, inside = sample(frames, across / ahead.clamp(min=NEAREST_VISIBLE))
    return rebuilt, inside & (ahead > NEAREST_VISIBLE)
