"""Uncertainty from the gradient of a model's disagreement with its own mirror image."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

import zoo


def gradient_uncertainty(
    scored: zoo.Scored, layer: str | None = None, space: Literal["linear", "log"] = "log"
) -> zoo.Scores | None:
    """Label-free uncertainty: the gradient of flip disagreement (Hornauer and Belagiannis, 2022).

    The squared difference between the depth and the mirrored depth of the mirrored picture is differentiated
    with respect to the output of a decoder `layer` (by default the decoder's `probe`). The map is the
    largest gradient over channels, scaled to 0..1 for each picture.

    Scaling would hide how large the gradient is, so the score `uncertainty.gradient` is its magnitude before
    that, summed over the picture. `uncertainty.flip` is the plain mean absolute log ratio of the two depths.
    Lower is more certain, but a constant prediction scores zero on both.

    Departure: the difference is of log-depth. In metres (`space: linear`) the sky decides the score.
    """
    if scored.predictor is None or scored.frame is None:
        return None
    predictor, frame, activations = scored.predictor, scored.frame[None], []

    def keep(module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        activations.append(output.detach().requires_grad_())
        return activations[-1].clone()  # the layer after it may work in place

    with torch.no_grad():
        mirrored = predictor(frame.flip(2)).flip(3)
    with torch.enable_grad(), _probe(predictor.decoder, layer).register_forward_hook(keep):
        depth = predictor(frame)
        ratio = (depth / mirrored).log()
        difference = ratio if space == "log" else depth - mirrored
        (gradient,) = torch.autograd.grad(difference.square().mean(), activations[-1])
    peak = interpolate(gradient.amax(1, keepdim=True), depth.shape[-2:], mode="bilinear")[0, 0]
    values = {
        "uncertainty.gradient": gradient.abs().mean(1).sum().item(),
        "uncertainty.flip": ratio.abs().mean().item(),
    }
    return zoo.Scores(
        values, {"gradient uncertainty": (peak - peak.min()) / (peak.max() - peak.min() + 1e-30)}
    )


def _probe(decoder: nn.Module, layer: str | None) -> nn.Module:
    convolutions = [name for name, module in decoder.named_modules() if isinstance(module, nn.Conv2d)]
    name = layer or getattr(decoder, "probe", next(iter(convolutions), ""))
    try:
        return decoder.get_submodule(name)
    except AttributeError as error:
        raise zoo.ZooError(f'the decoder has no layer "{name}". It has: {", ".join(convolutions)}') from error


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.metric(gradient_uncertainty)
