"""`zoo eval` and `zoo predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import DataRoot, Device, Json, PluginFiles
from zoo.cli.progress import display

MODEL = "A run folder or a model.safetensors."


def evaluate(
    data: Annotated[
        str, typer.Option(help="A folder, a data set's name, '{use: ...}', a data file or a recipe.")
    ],
    model: Annotated[Path | None, typer.Argument(help=MODEL)] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Score this folder of .npy depth maps instead.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="See `zoo list datasets`. Default: the data's own.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="A metric beside the depth errors. Repeatable.")
    ] = None,
    data_root: DataRoot = None,
    device: Device = "auto",
    plugin: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Score a model, or anyone's saved depth maps.

    Example: zoo eval runs/mine --data kitti --protocol kitti_eigen_50m
    """
    with display() as listener:
        results = zoo.evaluate(
            model,
            data=data,
            predictions=predictions,
            protocol=protocol,
            metrics=metric or (),
            data_root=data_root,
            device=device,
            plugins=plugin or (),
            listeners=[listener],
        )
    if as_json:
        printing.as_json(next(iter(results.values())) if len(results) == 1 else results)
    else:
        printing.scores(results)


def predict(
    model: Annotated[Path, typer.Argument(help=MODEL)],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Pictures, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for NAME.npy (float32 metres) and NAME.preview.png.")],
    camera: Annotated[
        Path | None, typer.Option(help="A camera.yaml. Default: one beside or above a picture.")
    ] = None,
    fov: Annotated[float | None, typer.Option(help="The horizontal field of view in degrees.")] = None,
    uncertainty: Annotated[
        bool, typer.Option("--uncertainty", help="Also write NAME.uncertainty.npy.")
    ] = False,
    device: Device = "auto",
    plugin: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Predict depth in metres. Exits with 1 if some pictures could not be read.

    Example: zoo predict runs/mine photos/ --out depth/ --fov 70
    """
    with display() as listener:
        result = zoo.predict(
            model,
            inputs,
            out,
            camera=camera,
            fov=fov,
            uncertainty=uncertainty,
            device=device,
            plugins=plugin or (),
            listeners=[listener],
        )
    for failure in result.failed:
        print(failure, file=sys.stderr)
    if as_json:
        printing.as_json({"unit": "metres", "written": result.written, "failed": result.failed})
    else:
        count = len(result.written) + len(result.failed)
        print(f"Wrote depth in metres for {len(result.written)} of {count} pictures to {out}")
    if result.failed:
        raise typer.Exit(1 if result.written else 2)
