"""`zoo bench` and `zoo cache`."""

from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import DataRoot, Demo, Device, Json, Overrides, Recipe
from zoo.cli.progress import display

FIGURES = {
    "step_ms": ("Step", "{:,.1f} ms"),
    "images_per_second": ("Images a second", "{:,.1f}"),
    "waiting_share": ("Waiting for data", "{:.1%}"),
    "peak_memory_gb": ("Peak memory", "{:.2f} GB"),
    "start_up_seconds": ("To the first step", "{:.1f} s"),
    "precision": ("Precision", "{}"),
}


def bench(
    recipe: Recipe,
    overrides: Overrides = None,
    demo: Demo = False,
    data_root: DataRoot = None,
    stage: Annotated[str | None, typer.Option(help="The stage to time. Default: the last.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: 200 on a GPU, 10 on a CPU.")] = None,
    device: Device = "auto",
    profile: Annotated[
        bool, typer.Option("--profile", help="Also write a trace of a few steps, for ui.perfetto.dev.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Time a recipe's training step end to end. The baseline is the same recipe in plain PyTorch.

    Example: zoo bench crossadapt_1to3 --demo --profile
    """
    names = (Path(f"trace{f'-{number}' * (number > 1)}.json") for number in range(1, 10_000))
    trace = next(name for name in names if not name.exists()) if profile else None
    with display() as listener:
        result = zoo.bench(
            recipe,
            overrides or (),
            demo=demo,
            data_root=data_root,
            stage=stage,
            steps=steps,
            device=device,
            profile=trace,
            listeners=[listener],
        )
    if as_json:
        printing.as_json(result)
        return
    height, width = result["size"]
    print(f"{result['recipe']}, stage {result['stage']}, {width}x{height}, on {result['hardware']}")
    rows = (
        [label, form.format(result[key]), form.format(result["baseline"][key])]
        for key, (label, form) in FIGURES.items()
    )
    printing.table(["", "zoo", "Baseline"], rows, numbers=True)
    print(f"{result['speedup']:.2f} times as fast as the baseline: {result['baseline']['is']}.")
    if trace:
        print(f"The trace is in {trace}")


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all that is not being built.")] = False,
    as_json: Json = False,
) -> None:
    """Show or clear the cache of decoded frames. $ZOO_CACHE moves it.

    Example: zoo cache --clear
    """
    found = zoo.cache(clear=clear)
    if as_json:
        printing.as_json(found)
        return
    if found["entries"]:
        rows = ([entry["name"], f"{entry['bytes'] / 1e6:,.1f}", entry["made"]] for entry in found["entries"])
        printing.table(["Entry", "MB", "Made"], rows, numbers=True)
    freed = f"Freed {found['freed'] / 1e9:.2f} GB. " * clear
    print(f"{freed}{found['folder']} holds {found['bytes'] / 1e9:.2f} GB.")
