"""Layers that the built-in nets share, each written in the form that runs fastest."""

import math
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.plugins._ranges import require_positive

Padding = Literal["zeros", "reflect"]
type Size = tuple[int, int]

LOG_DEPTH_LIMIT = 20.0  # far beyond any scene, yet the square of its exponential is finite in fp32


class Conv(nn.Conv2d):
    """A convolution that keeps the map's size and meets the tensor cores' alignment.

    On CUDA, odd channel counts are padded with zeros at call time. The parameters and the result are those
    of a plain convolution.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        padding: Padding = "zeros",
        dilation: int = 1,
        bias: bool = True,
    ) -> None:
        reach = dilation * (kernel // 2)
        super().__init__(
            inputs, outputs, kernel, padding=reach, dilation=dilation, bias=bias, padding_mode=padding
        )

    def forward(self, x: Tensor) -> Tensor:
        return aligned_convolution(self, x) if x.is_cuda else super().forward(x)


def aligned_convolution(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """`conv(x)`, computed with channel counts that are multiples of 8 (or 4, for a picture's 3)."""
    more_inputs = -conv.in_channels % (4 if conv.in_channels <= 4 else 8)
    more_outputs = -conv.out_channels % 8
    weight, bias = conv.weight, conv.bias
    if more_inputs:
        x, weight = (functional.pad(t, (0, 0, 0, 0, 0, more_inputs)) for t in (x, weight))
    if not more_outputs:
        return conv._conv_forward(x, weight, bias)
    weight = functional.pad(weight, (0, 0, 0, 0, 0, 0, 0, more_outputs))
    bias = None if bias is None else functional.pad(bias, (0, more_outputs))
    return conv._conv_forward(x, weight, bias)[:, : conv.out_channels]


def in_fp32(layer: nn.Module, x: Tensor) -> Tensor:
    """Run a layer outside autocast: bf16's eight bits would turn depth into visible steps."""
    with torch.autocast("cpu" if x.is_meta else x.device.type, enabled=False):
        return layer(x.float())


class LogDepthHead(nn.Module):
    """`[B, C, h, w]` to `[B, 1, h, w]` fp32 metres, unbounded, starting near `initial_depth`."""

    def __init__(self, channels: int, initial_depth: float, padding: Padding = "zeros") -> None:
        super().__init__()
        require_positive(initial_depth=initial_depth)
        self.offset = math.log(initial_depth)  # apart from the bias, which weight decay pulls to zero
        self.conv = Conv(channels, 1, padding=padding)
        with torch.no_grad():
            for parameter in self.conv.parameters():
                parameter.mul_(0.1)

    def forward(self, hidden: Tensor) -> Tensor:
        return (in_fp32(self.conv, hidden) + self.offset).clamp(-LOG_DEPTH_LIMIT, LOG_DEPTH_LIMIT).exp()


def at_stride(size: Size, stride: int) -> Size:
    """The size of a map that is `stride` times smaller, rounded up as padded convolutions do."""
    return math.ceil(size[0] / stride), math.ceil(size[1] / stride)


def resize(x: Tensor, size: Size) -> Tensor:
    """Bilinear resampling, free where the size is already right."""
    return x if x.shape[-2:] == size else functional.interpolate(x, size, mode="bilinear")


def double(x: Tensor, size: Size) -> Tensor:
    """Nearest-neighbour doubling, cut to `size` where a side is odd.

    Written as a channels-last expansion, it stays in bf16 on CUDA and its backward is a sum, not a scatter.
    A CPU takes ten times as long over that sum.
    """
    if x.is_cpu:
        return crop(functional.interpolate(x, scale_factor=2), size)
    return crop(expanded(x), size)


def expanded(x: Tensor) -> Tensor:
    count, channels, height, width = x.shape
    blocks = x.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
    return blocks.reshape(count, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


def elu(x: Tensor) -> Tensor:
    return _EluByExp.apply(x) if x.is_cpu and not torch.compiler.is_compiling() else functional.elu(x)


class _EluByExp(torch.autograd.Function):
    """PyTorch's own ELU calls expm1, which takes a CPU five times as long as exp."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        below = x.clamp(max=0).to(torch.promote_types(x.dtype, torch.float32)).exp_().sub_(1)
        result = below.to(x.dtype).clamp_(min=x)
        context.save_for_backward(result)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return torch.addcmul(gradient, gradient, context.saved_tensors[0].clamp(max=0))


def crop(x: Tensor, size: Size) -> Tensor:
    # Even a slice that cuts nothing costs a zero fill and a copy in the backward pass.
    return x if x.shape[-2:] == size else x[..., : size[0], : size[1]]
