"""The camera motion that best explains two frames, with depth held fixed, by direct alignment."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from zoo.core.geometry import (
    compose,
    invert_affine,
    reconstruct,
    resizing_warp,
    rigid,
    rotation_of,
    solve_normal,
    transform_pixels,
)

ITERATIONS = 6
COARSEST_SIDE = 10
MOST_PIXELS = 40_000  # six numbers need no more
OUTLIER = 0.02  # errors beyond this count linearly, as in the score itself


def fit_motion(image: Tensor, frames: Tensor, depth: Tensor, intrinsics: Tensor) -> Tensor:
    """`[N, 4, 4]` from `image` to `frames`, both `[N, 3, H, W]`, given `depth` and `[N, 3, 3]` intrinsics."""
    height, width = image.shape[-2:]
    unit = depth.flatten(1).median(1).values[:, None]  # so that the fit does not depend on the depth's scale
    maps = [image.mean(1, keepdim=True), frames.mean(1, keepdim=True), unit[..., None, None] / depth]
    motion = torch.eye(4, device=image.device).repeat(len(frames), 1, 1)
    shrinks = [2**k for k in range(8) if k == 0 or min(height, width) >> k >= COARSEST_SIDE]
    for shrink in reversed([s for s in shrinks if height * width <= MOST_PIXELS * s**2] or shrinks[-1:]):
        size = height // shrink, width // shrink
        grey, others, inverse = (interpolate(m, size, mode="bilinear", antialias=True) for m in maps)
        resizing = resizing_warp(size, (height, width), intrinsics)
        motion = _refine(grey, others, 1 / inverse, compose(resizing, intrinsics), motion)
    return rigid(motion[:, :3, :3], motion[:, :3, 3] * unit)


def _refine(image: Tensor, frames: Tensor, depth: Tensor, intrinsics: Tensor, motion: Tensor) -> Tensor:
    """Levenberg-Marquardt on robust errors. A step is kept only if it lowers the mean absolute error."""
    down, across = torch.gradient(frames, dim=(2, 3))
    frames = torch.cat(
        [frames, across * intrinsics[:, None, :1, :1], down * intrinsics[:, None, 1:2, 1:2]], 1
    )
    points = (transform_pixels(invert_affine(intrinsics), *depth.shape[-2:]) * depth).flatten(2)

    def measure(motion: Tensor) -> tuple[Tensor, Tensor]:
        sampled, inside = reconstruct(frames, depth, motion, intrinsics)
        state = torch.cat([sampled[:, :1] - image, sampled[:, 1:] * inside], 1).flatten(2)
        return state, state[:, :1].abs().mean(2, keepdim=True)

    state, cost = measure(motion)
    damping = torch.full_like(cost, 1e-4)
    for _ in range(ITERATIONS):
        step = _step(state, motion[:, :3, :3] @ points + motion[:, :3, 3:], damping)
        trial = compose(rigid(rotation_of(step[:, 3:]), step[:, :3]), motion)
        trial_state, trial_cost = measure(trial)
        better = trial_cost < cost
        motion, state, cost = (
            trial.where(better, motion),
            trial_state.where(better, state),
            trial_cost.where(better, cost),
        )
        damping = torch.where(better, damping / 4, damping * 30)
    return motion


def _step(state: Tensor, points: Tensor, damping: Tensor) -> Tensor:
    """The shift and turn, `[N, 6]`, that the linearised errors ask for."""
    error, across, down = state.unbind(1)
    x, y, z = points.unbind(1)
    z = z.clamp(min=1e-3)
    by_shift = torch.stack([across, down, -(across * x + down * y) / z], 1) / z[:, None]
    jacobian = torch.cat([by_shift, torch.linalg.cross(points, by_shift, dim=1)], 1)
    weighted = jacobian / error.abs().clamp(min=OUTLIER)[:, None]
    normal = weighted @ jacobian.mT
    normal = normal + torch.diag_embed(normal.diagonal(0, 1, 2) * damping[:, 0] + 1e-6)
    return -solve_normal(normal, weighted @ error[..., None])[..., 0].nan_to_num(0, 0, 0)
