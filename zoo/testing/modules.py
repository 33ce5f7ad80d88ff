"""Contracts of the kinds that run inside the training step."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from zoo.core.batch import Batch
from zoo.core.component import Component
from zoo.core.graph.bridge import sparing
from zoo.core.graph.dry_run import shapes_of, unreached
from zoo.core.graph.paths import Value, as_list
from zoo.core.graph.step import as_module, loss_terms
from zoo.core.interfaces import Setup
from zoo.core.tensor_file import read_state, write_state
from zoo.testing.inputs import (
    DATA,
    MASKS,
    SIZE,
    Inputs,
    Options,
    example_batch,
    made_up,
    promise,
    require,
    says,
)

Run = Callable[[nn.Module, Mapping[str, Any], bool], list[Tensor]]


def check_loss(
    loss: Any,
    options: Options = None,
    inputs: Inputs | None = None,
    *,
    smallest_batch: int = 1,
    compiles: bool = True,
) -> None:
    """Finite value and gradients: on ordinary input, empty masks, equal inputs, the smallest batch and bf16.

    It also survives saving and restoring and, unless `compiles` is false, compiles as one graph.
    """
    component = Component("loss", "loss", loss, "")

    def run(module: nn.Module, arguments: Mapping[str, Any], bf16: bool) -> list[Tensor]:
        return [loss_terms("loss", module(**arguments))["loss"]]

    module, arguments = _check_module(component, options, inputs, run, smallest_batch, compiles)
    if masks := [name for name in arguments if says(name, *MASKS)]:
        with promise("a loss is finite when its mask is empty"):
            empty = {name: torch.zeros_like(as_list(arguments[name])[0]) for name in masks}
            _require_finite(module, arguments | empty, run)
    with promise("a loss is finite when its inputs are equal"):
        maps: dict[torch.Size, Tensor] = {}
        same = made_up(component, 4, inputs)
        for tensor in (t for value in same.values() for t in as_list(value) if t.is_floating_point()):
            tensor.copy_(maps.setdefault(tensor.shape, tensor))
        _require_finite(module, same, run)


def check_net(
    net: Any, options: Options = None, inputs: Inputs | None = None, *, compiles: bool = True
) -> Mapping[str, Value]:
    """Named, batched, finite outputs, whose gradient reaches every parameter; otherwise as `check_loss`."""

    def run(module: nn.Module, arguments: Mapping[str, Any], bf16: bool) -> list[Tensor]:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            outputs = module(**arguments)
        require(isinstance(outputs, Mapping), "It must return a dict of named outputs.")
        tensors = [tensor for output in outputs.values() for tensor in as_list(output)]
        count = len(as_list(next(iter(arguments.values())))[0])
        require(
            all(len(tensor) == count for tensor in tensors), "Each output needs the batch as its first axis."
        )
        return tensors

    module, arguments = _check_module(Component("net", "net", net, ""), options, inputs, run, 1, compiles)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        return module(**arguments)


def check_backbone(backbone: Any, options: Options = None, *, compiles: bool = True) -> None:
    """As `check_net`, and `features` is a list of maps, finest first."""
    outputs = check_net(backbone, options, compiles=compiles)
    with promise("a backbone gives `features`, a list of [B, C, h, w] maps, finest first"):
        features = outputs["features"]
        require(isinstance(features, list) and all(level.dim() == 4 for level in features), "It does not.")
        widths = [level.shape[-1] for level in features]
        require(widths == sorted(widths, reverse=True), f"Their widths are {widths}.")


def check_decoder(decoder: Any, options: Options = None, *, compiles: bool = True) -> None:
    """As `check_net`, and it gives `depth`, `depths` and `hidden`, with depth in fp32 even under bf16."""
    outputs: Any = check_net(decoder, options, compiles=compiles)
    with promise("a decoder gives `depth` in positive fp32 metres at full size, `depths` and `hidden`"):
        depth = outputs["depth"]
        require(depth.shape[1:] == (1, *SIZE), f"`depth` has shape {list(depth.shape)}.")
        require(
            depth.dtype == torch.float32 and (depth > 0).all(),
            f"`depth` is {depth.dtype}, from {depth.min()}.",
        )
        require(torch.equal(outputs["depths"][0], depth), "`depths` must begin with `depth`.")
        require(outputs["hidden"].dim() == 4, "`hidden` must be [B, C, h, w].")


def check_augmentation(
    augmentation: Any,
    options: Options = None,
    *,
    smallest_batch: int = 1,
    clips: bool = True,
    compiles: bool = True,
) -> None:
    """It keeps shapes and range, spares its input, treats a clip's frames alike and never blends labels."""
    module = as_module(Component("augmentation", "", augmentation, "").build(options or {}, Setup(SIZE)))
    for count in (8, smallest_batch):
        before = example_batch(count, frames=3 if clips else 1)
        kept = {name: value.clone() for name, value in vars(before).items() if value is not None}
        with promise(f"an augmentation returns a sound zoo.Batch, here of {count}"):
            after = module(before)
            for name, value in kept.items():
                require(getattr(after, name).shape == value.shape, f"The shape of `{name}` changed.")
                require(getattr(after, name).dtype == value.dtype, f"The type of `{name}` changed.")
                require(torch.equal(getattr(before, name), value), f"`{name}` was changed in place.")
            require(after.image.min() > -1e-5 and after.image.max() < 1 + 1e-5, "The image left 0..1.")
            require(
                torch.allclose(after.image, after.image[:1], atol=1e-5), "Identical frames came to differ."
            )
            require(torch.isin(after.depth[after.valid], kept["depth"]).all(), "Labels were blended.")
    with promise("an augmentation works without labels or a camera"):
        module(Batch.of(example_batch(2).image))
    if compiles:
        with promise("it compiles as one graph"):
            _compiled(module)(example_batch(4))


def _check_module(
    component: Component,
    options: Options,
    inputs: Inputs | None,
    run: Run,
    smallest_batch: int,
    compiles: bool,
) -> tuple[nn.Module, dict[str, Value]]:
    arguments = made_up(component, 4, inputs)
    setup = Setup(SIZE, shapes_of(arguments))
    with promise("values and gradients are finite, and reach every parameter"):
        module = as_module(component.build(options or {}, setup))
        _require_finite(module, arguments, run)
        require(not unreached(module), f"No gradient reaches {', '.join(unreached(module))}.")
    with promise(f"it takes a batch of {smallest_batch}"):
        _require_finite(
            module.train(component.kind == "loss"), made_up(component, smallest_batch, inputs), run
        )
    with promise("it works in bf16"), torch.no_grad():
        under_bf16 = as_module(component.build(options or {}, replace(setup, bf16=True)))
        rounded = {name: _rounded(name, value, component.kind) for name, value in arguments.items()}
        require(
            all(tensor.isfinite().all() for tensor in run(under_bf16, rounded, True)), "It is not finite."
        )
    with promise("its state_dict restores it"), tempfile.TemporaryDirectory() as folder:
        write_state(Path(folder, "state"), "state", 1, module.eval().state_dict())
        restored = as_module(component.build(options or {}, setup))
        restored.load_state_dict(read_state(Path(folder, "state"), "state", 1))
        torch.testing.assert_close(_seeded(run, restored.eval(), arguments), _seeded(run, module, arguments))
    if compiles:
        with promise("it compiles as one graph (it would train all the same, but more slowly)"):
            run(_compiled(module.train()), arguments, False)
    return module, arguments


def _require_finite(module: nn.Module, arguments: Mapping[str, Value], run: Run) -> None:
    leaves = [t for name, value in arguments.items() if not says(name, *DATA) for t in as_list(value)]
    leaves = [leaf.requires_grad_() for leaf in leaves if leaf.is_floating_point()] + list(
        module.parameters()
    )
    for leaf in leaves:
        leaf.grad = None
    with sparing(arguments):
        total = torch.stack([tensor.float().mean() for tensor in run(module, arguments, False)]).sum()
    require(total.isfinite(), f"The result is {total}.")
    if leaves:
        require(total.requires_grad, "The result has no gradient.")
        total.backward()
    require(
        all(leaf.grad.isfinite().all() for leaf in leaves if leaf.grad is not None),
        "A gradient is not finite.",
    )


def _rounded(name: str, value: Value, kind: str) -> Value:
    """Features as bf16 nets leave them. The core hands them to a loss in fp32 again."""
    if says(name, *DATA, "depth", "depths", "pred", "motion"):
        return value
    tensors = [
        tensor.bfloat16().float() if kind == "loss" else tensor.bfloat16() for tensor in as_list(value)
    ]
    return tensors[0] if isinstance(value, Tensor) else tensors


@torch.no_grad()
def _seeded(run: Run, module: nn.Module, arguments: Mapping[str, Value]) -> list[Tensor]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return run(module, arguments, False)


def _compiled(module: nn.Module) -> Any:
    torch.compiler.reset()
    return torch.compile(module, fullgraph=True, dynamic=False, backend="eager")
