"""What the losses that compare depth maps share."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from zoo.plugins._layers import resize
from zoo.plugins._ranges import require_positive

Space = Literal["linear", "log"]
Reduction = Literal["mean", "sum"]
Resized = Literal["predictions", "labels"]

SMALLEST_DEPTH = 1e-3


def masked_mean(values: Tensor, mask: Tensor | None) -> Tensor:
    """Zero where the mask is empty. Static in shape, unlike boolean indexing."""
    if mask is None:
        return values.mean()
    mask = mask.expand_as(values)
    return torch.where(mask, values, 0).sum() / mask.sum().clamp(min=1)


def reduce(terms: list[Tensor], reduction: Reduction) -> Tensor:
    stacked = torch.stack(terms)
    return stacked.mean() if reduction == "mean" else stacked.sum()


def measured(depth: Tensor, space: Space, unit: float) -> Tensor:
    require_positive(unit=unit)
    return depth.clamp(min=SMALLEST_DEPTH).log() if space == "log" else depth / unit


def residuals(
    preds: list[Tensor], truth: Tensor, mask: Tensor | None, space: Space, unit: float, resized: Resized
) -> Iterator[tuple[Tensor, Tensor]]:
    """Prediction minus label at each scale, with the mask of pixels that count."""
    known = truth.isfinite() if mask is None else truth.isfinite() & mask.bool()
    truth = torch.where(known, truth, 1)  # masking the result alone would leave NaN in the gradient
    for pred in preds:
        label, counts = truth, known
        if resized == "predictions":
            pred = resize(pred.flatten(0, -4), (truth.shape[-2], truth.shape[-1])).unflatten(
                0, pred.shape[:-3]
            )
        elif pred.shape[-2:] != truth.shape[-2:]:
            label, counts = _shrunk(truth, pred), _shrunk((~known).float(), pred) == 0
        if pred.shape != label.shape:
            raise ValueError(f"cannot compare {list(pred.shape)} with labels of shape {list(label.shape)}")
        yield measured(pred, space, unit) - measured(label, space, unit), counts


def _shrunk(values: Tensor, like: Tensor) -> Tensor:
    small = interpolate(values.flatten(0, -4), like.shape[-2:], mode="bilinear", align_corners=True)
    return small.unflatten(0, values.shape[:-3])
