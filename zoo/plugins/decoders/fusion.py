"""A DPT-style head, light enough to train on a CPU."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

import zoo
from zoo.plugins._layers import Conv, LogDepthHead, at_stride, resize
from zoo.plugins._ranges import require_positive, require_within

STRIDES = (4, 8, 16, 32)


class Fusion(nn.Module):
    """A light DPT-style head for vision transformers such as DINOv2.

    Ranftl et al., "Vision Transformers for Dense Prediction", 2021. The backbone's last four maps are
    reassembled at strides 4 to 32, `widths` wide, and fused from coarse to fine by residual units.
    `hidden` is `[B, widths[0] / 2, H / 2, W / 2]`, and `depths` holds `depth` alone.

    Departures: every level reads all four maps; the mean token stands in for the class token; two
    convolutions on `image` place edges more finely than patches can; the head predicts log-depth, starting
    near `initial_depth` metres. `dropout` drops whole channels of the backbone, so that the head cannot
    lean on a few that mean something else in real pictures.
    """

    probe = "units.0.first"

    def __init__(
        self,
        setup: zoo.Setup,
        widths: tuple[int, int, int, int] = (32, 64, 128, 128),
        dropout: float = 0.1,
        initial_depth: float = 10.0,
    ) -> None:
        super().__init__()
        require_positive(widths=min(widths) // 2)
        require_within(0, 0.9, dropout=dropout)
        *_, rows, columns = setup.inputs["features"][-2:][0]  # a CNN's stride 16, or a ViT's grid
        self.size, self.grid = setup.size, (rows, columns)
        self.sizes = [at_stride(setup.size, stride) for stride in STRIDES]
        channels, tokens = sum(setup.channels("features")[-4:]), 2 * max(widths)
        self.dropout = nn.Dropout2d(dropout)
        self.mix = nn.Conv2d(channels + 2, tokens, 1)
        self.readout = nn.Conv2d(tokens, tokens, 1)
        # The two fine levels unfold each token into 4x4 and 2x2 cells.
        self.reassemble = nn.ModuleList(
            nn.ConvTranspose2d(tokens, width, max(1, 16 // stride), max(1, 16 // stride))
            for width, stride in zip(widths, STRIDES, strict=True)
        )
        self.units = nn.ModuleList(Residual(width) for width in widths)
        self.narrow = nn.ModuleList(
            nn.Conv2d(width, finer, 1)
            for width, finer in zip(widths, (widths[0] // 2, *widths), strict=False)
        )
        self.stem = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
            for inputs, outputs in pairwise((3, widths[0] // 2, widths[0]))
        )
        self.finish = Residual(widths[0] // 2)
        self.head = LogDepthHead(widths[0] // 2, initial_depth)

    def forward(self, features: list[Tensor], image: Tensor) -> zoo.Depths:
        stacked = self.dropout(torch.cat([resize(x, self.grid) for x in features[-4:]], 1))
        tokens = gelu(self.mix(torch.cat([stacked, _coordinates(stacked)], 1)))
        tokens = tokens + self.readout(tokens.mean((2, 3), keepdim=True))
        levels = [
            resize(unfold(tokens), size) for unfold, size in zip(self.reassemble, self.sizes, strict=True)
        ]
        half = self.stem[0](4 * image - 2)
        levels[0] = levels[0] + self.stem[1](gelu(half))
        fused = self.narrow[-1](self.units[-1](levels[-1]))
        for level in reversed(range(len(levels) - 1)):
            fused = self.narrow[level](self.units[level](levels[level] + resize(fused, self.sizes[level])))
        hidden = self.finish(half + resize(fused, at_stride(self.size, 2)))
        depth = resize(self.head(hidden), self.size)
        return {"depth": depth, "depths": [depth], "hidden": hidden}


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Conv(width, width), Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(gelu(self.first(gelu(x))))


def _coordinates(like: Tensor) -> Tensor:
    """A cell's place in the picture, which is most of what fixes the depth of the ground."""
    sides = (torch.linspace(-4, 4, side, device=like.device, dtype=like.dtype) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(*sides, indexing="ij")).expand(like.shape[0], -1, -1, -1)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.decoder(Fusion)
