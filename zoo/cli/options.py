"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
DataRoot = Annotated[
    Path | None, typer.Option(help="The folder that holds the data sets. Default: $ZOO_DATA.")
]
Demo = Annotated[
    bool, typer.Option("--demo", help="Use built-in stand-ins for the data, and shrink the run.")
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Changes to the recipe.")
]
PluginFiles = Annotated[
    list[Path] | None, typer.Option("--plugin", help="A plugin file to load. Repeatable.")
]
Fov = Annotated[float | None, typer.Option(help="The horizontal field of view in degrees.")]
Recipe = Annotated[str, typer.Argument(help="A YAML file, or a name from `zoo list recipes`.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Replaces the recipe's seed.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Cap each stage at this many steps.")]
