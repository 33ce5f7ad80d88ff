"""From a recipe's name to something that can run: read, merged, validated, planned and dry-run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from zoo.core.discovery import Plugins
from zoo.core.errors import Problem, RecipeError, ZooError, describe, unknown, user_path
from zoo.core.graph.conflicts import conflicts
from zoo.core.graph.dry_run import Findings
from zoo.core.graph.paths import Ref
from zoo.core.graph.plan import Plan, Planner
from zoo.core.graph.verdict import examine
from zoo.core.interfaces import Progress
from zoo.core.recipe.demo import Budget, for_device, shrink
from zoo.core.recipe.files import as_tree, extend, locate, parse_overrides, read_recipe
from zoo.core.recipe.sections import RecipeChecker, default_root
from zoo.core.recipe.spec import Recipe, Stage, Use
from zoo.core.scoring.learned_motion import plan_motion
from zoo.core.scoring.predictor import plan_prediction
from zoo.core.yaml_file import Tree


@dataclass
class Checked:
    """A recipe whose names, options and paths are sound. `findings` adds the slower dry run."""

    recipe: Recipe
    plugins: Plugins
    plans: dict[str, Plan]
    prediction: tuple[Plan, Ref] | None
    demo: bool

    @cached_property
    def findings(self) -> Findings:
        findings = examine(self.recipe, self.plans, self.prediction)
        if findings.problems:
            raise RecipeError(findings.problems)
        return findings


def check_named(
    name: str | Path,
    overrides: Iterable[str],
    demo_on: str | None = None,
    data_root: str | Path | None = None,
    **settings: int | None,
) -> Checked:
    """`check_recipe` from a command's arguments. `demo_on` is the kind of device that a demo must fit."""
    given: dict[str, object] = {key: value for key, value in settings.items() if value is not None}
    if data_root:
        given["data"] = {"root": str(user_path(data_root).resolve())}
    return check_recipe(
        name, [*parse_overrides(overrides), as_tree(given)], for_device(demo_on) if demo_on else None
    )


def check_recipe(name: str | Path, overrides: Iterable[Tree] = (), demo: Budget | None = None) -> Checked:
    """Raises `RecipeError` with every problem at once. Reads no data."""
    file = locate(name)
    tree = read_recipe(file)
    # A demo shrinks a data file that was chosen by name, but nothing that the user set by hand.
    overrides = list(overrides)
    named = [override for override in overrides if isinstance(override.get("data"), str)]
    tree = reduce(extend, named, tree)
    tree = shrink(tree, demo) if demo else tree
    tree = reduce(extend, [override for override in overrides if override not in named], tree)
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
        problems += conflicts(recipe, plans, prediction[0].nets if prediction else [])
    if problems:
        raise RecipeError([*problems, *examine(recipe, plans, None).problems])
    return Checked(recipe, plugins, plans, prediction, demo is not None)


def _stage_problems(recipe: Recipe, stage: Stage, plan: Plan, incomplete: bool) -> Iterable[Problem]:
    schedule = stage.schedule
    if schedule.of is not None and schedule.of not in plan.loaded and not incomplete:
        yield schedule.use.origin.problem("of", unknown("loaded stream", schedule.of, plan.loaded))
    owners = {*recipe.nets, *(name for other in recipe.stages for name in other.losses)}
    for name, group in stage.optimizer.groups.items():
        if name not in owners and not incomplete:
            yield group.use.origin.problem("", unknown("net or loss", name, owners))
    for name in stage.losses.keys() & recipe.nets.keys() & stage.optimizer.groups.keys():
        yield stage.optimizer.groups[name].use.origin.problem("", "is both a net and a loss; rename one")
    tree = schedule.use.origin.tree
    for name, value in schedule.use.options.items() if schedule.steps and schedule.epochs else ():
        with_steps = tree.where(name).file == tree.where("steps").file != tree.where("epochs").file
        if with_steps and any(
            isinstance(v, float) and v > (schedule.epochs or 0) for v in tree_leaves(value)
        ):
            message = (
                f"counts in the {schedule.epochs:g} inherited epochs. To count in steps, add `epochs: null`."
            )
            yield schedule.use.origin.problem(name, message)
    yield from _trial(schedule.use, Progress(0.0, schedule.epochs or schedule.steps or 1))
    for optimizer in (stage.optimizer, *stage.optimizer.groups.values()):
        yield from _trial(optimizer.use, [nn.Parameter(torch.zeros(1))])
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
