"""Camera motion by optimisation, with nothing to learn."""

import torch
from torch import Tensor

import zoo
from zoo.plugins._pose_fit import fit_motion


def direct_alignment(
    plain: Tensor, reference: Tensor, depth: Tensor, intrinsics: Tensor
) -> dict[str, Tensor]:
    """The motion that best rebuilds the `reference` frame from its neighbour, given the reference's depth."""
    with torch.no_grad(), torch.autocast("cuda" if plain.is_cuda else "cpu", enabled=False):
        return {"motion": fit_motion(reference, plain, depth, intrinsics)}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(direct_alignment)
