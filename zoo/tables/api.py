"""`zoo.table`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from zoo.core.errors import ZooError, unknown, user_path
from zoo.tables.columns import Column, flattened
from zoo.tables.comparison import Comparison, compare
from zoo.tables.runs import gather


def table(
    runs: str | Path | Iterable[str | Path],
    *,
    columns: Sequence[str] = (),
    tests: Sequence[str] = (),
    published: bool = True,
    rank: bool = False,
    figure: str | Path | None = None,
    align: bool = False,
    data_root: str | Path | None = None,
    device: str = "auto",
    plugins: Iterable[str | Path] = (),
) -> Comparison:
    """Compare run folders and sweep folders. The result's `render` gives Markdown, CSV, LaTeX or HTML.

    `columns` and `tests` default to those that the sweep names. `figure` is a file in which to draw each
    row's depth maps, and the arguments after it are for that alone.
    """
    if align and figure is None:
        raise ZooError("--align is for --figure. Aligned scores are columns, such as aligned.abs_rel.")
    groups, sweeps = gather(map(user_path, [runs] if isinstance(runs, str | Path) else runs))
    finished = [run for group in groups for run in group.runs]
    if not finished:
        failures = [f"{g.name}, seed {seed} failed: {why}" for g in groups for seed, why in g.failed.items()]
        raise ZooError("\n".join(["none of these runs has finished", *failures[:5]]))
    known = list(dict.fromkeys(test for run in finished for test in run.tests))
    if not known:
        raise ZooError("these runs have no test set, and so no scores")
    for test in tests:
        if test not in known:
            raise ZooError(unknown("test set", test, known))
    # A sweep's own choices give way where it was run on other data.
    lacking_tests = [] if tests else [t for s in sweeps for t in s["tests"] if t not in known]
    tests = list(dict.fromkeys(tests or [t for s in sweeps for t in s["tests"] if t in known] or known))
    scored = {key for run in finished for test in tests for key in flattened(run.tests.get(test, {}))}
    chosen = list(map(Column.parse, columns))
    for column in chosen:
        if column.key not in scored:
            raise ZooError(unknown("score", column.key, scored))
    named = [] if chosen else [column for sweep in sweeps for column in map(Column.parse, sweep["columns"])]
    chosen += [column for column in named if column.key in scored]
    lacking_columns = [column.key for column in named if column.key not in scored]
    papers = [sweep["published"] for sweep in sweeps if published and sweep["published"]]
    papers = [paper for index, paper in enumerate(papers) if paper not in papers[:index]]
    title = sweeps[0]["title"] if len(sweeps) == 1 else ""
    comparison = compare(groups, title, tests, list(dict.fromkeys(chosen)), papers, rank=rank)
    if lacking := dict.fromkeys(lacking_tests + lacking_columns):
        comparison.notes.append(f"The sweep also names {', '.join(lacking)}, which no run has scored.")
    if figure is not None:
        from zoo.tables.figure import draw

        root = user_path(data_root).resolve() if data_root else None
        draw(
            groups,
            tests,
            user_path(figure),
            align=align,
            root=root,
            device=device,
            plugins=[user_path(p) for p in plugins],
        )
    return comparison
