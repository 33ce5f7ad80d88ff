"""`zoo run` and `zoo check`."""

from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import DataRoot, Demo, Device, Json, Overrides, Recipe, Seed, Steps
from zoo.cli.progress import display


def run(
    recipe: Annotated[
        str | None, typer.Argument(help="A YAML file, or a name from `zoo list recipes`.")
    ] = None,
    overrides: Overrides = None,
    demo: Demo = False,
    data_root: DataRoot = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the run. Default: runs/NAME-TIME.")
    ] = None,
    steps: Steps = None,
    seed: Seed = None,
    device: Device = "auto",
    devices: Annotated[
        int, typer.Option(min=1, max=64, help="Train on this many GPUs, or CPU processes, each with a batch.")
    ] = 1,
    resume: Annotated[Path | None, typer.Option(help="Continue this run from its last checkpoint.")] = None,
    as_json: Json = False,
    summary: Annotated[bool, typer.Option(hidden=True)] = True,  # off where --devices starts this command
) -> None:
    """Train a recipe, then save, score and report the model.

    Example: zoo run recipes/crossadapt_1to3.yaml --demo optimizer.lr=3e-4
    """
    with display() as listener:
        if resume is None and recipe is not None:
            metrics = zoo.run(
                recipe,
                overrides or (),
                demo=demo,
                data_root=data_root,
                out=out,
                steps=steps,
                seed=seed,
                device=device,
                devices=devices,
                listeners=[listener],
            )
        elif resume is None:
            raise zoo.ZooError("name a RECIPE (see `zoo list recipes`), or a run to --resume")
        elif recipe or demo or any(value is not None for value in (data_root, out, steps, seed)):
            raise zoo.ZooError(
                "--resume continues a run as it was set up, and takes only --device, --devices and --json"
            )
        else:
            metrics = zoo.resume(resume, device=device, devices=devices, listeners=[listener])
    if not metrics or not summary:
        return
    if as_json:
        printing.as_json(metrics)
        return
    printing.scores_of_run(metrics)
    if metrics["scale"] == "relative":
        print("This model's depth is relative, not metres: read the aligned scores.")
    if metrics["saw_test_frames"]:
        print("This run has learnt from the frames that it is scored on.")
    if metrics["demo"]:
        print("This was a demo: the scores are on built-in scenes, not on the recipe's own data.")
    print(f"The model, metrics.json and report.html are in {metrics['folder']}")


def check(
    recipe: Recipe,
    overrides: Overrides = None,
    demo: Demo = False,
    as_json: Json = False,
) -> None:
    """Check a recipe without data. Prints its plan and the shape of every path.

    Example: zoo check crossadapt_1to3 losses.adversarial=null
    """
    plan = zoo.check(recipe, overrides or (), demo=demo)
    (printing.as_json if as_json else printing.plan)(plan)
