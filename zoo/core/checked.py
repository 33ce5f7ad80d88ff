"""From a recipe's name to something that can run: read, merged, validated, planned and dry-run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from zoo.core.discovery import Plugins
from zoo.core.errors import Problem, RecipeError, ZooError, describe, unknown
from zoo.core.graph.dry_run import DryStep, Findings, blank, dry_run, unreached
from zoo.core.graph.paths import Ref
from zoo.core.graph.plan import Plan, Planner
from zoo.core.interfaces import Progress
from zoo.core.recipe.demo import Budget, shrink
from zoo.core.recipe.files import extend, locate, read_recipe
from zoo.core.recipe.sections import RecipeChecker, default_root
from zoo.core.recipe.spec import Recipe, Stage, Use
from zoo.core.scoring.learned_motion import plan_motion
from zoo.core.scoring.predictor import PICTURE, plan_prediction
from zoo.core.yaml_file import Tree


@dataclass
class Checked:
    """A recipe whose names, options and paths are sound. `findings` adds the slower dry run."""

    recipe: Recipe
    plugins: Plugins
    plans: dict[str, Plan]
    prediction: tuple[Plan, Ref] | None
    demo: bool
    notes: list[str] = field(default_factory=list)

    @cached_property
    def findings(self) -> Findings:
        # Shapes alone are instant at any size. A plugin that reads values needs real tensors.
        for device in ("meta", "cpu"):
            with torch.random.fork_rng(devices=[]), torch.enable_grad():
                findings = self._dry_run(torch.device(device))
            if not any("meta" in problem.message.lower() for problem in findings.problems):
                break
        if findings.problems:
            raise RecipeError(findings.problems)
        return findings

    def _dry_run(self, device: torch.device) -> Findings:
        findings = Findings()
        try:
            for stage in self.recipe.stages:
                dry_run(self.recipe, stage, self.plans[stage.name], findings, device)
            findings.problems += self._unlike_copies(findings)
            whole = all(len(self.plans[s.name].losses) == len(s.losses) for s in self.recipe.stages)
            if self.prediction and whole and not findings.problems:
                findings.problems += self._untrained(findings, self._predicted(findings, device))
        except RecipeError as error:
            findings.problems += error.problems
        return findings

    def _unlike_copies(self, findings: Findings) -> Iterable[Problem]:
        shapes = {
            name: [p.shape for p in net.parameters() if not nn.parameter.is_lazy(p)]
            for name, net in findings.nets.items()
        }
        for name, spec in self.recipe.nets.items():
            if name in shapes and spec.copy_of in shapes and shapes[name] != shapes[spec.copy_of or ""]:
                yield spec.use.origin.problem("copy_of", f"a copy needs the same shapes as {spec.copy_of}")

    def _predicted(self, findings: Findings, device: torch.device) -> Tensor:
        assert self.prediction
        (plan, ref), size = self.prediction, self.recipe.data.size
        values = DryStep(plan, self.recipe, findings, device).run(
            {PICTURE: blank(plan.needs[PICTURE], 2, size, device)}
        )
        try:
            depth = values.get(ref, "depth")
            if not isinstance(depth, Tensor) or depth.shape != (2, 1, *size):
                raise ZooError(f"must name one depth map of shape [B, 1, {size[0]}, {size[1]}]")
        except ZooError as error:
            raise RecipeError([self.recipe.origin.problem("predict", str(error))]) from error
        return depth

    def _untrained(self, findings: Findings, depth: Tensor) -> Iterable[Problem]:
        """Idle parameters are an error where they matter, and worth a note where they do not."""
        idle = {name: names for name, net in findings.nets.items() if (names := unreached(net))}
        if depth.requires_grad:
            depth.sum().backward()
        self.notes = []
        for name, names in idle.items():
            net, origin = findings.nets[name], self.recipe.nets[name].use.origin
            if needed := [n for n in names if net.get_parameter(n).grad is not None]:
                message = f"no loss trains {_some(needed)} of {name}, on which the prediction depends"
                yield self.recipe.origin.problem("predict", message)
            elif len(names) == sum(p.requires_grad for p in net.parameters()):
                yield origin.problem(
                    "", "no loss reaches its parameters. If that is meant, add `frozen: true`."
                )
            else:
                self.notes.append(
                    f"No loss reaches {_some(names)} of {name}; the prediction does not use them."
                )


def check_recipe(name: str | Path, overrides: Iterable[Tree] = (), demo: Budget | None = None) -> Checked:
    """Raises `RecipeError` with every problem at once. Reads no data."""
    file = locate(name)
    tree, later = read_recipe(file), list[Tree]()
    for override in overrides:  # a demo shrinks the chosen data file too, but not what the user set by hand
        if isinstance(override.get("data"), str) and not later:
            tree = extend(tree, override)
        else:
            later.append(override)
    tree = shrink(tree, demo) if demo else tree
    for override in later:
        tree = extend(tree, override)
    plugins = Plugins()
    checker = RecipeChecker(plugins.registry, default_root(), demo=demo is not None)
    for plugin in tree.get("plugins") or []:
        try:
            plugins.add_file(Path(plugin))
        except ZooError as error:
            checker.problems.append(Problem(tree.where("plugins"), "plugins", str(error)))
    recipe = checker.recipe(file.stem, tree)
    problems, plans = checker.problems, {}
    for stage in recipe.stages:
        planner = Planner(stage.streams, recipe.nets, recipe, checker.failed)
        plans[stage.name] = planner.stage(stage)
        problems += [
            *planner.problems,
            *_stage_problems(recipe, stage, plans[stage.name], bool(problems or planner.problems)),
        ]
    problems += [p for use in recipe.metrics.values() for p in _trial(use)]
    prediction = plan_prediction(recipe.nets, recipe.predict, recipe.origin, problems, checker.failed)
    if not problems:
        plan_motion(recipe, problems)
    checked = Checked(recipe, plugins, plans, None if problems else prediction, demo is not None)
    if problems:
        try:
            _ = checked.findings
        except RecipeError as error:
            problems += error.problems
        raise RecipeError(problems)
    return checked


def _stage_problems(recipe: Recipe, stage: Stage, plan: Plan, incomplete: bool) -> Iterable[Problem]:
    schedule = stage.schedule
    if schedule.of is not None and schedule.of not in plan.loaded and not incomplete:
        yield schedule.use.origin.problem("of", unknown("loaded stream", schedule.of, plan.loaded))
    owners = {*recipe.nets, *(name for other in recipe.stages for name in other.losses)}
    for name, group in stage.optimizer.groups.items():
        if name not in owners and not incomplete:
            yield group.origin.problem("", unknown("net or loss", name, owners))
    for name in stage.losses.keys() & recipe.nets.keys() & stage.optimizer.groups.keys():
        yield stage.optimizer.groups[name].origin.problem("", "is both a net and a loss; rename one")
    yield from _trial(schedule.use, Progress(0.0, schedule.epochs or schedule.steps or 1))
    for use in (stage.optimizer.use, *stage.optimizer.groups.values()):
        yield from _trial(use, [nn.Parameter(torch.zeros(1))])
    if stage.select:
        yield from _trial(stage.select.use)
        if not recipe.data.targets:
            yield stage.select.use.origin.problem("", "selection needs `data.targets`")


def _trial(use: Use, *subject: object) -> Iterable[Problem]:
    """Some options are refused only by the plugin itself, such as a negative learning rate."""
    try:
        built = use.build()
        if subject:
            built(*subject)
    except Exception as error:
        yield use.origin.problem("", describe(error))


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more parameters" if len(names) > 3 else "")
