"""Results as rows of text, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_ABOUT = ("pictures", "protocol", "data")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[tuple[str, list[str]]]


def describe_results(results: Mapping[str, Any]) -> str:
    data = results["data"]
    options = ", ".join(f"{k} {v}" for k, v in data.items() if k not in ("use", "notes", "protocol", "fit"))
    return f"{results['pictures']} pictures, protocol {results['protocol']}, data: {data['use']} ({options})"


def score_tables(results: Mapping[str, Any]) -> list[Table]:
    """Each nested group of scores is a row, and rows that begin with the same score share a table."""
    groups: dict[str, list[tuple[str, dict[str, float]]]] = {}
    for label, scores in _rows({k: v for k, v in results.items() if k not in _ABOUT}, ()):
        groups.setdefault(next(iter(scores)), []).append((label, scores))
    tables = []
    for rows in groups.values():
        columns = list(dict.fromkeys(name for _, scores in rows for name in scores))
        cells = [
            (label, [number(scores[c]) if c in scores else "" for c in columns]) for label, scores in rows
        ]
        tables.append(Table(columns, cells))
    return tables


def _rows(results: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[tuple[str, dict[str, float]]]:
    if scores := {name: value for name, value in results.items() if not isinstance(value, Mapping)}:
        words = [name.replace("_", " ") for name in path if name != "baselines"]
        yield ", ".join(["model", *words] if path in ((), ("aligned",)) else words), scores
    for name, value in results.items():
        if isinstance(value, Mapping):
            yield from _rows(value, (*path, name))


def number(value: float) -> str:
    return f"{value:.3f}" if 0.1 <= abs(value) < 10 else f"{value:.3g}" if abs(value) < 1 else f"{value:.1f}"
