"""Plausible tensors for a plugin's inputs, chosen by the parameters' names."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from zoo.core.batch import Batch
from zoo.core.camera import Camera
from zoo.core.component import Component
from zoo.core.errors import describe
from zoo.core.geometry import rigid, rotation_of
from zoo.core.graph.paths import Value

SIZE = (64, 96)
MASKS = ("mask", "valid", "visible")
DATA = (*MASKS, "truth", "image", "plain", "frames", "intrinsics", "offsets", "warp", "progress", "factor")
Inputs = Callable[[int], Mapping[str, Value]]
Options = Mapping[str, Any] | None


@contextmanager
def promise(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"Broken contract: {what}. {describe(error)}") from error


def require(condition: bool | Tensor, otherwise: str) -> None:
    """Unlike `assert`, this also works under `python -O`."""
    if not condition:
        raise AssertionError(otherwise)


def says(name: str, *words: str) -> bool:
    return not set(words).isdisjoint(name.split("_"))


def made_up(component: Component, count: int, given: Inputs | None) -> dict[str, Value]:
    inputs: dict[str, Value] = {}
    for name, wanted in component.inputs.items():
        if says(name, "features", "reference") and wanted.takes_list:
            inputs[name] = [torch.randn(count, 8 * k, SIZE[0] >> k, SIZE[1] >> k) for k in range(1, 6)]
        elif wanted.required or says(name, *MASKS, "depth"):
            tensor = _tensor(name, count, single_channel=wanted.takes_list)
            inputs[name] = tensor if wanted.takes_tensor else [tensor]
    return inputs | dict(given(count) if given else {})


def example_batch(count: int, frames: int = 1) -> Batch:
    image = torch.rand(1, count, 3, *SIZE).repeat(frames, 1, 1, 1, 1)
    valid = _tensor("valid", count)
    fields = {"intrinsics": _tensor("intrinsics", count), "motion": torch.eye(4).repeat(frames, count, 1, 1)}
    return Batch.of(image, plain=image.clone(), depth=_tensor("depth", count) * valid, valid=valid, **fields)


def _tensor(name: str, count: int, single_channel: bool = False) -> Tensor:
    if name == "depth_factor":
        return torch.ones(count)
    makers: dict[tuple[str, ...], Callable[[], Tensor]] = {
        MASKS: lambda: torch.rand(count, 1, *SIZE) < 0.7,
        ("depth", "depths", "pred", "truth"): lambda: 1 + 9 * torch.rand(count, 1, *SIZE),
        ("image", "plain"): lambda: torch.rand(count, 3, *SIZE),
        ("frames",): lambda: torch.rand(2, count, 3, *SIZE),
        ("motion",): lambda: rigid(
            rotation_of(0.01 * torch.randn(2, count, 3)), 0.1 * torch.randn(2, count, 3)
        ),
        ("intrinsics",): lambda: torch.from_numpy(Camera.from_fov(60, *SIZE[::-1]).matrix).repeat(
            count, 1, 1
        ),
        ("warp",): lambda: torch.eye(3).repeat(count, 1, 1),
        ("offsets",): lambda: torch.arange(count) % 2 * 2.0 - 1,
        ("progress",): lambda: torch.tensor(0.5),
    }
    made = (make() for words, make in makers.items() if says(name, *words))
    return next(made, 0.1 + torch.rand(count, 1 if single_channel else 8, *SIZE))
