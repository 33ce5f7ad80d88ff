"""A loss with trainable parameters. They are optimised and checkpointed, but stay out of the model."""

import torch
from torch import Tensor, nn

import zoo


class Laplace(nn.Module):
    """Negative log-likelihood of log-depth under a Laplace distribution with a learned, per-pixel spread.

    A 1x1 convolution reads the spread from the decoder's `hidden` map, so hard pixels learn to count less.
    """

    def __init__(self, setup: zoo.Setup, least_spread: float = 0.05) -> None:
        super().__init__()
        self.least_spread = least_spread
        self.spread = nn.Conv2d(setup.channels("hidden")[0], 1, 1)

    def forward(self, pred: Tensor, hidden: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
        spread = self.least_spread + nn.functional.softplus(self.spread(hidden))
        error = (pred / torch.where(mask, truth, 1)).log().abs()
        return ((error / spread + spread.log()) * mask).sum() / mask.sum().clamp(min=1)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(Laplace)
