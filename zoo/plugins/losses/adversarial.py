"""Adversarial alignment, with the discriminator inside the loss."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

import zoo
from zoo.plugins._ranges import require_positive


class Adversarial(nn.Module):
    """Make target maps pass for source maps before a patch discriminator (CrossAdapt, Eq. 2-4).

    `real` (source, class 1) and `fake` (target, class 0) are `[B, C, H, W]`. The discriminator is MTKT's:
    five 4x4 convolutions of stride 2, from `width` to 8 x `width` channels.

    The two parts oppose each other, so each reaches only its own side. `discriminator` (Eq. 2) sees detached
    maps, and `fooling` (Eq. 3, times `fooling_weight`) runs through detached weights. The paper fools on
    both domains; `fooled: target` is MTKT's choice, which leaves the labelled domain's features alone.
    """

    def __init__(
        self,
        setup: zoo.Setup,
        fooling_weight: float = 1.0,
        fooled: Literal["target", "both"] = "target",
        width: int = 64,
    ) -> None:
        super().__init__()
        require_positive(width=width)
        self.fooling_weight, self.fooled, self.bf16 = fooling_weight, fooled, setup.bf16
        side = min(setup.inputs["real"][0][-2:])
        self.discriminator = patch_discriminator(setup.channels("real")[0], width, side)

    def forward(self, real: Tensor, fake: Tensor) -> dict[str, Tensor]:
        real, fake = real.flatten(0, -4), fake.flatten(0, -4)
        weights = {name: parameter.detach() for name, parameter in self.discriminator.named_parameters()}
        with torch.autocast("cuda" if real.is_cuda else "cpu", torch.bfloat16, enabled=self.bf16):
            judged = self.discriminator(torch.cat([real, fake]).detach()).float()
            disguised = fake if self.fooled == "target" else torch.cat([real, fake])
            fooled = functional_call(self.discriminator, weights, (disguised,)).float()
        on_real, on_fake = judged.split([len(real), len(fake)])
        # The cross entropy of a logit is softplus(-logit) against class 1, and softplus(logit) against 0.
        return {
            "discriminator": softplus(-on_real).mean() + softplus(on_fake).mean(),
            "fooling": self.fooling_weight * softplus(-fooled).mean(),
        }


def patch_discriminator(channels: int, width: int, side: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for outputs in (width, 2 * width, 4 * width, 8 * width, 1):
        kernel, stride = (4, 2) if side > 1 else (3, 1)  # a small map cannot be halved five times
        layers += [nn.Conv2d(channels, outputs, kernel, stride, padding=1), nn.LeakyReLU(0.2)]
        channels, side = outputs, side // 2
    return nn.Sequential(*layers[:-1])


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(Adversarial)
