"""Camera motion by optimisation, with nothing to learn."""

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import rigid
from zoo.plugins._pose_fit import fit_motion
from zoo.plugins.nets._pairs import scale_of


def direct_alignment(
    plain: Tensor, reference: Tensor, depth: Tensor, intrinsics: Tensor
) -> dict[str, Tensor]:
    """The motion that best rebuilds a frame from its neighbour, fitted to the depth inside the step.

    Run it on a stream of neighbours, with `reference: parent.plain` and the parent's `depth`. It needs
    depth that is roughly right already, and is then accurate from the first step, unlike a pose net.

    The fit has no gradient, but its translation grows with the depth. So a photometric loss cannot change
    the depth's scale, and `distance_travelled` can.
    """
    depth = depth.float()
    with torch.no_grad(), torch.autocast("cuda" if plain.is_cuda else "cpu", enabled=False):
        motion = fit_motion(reference.float(), plain.float(), depth, intrinsics.float())
    return {"motion": rigid(motion[:, :3, :3], motion[:, :3, 3] * scale_of(depth))}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(direct_alignment)
