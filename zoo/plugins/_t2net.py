"""The building blocks of T2Net's networks. All blocks of one network share one PReLU slope."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.plugins._layers import Conv, Padding


def new_slope() -> nn.Parameter:
    return nn.Parameter(torch.full((1,), 0.25))


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    # Spread over the channels first: reducing a whole map to one gradient in a single kernel is slow.
    return functional.prelu(x, slope.to(x.dtype).expand(x.shape[1]))


class Unit(nn.Module):
    """A convolution, normalisation and PReLU."""

    def __init__(
        self, conv: nn.Conv2d | nn.ConvTranspose2d, norm: Callable[[int], nn.Module] = nn.BatchNorm2d
    ) -> None:
        super().__init__()
        self.conv = conv
        self.norm = norm(conv.out_channels)

    def forward(self, x: Tensor, slope: Tensor) -> Tensor:
        return prelu(self.norm(self.conv(x)), slope)


class Chain(nn.ModuleList):
    """Blocks in sequence, each of which is handed the slope."""

    def forward(self, x: Tensor, slope: Tensor) -> Tensor:
        for block in self:
            x = block(x, slope)
        return x


def unit(inputs: int, outputs: int, kernel: int = 3, padding: Padding = "zeros") -> Unit:
    return Unit(Conv(inputs, outputs, kernel, padding, bias=False))


def initialise(module: nn.Module) -> None:
    """The consistency paper's start, for use with `Module.apply`."""
    if isinstance(module, nn.BatchNorm2d):
        nn.init.uniform_(module.weight, 0.02, 1.0)
    elif isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.kaiming_normal_(module.weight)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
