"""Adversarial alignment, with the discriminator inside the loss."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

import zoo
from zoo.plugins._ranges import require_positive, require_within
from zoo.plugins.losses._comparing import measured


class Adversarial(nn.Module):
    """Make `fake` maps pass for `real` ones before a patch discriminator (CrossAdapt, Eq. 2-4).

    `real` (class 1) and `fake` (class 0) are `[B, C, H, W]`: features, pictures or depth. The discriminator
    is MTKT's: `layers` 4x4 convolutions of stride 2, the first `width` wide and each next one twice that.

    The two parts oppose each other, so each reaches only its own side. `discriminator` (Eq. 2) sees detached
    maps, and `fooling` (Eq. 3, times `fooling_weight`) runs through detached weights. The paper fools on
    both domains; `fooled: target` is MTKT's choice, which leaves whatever made `real` alone.

    `objective: least_squares` (Mao et al., 2017) is T2Net's and AdaDepth's. `sees: log_depth` takes the
    logarithm first, and `relative_depth` also removes each picture's mean, so that scale gives nothing away.
    Where `real` is a label, give its `mask`: `fake` then gets the same holes.
    """

    def __init__(
        self,
        setup: zoo.Setup,
        fooling_weight: float = 1.0,
        fooled: Literal["target", "both"] = "target",
        width: int = 64,
        layers: int = 5,
        objective: Literal["cross_entropy", "least_squares"] = "cross_entropy",
        sees: Literal["values", "log_depth", "relative_depth"] = "values",
    ) -> None:
        super().__init__()
        require_positive(width=width)
        require_within(2, 7, layers=layers)
        self.fooling_weight, self.fooled, self.bf16 = fooling_weight, fooled, setup.bf16
        self.objective, self.sees = objective, sees
        side = min(setup.inputs["real"][0][-2:])
        self.discriminator = patch_discriminator(setup.channels("real")[0], width, layers, side)

    def forward(self, real: Tensor, fake: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
        real, fake = self._shown(real, mask), self._shown(fake, mask)
        weights = {name: parameter.detach() for name, parameter in self.discriminator.named_parameters()}
        with torch.autocast("cuda" if real.is_cuda else "cpu", torch.bfloat16, enabled=self.bf16):
            judged = self.discriminator(torch.cat([real, fake]).detach()).float()
            disguised = fake if self.fooled == "target" else torch.cat([real, fake])
            fooled = functional_call(self.discriminator, weights, (disguised,)).float()
        on_real, on_fake = judged.split([len(real), len(fake)])
        return {
            "discriminator": self._error(on_real, 1) + self._error(on_fake, 0),
            "fooling": self.fooling_weight * self._error(fooled, 1),
        }

    def _shown(self, maps: Tensor, mask: Tensor | None) -> Tensor:
        maps = maps.flatten(0, -4)
        if self.sees != "values":
            maps = measured(maps, "log", 1)
        if mask is None:
            return maps - maps.mean((-2, -1), keepdim=True) if self.sees == "relative_depth" else maps
        masks = mask.flatten(0, -4).bool()
        known = masks[torch.arange(len(maps), device=maps.device) % len(masks)]
        maps = torch.where(known, maps, 0)
        if self.sees == "relative_depth":
            mean = maps.sum((-2, -1), keepdim=True) / known.sum((-2, -1), keepdim=True).clamp(min=1)
            return maps - known * mean
        return maps

    def _error(self, verdicts: Tensor, label: int) -> Tensor:
        if self.objective == "least_squares":
            return (verdicts - label).square().mean()
        return softplus(-verdicts if label else verdicts).mean()  # the cross entropy of a logit


def patch_discriminator(channels: int, width: int, depth: int, side: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for outputs in (*(width << level for level in range(depth - 1)), 1):
        kernel, stride = (4, 2) if side > 1 else (3, 1)  # a small map cannot be halved every time
        layers += [nn.Conv2d(channels, outputs, kernel, stride, padding=1), nn.LeakyReLU(0.2)]
        channels, side = outputs, side // 2
    return nn.Sequential(*layers[:-1])


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(Adversarial)
