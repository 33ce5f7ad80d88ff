"""CrossAdapt's self-supervised loss on target video."""

from typing import Literal

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import compose, reconstruct
from zoo.plugins._photometric import edge_aware_smoothness, l1_error, photometric_error

LEAST_UNCERTAINTY = 1 / 255


def uncertainty_reconstruction(
    depth: Tensor,
    image: Tensor,
    frames: Tensor,
    motion: Tensor,
    intrinsics: Tensor,
    further_frames: Tensor | None = None,
    further_motion: Tensor | None = None,
    guidance: float = 0.01,
    smoothness: float = 0.001,
    ssim: float = 0.0,
    combine: Literal["sum", "minimum"] = "sum",
) -> dict[str, Tensor]:
    """Rebuild a frame from its neighbours, trusting pixels that all of them explain (CrossAdapt, Eq. 6-11).

    `depth` `[B, 1, H, W]` belongs to `image`. `frames` `[K, B, 3, H, W]` are its neighbours and `motion`
    `[K, B, 4, 4]` leads to their cameras. Give the streams' `plain` pictures, which are never recoloured.

    The uncertainty U is the mean error over `frames` and `further_frames`, and a pixel's weight is
    1 + `guidance` / U (lambda_r; 0 turns it off). Without `further_motion`, each further frame is taken to
    be twice as far along as its counterpart in `frames`.

    `ssim: 0.85` and `combine: minimum` give Monodepth2's error, which forgives a pixel that one of the
    neighbours cannot see.

    Departures: U is detached and at least 1/255. As printed, Eq. 11 divides the error by its own mean, which
    is a constant with no gradient. The smoothness (Eq. 8, times lambda_s) is not weighted.
    """
    rebuilt = reconstruct(frames, depth, motion, intrinsics)[0]  # Eq. 7
    errors = photometric_error(rebuilt, image, ssim)
    error = errors.sum(0) if combine == "sum" else errors.amin(0)  # Eq. 6
    weight: Tensor | float = 1.0
    if guidance:
        with torch.no_grad():
            if further_frames is not None:
                further = compose(motion, motion) if further_motion is None else further_motion
                rebuilt = torch.cat([rebuilt, reconstruct(further_frames, depth, further, intrinsics)[0]])
            uncertainty = l1_error(rebuilt, image).mean(0)  # Eq. 10
            weight = 1 + guidance / uncertainty.clamp(min=LEAST_UNCERTAINTY)  # Eq. 11
    return {
        "photometric": (weight * error).mean(),
        "smoothness": smoothness * edge_aware_smoothness(depth, image),
    }


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(uncertainty_reconstruction)
