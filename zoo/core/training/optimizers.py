"""A stage's optimisers as one: a group for each net or loss that has its own, and one for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

from zoo.core.graph.step import Step
from zoo.core.interfaces import Progress
from zoo.core.recipe.spec import Stage


class Optimizers:
    def __init__(self, stage: Stage, step: Step) -> None:
        spec, self.schedule = stage.optimizer, stage.schedule
        self.factor = self.schedule.use.build()
        groups: dict[str, list[nn.Parameter]] = {}
        for name, module in (*step.nets.items(), *step.losses.items()):
            if trainable := [parameter for parameter in module.parameters() if parameter.requires_grad]:
                groups.setdefault(name if name in spec.groups else "", []).extend(trainable)
        self.specs = {name: spec.groups.get(name, spec) for name in sorted(groups)}
        self.each: dict[str, torch.optim.Optimizer] = {
            name: own.use.build()(groups[name]) for name, own in self.specs.items()
        }
        self.full_rates = [group["lr"] for group in self._groups()]

    def step(self, index: int, steps: int) -> float:
        """Take step `index` of `steps`, and return the main group's rate."""
        warmup = self.schedule.warmup * steps
        factor = self.factor(Progress(index / steps, self.schedule.epochs or self.schedule.steps or steps))
        factor *= min(1.0, (index + 1) / warmup) if warmup else 1.0
        for group, rate in zip(self._groups(), self.full_rates, strict=True):
            group["lr"] = rate * factor
        for name, optimizer in self.each.items():
            if index % self.specs[name].every == 0:
                optimizer.step()
            optimizer.zero_grad()
        return self.full_rates[0] * factor

    def state_dict(self) -> dict[str, Any]:
        return {name: optimizer.state_dict() for name, optimizer in self.each.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self.each.items():
            optimizer.load_state_dict(state[name])
            # Files hold contiguous tensors, and fused optimisers assume the parameter's own layout.
            for parameter, own in optimizer.state.items():
                for key, value in own.items():
                    if isinstance(value, Tensor) and value.dim() and value.shape == parameter.shape:
                        own[key] = torch.empty_like(parameter, dtype=value.dtype).copy_(value)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.each.values() for group in optimizer.param_groups]
