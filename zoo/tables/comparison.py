"""A comparison as data: for each test set, rows of means and spreads, and what a reader must be told."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Literal

from zoo.core.errors import ZooError, unknown
from zoo.sweeping.folder import differences
from zoo.tables.captions import caption, sentence, without_folders
from zoo.tables.columns import DEFAULT, WITHOUT_LABELS, Column, baselines, flattened
from zoo.tables.runs import Budget, FinishedRun, Group

ORACLE, DEMO, SAW_TEST, RELATIVE = "oracle", "demo", "saw test frames", "relative scale"
COLLAPSED = "collapsed"
MEANINGS = {
    ORACLE: "used the target's labels, and does not compete for bold",
    DEMO: "a shrunken run on built-in scenes, not on the recipe's own data",
    SAW_TEST: "adapted on the scored pictures, without their labels",
    RELATIVE: "predicts depth up to a scale, so its unaligned scores do not compete for bold",
    COLLAPSED: "at least one seed predicts almost constant depth",
}


@dataclass
class Cell:
    mean: float
    spread: float | None = None  # the sample standard deviation over seeds
    best: bool = False


@dataclass
class Row:
    name: str
    kind: Literal["run", "baseline", "quoted", "rank"]
    cells: dict[str, Cell]
    seeds: list[int] = field(default_factory=list)
    training_seconds: float | None = None
    marks: list[str] = field(default_factory=list)


@dataclass
class Section:
    test: str
    protocol: str
    caption: str
    columns: list[Column]
    decimals: dict[str, int]
    rows: list[Row]


@dataclass
class Comparison:
    title: str
    sections: list[Section]
    notes: list[str]

    def render(self, format: str = "markdown") -> str:
        """As markdown, csv, latex or html."""
        from zoo.tables.formats import FORMATS

        if format not in FORMATS:
            raise ZooError(unknown("format", format, FORMATS))
        return FORMATS[format](self)


def compare(
    groups: Sequence[Group],
    title: str,
    tests: Sequence[str],
    columns: Sequence[Column],
    published: Sequence[Mapping[str, Any]],
    *,
    rank: bool,
) -> Comparison:
    runs = [run for group in groups for run in group.runs]
    budget = Budget(
        *(Counter(part).most_common(1)[0][0] for part in zip(*(astuple(r.budget) for r in runs), strict=True))
    )
    sections = []
    for test in tests:
        results = _common_results(runs, test)
        scored = {key for run in runs for key in flattened(run.tests[test])}
        defaults = [key for key in DEFAULT if key in scored] or [
            key for key in WITHOUT_LABELS if key in scored
        ]
        shown = [
            column
            for column in columns or map(Column.parse, defaults or sorted(scored))
            if column.key in scored
        ]
        rows = [_measured(group, test, shown, budget) for group in groups]
        rows += [*_baselines(runs, test, shown), *_quoted(published, test, shown)]
        decimals = {column.key: _decimals(rows, column) for column in shown}
        for column in shown:
            _mark_best(rows, column, decimals[column.key])
        rows += [_ranks(runs, test, shown)] if rank and shown else []
        sections.append(
            Section(test, results["protocol"], f"{test}: {caption(results)}", shown, decimals, rows)
        )
    return Comparison(title, sections, list(_notes(groups, budget, sections, published)))


def _common_results(runs: Sequence[FinishedRun], test: str) -> Mapping[str, Any]:
    """The first run's results, once all are known to be on the same pictures under the same protocol."""
    for run in runs:
        if test not in run.tests:
            raise ZooError(
                f"{run.folder} was not scored on {test}, only on {', '.join(run.tests) or 'nothing'}. "
                "Choose test sets that all runs share with --test, or make separate tables."
            )
    first, *others = runs
    for run in others:
        one, other = first.tests[test], run.tests[test]
        if one["protocol"] != other["protocol"]:
            raise ZooError(
                f"{test} was scored under the protocol {one['protocol']} in {first.folder} and under "
                f"{other['protocol']} in {run.folder}. Such scores cannot stand in one table."
            )
        keys = [key for key in differences(one["data"], other["data"]) if key not in ("notes", "protocol")]
        if keys := keys + ["the number of pictures"] * (one["pictures"] != other["pictures"]):
            raise ZooError(
                f"{test} is not the same data in {first.folder} and {run.folder}: they differ in "
                f"{', '.join(keys)}. Such scores cannot stand in one table."
            )
    return first.tests[test]


def _cell(values: Sequence[float]) -> Cell:
    finite = all(map(math.isfinite, values))
    return Cell(statistics.fmean(values), statistics.stdev(values) if finite and len(values) > 1 else None)


def _measured(group: Group, test: str, columns: Sequence[Column], usual: Budget) -> Row:
    scores = [flattened(run.tests[test]) for run in group.runs]
    cells = {
        c.key: _cell([s[c.key] for s in scores])
        for c in columns
        if scores and all(c.key in s for s in scores)
    }
    marks = [mark for run in group.runs for mark in _marks(run)]
    marks += [
        own
        for run in group.runs
        for own, common in zip(astuple(run.budget), astuple(usual), strict=True)
        if own != common
    ]
    for seeds, what in ((list(group.failed), "failed"), (group.unfinished, "unfinished")):
        marks += [f"{_seeds(seeds)} {what}"] if seeds else []
    seconds = statistics.fmean(run.seconds for run in group.runs) if group.runs else None
    return Row(
        group.name, "run", cells, [run.seed for run in group.runs], seconds, list(dict.fromkeys(marks))
    )


def _marks(run: FinishedRun) -> list[str]:
    keys = {ORACLE: "oracle", DEMO: "demo", SAW_TEST: "saw_test_frames", COLLAPSED: "collapsed_on"}
    return [mark for mark, key in keys.items() if run.metrics.get(key)] + [RELATIVE] * run.relative


def _baselines(runs: Sequence[FinishedRun], test: str, columns: Sequence[Column]) -> Iterator[Row]:
    found = [baselines(run.tests[test]) for run in runs]
    for name in dict.fromkeys(name for scores in found for name in scores):
        first = next(scores[name] for scores in found if name in scores)
        if cells := {column.key: Cell(first[column.key]) for column in columns if column.key in first}:
            yield Row(name, "baseline", cells, marks=["baseline"])


def _quoted(published: Sequence[Mapping[str, Any]], test: str, columns: Sequence[Column]) -> Iterator[Row]:
    for paper in published:
        for name, scores in paper["scores"].get(test, {}).items():
            if cells := {column.key: Cell(scores[column.key]) for column in columns if column.key in scores}:
                yield Row(name, "quoted", cells, marks=["quoted"])


def _decimals(rows: Sequence[Row], column: Column) -> int:
    """Three significant digits for the smallest score."""
    means = [abs(row.cells[column.key].mean) for row in rows if column.key in row.cells]
    smallest = min((mean for mean in means if 0 < mean < math.inf), default=1)
    return 2 if smallest >= 10 else min(6, max(3, 2 - math.floor(math.log10(smallest))))


def _mark_best(rows: Sequence[Row], column: Column, decimals: int) -> None:
    """Scores that print alike are bold alike."""
    barred = {ORACLE, RELATIVE} if column.needs_metres else {ORACLE}
    rivals = [
        r.cells[column.key]
        for r in rows
        if r.kind == "run" and column.key in r.cells and barred.isdisjoint(r.marks)
    ]
    rivals = [cell for cell in rivals if math.isfinite(cell.mean)]
    if column.best and len(rivals) > 1:
        best = (min if column.best == "min" else max)(round(cell.mean, decimals) for cell in rivals)
        for cell in rivals:
            cell.best = round(cell.mean, decimals) == best


def _ranks(runs: Sequence[FinishedRun], test: str, columns: Sequence[Column]) -> Row:
    """Spearman's correlation of each column with the first, over single runs."""
    scores, cells = [flattened(run.tests[test]) for run in runs], {}
    for column in columns:
        if all(column.key in s and columns[0].key in s for s in scores):
            first, own = (_ranked([s[c.key] for s in scores]) for c in (columns[0], column))
            if len(set(first)) > 1 and len(set(own)) > 1:
                cells[column.key] = Cell(statistics.correlation(first, own))
    return Row(f"Spearman with {columns[0].heading}", "rank", cells, marks=[f"over {len(runs)} runs"])


def _ranked(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def _notes(
    groups: Sequence[Group],
    usual: Budget,
    sections: Sequence[Section],
    published: Sequence[Mapping[str, Any]],
) -> Iterator[str]:
    runs = [run for group in groups for run in group.runs]
    if any(len(group.runs) > 1 for group in groups):
        yield "Cells are the mean and standard deviation over seeds."
    if any(column.key.startswith("aligned.") for section in sections for column in section.columns):
        yield "Aligned scores are after scaling each picture's median to its label's."
    budget = f"{usual.steps} at {usual.size} with {usual.backbone}"
    if all(run.budget == usual for run in runs):
        yield f"Every run took {budget}."
    else:
        yield f"Unequal budgets: runs took {budget}, except where a row's notes say otherwise."
    if sharing := [g.name for g in groups if len({run.pretraining_seed for run in g.runs}) < len(g.runs)]:
        whose = (
            ""
            if len(sharing) == sum(len(group.runs) > 1 for group in groups)
            else f" of {'; '.join(sharing)}"
        )
        yield f"All seeds{whose} share one pretraining: steps and times include it, and the spread does not."
    rows = [row for section in sections for row in section.rows]
    yield from (
        f"{mark.capitalize()}: {meaning}."
        for mark, meaning in MEANINGS.items()
        if any(mark in r.marks for r in rows)
    )
    if any(row.kind == "quoted" for row in rows):
        sources = "; ".join(dict.fromkeys(paper["source"] for paper in published))
        yield f"Quoted: from {sources}. Not measured here: the data, budget and protocol are the authors'."
    for group in groups:
        for message in dict.fromkeys(group.failed.values()):
            seeds = [seed for seed, own in group.failed.items() if own == message]
            yield sentence(f"{group.name}, {_seeds(seeds)} failed: {without_folders(message)}")


def _seeds(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
