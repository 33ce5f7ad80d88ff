"""Monodepth2's U-Net decoder."""

from typing import Literal

import torch
from torch import Tensor, nn

import zoo
from zoo.plugins._layers import Conv, LogDepthHead, Padding, Size, double, elu
from zoo.plugins._ranges import require_positive
from zoo.plugins.decoders._pyramid import Pyramid


class Monodepth(nn.Module):
    """Monodepth2's light multi-scale decoder, over any backbone.

    Godard et al., "Digging Into Self-Supervised Monocular Depth Estimation", 2019. Five levels, `widths`
    wide from finest to coarsest, each of which doubles the map and merges the backbone's map of that size.

    `depths` holds `scales` maps at full, half, quarter and eighth size; set `scales: 1` if the losses read
    only `depth`. `hidden` is `[B, widths[0], H, W]`.

    Departures: the heads predict unbounded log-depth, starting near `initial_depth` metres, in place of a
    sigmoid disparity. Padding is zeros, which is faster; `padding: reflect` is the paper's.
    """

    probe = "levels.1.reduce"  # quarter size, before its ELU: the layer of Hornauer and Belagiannis, 2022

    def __init__(
        self,
        setup: zoo.Setup,
        widths: tuple[int, int, int, int, int] = (16, 32, 64, 128, 256),
        scales: Literal[1, 2, 3, 4] = 4,
        padding: Padding = "zeros",
        initial_depth: float = 10.0,
    ) -> None:
        super().__init__()
        require_positive(widths=min(widths))
        self.pyramid = Pyramid(setup)
        skips = self.pyramid.channels
        self.levels = nn.ModuleList(
            Level(below, skips.get(2**index, 0), width, self.pyramid.sizes[2**index], padding)
            for index, (width, below) in enumerate(zip(widths, (*widths[1:], skips[32]), strict=True))
        )
        self.heads = nn.ModuleList(LogDepthHead(width, initial_depth, padding) for width in widths[:scales])

    def forward(self, features: list[Tensor]) -> zoo.Depths:
        skips = self.pyramid(features)
        maps = [skips[32]]
        for index in reversed(range(len(self.levels))):
            maps.insert(0, self.levels[index](maps[0], skips.get(2**index)))
        depths = [head(hidden) for head, hidden in zip(self.heads, maps, strict=False)]
        return {"depth": depths[0], "depths": depths, "hidden": maps[0]}


class Level(nn.Module):
    def __init__(self, below: int, skip: int, width: int, size: Size, padding: Padding) -> None:
        super().__init__()
        self.size = size
        self.reduce = Conv(below, width, padding=padding)
        self.merge = Conv(width + skip, width, padding=padding)
        for conv in (self.reduce, self.merge):  # the default start would fade the signal over ten layers
            nn.init.kaiming_normal_(conv.weight, nonlinearity="linear")

    def forward(self, below: Tensor, skip: Tensor | None) -> Tensor:
        x = double(elu(self.reduce(below)), self.size)
        return elu(self.merge(x if skip is None else torch.cat([x, skip.to(x.dtype)], 1)))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.decoder(Monodepth)
