"""`zoo.sweep`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, unknown, user_path
from zoo.core.recipe import demo as budgets
from zoo.core.recipe.files import as_tree, parse_overrides
from zoo.core.yaml_file import Tree
from zoo.sweeping import folder
from zoo.sweeping.file import MAX_SEEDS, Sweep, read_sweep
from zoo.sweeping.job import Job
from zoo.sweeping.places import local_devices, local_places, slurm_places
from zoo.sweeping.plan import check_rows, plan_jobs, refuse_changed
from zoo.sweeping.scheduler import Scheduler, remaining


def sweep(
    file: str | Path,
    overrides: Iterable[str] = (),
    *,
    demo: bool = False,
    data_root: str | Path | None = None,
    out: str | Path | None = None,
    steps: int | None = None,
    seeds: int | None = None,
    rows: Sequence[str] = (),
    pretrainings: str | Path | None = None,
    device: str = "auto",
    jobs: int | None = None,
    slurm: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    listeners: Iterable[object] = (),
) -> dict[str, Any]:
    """Do the unfinished runs of a sweep file. Returns its `folder`, and the state of each of its `runs`.

    A failed run raises nothing: its `state` is "failed" and its `error` says why. `rows` limits the work to
    the rows of those names. `slurm`, even if empty, submits the runs with these options for submitit.
    """
    planned = _with_seeds(read_sweep(file), seeds)
    names = [row.name for row in planned.rows]
    for name in rows:
        if name not in names:
            raise ZooError(unknown("row", name, names))
    out = user_path(out or Path("runs", f"{planned.name}-demo" if demo else planned.name)).absolute()
    folder.refuse_foreign(out, planned.name)
    plugins = Plugins()
    for listener in listeners:
        plugins.listen(listener)
    devices = local_devices(device) if slurm is None else [_slurm_device(device)]
    budget = budgets.for_device(devices[0].partition(":")[0]) if demo else None
    checked = []
    # A cluster's data need not be visible from where its jobs are submitted.
    find_data = slurm is None and not dry_run
    for row in check_rows(planned, _layers(overrides, steps, data_root), budget, find_data=find_data):
        checked.append(row)
        plugins.progress("Checking recipes", len(checked), len(names))
    shared = user_path(pretrainings).absolute() if pretrainings else out / folder.PRETRAININGS
    everything = plan_jobs(planned, checked, out, shared)
    row_names = {row.folder: row.name for row in planned.rows}
    runs = [job for job in everything if not rows or row_names[job.folder.parent.name] in rows]
    refuse_changed(everything)
    if not dry_run:
        if pretrainings:
            folder.make(shared)
        with folder.holding(out):
            folder.write_manifest(out, _manifest(planned))
            work = remaining(runs)
            if slurm is None:
                places = local_places(devices, jobs, len(work))
            else:
                options = {"name": planned.name, **planned.slurm, **slurm}
                places = slurm_places(devices[0], jobs, options, out / folder.LOGS)
            Scheduler(work, places, plugins).run()
    return {"folder": str(out), "runs": [_outcome(row_names[job.folder.parent.name], job) for job in runs]}


def _with_seeds(planned: Sweep, count: int | None) -> Sweep:
    """The first of the file's seeds, and then those that follow its highest."""
    if count is None:
        return planned
    if not 1 <= count <= MAX_SEEDS:
        raise ZooError(f"--seeds is a count from 1 to {MAX_SEEDS}")
    further = range(max(planned.seeds) + 1, max(planned.seeds) + count)
    return replace(planned, seeds=[*planned.seeds, *further][:count])


def _layers(overrides: Iterable[str], steps: int | None, data_root: str | Path | None) -> list[Tree]:
    trees = parse_overrides(overrides)
    if any("seed" in tree for tree in trees):
        raise ZooError("a sweep's seeds are set by `seeds` in its file, or by --seeds")
    trees += [as_tree({"max_steps": steps})] if steps is not None else []
    return trees + ([as_tree({"data": {"root": str(user_path(data_root).resolve())}})] if data_root else [])


def _slurm_device(device: str) -> str:
    if device not in ("auto", "cuda", "cpu"):
        raise ZooError("Slurm chooses the GPU, so with --slurm the device is auto, cuda or cpu")
    return "cuda" if device == "auto" else device


def _manifest(planned: Sweep) -> dict[str, Any]:
    rows = [
        {
            "name": row.name,
            "runs": [{"seed": seed, "folder": f"{row.folder}/seed-{seed}"} for seed in planned.seeds],
        }
        for row in planned.rows
    ]
    return {"sweep": planned.name, **planned.table, "rows": rows}


def _outcome(row: str, job: Job) -> dict[str, Any]:
    state = job.state()
    return {
        "row": row,
        "seed": job.about["seed"],
        "state": state,
        "error": folder.failure(job.folder) if state == "failed" else None,
        "folder": str(job.folder),
        "pretraining": job.pretraining and str(job.pretraining.folder),
    }
