"""The `zoo` command. Each subcommand parses, calls the public API and prints."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from zoo.cli import adapting, comparing, inspecting, machine, training, using
from zoo.core.errors import ZooError

app = typer.Typer(
    help="A method zoo for domain-adaptive monocular depth.\n\nTry: zoo run crossadapt_1to3 --demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(adapting.adapt)
app.command()(training.run)
app.command()(training.check)
app.command("eval")(using.evaluate)
app.command()(using.predict)
app.command()(using.export)
app.command()(comparing.sweep)
app.command()(comparing.table)
app.command("list")(inspecting.list_)
app.command()(inspecting.show)
app.command()(inspecting.new)
app.command()(machine.bench)
app.command()(machine.cache)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"zoo {version('depth-zoo')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _leave_quickly() -> None:
    """Collecting torch's objects would take a second. Triton then lists its own as leaks, to no purpose."""
    gc.freeze()
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def main() -> None:
    atexit.register(_leave_quickly)
    try:
        app(prog_name="zoo")
    except ZooError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
