"""Monodepth2's self-supervised loss on video."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

import zoo
from zoo.core.geometry import reconstruct
from zoo.plugins._layers import resize
from zoo.plugins._photometric import edge_aware_smoothness, photometric_error
from zoo.plugins.losses._comparing import reduce


def min_reprojection(
    depths: list[Tensor],
    image: Tensor,
    frames: Tensor,
    motion: Tensor,
    intrinsics: Tensor,
    ssim: float = 0.85,
    automask: bool = True,
    smoothness: float = 0.001,
) -> dict[str, Tensor]:
    """Rebuild a frame from whichever neighbour explains each pixel best (Godard et al., 2019, Eq. 4-5).

    `depths` are one or more scales, `[B, 1, h, w]`, of `image`. `frames` `[K, B, 3, H, W]` are its
    neighbours and `motion` `[K, B, 4, 4]` leads to their cameras. Give the streams' `plain` pictures.

    Each scale's inverse depth is enlarged to the picture before warping. With `automask`, a pixel that an
    unwarped neighbour explains better, as on a car that keeps pace, has no gradient. Smoothness is taken at
    each scale's own size, and halves from one to the next.

    Departure: a tie goes to the unwarped neighbour, where the authors break it with noise.
    """
    size = image.shape[-2], image.shape[-1]
    unwarped = photometric_error(frames, image, ssim).amin(0) if automask else None
    errors, roughness = [], []
    for scale, depth in enumerate(depths):
        full = depth if depth.shape[-2:] == size else 1 / resize(1 / depth, size)
        error = photometric_error(reconstruct(frames, full, motion, intrinsics)[0], image, ssim).amin(0)
        errors.append((error if unwarped is None else torch.where(error < unwarped, error, unwarped)).mean())
        small = image if full is depth else interpolate(image, depth.shape[-2:], mode="area")
        roughness.append(edge_aware_smoothness(depth, small) / 2**scale)
    return {"photometric": reduce(errors, "mean"), "smoothness": smoothness * reduce(roughness, "mean")}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(min_reprojection)
