"""The consistency paper's perturbations."""

from typing import Literal, get_args

import torch
from torch import Tensor

import zoo
from zoo.core.geometry import compose
from zoo.plugins._ranges import require_within
from zoo.plugins.augmentations._operations import GEOMETRIC, displacement, recolour
from zoo.plugins.augmentations.cutout import cutout as erase

Operation = Literal[
    "auto_contrast",
    "brightness",
    "colour",
    "contrast",
    "equalize",
    "identity",
    "posterize",
    "rotate",
    "sharpness",
    "shear_x",
    "shear_y",
    "solarize",
    "translate_x",
    "translate_y",
]

SETS = {
    "all": get_args(Operation),
    "printed": tuple(name for name in get_args(Operation) if name != "shear_x"),
    "colour": tuple(name for name in get_args(Operation) if name not in GEOMETRIC),
    "geometric": GEOMETRIC,
}


def randaugment(
    batch: zoo.Batch,
    n: int = 1,
    m: int = 7,
    operations: Literal["all", "printed", "colour", "geometric"] | list[Operation] = "all",
    probability: float = 0.5,
    random_level: bool = True,
    cutout: int = 16,
    cutout_first: bool = False,
) -> zoo.Batch:
    """RandAugment with CutOut: `n` random operations of severity up to `m` for each sample.

    Cubuk et al., 2019, at FixMatch's strengths. The defaults are what the consistency paper's code does: each
    operation is applied with `probability`, at a level drawn from 1 to `m` - 1, and a grey square is painted
    last, one pixel wider than `cutout` (0 for none). The paper as printed is `operations: printed` (which
    lacks `shear_x`), `probability: 1`, `random_level: false` and `cutout_first: true`. The set that its Table
    11 calls s_geo is `colour`, the nine operations that move nothing.

    Geometric operations take the nearest pixel, fill with black, move labels and camera along, and publish
    `warp` and `visible`. Departure for `n` above 1: they are composed and applied once, after the others.
    """
    names = SETS[operations] if isinstance(operations, str) else operations
    if not names:
        raise zoo.ZooError("`operations` is empty. For CutOut alone, use [identity].")
    require_within(0, 100, n=n)
    require_within(2 if random_level else 1, 10, m=m)

    if cutout and cutout_first:
        batch = erase(batch, cutout + 1)
    warps: list[Tensor] = []
    for _ in range(n):
        choice, applied = batch.uniform(0, len(names)).floor(), batch.chance(probability)
        picks = {name: applied & (choice == index) for index, name in enumerate(names)}
        level = 1 + batch.uniform(0, m - 1).floor() if random_level else torch.full_like(choice, m)
        batch = batch.replace(image=recolour(batch.image, picks, level))
        if any(name in picks for name in GEOMETRIC):
            warps.insert(0, displacement(batch, picks, torch.where(batch.chance(0.5), level, -level)))
    if warps:
        batch = batch.moved(compose(*warps), "nearest")
    return erase(batch, cutout + 1) if cutout and not cutout_first else batch


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(randaugment)
