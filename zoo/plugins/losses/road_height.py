"""Metres from the camera's height above the road."""

import math

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import invert_affine, solve_normal, transform_pixels
from zoo.plugins._ranges import require_positive
from zoo.plugins.losses._comparing import masked_mean
from zoo.plugins.nets._pairs import scale_of

# The lane on level ground, in camera heights. Anything nearer may be the car's own bonnet.
NEAREST, FARTHEST, ASIDE = 3.75, 9, 0.9
MOST_TILT = math.radians(8)
MOST_ERROR = math.log(1.6)  # the scale drifts by less, so such a plane is not the road
OUTLIER = 0.02  # relative errors beyond this count linearly
ITERATIONS = 8


def road_height(depth: Tensor, intrinsics: Tensor, depth_factor: Tensor, metres: float = 1.65) -> Tensor:
    """L1 on the log of the camera's height above the road that `depth` shows, against `metres`.

    `depth` is `[B, 1, H, W]`, from a camera that looks along a road and is roughly level. A plane is fitted
    robustly to the lane ahead. A picture is left out if that plane tilts by over 8 degrees, as behind a
    lorry, or if its height is wrong by more than a factor of 1.6.

    Only the whole picture's scale gets a gradient, which is what a photometric loss cannot see.
    """
    require_positive(metres=metres)
    plane = _lane_plane(depth.detach(), intrinsics)
    height = (plane.square().sum(1) + 1e-12).rsqrt()
    is_level = plane[:, 1] * height > math.cos(MOST_TILT)
    error = (height * scale_of(depth)[:, 0] / (metres * depth_factor)).log().abs()
    return masked_mean(error, is_level & (error < MOST_ERROR))


def _lane_plane(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """`[B, 3]`: the normal over the distance. Its product with a point of the plane is 1."""
    rays = transform_pixels(invert_affine(intrinsics), *depth.shape[-2:])[..., ::2, ::2].flatten(2)
    across, down = rays[:, :1], rays[:, 1:2]
    lane = (down > 1 / FARTHEST) & (down < 1 / NEAREST) & (across.abs() < ASIDE * down)
    points, weights = rays * depth[..., ::2, ::2].flatten(2), lane.float()
    ridge = 1e-6 * torch.eye(3, device=depth.device)  # a long lens may not see the lane at all
    for _ in range(ITERATIONS):
        weighted = points * weights
        normal = (weighted[:, :, None] * points[:, None]).sum(-1) + ridge
        plane = solve_normal(normal, weighted.sum(-1, keepdim=True))
        weights = lane / ((plane * points).sum(1, keepdim=True) - 1).abs().clamp(min=OUTLIER)
    return plane[..., 0].nan_to_num(0, 0, 0)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(road_height)
