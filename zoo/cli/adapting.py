"""`zoo adapt`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import Device, Fov, Json, Seed
from zoo.cli.progress import display


def adapt(
    targets: Annotated[
        list[Path],
        typer.Argument(metavar="TARGET...", help="Videos or folders. Each is a domain of its own."),
    ],
    scenes: Annotated[
        str, typer.Option(metavar="street|rooms|aerial", help="The built-in scenes most like the footage.")
    ],
    camera: Annotated[
        Path | None,
        typer.Option(
            help="A camera.yaml, or an OpenCV, ROS or COLMAP calibration. Default: each target's own."
        ),
    ] = None,
    fov: Fov = None,
    camera_height: Annotated[float | None, typer.Option(help="Metres above the ground.")] = None,
    no_poses: Annotated[bool, typer.Option("--no-poses", help="Leave poses.txt unread.")] = False,
    ordered: Annotated[
        bool | None,
        typer.Option("--ordered/--unordered", help="Whether pictures are in order. Default: told from them."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Fit the run to this time. Default: 30 on a CPU, full length on a GPU."),
    ] = None,
    from_model: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Continue this model; do not pretrain.")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="More labelled data to score on. Repeatable.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="Which labels are scored: see `zoo list datasets`. Default: all.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A change to the recipe. Repeatable."),
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the recipe to this file, and do not run it.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the run. Default: runs/adapt-TIME.")
    ] = None,
    seed: Seed = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Train a model for your own footage, with no labels. Exits with 1 if some files could not be read.

    Example: zoo adapt drive.mp4 --scenes street --fov 70 --camera-height 1.3 --minutes 20
    """
    with display() as listener:
        result = zoo.adapt(
            targets,
            scenes=scenes,  # type: ignore[arg-type]
            camera=camera,
            fov=fov,
            camera_height=camera_height,
            poses=not no_poses,
            ordered=ordered,
            minutes=minutes,
            from_model=from_model,
            test=test or (),
            protocol=protocol,
            overrides=overrides or (),
            write=write,
            out=out,
            seed=seed,
            device=device,
            listeners=[listener],
        )
    if as_json:
        printing.as_json(result)
    elif write:
        print(f"Wrote the recipe. Train it with: zoo run {shlex.quote(result['recipe_file'])}")
    else:
        printing.scores_of_run(result, brief=True)
        print(f"Depth is {result['scale']}. {result['metres']}")
        print(f"The model, its recipe adapt.yaml and report.html are in {result['folder']}")
    for failure in result["failed"]:
        print(failure, file=sys.stderr)
    if result["failed"]:
        raise typer.Exit(1)
