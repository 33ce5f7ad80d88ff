"""The consistency paper's source loss."""

from torch import Tensor

import zoo
from zoo.plugins.losses._comparing import Reduction, Resized, Space, masked_mean, reduce, residuals


def pairwise_sum(
    pred: list[Tensor],
    truth: Tensor,
    mask: Tensor | None = None,
    space: Space = "linear",
    unit: float = 1.0,
    scales: Reduction = "mean",
    resized: Resized = "predictions",
) -> Tensor:
    """L1 between the sum of two predictions and the sum of their labels (consistency paper, Eq. 4-7).

    The pairs are the two halves of the batch, and a pixel counts where both labels are known. As
    |(p1 + p2) - (y1 + y2)| = |e1 + e2|, opposite errors cancel: it punishes shared bias more than scatter.
    Inputs and options are those of `l1`.
    """
    if truth.shape[-4] % 2:
        raise zoo.ZooError(f"pairs are the two halves of a batch, so it must be even, not {truth.shape[-4]}")
    terms = []
    for error, counts in residuals(pred, truth, mask, space, unit, resized):
        (first, second), (first_counts, second_counts) = error.chunk(2, -4), counts.chunk(2, -4)
        terms.append(masked_mean((first + second).abs(), first_counts & second_counts))
    return reduce(terms, scales)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(pairwise_sum)
