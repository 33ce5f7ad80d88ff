"""BatchNorm statistics for scoring and saving."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from zoo.core.data.feed import Feed
from zoo.core.scoring.predictor import Predictor

IMAGES = 768  # the mean of a unit-variance channel is then known to within a few percent


def batchnorms(modules: Iterable[nn.Module]) -> list[_BatchNorm]:
    return [layer for module in modules for layer in module.modules() if isinstance(layer, _BatchNorm)]


@torch.no_grad()
def recalibrate(predictor: Predictor, feed: Feed, layers: list[_BatchNorm]) -> None:
    """Average the statistics over plain source and target pictures, with every target counted alike.

    Running statistics mostly remember the last few steps: one target, its neighbours and augmentations.
    """
    if not layers or not feed.supplies:
        return
    momenta = [layer.momentum for layer in layers]
    predictor.eval()
    for layer in layers:
        layer.reset_running_stats()
        layer.train().momentum = None
    supplies = feed.supplies.values()
    turns = max(len(supply.stores) for supply in supplies)
    images = min(IMAGES, sum(len(store) for supply in supplies for store in supply.stores))
    rounds = max(1, images // sum(supply.batch for supply in supplies) // turns)
    for batches in feed.batches(range(rounds * turns)):
        predictor(torch.cat([loaded["frames"][0] for loaded in batches.values()]))
    for layer, momentum in zip(layers, momenta, strict=True):
        layer.eval().momentum = momentum
