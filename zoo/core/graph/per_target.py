"""Nets and losses with a copy for each target."""

from typing import Any

from torch import nn

from zoo.core.graph.step import build_module
from zoo.core.interfaces import Setup
from zoo.core.recipe.spec import LossSpec, NetSpec, Recipe


class PerTarget(nn.ModuleList):
    """Stands for the copy whose target has this step's `turn`."""

    turn = 0

    def forward(self, **inputs: Any) -> Any:
        return self[self.turn](**inputs)

    def load_pretrained(self) -> None:
        for copy in self:
            getattr(copy, "load_pretrained", lambda: None)()


def build_for_targets(spec: NetSpec | LossSpec, setup: Setup, recipe: Recipe) -> nn.Module:
    if spec.per_target:
        return PerTarget(build_module(spec.use, setup) for _ in recipe.data.targets)
    return build_module(spec.use, setup)
