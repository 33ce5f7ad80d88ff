"""Loss terms, kept on the device and read back every few steps."""

import time
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from zoo.core.errors import ZooError
from zoo.core.graph.step import Step
from zoo.core.training.team import Team


class Diverged(ZooError):
    """Training has produced a value that is not finite."""


class Meter:
    def __init__(self, images_per_step: int, team: Team) -> None:
        self.images_per_step, self.team = images_per_step, team
        self.rows: list[Tensor] = []
        self.since = time.perf_counter()

    def add(self, names: list[str], values: Tensor) -> None:
        self.names = names
        self.rows.append(values)

    def read(self, step: int) -> dict[str, Any]:
        """The means since the last reading, which ends with `step`."""
        rows, now = self.team.mean(torch.stack(self.rows).cpu()), time.perf_counter()
        if len(bad := (~rows.isfinite()).nonzero()):
            row, column = bad[0].tolist()
            when = step - len(rows) + row + 1
            raise Diverged(
                f'the term "{self.names[column]}" became {rows[row, column]} at step {when}. '
                "Training has stopped; checkpoints from before that step are kept."
            )
        speed = len(rows) * self.images_per_step / (now - self.since)
        self.rows, self.since = [], now
        return {
            "images_per_second": round(speed, 1),
            **dict(zip(self.names, rows.mean(0).tolist(), strict=True)),
        }


def gradient_norms(step: Step, batches: Mapping[str, Mapping[str, Tensor]]) -> dict[str, dict[str, float]]:
    """How hard each weighted term pulls on each net. The extra pass leaves training as it was."""
    buffers = [(buffer, buffer.clone()) for buffer in step.buffers()]
    owned = [(name, p) for name, net in step.nets.items() for p in net.parameters() if p.requires_grad]
    norms: dict[str, dict[str, float]] = {}
    with torch.random.fork_rng(devices=[step.progress.device] if step.progress.is_cuda else []):
        terms = step.terms(step.run(batches))
    for loss in step.plan.losses if owned else ():
        term = step.weighted(loss, terms[loss])
        gradients = torch.autograd.grad(term, [p for _, p in owned], retain_graph=True, allow_unused=True)
        squares: dict[str, float] = {}
        for (net, _), gradient in zip(owned, gradients, strict=True):
            if gradient is not None:
                squares[net] = squares.get(net, 0.0) + gradient.square().sum().item()
        norms[loss] = {net: square**0.5 for net, square in squares.items()}
    for buffer, before in buffers:
        buffer.copy_(before)
    return norms
