"""What the commands do, as Python functions. `listeners` are objects with run-time hooks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from zoo.core.checked import check_named, check_recipe
from zoo.core.data.dataset import DataContext
from zoo.core.data.located import locate_all
from zoo.core.discovery import Plugins
from zoo.core.errors import RecipeError, ZooError, user_path
from zoo.core.hardware import choose_device
from zoo.core.outline import outline
from zoo.core.recipe.files import as_tree
from zoo.core.recipe.sections import DEFAULT_METRIC, RecipeChecker, default_root
from zoo.core.recipe.spec import Origin
from zoo.core.scoring.choosing import choose_test_sets
from zoo.core.scoring.evaluate import TestSet
from zoo.core.scoring.predictor import load_predictor
from zoo.core.scoring.saved import evaluate_saved
from zoo.core.training.folder import FORMAT, RunFolder
from zoo.core.training.launch import launch
from zoo.core.training.run import resume_run, start_run
from zoo.core.training.team import joined, launched_size

PathLike = str | Path


def check(recipe: PathLike, overrides: Iterable[str] = (), *, demo: bool = False) -> dict[str, Any]:
    """Check a recipe without reading data, and return its plan. Raises `RecipeError` with every problem."""
    return outline(check_named(recipe, overrides, choose_device().type if demo else None))


def run(
    recipe: PathLike,
    overrides: Iterable[str] = (),
    *,
    demo: bool = False,
    data_root: PathLike | None = None,
    out: PathLike | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    devices: int = 1,
    listeners: Iterable[object] = (),
) -> dict[str, Any]:
    """Train, save and score. Returns the content of metrics.json, and the run's folder as `folder`.

    Several `devices` train in processes of their own, which `listeners` do not hear. Under torchrun,
    every process makes this call, and all but the first return an empty dict.
    """
    overrides, demo_on = list(overrides), choose_device(device).type if demo else None
    checked = check_named(recipe, overrides, demo_on, data_root, max_steps=steps, seed=seed)
    with joined(device) as team:
        path = None if out is None else user_path(out)
        folder = RunFolder.choose(path, checked.recipe.name) if team.is_first else RunFolder(Path())
        if devices > 1 and not launched_size():
            _ = checked.findings  # a mistake is then reported once, not by every process
            options = {"out": folder.path, "data-root": data_root, "steps": steps, "seed": seed}
            given = [f"--{name}={value}" for name, value in options.items() if value is not None]
            return _launched(
                [*given, *["--demo"] * demo, "--", str(recipe), *overrides], folder, devices, device
            )
        _listening(checked.plugins, listeners if team.is_first else ())
        metrics = start_run(checked, folder, team)
    return metrics and metrics | {"folder": str(folder.path)}


def resume(
    folder: PathLike, *, device: str = "auto", devices: int = 1, listeners: Iterable[object] = ()
) -> dict[str, Any]:
    """Continue a run from its last checkpoint. This executes the plugin files that its recipe names."""
    existing = RunFolder(user_path(folder))
    if (version := existing.read("run.json").get("format", FORMAT)) > FORMAT:
        raise ZooError(
            f"{existing.path} has format {version}, and this zoo reads up to {FORMAT}. Upgrade zoo."
        )
    checked = check_recipe(existing.recipe)
    if devices > 1 and not launched_size():
        return _launched([f"--resume={existing.path}"], existing, devices, device)
    with joined(device) as team:
        _listening(checked.plugins, listeners if team.is_first else ())
        metrics = resume_run(checked, existing, team)
    return metrics and metrics | {"folder": str(existing.path)}


def _launched(arguments: list[str], folder: RunFolder, devices: int, device: str) -> dict[str, Any]:
    launch(["run", "--no-summary", f"--device={device}", *arguments], devices, device)
    return folder.read("metrics.json") | {"folder": str(folder.path)}


def evaluate(
    model: PathLike | None = None,
    *,
    data: PathLike,
    predictions: PathLike | None = None,
    protocol: str | None = None,
    metrics: Sequence[str] = (),
    data_root: PathLike | None = None,
    device: str = "auto",
    plugins: Iterable[PathLike] = (),
    listeners: Iterable[object] = (),
) -> dict[str, dict[str, Any]]:
    """Score a model, or a folder of saved depth maps. Returns the results by test set.

    `data` is a folder, a data set's name, an entry such as `{use: kitti, split: eigen_val}`, or a data
    file or recipe, whose test sets are taken. `metrics` are computed beside the depth errors.
    """
    if (model is None) == (predictions is None):
        raise ZooError("give either a MODEL or --predictions")
    loaded = _listening(Plugins(map(user_path, plugins)), listeners)
    checker = RecipeChecker(loaded.registry, user_path(data_root).resolve() if data_root else default_root())
    specs, size = choose_test_sets(str(data), protocol, checker, keep_root=data_root is not None)
    uses = checker.metrics(Origin(as_tree({"metrics": {name: name for name in metrics}}), ""))
    if checker.problems:
        raise RecipeError(checker.problems)
    predictor = load_predictor(user_path(model), loaded.registry, choose_device(device)) if model else None
    results = {}
    for name, located in locate_all(
        specs, DataContext(checker.root, predictor.size if predictor else size)
    ).items():
        test = TestSet(located, [use.build() for use in uses.values()], loaded)
        if predictor and (test.labelled or list(uses) != [DEFAULT_METRIC]):
            test.open()
            results[name] = test.evaluate(predictor).results
        elif predictions and test.labelled:
            results[name] = evaluate_saved(test, user_path(predictions)).results
        else:
            loaded.notice(f"{name} has no depth labels, so it is not scored.")
    if not any(scores["pictures"] for scores in results.values()):
        raise ZooError(
            f"nothing to score: {data} has no depth label within the protocol's range. "
            "`zoo list plugins` shows metrics that need none; name one with --metric."
        )
    return results


def _listening(plugins: Plugins, listeners: Iterable[object]) -> Plugins:
    for listener in listeners:
        plugins.listen(listener)
    return plugins
