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
