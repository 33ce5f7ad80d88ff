"""What each kind of plugin is given and must return.

A plugin is a function or a class. In nets and losses, a parameter annotated `Tensor` (or a list of
them, or optional) is an input, filled from a path in the recipe. In a function of another kind, the
first parameter is the thing that it works on. Every other parameter is an option.

A module may also define:

- `load_pretrained()`, called once before training from scratch and never when checking or loading;
- `after_step()`, called without gradients after each optimiser step.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

import torch
from torch import Tensor, nn

from zoo.core.batch import Batch

if TYPE_CHECKING:
    from zoo.core.scoring.scored import Scored, Scores

type Shape = tuple[int, ...]


@dataclass(frozen=True)
class Setup:
    """What a module may know while it is built. Ask for it with a parameter annotated `zoo.Setup`."""

    size: tuple[int, int]  # height and width of the images
    inputs: Mapping[str, list[Shape]] = field(default_factory=dict)  # a lone tensor is a list of one
    bf16: bool = False  # whether nets run under autocast; a loss that owns a net may follow suit

    def channels(self, name: str) -> list[int]:
        """The channel count of each `[..., C, H, W]` map that `forward` will get as `name`."""
        return [shape[-3] for shape in self.inputs[name]]

    def strides(self, name: str) -> list[int]:
        """How much smaller than the image each of those maps is, to the nearest power of two."""
        longer = -1 if self.size[1] >= self.size[0] else -2
        return [2 ** round(math.log2(self.size[longer] / shape[longer])) for shape in self.inputs[name]]


class Features(TypedDict):
    """What a backbone makes of `[B, 3, H, W]` images in 0..1."""

    features: list[Tensor]  # [B, C, h, w] each, finest first


class Depths(TypedDict):
    """What a decoder makes of features."""

    depth: Tensor  # [B, 1, H, W] fp32 metres, at the image's size
    depths: list[Tensor]  # one or more scales, finest first; the first is `depth`
    hidden: Tensor  # [B, C, h, w], the map before the head


@dataclass(frozen=True)
class Progress:
    """How far a stage has come. A stage that is cut short passes through the same values, faster."""

    fraction: float  # 0 at the first step, approaching 1 at the last
    length: float  # of the stage as the recipe wrote it: in epochs if it gave any, otherwise in steps

    @property
    def position(self) -> float:
        return self.fraction * self.length


type Net = type[nn.Module] | Callable[..., Mapping[str, Tensor | list[Tensor]]]
type Backbone = type[nn.Module]  # forward(image) -> Features
type Decoder = type[nn.Module]  # forward(features) -> Depths
type Loss = type[nn.Module] | Callable[..., Tensor | Mapping[str, Tensor]]
type Augmentation = type[nn.Module] | Callable[..., Batch]  # (Batch, options) -> Batch
type Schedule = type | Callable[..., float]  # (Progress, options) -> factor on the learning rate
type Optimizer = Callable[..., torch.optim.Optimizer]  # (parameters, options)
type Metric = type | Callable[..., Scores | None]  # (Scored, options); None where it does not apply
type Scorer = Callable[[Scored], Scores | None]
