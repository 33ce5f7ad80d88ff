"""CrossAdapt's label-free scores."""

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import reconstruct
from zoo.plugins._photometric import l1_error, ssim
from zoo.plugins._pose_fit import fit_motion


class Photometric:
    """How well a frame is rebuilt from the previous (p) and next (n) one: l1 and S = 1 - SSIM.

    These are the scores of CrossAdapt's tables, on each picture that has both neighbours. Each pair's pose is
    fitted with the depth frozen, by the same procedure for every method. Beside them stand `no_warp`,
    `constant_depth` (a wall, with its own fitted pose) and, if the recipe names `learned_motion`,
    `learned_pose`. They are proxies: blur, a small frame gap and a plain sky all improve them.

    The map `uncertainty` is Eq. 10 over these two neighbours.
    """

    uses_neighbours = True

    def __call__(self, scored: zoo.Scored) -> zoo.Scores | None:
        if scored.frame is None or scored.neighbours is None or scored.intrinsics is None:
            return None
        image, frames = (picture.movedim(-1, -3) / 255 for picture in (scored.frame, scored.neighbours))
        depth = scored.depth.expand(2, 1, -1, -1)
        depths, both = torch.cat([depth, torch.ones_like(depth)]), frames.repeat(2, 1, 1, 1)
        motion = fit_motion(image.expand_as(both), both, depths, scored.intrinsics.expand(4, 3, 3))
        rebuilt, inside = reconstruct(both, depths, motion, scored.intrinsics)
        variants = {"": rebuilt[:2], "no_warp.": frames, "constant_depth.": rebuilt[2:]}
        if scored.motion is not None:
            variants["learned_pose."] = reconstruct(frames, depth, scored.motion, scored.intrinsics)[0]
        values = {
            f"photometric.{variant}{name}": value
            for variant, pictures in variants.items()
            for name, value in _errors(pictures, image).items()
        }
        values["photometric.in_view"] = inside[:2].float().mean().item()
        return zoo.Scores(values, {"uncertainty": l1_error(rebuilt[:2], image).mean(0)[0]})


def _errors(rebuilt: Tensor, image: Tensor) -> dict[str, float]:
    errors = torch.cat([l1_error(rebuilt, image), 1 - ssim(rebuilt, image)]).mean((1, 2, 3))
    return dict(zip(("l1_p", "l1_n", "s_p", "s_n"), errors.tolist(), strict=True))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.metric(Photometric)
