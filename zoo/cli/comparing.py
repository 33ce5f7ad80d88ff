"""`zoo sweep` and `zoo table`."""

import shlex
import sys
from collections import Counter
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import DataRoot, Demo, Device, Json, Overrides, PluginFiles, Steps
from zoo.cli.progress import display


class Format(StrEnum):
    rich = "rich"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    html = "html"


def sweep(
    file: Annotated[
        str, typer.Argument(metavar="SWEEP", help="A YAML file, or a name from `zoo list sweeps`.")
    ],
    overrides: Overrides = None,
    demo: Demo = False,
    data_root: DataRoot = None,
    out: Annotated[
        Path | None, typer.Option(help="The sweep's folder. Default: runs/NAME, or runs/NAME-demo.")
    ] = None,
    steps: Steps = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Run this many seeds, whatever the file says.")
    ] = None,
    row: Annotated[list[str] | None, typer.Option(help="Run only the row of this name. Repeatable.")] = None,
    pretrainings: Annotated[
        Path | None, typer.Option(help="Keep shared pretrainings here, where other sweeps can use them.")
    ] = None,
    device: Annotated[
        str, typer.Option(help="auto (every GPU), cpu, or a list such as cuda:0,cuda:2.")
    ] = "auto",
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Runs at a time. Default: one a device, or 32 on Slurm.")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit each run to Slurm, and wait.")] = False,
    slurm_option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For submitit, such as slurm_partition=gpu. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the recipes and list the runs.")] = False,
    as_json: Json = False,
) -> None:
    """Run recipes x overrides x seeds. Run it again to continue. Exits with 1 if a run failed.

    Example: zoo sweep crossadapt_table1 --demo --seeds 1
    """
    from zoo.core.recipe.files import parse_overrides

    if slurm_option and not slurm:
        raise zoo.ZooError("--slurm-option needs --slurm")
    options: dict[str, Any] = {
        key: value for tree in parse_overrides(slurm_option or ()) for key, value in tree.items()
    }
    try:
        with display() as listener:
            result = zoo.sweep(
                file,
                overrides or (),
                demo=demo,
                data_root=data_root,
                out=out,
                steps=steps,
                seeds=seeds,
                rows=row or (),
                pretrainings=pretrainings,
                device=device,
                jobs=jobs,
                slurm=options if slurm else None,
                dry_run=dry_run,
                listeners=[listener],
            )
    except KeyboardInterrupt:
        print("The sweep was stopped. The same command continues it.", file=sys.stderr)
        raise typer.Exit(130) from None
    states = Counter(run["state"] for run in result["runs"])
    if as_json:
        printing.as_json(result)
    else:
        printing.sweep_runs([run for run in result["runs"] if dry_run or run["state"] != "finished"])
        print(
            f"Runs in {result['folder']}: {', '.join(f'{count} {state}' for state, count in states.items())}."
        )
        if states["finished"]:
            print(f"Compare them with: {shlex.join(['zoo', 'table', result['folder']])}")
    if states["failed"] and not dry_run:
        raise typer.Exit(1)


def table(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, or sweep folders.")],
    format: Annotated[Format, typer.Option(help="How to print it.")] = Format.rich,
    columns: Annotated[
        list[str] | None,
        typer.Option(help="Scores, with commas between: abs_rel,aligned.d1,photometric.l1_p."),
    ] = None,
    test: Annotated[list[str] | None, typer.Option(help="Show only this test set. Repeatable.")] = None,
    published: Annotated[bool, typer.Option(help="Show the figures that a sweep quotes.")] = True,
    rank: Annotated[
        bool, typer.Option("--rank", help="Add each column's rank correlation with the first.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(help="Also draw each row's depth maps, as PNG, PDF or SVG.")
    ] = None,
    align: Annotated[
        bool, typer.Option("--align", help="In the figure, scale each map to its label.")
    ] = False,
    data_root: DataRoot = None,
    device: Device = "auto",
    plugin: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Compare runs in a table. Cells are the mean and spread over seeds, with the best in bold.

    Example: zoo table runs/crossadapt_table1-demo --format latex --figure depths.png
    """
    comparison = zoo.table(
        runs,
        columns=[name for listed in columns or () for name in listed.split(",") if name.strip()],
        tests=test or (),
        published=published,
        rank=rank,
        figure=figure,
        align=align,
        data_root=data_root,
        device=device,
        plugins=plugin or (),
    )
    if as_json:
        printing.as_json(asdict(comparison))
    elif format == Format.rich:
        printing.comparison(comparison)
    else:
        print(comparison.render(format), end="")
        if format == Format.csv:  # it has no place for them
            printing.notes(comparison, stderr=True)
