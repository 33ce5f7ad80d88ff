"""`zoo list`, `zoo show` and `zoo new`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import zoo
from zoo.cli import printing
from zoo.cli.options import Json, PluginFiles


class Listing(StrEnum):
    plugins = "plugins"
    recipes = "recipes"
    sweeps = "sweeps"
    datasets = "datasets"


def list_(what: Listing, plugin: PluginFiles = None, as_json: Json = False) -> None:
    """List the plugins, recipes, sweeps or data sets.

    Example: zoo list plugins
    """
    if what == Listing.recipes:
        rows = zoo.list_recipes()
    elif what == Listing.sweeps:
        rows = zoo.list_sweeps()
    else:
        rows = (zoo.list_plugins if what == Listing.plugins else zoo.list_datasets)(plugin or ())
    if as_json:
        printing.as_json(rows)
    else:
        printing.listing(rows, origins=what == Listing.plugins)


def show(name: str, plugin: PluginFiles = None, as_json: Json = False) -> None:
    """Describe a plugin, or print a shipped recipe or sweep.

    Example: zoo show adversarial
    """
    (printing.as_json if as_json else printing.details)(zoo.show(name, plugin or ()))


def new(
    kind: Annotated[str, typer.Argument(help="loss, augmentation, backbone, decoder, net, schedule, ...")],
    name: Annotated[str, typer.Argument(help="The plugin's name, in snake case.")],
    out: Annotated[Path, typer.Option(help="The folder to write in.")] = Path(),
    package: Annotated[bool, typer.Option("--package", help="Write an installable package.")] = False,
    as_json: Json = False,
) -> None:
    """Write a working plugin, a recipe that uses it and its test.

    Example: zoo new loss my_loss
    """
    files = zoo.new(kind, name, out, package=package)
    if as_json:
        printing.as_json(files)
        return
    commands = [["pip", "install", "-e", str(files["project"].parent.absolute())]] if package else []
    commands += [["pytest", str(files["test"])], ["zoo", "run", str(files["recipe"]), "--demo"]]
    print(f"Wrote {', '.join(map(str, files.values()))}. Next:", *map(shlex.join, commands), sep="\n  ")
