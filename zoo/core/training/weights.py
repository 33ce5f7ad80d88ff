"""Weights that do not come from the optimiser: pretrained, from an earlier run, or from another net."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from zoo.core.camera import Camera
from zoo.core.checked import Checked
from zoo.core.errors import RecipeError, ZooError
from zoo.core.graph.per_target import PerTarget, build_for_targets
from zoo.core.recipe.spec import Recipe
from zoo.core.scoring import predictor
from zoo.core.scoring.predictor import load_weights, place
from zoo.core.tensor_file import kind_of, read_state
from zoo.core.training import folder
from zoo.core.training.folder import RunFolder

Nets = Mapping[str, nn.Module]


def build_nets(checked: Checked, device: torch.device) -> dict[str, nn.Module]:
    """Every net that some stage runs, with random weights."""
    nets = {}
    for name, setup in checked.findings.net_setups.items():
        spec = checked.recipe.nets[name]
        nets[name] = place(build_for_targets(spec, setup, checked.recipe), device)
        if spec.frozen:
            nets[name].requires_grad_(False)
    return nets


def initialise(checked: Checked, nets: dict[str, nn.Module]) -> set[str]:
    """Returns the copies that still have to take their originals' weights, when a stage first runs them."""
    recipe = checked.recipe
    try:
        earlier = _earlier_state(recipe.init)["weights"] if recipe.init else {}
        for name in nets.keys() - earlier.keys():  # a copy whose original this recipe never runs
            if (original := recipe.nets[name].copy_of) in earlier and original not in nets:
                earlier[name] = earlier[original]
        if recipe.init and not earlier.keys() & nets.keys():
            raise ZooError(f"it holds the nets {', '.join(earlier)}, and this recipe has none by those names")
        for name in earlier.keys() & nets.keys():
            _fill(nets[name], earlier[name], f"{name} in {recipe.init}")
    except ZooError as error:
        raise RecipeError([recipe.origin.problem("init", str(error))]) from error
    fresh = [name for name in nets if name not in earlier]
    copies = {name for name in fresh if recipe.nets[name].copy_of in nets}
    for name in fresh:
        if name not in copies:
            getattr(nets[name], "load_pretrained", lambda: None)()
            if recipe.init and nets[name].state_dict():
                checked.plugins.notice(f"{recipe.init} has no net named {name}, so that one starts afresh.")
    return copies


def take_copies(checked: Checked, nets: Nets, running: Collection[str], waiting: set[str]) -> None:
    """A copy that no stage runs, such as a moving average for prediction, starts with its original."""
    ever_run = {name for plan in checked.plans.values() for name in plan.nets}
    for name in sorted(waiting):
        original = checked.recipe.nets[name].copy_of or ""
        if (name if name in ever_run else original) in running:
            _fill(nets[name], nets[original].state_dict(), f"{original}, copied to {name},")
            waiting.remove(name)


def followers(recipe: Recipe, nets: Nets, running: Collection[str]) -> list[Callable[[], object]]:
    """For each copy with `follow`, an update that moves it that share of the way to its original."""
    updates: list[Callable[[], object]] = []
    for name, net in nets.items():
        spec = recipe.nets[name]
        if spec.follow and spec.copy_of and spec.copy_of in running:
            own, original = (
                [tensor for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]
                for module in (net, nets[spec.copy_of])
            )
            if own:
                updates.append(
                    partial(torch._foreach_lerp_, own, original * (len(own) // len(original)), spec.follow)
                )
    return updates


def earlier_scale(recipe: Recipe) -> tuple[Camera | None, bool]:
    """The camera that the depth of the `init` weights holds for, at this size, and whether it is metric."""
    if not recipe.init:
        return None, False
    state = _earlier_state(recipe.init)
    camera = state["camera"] and Camera(**state["camera"]).resized(*recipe.data.size[::-1])
    return camera, state.get("unit", "metres") == "metres"


def _fill(net: nn.Module, weights: Mapping[str, torch.Tensor], what: str) -> None:
    """The weights of one plain net go to every target's copy."""
    spread = isinstance(net, PerTarget) and net.state_dict().keys() != weights.keys()
    for module in net.children() if spread else [net]:
        load_weights(module, weights, what)


def _earlier_state(path: Path) -> dict[str, Any]:
    """A checkpoint has all of a run's nets, and a model file only those that predict."""
    file = [path / predictor.MODEL_FILE, *RunFolder(path).checkpoints()][-1] if path.is_dir() else path
    if kind_of(file) == folder.CHECKPOINT:
        return read_state(file, folder.CHECKPOINT, folder.FORMAT)
    return read_state(file, predictor.KIND, predictor.FORMAT)
