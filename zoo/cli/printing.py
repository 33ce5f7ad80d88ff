"""Results on standard output. Names and paths are printed as text, never read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo.core.scoring.tables import describe_results, score_tables

if TYPE_CHECKING:
    from zoo.tables.comparison import Comparison


def as_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def scores(results: Mapping[str, Mapping[str, Any]]) -> None:
    for name, result in results.items():
        _heading(f"{name}: {describe_results(result)}")
        for note in result["data"].get("notes", ()):
            print(note)
        for part in score_tables(result):
            table(["", *part.columns], ([label, *cells] for label, cells in part.rows), numbers=True)


def scores_of_run(metrics: Mapping[str, Any], *, brief: bool = False) -> None:
    """With `brief`, a comparison with the model from before adaptation stands in for the other scores."""
    from zoo.core.training.folder import RunFolder

    compared = RunFolder(Path(metrics["folder"])).before.exists()
    if not (brief and compared):
        scores(metrics["test"])
    if compared:
        _before_and_after(metrics)


def _before_and_after(metrics: Mapping[str, Any]) -> None:
    from zoo.plugins.loggers._verdict import conclusion, verdicts

    judged = verdicts(metrics)
    for name, verdict in judged.items():
        results, part = metrics["test"][name], verdict.table
        print(f"{name}: {results['pictures']} pictures not trained on, protocol {results['protocol']}")
        table(["", *part.columns], ([label, *cells] for label, cells in part.rows), numbers=True)
        print(verdict.sentence, end="\n\n")
    print(conclusion(judged, Path(metrics["folder"])))


def listing(rows: Sequence[Mapping[str, str]], *, origins: bool) -> None:
    columns = ["kind", "name", "summary", *(["origin"] if origins else [])]
    table(columns, ([row[column] for column in columns] for row in rows))


def details(found: Sequence[Mapping[str, Any]]) -> None:
    for item in found:
        _heading(f"{item['name']} ({item['kind']}, from {item['origin']})")
        print(item.get("text") or item["doc"])
        for title in ("inputs", "options"):
            if entries := item.get(title):
                table([title, "type", "default"], ([n, e["type"], _default(e)] for n, e in entries.items()))


def plan(outline: Mapping[str, Any]) -> None:
    table(
        ["net", "plugin", "parameters"],
        ([n, v["use"], f"{v['parameters']:,}"] for n, v in outline["nets"].items()),
    )
    for name, stage in outline["stages"].items():
        _heading(f"Stage {name}")
        print(f"  optimizer: {_pairs(stage['optimizer'])}\n  schedule: {_pairs(stage['schedule'])}")
        table(["", "each step"], ([str(index), action] for index, action in enumerate(stage["step"], 1)))
        losses = (
            [
                n,
                v["use"],
                f"{v['weight']:g}",
                _pairs({p: " + ".join(paths) for p, paths in v["inputs"].items()}),
            ]
            for n, v in stage["losses"].items()
        )
        table(["loss", "plugin", "weight", "inputs"], losses)
        table(["path", "shape"], ([path, _shape(shape)] for path, shape in stage["paths"].items()))
    oracle = " It is an oracle: it may read target labels." if outline["oracle"] else ""
    print(
        *outline["notes"],
        f"{outline['recipe']} is sound, and predicts {outline['predict']}.{oracle}",
        sep="\n",
    )


def sweep_runs(runs: Sequence[Mapping[str, Any]]) -> None:
    from zoo.tables.formats import one_line

    cells = [
        [
            one_line(r["row"]),
            str(r["seed"]),
            r["state"],
            Path(r["pretraining"] or "").name,
            one_line(r["error"] or ""),
        ]
        for r in runs
    ]
    if cells:
        table(["row", "seed", "state", "shared pretraining", ""], cells)


def comparison(compared: "Comparison") -> None:
    from zoo.tables.formats import grid, one_line

    if compared.title:
        _heading(one_line(compared.title))
    for section in compared.sections:
        print(one_line(section.caption))
        laid_out, table = grid(section), Table(box=box.HORIZONTALS, collapse_padding=True)
        for heading, numeric in zip(laid_out.headings, laid_out.numeric, strict=True):
            table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        for block in laid_out.blocks:
            for row in block:
                table.add_row(*(Text.assemble((e.text, "bold" if e.bold else ""), e.rest) for e in row))
            table.add_section()
        _console().print(table)
    notes(compared)


def notes(compared: "Comparison", *, stderr: bool = False) -> None:
    from zoo.tables.formats import one_line

    print(*map(one_line, compared.notes), sep="\n", file=sys.stderr if stderr else sys.stdout)


def _default(entry: Mapping[str, Any]) -> str:
    return "required" if entry["required"] else json.dumps(entry.get("default"), default=str)


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def _shape(shape: Sequence[Any]) -> str:
    return " ".join(map(_shape, shape)) if isinstance(shape, list) else str(list(shape))


def _console() -> Console:
    width = None if sys.stdout.isatty() else 200  # a pipe gets one row a line
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _heading(text: str) -> None:
    _console().print(text, style="bold", soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
    for index, column in enumerate(columns):
        whole = index > 0 if numbers else column in ("kind", "name", "path")
        table.add_column(
            column, justify="right" if numbers and index else "left", overflow="fold", no_wrap=whole
        )
    for row in rows:
        table.add_row(*row)
    _console().print(table)
