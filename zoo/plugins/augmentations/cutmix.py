"""Pasting a box of one sample into another."""

import math
from typing import Literal

import torch
from torch import Tensor

import zoo
from zoo.plugins._ranges import require_positive
from zoo.plugins.augmentations._regions import rectangle


def cutmix(
    batch: zoo.Batch, alpha: float = 0.5, probability: float = 1.0, box: Literal["beta", "half"] = "beta"
) -> zoo.Batch:
    """Paste a box from another sample of the batch into the image and its labels.

    Yun et al., 2019, as in the consistency paper's pretraining. Depth is pasted like the image, never mixed.
    With `box: beta` the box's share of the area is drawn from Beta(`alpha`, `alpha`), its centre is uniform
    and the picture's edges cut it. With `box: half` it covers half the area and lies wholly inside.

    No single camera saw the result, so streams with neighbouring frames are refused.
    """
    require_positive(alpha=alpha)
    frames, count = batch.image.shape[:2]
    if frames > 1:
        raise zoo.ZooError(
            "cutmix would falsify the geometry between frames. Use a stream without `offsets`."
        )
    if count < 2:
        raise zoo.ZooError("cutmix takes each partner from the same batch, so it needs a batch of 2 or more.")

    device = batch.image.device
    partner = (torch.arange(count, device=device) + torch.randint(1, count, (count,), device=device)) % count
    pasted = (_beta_box(batch, alpha) if box == "beta" else _half_box(batch)) & batch.chance(probability)
    fields = {name: getattr(batch, name) for name in ("image", "plain", "depth", "valid", "visible")}
    return batch.replace(
        **{
            name: torch.where(pasted, field.index_select(-4, partner), field)
            for name, field in fields.items()
            if field is not None
        }
    )


def _beta_box(batch: zoo.Batch, alpha: float) -> Tensor:
    # A ratio of Gamma draws is a Beta draw. Unlike torch.distributions, it never checks values on the host.
    gammas = torch._standard_gamma(batch.image.new_full((2, batch.image.shape[1], 1, 1, 1), alpha))
    reach = (gammas[0] / gammas.sum(0)).sqrt() / 2
    height, width = batch.image.shape[-2:]
    y, x = batch.uniform(), batch.uniform()
    return rectangle(
        batch, (y - reach) * height, (x - reach) * width, (y + reach) * height, (x + reach) * width
    )


def _half_box(batch: zoo.Batch) -> Tensor:
    height, width = batch.image.shape[-2:]
    rows, columns = round(height / math.sqrt(2)), round(width / math.sqrt(2))
    top, left = batch.uniform(0, height - rows).round(), batch.uniform(0, width - columns).round()
    return rectangle(batch, top, left, top + rows, left + columns)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.augmentation(cutmix)
