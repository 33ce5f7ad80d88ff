"""T2Net's synthetic-to-real translator."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

import zoo
from zoo.plugins._layers import Conv, Padding, crop, in_fp32
from zoo.plugins._ranges import require_positive
from zoo.plugins._t2net import Chain, Unit, new_slope, prelu

# Statistics of each picture alone: a stage that freezes BatchNorm would leave a new net without any.
Norm = partial(nn.GroupNorm, 1)


class Translator(nn.Module):
    """Repaint a picture in another domain's look (T2Net; Zheng, Cham and Cai, 2018).

    Two halvings, `blocks` residual blocks and two doublings; the defaults have the authors' 3,121,220
    parameters. `image` is `[B, 3, H, W]` in 0..1, in and out. Show the result to other nets through a stream:
    `translated: {from: source, image: source.translator.image}`.

    Departures: the output is added to the picture and starts near zero, so that a pretrained depth net never
    trains on the noise of an untrained translator. Layers are normalised over each picture, not over the
    batch. Padding is zeros; `padding: reflect` is the paper's.
    """

    def __init__(self, width: int = 64, blocks: int = 7, padding: Padding = "zeros") -> None:
        super().__init__()
        require_positive(width=width, blocks=blocks)
        wide = 2 * width
        self.slope = new_slope()
        self.stem = _unit(3, width, padding, kernel=7)
        self.downs = nn.ModuleList(
            Chain([_unit(inputs, wide, padding), _unit(wide, wide, padding)]) for inputs in (width, wide)
        )
        self.blocks = Chain(Residual(wide, padding) for _ in range(blocks))
        self.ups = nn.ModuleList(
            Chain([_unit(wide, wide, padding), Unit(nn.ConvTranspose2d(wide, outputs, 3, 2, 1, 1), Norm)])
            for outputs in (wide, width)
        )
        self.head = Conv(width, 3, 7, padding)
        with torch.no_grad():
            for parameter in self.head.parameters():
                parameter.mul_(0.01)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        x, sizes = self.stem(2 * image - 1, self.slope), []
        for down in self.downs:
            sizes.append((x.shape[-2], x.shape[-1]))
            x = avg_pool2d(down(x, self.slope), 2, ceil_mode=True)
        x = self.blocks(x, self.slope)
        for up, size in zip(self.ups, reversed(sizes), strict=True):
            x = crop(up(x, self.slope), size)
        return {"image": (image + in_fp32(self.head, x).tanh()).clamp(0, 1)}


class Residual(nn.Module):
    def __init__(self, width: int, padding: Padding) -> None:
        super().__init__()
        self.first = _unit(width, width, padding)
        self.second = nn.Sequential(Conv(width, width, 3, padding, bias=False), Norm(width))

    def forward(self, x: Tensor, slope: Tensor) -> Tensor:
        return prelu(x + self.second(self.first(x, slope)), slope)


def _unit(inputs: int, outputs: int, padding: Padding, kernel: int = 3) -> Unit:
    return Unit(Conv(inputs, outputs, kernel, padding, bias=False), Norm)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(Translator)
