"""Dry-running a whole recipe, and judging what its losses leave untrained."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from zoo.core.errors import Problem, RecipeError, ZooError
from zoo.core.graph.dry_run import META, DryStep, Findings, blank_batches, dry_run, parameters_of, unreached
from zoo.core.graph.paths import Ref
from zoo.core.graph.plan import Plan
from zoo.core.recipe.spec import Recipe


def examine(recipe: Recipe, plans: Mapping[str, Plan], prediction: tuple[Plan, Ref] | None) -> Findings:
    # A few of timm's models read values, and so need real tensors as third-party plugins do.
    for bridge_all in (False, True):
        findings = Findings(bridge_all=bridge_all)
        try:
            with torch.random.fork_rng(devices=[]), torch.enable_grad():
                for stage in recipe.stages:
                    dry_run(recipe, stage, plans[stage.name], findings)
                if prediction and not findings.problems:
                    findings.problems += _untrained(recipe, findings, *prediction)
                findings.problems += _unlike_copies(recipe, findings)
        except RecipeError as error:
            findings.problems += error.problems
        if not any("meta tensor" in problem.message.lower() for problem in findings.problems):
            break
    findings.notes += [
        f"{habit}. Training is still correct, but on a GPU it costs the CUDA graph and a wait every step."
        for habit in findings.habits()
    ]
    return findings


def _untrained(recipe: Recipe, findings: Findings, plan: Plan, ref: Ref) -> Iterator[Problem]:
    """Idle parameters are an error where they matter, and worth a note where they do not."""
    depth = _predicted(recipe, findings, plan, ref)
    idle = {name: names for name, net in findings.nets.items() if (names := unreached(net))}
    if depth.requires_grad:
        depth.sum().backward()
    for name, names in idle.items():
        parameters = parameters_of(findings.nets[name])
        if needed := [n for n in names if parameters[n].grad is not None]:
            message = f"no loss trains {_some(needed)} of {name}, on which the prediction depends"
            yield recipe.origin.problem("predict", message)
        elif len(names) == sum(p.requires_grad for p in parameters.values()):
            message = "no loss reaches its parameters. If that is meant, add `frozen: true`."
            yield recipe.nets[name].use.origin.problem("", message)
        else:
            findings.notes.append(
                f"No loss reaches {_some(names)} of {name}; the prediction does not use them."
            )
    for name in plan.nets:
        spec = recipe.nets[name]
        filled = (
            recipe.init
            or spec.copy_of in findings.nets
            or hasattr(spec.use.component.target, "load_pretrained")
        )
        if spec.frozen and not filled and parameters_of(findings.nets[name]):
            yield recipe.origin.problem(
                "predict", f"{name} is frozen with random weights. Give it `copy_of`, or `init`."
            )


def _predicted(recipe: Recipe, findings: Findings, plan: Plan, ref: Ref) -> Tensor:
    height, width = recipe.data.size
    values = DryStep(plan, recipe, findings).run(blank_batches(plan, recipe.data.size, META))
    try:
        depth = values.get(ref, "depth")
        if not isinstance(depth, Tensor) or depth.shape[1:] != (1, height, width):
            raise ZooError(f"must name one depth map of shape [B, 1, {height}, {width}]")
    except ZooError as error:
        raise RecipeError([recipe.origin.problem("predict", str(error))]) from error
    return depth


def _unlike_copies(recipe: Recipe, findings: Findings) -> Iterator[Problem]:
    shapes = {
        name: [p.shape for p in net.parameters() if not nn.parameter.is_lazy(p)]
        for name, net in findings.nets.items()
    }
    for name, spec in recipe.nets.items():
        if name in shapes and spec.copy_of in shapes and shapes[name] != shapes[spec.copy_of]:
            yield spec.use.origin.problem("copy_of", f"a copy needs the same shapes as {spec.copy_of}")


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more parameters" if len(names) > 3 else "")
