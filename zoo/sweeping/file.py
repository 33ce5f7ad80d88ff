"""Reading a sweep file into rows. Recipes are only found here; `plan` checks them."""

import itertools
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, StrictInt, TypeAdapter, ValidationError

from zoo.core.errors import Problem, RecipeError, Where, ZooError, unknown, user_path
from zoo.core.recipe.files import SHIPPED, as_tree, locate, merge
from zoo.core.yaml_file import Tree, read_yaml

SHIPPED_SWEEPS = SHIPPED.with_name("sweeps")
MAX_ROWS, MAX_SEEDS, MAX_FOLDER_NAME = 1000, 100, 60
SWEEP_KEYS = ["title", "recipe", "data", "with", "set", "grid", "rows", "seeds", "pretraining", "slurm"]
SWEEP_KEYS += ["columns", "tests", "published"]
ROW_KEYS = ["recipe", "set", "grid"]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]


@dataclass(frozen=True)
class Row:
    name: str
    where: Where
    recipes: list[Path]  # each is merged over those before it
    overrides: list[Tree]

    @property
    def folder(self) -> str:
        """It never starts with `_`, which is kept for the sweep's own folders, and holds no suffix."""
        words = re.sub(r"[^\w+-]+", "_", self.name.casefold()).strip("_-")
        short = words.encode()[:MAX_FOLDER_NAME].decode(errors="ignore")
        return words if short == words != "" else f"{short or 'row'}_{zlib.crc32(self.name.encode()):08x}"


@dataclass(frozen=True)
class Sweep:
    name: str
    rows: list[Row]
    data: Path | None  # replaces the data of each row's recipes, before `parts` are merged over them
    parts: list[Path]
    seeds: list[int]
    pretrain_once: bool
    slurm: dict[str, Any]
    table: dict[str, Any]  # what `zoo table` takes from the file: title, columns, tests and published


def shipped_sweeps() -> dict[str, Path]:
    files = sorted(
        SHIPPED_SWEEPS.glob("*.yaml"), key=lambda file: (file.stem.rstrip("0123456789"), len(file.stem), file)
    )
    return {file.stem: file for file in files}


def read_sweep(name: str | Path) -> Sweep:
    """Raises `RecipeError` with every problem of the file at once."""
    file = _locate(name, Path())
    reader = _Reader()
    sweep = reader.sweep(file.stem, _extended(file, ()))
    if reader.problems:
        raise RecipeError(reader.problems)
    return sweep


def _locate(name: str | Path, folder: Path) -> Path:
    path, shipped = folder / user_path(name), shipped_sweeps()
    for file in (path, Path(f"{path}.yaml")):
        if file.is_file():
            return file
    short = Path(name).as_posix().removeprefix("sweeps/").removesuffix(".yaml")
    if short not in shipped:
        raise ZooError(f"there is no file {path}, and {unknown('shipped sweep', short, shipped)}")
    return shipped[short]


def _extended(file: Path, chain: tuple[Path, ...]) -> Tree:
    tree = read_yaml(file)
    if "extends" not in tree:
        return tree
    try:
        if not isinstance(name := tree.pop("extends"), str):
            raise ZooError("expected the name or path of one sweep")
        if (parent := _locate(name, file.parent)).samefile(file):  # a user's file named like a shipped one
            parent = shipped_sweeps().get(name, parent)
        if parent.resolve() in (chain := (*chain, file.resolve())):
            raise ZooError(f"goes in a circle, back to {parent.name}")
    except ZooError as error:
        raise RecipeError([Problem(tree.where("extends"), "extends", str(error))]) from error
    return merge(_extended(parent, chain), tree)


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def sweep(self, name: str, top: Tree) -> Sweep:
        self.refuse_others(top, SWEEP_KEYS)
        rows = list(itertools.islice(self.rows(name, top), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            self.complain(top, "rows" if "rows" in top else "grid", f"a sweep has at most {MAX_ROWS:,} rows")
        folders: dict[str, Row] = {}
        for row in rows:
            if (first := folders.setdefault(row.folder, row)) is not row:
                message = f'would share the folder {row.folder} with "{first.name}". Rename one.'
                self.problems.append(Problem(row.where, row.name, message))
        pretraining = self.value(top, "pretraining", Literal["per_seed", "once"], "per_seed or once")
        table = {
            "title": self.value(top, "title", str, "text") or "",
            "columns": self.value(top, "columns", list[str], "a list of scores, such as [abs_rel, d1]") or [],
            "tests": self.value(top, "tests", list[str], "a list of test sets' names") or [],
            "published": self.published(self.mapping(top, "published")),
        }
        data = self.value(top, "data", str, "a data file's name or path")
        data_file = next(iter(self.located(top, "data", [data] if data else [])), None)
        parts, slurm = self.recipes(top, "with"), dict(self.mapping(top, "slurm"))
        return Sweep(name, rows, data_file, parts, self.seeds(top), pretraining == "once", slurm, table)

    def seeds(self, top: Tree) -> list[int]:
        expected = f"a count from 1 to {MAX_SEEDS}, or a list of that many seeds"
        count, listed = (
            Annotated[StrictInt, Field(ge=1, le=MAX_SEEDS)],
            Annotated[list[Seed], Field(min_length=1, max_length=MAX_SEEDS)],
        )
        seeds = self.value(top, "seeds", count | listed, expected) or 1
        return list(range(seeds) if isinstance(seeds, int) else dict.fromkeys(seeds))

    def rows(self, sweep: str, top: Tree) -> Iterator[Row]:
        default = self.recipes(top, "recipe")
        shared, axes = self.overrides(top), self.axes(top)
        if top.get("rows") is None:
            if top.get("recipe") is None:
                self.complain(
                    top, "rows", "a sweep needs `rows`, or a `recipe`. To train one recipe, use `zoo run`."
                )
            yield from _crossed(Row("" if axes else sweep, top.start, default, shared), axes)
            return
        if not (rows := self.mapping(top, "rows")) and isinstance(top["rows"], Tree):
            self.complain(top, "rows", "needs at least one row")
        for name, entry in rows.items():
            where = rows.where(name)
            entry = as_tree({"recipe": entry}, where) if isinstance(entry, str | list) else entry
            if not isinstance(entry, Tree):
                self.complain(rows, name, f"expected a recipe, or a mapping of {', '.join(ROW_KEYS)}")
                continue
            self.refuse_others(entry, ROW_KEYS)
            if entry.get("recipe") is None and top.get("recipe") is None:
                self.complain(rows, name, "needs a `recipe`, here or at the top of the file")
            recipes = self.recipes(entry, "recipe") or default
            yield from _crossed(
                Row(name, where, recipes, shared + self.overrides(entry)), axes | self.axes(entry)
            )

    def recipes(self, tree: Tree, key: str) -> list[Path]:
        names = self.value(
            tree,
            key,
            str | Annotated[list[str], Field(min_length=1)],
            "a recipe's name or path, or a list of them",
        )
        return self.located(tree, key, [names] if isinstance(names, str) else names or [])

    def located(self, tree: Tree, key: str, names: list[str]) -> list[Path]:
        files = []
        for name in names:
            try:
                files.append(locate(name, tree.where(key).file, data=key == "data"))
            except ZooError as error:
                self.complain(tree, key, str(error))
        return files

    def overrides(self, tree: Tree) -> list[Tree]:
        changes = self.mapping(tree, "set")
        return [self.override(changes, key, value) for key, value in changes.items()]

    def axes(self, tree: Tree) -> dict[str, list[tuple[str, Tree]]]:
        """For each key of the grid, its values as a label and an override."""
        grid, axes = self.mapping(tree, "grid"), {}
        for key, values in grid.items():
            if not isinstance(values, list) or not values:
                self.complain(grid, key, "expected a list of values to try, such as [1e-4, 3e-4]")
                continue
            last = key.rpartition(".")[2]
            label = last if sum(other.rpartition(".")[2] == last for other in grid) == 1 else key
            axes[key] = [
                (
                    f"{label}={v if isinstance(v, str) else json.dumps(v, default=str)}",
                    self.override(grid, key, v),
                )
                for v in values
            ]
        return axes

    def override(self, tree: Tree, key: str, value: Any) -> Tree:
        if key == "seed":
            self.complain(tree, key, "seeds are set by `seeds`, at the top of the file")
        for name in reversed(key.split(".")):
            value = as_tree({name: value}, tree.where(key))
        return value

    def published(self, tree: Tree) -> dict[str, Any] | None:
        if not tree:
            return None
        self.refuse_others(tree, ["source", "columns", "scores"])
        source = self.value(tree, "source", str, "the paper and table that are quoted", required=True)
        columns = self.value(
            tree, "columns", list[str], "a list of scores, such as [abs_rel, d1]", required=True
        )
        figures = Annotated[
            list[FiniteFloat | None], Field(min_length=len(columns or ()), max_length=len(columns or ()))
        ]
        scores: dict[str, dict[str, dict[str, float]]] = {}
        for test in (tests := self.mapping(tree, "scores")) if columns else ():
            for name in (rows := self.mapping(tests, test)):
                values = (
                    self.value(rows, name, figures, f"{len(columns)} numbers, one for each of `columns`")
                    or []
                )
                scores.setdefault(test, {})[name] = {
                    c: v for c, v in zip(columns, values, strict=False) if v is not None
                }
        return {"source": source, "scores": scores}

    def mapping(self, tree: Tree, key: str) -> Tree:
        if isinstance(value := tree.get(key), Tree):
            return value
        if value is not None:
            self.complain(tree, key, "expected lines of the form `key: value`")
        return Tree(tree.where(key))

    def value(self, tree: Tree, key: str, kind: Any, expected: str, *, required: bool = False) -> Any:
        try:
            return TypeAdapter(kind if required else kind | None).validate_python(tree.get(key))
        except ValidationError:
            self.complain(tree, key, f"expected {expected}")
            return None

    def refuse_others(self, tree: Tree, known: list[str]) -> None:
        for key in tree:
            if key not in known:
                self.complain(tree, key, unknown("key", key, known))

    def complain(self, tree: Tree, key: str, message: str) -> None:
        self.problems.append(Problem(tree.where(key), key, message))


def _crossed(row: Row, axes: dict[str, list[tuple[str, Tree]]]) -> Iterator[Row]:
    for point in itertools.product(*axes.values()):
        name = ", ".join(filter(None, [row.name, *(label for label, _ in point)]))
        yield Row(name, row.where, row.recipes, [*row.overrides, *(override for _, override in point)])
