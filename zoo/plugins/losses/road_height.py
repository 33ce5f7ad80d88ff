"""Metres from the camera's height above the road."""

import math

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import invert_affine, transform_pixels
from zoo.plugins._ranges import require_positive
from zoo.plugins.losses._comparing import masked_mean
from zoo.plugins.nets._pairs import harmonic_mean

AHEAD, ASIDE = 9, 0.9  # the lane's reach on level ground, in camera heights
MOST_TILT = math.radians(8)
OUTLIER = 0.02  # relative errors beyond this count linearly
ITERATIONS = 8


def road_height(depth: Tensor, intrinsics: Tensor, metres: float = 1.65) -> Tensor:
    """L1 on the log of the camera's height above the road that `depth` shows, against `metres`.

    `depth` is `[B, 1, H, W]`, from a camera that looks along a road and is roughly level. A plane is fitted
    robustly to the lane ahead. A picture whose plane is not level, as behind a lorry, is left out.

    Only the whole picture's scale gets a gradient, which is what a photometric loss cannot see.
    """
    require_positive(metres=metres)
    plane = _lane_plane(depth.detach(), intrinsics)
    height = (plane.square().sum(1) + 1e-12).rsqrt()
    is_level = plane[:, 1] * height > math.cos(MOST_TILT)
    unit = harmonic_mean(depth)[:, 0]
    return masked_mean((height * (unit / unit.detach()) / metres).log().abs(), is_level)


def _lane_plane(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """`[B, 3]`: the normal over the distance. On a plane, inverse depth is its product with the ray."""
    rays = transform_pixels(invert_affine(intrinsics), *depth.shape[-2:])[..., ::2, ::2].flatten(2)
    inverse = 1 / depth[..., ::2, ::2].flatten(2)
    across, down = rays[:, :1], rays[:, 1:2]
    weights = lane = ((down > 1 / AHEAD) & (across.abs() < ASIDE * down)).float()
    ridge = 1e-6 * torch.eye(3, device=depth.device)  # a long lens may not see the lane at all
    for _ in range(ITERATIONS):
        weighted = rays * weights
        normal = (weighted[:, :, None] * rays[:, None]).sum(-1) + ridge
        plane = torch.linalg.solve_ex(normal, (weighted * inverse).sum(-1, keepdim=True)).result
        weights = lane / ((plane * rays).sum(1, keepdim=True) / inverse - 1).abs().clamp(min=OUTLIER)
    return plane[..., 0].nan_to_num(0, 0, 0)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(road_height)
