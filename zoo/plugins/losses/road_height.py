"""Metres from the camera's height above the road."""

import math

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import invert_affine, solve_normal, transform_pixels
from zoo.plugins._ranges import LEAST_PITCH, MOST_PITCH, require_positive, require_within
from zoo.plugins.losses._comparing import SMALLEST_DEPTH, masked_mean
from zoo.plugins.nets._pairs import scale_of

# The lane on level ground, in camera heights. Anything nearer may be the car's own bonnet.
NEAREST, FARTHEST, ASIDE = 3.75, 9, 0.9
MOST_TILT = math.radians(8)
SWAY = math.radians(0.5)  # of a car on its springs, and of the road ahead
MOST_ERROR = math.log(1.6)  # the scale drifts by less, so such a plane is not the road
OUTLIER = 0.02  # relative errors beyond this count linearly
ITERATIONS = 8


def road_height(
    depth: Tensor,
    intrinsics: Tensor,
    depth_factor: Tensor,
    metres: float = 1.65,
    pitch: tuple[float, float] | None = None,
) -> Tensor:
    """L1 on the log of the camera's height above the road that `depth` shows, against `metres`.

    `depth` is `[B, 1, H, W]`, from a camera that looks along a road. A plane is fitted robustly to the lane
    ahead. A picture is left out if that plane is over 8 degrees from where the road should be, as behind a
    lorry, or if its height is wrong by more than a factor of 1.6.

    The height's gradient goes to the whole picture's scale, which is what a photometric loss cannot see.

    `pitch` is the least and most degrees that the camera tips down. With it, the lane is also held to the
    slope that this gives, as a road that rises ahead has the right height at the wrong distances.
    """
    require_positive(metres=metres)
    least, most = pitch or (0, 0)
    require_within(LEAST_PITCH, MOST_PITCH, pitch=least)
    require_within(least, MOST_PITCH, pitch=most)
    least, most = math.radians(least), math.radians(most)
    depth = depth.clamp(min=SMALLEST_DEPTH)
    tipped = torch.full_like(depth[:, 0, 0, 0], least)  # then the lane is below the horizon at any pitch
    if least < most:
        tipped = (least + _slope(_lane_plane(depth.detach(), intrinsics, tipped))).clamp(least, most)
    plane = _lane_plane(depth, intrinsics, tipped)
    height = (plane.detach().square().sum(1) + 1e-12).rsqrt()
    is_level = plane[:, 1] * height > math.cos(MOST_TILT)
    error = (height * scale_of(depth)[:, 0] / (metres * depth_factor)).log().abs()
    is_road = is_level & (error < MOST_ERROR)
    if pitch:
        shown = tipped + _slope(plane)
        error = error + FARTHEST * (shown - shown.clamp(least - SWAY, most + SWAY)).abs()
    return masked_mean(error, is_road)


def _slope(plane: Tensor) -> Tensor:
    """Radians by which it rises ahead."""
    return (plane[:, 2] / plane[:, 1].clamp(min=1e-3)).atan()


def _lane_plane(depth: Tensor, intrinsics: Tensor, pitch: Tensor) -> Tensor:
    """`[B, 3]`, in level axes: the normal over the distance. Its product with a point of the plane is 1."""
    rays = transform_pixels(invert_affine(intrinsics), *depth.shape[-2:])[..., ::2, ::2].flatten(2)
    (across, y, z), cos, sin = rays.split(1, 1), pitch.cos()[:, None, None], pitch.sin()[:, None, None]
    down, ahead = y * cos + z * sin, z * cos - y * sin
    rays = torch.cat([across.expand_as(down), down, ahead], 1)
    lane = (down > ahead / FARTHEST) & (down < ahead / NEAREST) & (across.abs() < ASIDE * down)
    points, weights = rays * depth[..., ::2, ::2].flatten(2), lane.float()
    identity = torch.eye(3, device=depth.device)

    def fit(points: Tensor, weights: Tensor) -> Tensor:
        weighted = points * weights
        normal = (weighted[:, :, None] * points[:, None]).sum(-1)
        ridge = identity * (1e-5 * normal + 1e-6)  # a long lens may see one row of the lane, or none
        return solve_normal(normal + ridge, weighted.sum(-1, keepdim=True))

    fixed = points.detach()
    for _ in range(ITERATIONS - 1):
        weights = lane / ((fit(fixed, weights) * fixed).sum(1, keepdim=True) - 1).abs().clamp(min=OUTLIER)
    return fit(points, weights)[..., 0].nan_to_num(0, 0, 0)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(road_height)
