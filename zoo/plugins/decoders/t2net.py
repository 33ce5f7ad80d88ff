"""The centre and decoder of the consistency paper's U-Net."""

import torch
from torch import Tensor, nn

import zoo
from zoo.plugins._layers import Conv, Padding, crop, double, in_fp32, resize
from zoo.plugins._ranges import require_positive
from zoo.plugins._t2net import Chain, Unit, initialise, new_slope, prelu, unit
from zoo.plugins.decoders._pyramid import Pyramid

DILATIONS = (1, 3, 5)
SKIP_GAINS = {8: 0.1, 4: 0.05, 2: 0.01}
LEAST_SHARE = 1e-6  # of `max_depth`: keeps depth positive where the head saturates


class T2NetDecoder(nn.Module):
    """The decoder of the consistency paper's U-Net, with four linear depth heads.

    The network is T2Net's task network (Zheng et al., 2018): three dilated blocks at stride 16, then four
    doublings, each of which sees a damped skip and the coarser prediction. Over `t2net_encoder`, with `slope`
    wired to that net's, the pair has the authors' 54,564,676 parameters. Without `slope` the decoder learns
    its own, which is one more. Other backbones enter through a 1x1 convolution of their two deepest maps.

    `depths` is full, half, quarter and eighth size, each `max_depth * (tanh + 1) / 2` metres. `hidden` is
    `[B, width / 2, H, W]`.

    The authors' settings are `width: 64` and `padding: reflect`, which needs sides above 80 pixels. Zero
    padding is faster and takes any size.
    """

    probe = "ups.1.0.conv"  # the first convolution at quarter size

    def __init__(
        self, setup: zoo.Setup, width: int = 64, padding: Padding = "zeros", max_depth: float = 80.0
    ) -> None:
        super().__init__()
        require_positive(width=width, max_depth=max_depth)
        if padding == "reflect" and min(setup.size) <= 16 * max(DILATIONS):
            raise zoo.ZooError(
                f"`padding: reflect` needs sides above 80 pixels, not {setup.size}. Use zeros."
            )
        self.max_depth = max_depth
        self.slope = None if "slope" in setup.inputs else new_slope()
        self.pyramid = Pyramid(setup)
        skips, wide = self.pyramid.channels, 8 * width
        fits = self.pyramid.sources[16] == self.pyramid.sources[32] and skips[16] == wide
        self.entry = None if fits else Conv(skips[16] + skips[32], wide, 1)
        self.centre = Chain([*(Dilated(wide, padding) for _ in range(3)), up(wide, wide, wide // 2, padding)])

        self.ups, self.heads = nn.ModuleList(), nn.ModuleList()
        for stride in SKIP_GAINS:
            middle = stride * width
            joined = middle // 2 + skips.get(stride, 0) + (stride < 8)
            self.ups.append(up(joined, middle, max(middle // 4, 1), padding))
            self.heads.append(Conv(joined, 1, 3, padding, bias=False))
        self.last_head = Conv(max(width // 2, 1) + 1, 1, 7, padding, bias=False)
        self.apply(initialise)

    def forward(self, features: list[Tensor], slope: Tensor | None = None) -> zoo.Depths:
        slope = self.slope if slope is None else slope[0]
        skips, sizes = self.pyramid(features), self.pyramid.sizes
        x = skips[16]
        if self.entry is not None:
            x = self.entry(torch.cat([x, resize(skips[32], sizes[16])], 1))
        x = crop(self.centre(x, slope), sizes[8])

        logits: list[Tensor] = []
        coarser: list[Tensor] = []
        for (stride, gain), head, grow in zip(SKIP_GAINS.items(), self.heads, self.ups, strict=True):
            skip = [gain * skips[stride].to(x.dtype)] if stride in skips else []
            joined = torch.cat([x, *skip, *coarser], 1)
            logits.append(in_fp32(head, joined))
            x = crop(grow(joined, slope), sizes[stride // 2])
            coarser = [double(logits[-1].tanh().to(x.dtype), sizes[stride // 2])]
        logits.append(in_fp32(self.last_head, torch.cat([x, *coarser], 1)))

        # sigmoid(2x) is (tanh(x) + 1) / 2 without the cancellation near 0 m.
        depths = [self.max_depth * (2 * logit).sigmoid().clamp(min=LEAST_SHARE) for logit in logits[::-1]]
        return {"depth": depths[0], "depths": depths, "hidden": x}


class Dilated(nn.Module):
    """A residual block of parallel dilated convolutions."""

    def __init__(self, width: int, padding: Padding) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Conv(width, width, 3, padding, d, bias=False) for d in DILATIONS)
        self.norm = nn.BatchNorm2d(len(DILATIONS) * width)
        self.fuse = nn.Sequential(
            Conv(len(DILATIONS) * width, width, 3, padding, bias=False), nn.BatchNorm2d(width)
        )

    def forward(self, x: Tensor, slope: Tensor) -> Tensor:
        branches = torch.cat([branch(x) for branch in self.branches], 1)
        return prelu(x + self.fuse(prelu(self.norm(branches), slope)), slope)


def up(inputs: int, middle: int, outputs: int, padding: Padding) -> Chain:
    doubling = nn.ConvTranspose2d(middle, outputs, 3, stride=2, padding=1, output_padding=1)
    return Chain([unit(inputs, middle, 3, padding), Unit(doubling)])


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.decoder(T2NetDecoder, "t2net_decoder")
