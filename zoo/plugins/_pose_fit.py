"""The camera motion that best explains two frames, with depth held fixed, by direct alignment."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from zoo.core.geometry import (
    compose,
    invert_affine,
    invert_rigid,
    reconstruct,
    resizing_warp,
    rigid,
    rotation_of,
    solve_normal,
    transform_pixels,
)
from zoo.plugins._photometric import photometric_error

ITERATIONS = 6
COARSEST_SIDE = 10
MOST_PIXELS = 40_000  # six numbers need no more
SEARCHED_PIXELS = 15_000
STRIDE = 0.1  # of the typical depth
SSIM = 0.85
TIE = 1e-5
OUTLIER = 0.02  # errors beyond this count linearly, as in the score itself


def fit_motion(image: Tensor, frames: Tensor, depth: Tensor, intrinsics: Tensor) -> Tensor:
    """`[N, 4, 4]` from `image` to `frames`, both `[N, 3, H, W]`, given `depth` and `[N, 3, 3]` intrinsics."""
    height, width = image.shape[-2:]
    unit = depth.flatten(1).median(1).values[:, None]  # so that the fit does not depend on the depth's scale
    maps = [image.mean(1, keepdim=True), frames.mean(1, keepdim=True), unit[..., None, None] / depth]
    motion = torch.eye(4, device=image.device).repeat(len(frames), 1, 1)
    shrinks = [2**k for k in range(8) if k == 0 or min(height, width) >> k >= COARSEST_SIDE]
    shrinks = [s for s in shrinks if height * width <= MOST_PIXELS * s**2] or shrinks[-1:]
    searched = next((s for s in shrinks if height * width <= SEARCHED_PIXELS * s**2), shrinks[-1])
    for shrink in reversed(shrinks):
        size = height // shrink, width // shrink
        grey, others, inverse = (interpolate(m, size, mode="bilinear", antialias=True) for m in maps)
        resizing = resizing_warp(size, (height, width), intrinsics)
        level = grey, others, 1 / inverse, compose(resizing, intrinsics)
        if shrink == searched:
            motion = _search(*level, motion)
        motion = _refine(*level, motion, automask=shrink <= searched)
    return rigid(motion[:, :3, :3], motion[:, :3, 3] * unit)


def _search(image: Tensor, frames: Tensor, depth: Tensor, intrinsics: Tensor, motion: Tensor) -> Tensor:
    """The best of `motion`, a stride ahead and a stride back, each refined.

    An open road looks the same from frame to frame at coarse sizes, so the fit arrives here at rest. Pixels
    that match unwarped, such as traffic that keeps pace, get no say in the choice.
    """
    ahead = torch.eye(4, device=motion.device).repeat(len(motion), 1, 1)
    ahead[:, 2, 3] = STRIDE / (1 / depth).mean((1, 2, 3))
    starts = torch.cat([motion, ahead, invert_rigid(ahead)])
    images, others, depths, cameras = (torch.cat([x] * 3) for x in (image, frames, depth, intrinsics))
    tried = _refine(images, others, depths, cameras, starts).unflatten(0, (3, -1))
    warped = photometric_error(reconstruct(frames, depth, tried, intrinsics)[0], image, SSIM)
    errors = warped.minimum(photometric_error(frames, image, SSIM)).mean((2, 3, 4))
    return tried.take_along_dim(errors.argmin(0)[None, :, None, None], 0)[0]


def _refine(
    image: Tensor, frames: Tensor, depth: Tensor, intrinsics: Tensor, motion: Tensor, automask: bool = False
) -> Tensor:
    """Levenberg-Marquardt on robust errors. A step is kept only if it lowers the mean absolute error.

    With `automask`, a patch that matches better unwarped does not pull the motion towards rest.
    """
    unwarped = _around((frames - image).abs()) if automask else None
    down, across = torch.gradient(frames, dim=(2, 3))
    frames = torch.cat(
        [frames, across * intrinsics[:, None, :1, :1], down * intrinsics[:, None, 1:2, 1:2]], 1
    )
    points = (transform_pixels(invert_affine(intrinsics), *depth.shape[-2:]) * depth).flatten(2)

    def measure(motion: Tensor) -> tuple[Tensor, Tensor]:
        sampled, inside = reconstruct(frames, depth, motion, intrinsics)
        error = sampled[:, :1] - image
        cost = error.abs()
        if unwarped is not None:
            cost = _around(cost).where(inside, unwarped)
            inside, cost = inside & (cost <= unwarped + TIE), cost.minimum(unwarped)
        return torch.cat([error, sampled[:, 1:] * inside], 1).flatten(2), cost.mean((2, 3))[..., None]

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


def _around(errors: Tensor) -> Tensor:
    return avg_pool2d(errors, 3, 1, 1)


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
