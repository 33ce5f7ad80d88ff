"""From rows to jobs: every recipe is checked, and what is on disk is compared with it."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.core.checked import Checked, check_recipe
from zoo.core.errors import RecipeError, ZooError
from zoo.core.recipe.demo import Budget
from zoo.core.recipe.resolved import resolve
from zoo.core.training.data import RunData
from zoo.core.training.folder import LOCK
from zoo.core.yaml_file import Tree, dump_yaml, read_yaml
from zoo.sweeping import sharing
from zoo.sweeping.file import Row, Sweep
from zoo.sweeping.folder import FAILURE, LOGS, WITHOUT_EFFECT, differences, read_json
from zoo.sweeping.job import Job


@dataclass(frozen=True)
class CheckedRow:
    row: Row
    name: str
    demo: bool
    recipe: dict[str, Any]
    files: dict[str, str]  # digests of what the recipe names only by path
    stages: list[str]
    streams: int
    pretraining: str  # the same for rows with the same first stage
    pretrained_nets: list[str]


def check_rows(
    sweep: Sweep, overrides: Sequence[Tree], budget: Budget | None, *, find_data: bool
) -> Iterator[CheckedRow]:
    """Ends by raising one error with the problems of all rows. Those that rows share are told once."""
    problems: dict[str, list[str]] = {}
    for row in sweep.rows:
        try:
            checked = _check(sweep, row, overrides, budget)
            summary = _summarise(row, checked)
            if find_data:
                RunData(checked)
            yield summary
        except ZooError as error:
            for problem in error.problems if isinstance(error, RecipeError) else [error]:
                problems.setdefault(str(problem), []).append(f'"{row.name}"')
    if problems:
        raise ZooError("\n".join(f"{problem}\n    in {_some(names)}" for problem, names in problems.items()))


def plan_jobs(sweep: Sweep, rows: Sequence[CheckedRow], out: Path, shared: Path) -> list[Job]:
    """The runs, seed by seed, so that a sweep cut short has every row. They refer to their pretrainings."""
    # A first stage is a pretraining if something follows it. The row that loads least data trains it.
    followed = {row.pretraining for row in rows if len(row.stages) > 1}
    trainers = {row.pretraining: row for row in sorted(rows, key=lambda row: -row.streams)}
    jobs = []
    for seed in sweep.seeds:
        for row in rows:
            pretraining = None
            if row.pretraining in followed:
                pretraining = _pretraining(
                    trainers[row.pretraining], sweep.seeds[0] if sweep.pretrain_once else seed, out, shared
                )
            about = _about(row, seed) | {"files": row.files}
            about["pretraining_seed"] = pretraining.about["seed"] if pretraining else seed
            folder, log = (
                out / row.row.folder / f"seed-{seed}",
                out / LOGS / f"{row.row.folder}-seed-{seed}.txt",
            )
            label, recipe = f"{row.row.name}, seed {seed}", row.recipe | {"seed": seed}
            jobs.append(Job(label, folder, log, recipe, about, None, pretraining, row.pretrained_nets))
    return jobs


def refuse_changed(jobs: Sequence[Job]) -> None:
    """Work is never taken for that of another recipe, and never thrown away."""
    lines = [f"{job.folder} {reason}" for job in jobs if (reason := _conflict(job))]
    if lines:
        raise ZooError("\n".join([*lines, "Choose another --out, or delete these folders to run them anew."]))


def _conflict(job: Job) -> str | None:
    if not (job.folder / "run.json").exists():
        foreign = job.folder.is_file() or any(
            path.name not in (FAILURE, LOCK) for path in job.folder.glob("*")
        )
        return "is not a whole run folder" if foreign else None
    if job.state() != "finished" and not job.own_checkpoints():
        return None  # it holds no work, and starts again
    file, about = job.folder / "recipe.yaml", read_json(job.folder / "run.json")
    keys = _changes(read_yaml(file), job.recipe)
    if keys:
        with suppress(ZooError):  # an earlier version of zoo may only have spelled out fewer defaults
            stored = resolve(check_recipe(file).recipe)
            keys = [key for key in _changes(json.loads(json.dumps(stored)), job.recipe) if key in keys]
    keys += [key for key in ("demo", "pretraining_seed") if about.get(key) != job.about[key]]
    files = about.get("files", {})
    keys += [
        f"the content of {name}" for name, now in job.about["files"].items() if files.get(name, now) != now
    ]
    return f"was run with other settings: {_some(keys)}" if keys else None


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in differences(old, new) if key not in WITHOUT_EFFECT]


def _check(sweep: Sweep, row: Row, overrides: Sequence[Tree], budget: Budget | None) -> Checked:
    """The row's files become one recipe that extends them all, and which has the name of the first."""
    with tempfile.TemporaryDirectory() as folder:
        file, data = Path(folder, row.recipes[0].name), Path(folder, ".data")
        data.write_text(
            dump_yaml({"data": str(sweep.data.absolute())} if sweep.data else {}), encoding="utf-8"
        )
        layers = [str(path.absolute()) for path in (*row.recipes, data, *sweep.parts)]
        file.write_text(dump_yaml({"extends": layers}), encoding="utf-8")
        return check_recipe(file, [*row.overrides, *overrides], budget)


def _summarise(row: Row, checked: Checked) -> CheckedRow:
    recipe = checked.recipe
    return CheckedRow(
        row,
        recipe.name,
        checked.demo,
        json.loads(json.dumps(resolve(recipe))),
        sharing.file_digests([*recipe.plugins, *sharing.first_weights(checked)]),
        [stage.name for stage in recipe.stages],
        sum(len(plan.needs) for plan in checked.plans.values()),
        sharing.digest(sharing.pretraining_identity(checked)),
        sharing.pretrained_nets(checked),
    )


def _pretraining(row: CheckedRow, seed: int, out: Path, shared: Path) -> Job:
    name = f"{row.pretraining}-seed-{seed}"
    recipe = row.recipe | {"seed": seed}
    log = out / LOGS / f"_pretraining-{name}.txt"
    return Job(
        f"Pretraining {row.pretraining}, seed {seed}",
        shared / name,
        log,
        recipe,
        _about(row, seed),
        row.stages[0],
    )


def _about(row: CheckedRow, seed: int) -> dict[str, Any]:
    return {"recipe": row.name, "seed": seed, "demo": row.demo}


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
