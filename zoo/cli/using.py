"""`zoo eval`, `zoo predict` and `zoo export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import DataRoot, Device, Fov, Json, PluginFiles
from zoo.cli.progress import display

MODEL = "A run folder or a model.safetensors."
UNITS = {"metres": "depth in metres", "relative": "relative depth (not metres)"}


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
    if any("unreadable" in scores for scores in results.values()):
        raise typer.Exit(1)


def predict(
    model: Annotated[Path, typer.Argument(help=MODEL)],
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Pictures, videos, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    camera: Annotated[
        Path | None, typer.Option(help="A camera file. Default: a camera.yaml beside or above the input.")
    ] = None,
    fov: Fov = None,
    npy: Annotated[bool, typer.Option(help="Write NAME.npy, float32 depth.")] = True,
    preview: Annotated[
        bool, typer.Option(help="Write NAME.preview.png, or for a video NAME.preview.mp4.")
    ] = True,
    png: Annotated[bool, typer.Option("--png", help="Also write NAME.depth.png, in 16 bits.")] = False,
    ply: Annotated[
        bool, typer.Option("--ply", help="Also write NAME.ply, a point cloud. Needs a camera.")
    ] = False,
    uncertainty: Annotated[
        bool, typer.Option("--uncertainty", help="Also write NAME.uncertainty.npy.")
    ] = False,
    png_scale: Annotated[
        float, typer.Option(help="The value of one metre in a PNG: 1000 for millimetres, up to 65 m.")
    ] = 256,
    colour_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="NEAR FAR", help="The ends of the colour scale. Default: each input's own."),
    ] = None,
    batch: Annotated[
        int | None, typer.Option(help="Frames that the network takes at once. Default: 4, or 16 on a GPU.")
    ] = None,
    device: Device = "auto",
    plugin: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Predict depth for pictures and videos. Exits with 1 if some files could not be read.

    Example: zoo predict runs/mine photos/ drive.mp4 --out predictions --fov 70
    """
    with display() as listener:
        result = zoo.predict(
            model,
            inputs,
            out,
            camera=camera,
            fov=fov,
            npy=npy,
            preview=preview,
            png=png,
            ply=ply,
            uncertainty=uncertainty,
            png_scale=png_scale,
            colour_range=colour_range,
            batch=batch,
            device=device,
            plugins=plugin or (),
            listeners=[listener],
        )
    for failure in result.failed:
        print(failure, file=sys.stderr)
    if as_json:
        printing.as_json(vars(result))
    else:
        unread = f"; {_counted(len(result.failed), 'file')} could not be read" if result.failed else ""
        print(f"Wrote {UNITS[result.unit]} for {_counted(result.frames, 'frame')} to {out}{unread}")
        for video in result.videos:
            print(f"Video: {video}")
    if result.failed:
        raise typer.Exit(1 if result.frames else 2)


def export(
    model: Annotated[Path, typer.Argument(help=MODEL)],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    camera: Annotated[
        Path | None, typer.Option(help="A camera file to build in. Default: the training camera.")
    ] = None,
    fov: Fov = None,
    plugin: PluginFiles = None,
    as_json: Json = False,
) -> None:
    """Export a model to ONNX. It takes a picture of any size, and is checked with onnxruntime.

    Example: zoo export runs/mine --out depth.onnx --fov 70
    """
    result = zoo.export(model, out, camera=camera, fov=fov, plugins=plugin or ())
    if as_json:
        printing.as_json(result)
    else:
        print(f"Wrote {out} ({result['bytes'] / 1e6:.1f} MB), which gives {UNITS[result['unit']]}.")
        print(f"In onnxruntime it is within {result['parity']['max_relative_error']:.3%} of PyTorch.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
