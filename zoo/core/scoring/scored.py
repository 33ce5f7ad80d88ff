"""What a metric takes and returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torch import Tensor

from zoo.core.scoring.protocol import Protocol

if TYPE_CHECKING:
    from zoo.core.scoring.predictor import Predictor

NEIGHBOURS = (-1, 1)


@dataclass(frozen=True)
class Scored:
    """One picture with its prediction. A metric returns None where something it needs is None."""

    depth: Tensor  # [h, w] predicted metres, at the model's size
    protocol: Protocol = field(default_factory=Protocol)
    truth: Tensor | None = None  # [H, W] metres at the label's own size; 0 is unknown and inf too far
    frame: Tensor | None = None  # [h, w, 3] uint8
    neighbours: Tensor | None = None  # [2, h, w, 3] uint8, previous and next, if `uses_neighbours`
    intrinsics: Tensor | None = None  # [3, 3] at h by w
    motion: Tensor | None = None  # [2, 4, 4] to the neighbours, from the recipe's `learned_motion`
    predictor: "Predictor | None" = None


@dataclass(frozen=True)
class Scores:
    values: Mapping[str, float]  # averaged over pictures; a dot in a name nests it in the results
    maps: Mapping[str, Tensor] = field(default_factory=dict)  # [H, W] each, NaN where undefined
