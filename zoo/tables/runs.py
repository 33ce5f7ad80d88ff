"""Finding runs, and gathering those that differ only in their seed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zoo.core.errors import ZooError
from zoo.core.yaml_file import read_yaml
from zoo.sweeping.folder import (
    MANIFEST,
    WITHOUT_EFFECT,
    differences,
    failure,
    read_json,
    read_manifest,
    state,
)

_NOT_INPUTS = ("use", "copy_of")


@dataclass(frozen=True)
class Budget:
    steps: str
    size: str
    backbone: str


class FinishedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.metrics, self.about = read_json(folder / "metrics.json"), read_json(folder / "run.json")
        self.recipe = read_yaml(folder / "recipe.yaml")
        try:
            self.seed, self.tests = self.metrics["seed"], self.metrics["test"]
            self.seconds = self.metrics["training_seconds"]
            self.size: tuple[int, int] = tuple(self.recipe["data"]["size"])
            self.budget = Budget(self._steps(), "{1}x{0}".format(*self.size), self._backbone())
        except (KeyError, TypeError) as error:
            raise ZooError(f"{folder} is not a whole run folder: {error} is missing or damaged") from error

    @property
    def relative(self) -> bool:
        return self.metrics.get("scale") == "relative"

    @property
    def pretraining_seed(self) -> int:
        return self.about.get("pretraining_seed", self.seed)

    def _steps(self) -> str:
        """Those of the runs that gave the first weights count too."""
        steps, recipe, seen = self.metrics["steps"], self.recipe, set()
        while (init := recipe.get("init")) and init not in seen:
            seen.add(init)
            folder = Path(init).parent if Path(init).name == "model.safetensors" else Path(init)
            if state(folder) != "finished":
                return f"{steps:,} steps after {Path(init).name}"
            steps += read_json(folder / "metrics.json")["steps"]
            recipe = read_yaml(folder / "recipe.yaml")
        return f"{steps:,} steps"

    def _backbone(self) -> str:
        nets = self.recipe["nets"]
        return " + ".join(sorted(set(_first_nets(nets, self.recipe["predict"].partition(".")[0], ()))))


@dataclass
class Group:
    """A row of a table."""

    name: str
    origin: Path
    runs: list[FinishedRun] = field(default_factory=list)
    failed: dict[int, str] = field(default_factory=dict)  # messages by seed
    unfinished: list[int] = field(default_factory=list)

    def add(self, folder: Path, seed: int) -> None:
        if state(folder) == "finished":
            self.runs.append(FinishedRun(folder))
        elif (message := failure(folder)) is not None:
            self.failed[seed] = message
        else:
            self.unfinished.append(seed)


def gather(folders: Iterable[Path]) -> tuple[list[Group], list[dict[str, Any]]]:
    """The rows in these run and sweep folders, and the sweeps' manifests."""
    groups: list[Group] = []
    loose: list[Group] = []
    manifests = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if (folder / MANIFEST).is_file():
            manifests.append(read_manifest(folder))
            groups += _rows(folder, manifests[-1])
        elif state(folder) == "new":
            raise ZooError(
                f"{folder} is neither a run's folder nor a sweep's"
                if folder.exists()
                else f"there is no folder {folder}"
            )
        elif not any(_joins(group, folder) for group in loose):
            about = read_json(folder / "run.json") if (folder / "run.json").exists() else {}
            loose.append(Group(about.get("recipe", folder.parent.name), folder))
            loose[-1].add(folder, about.get("seed", 0))
            groups.append(loose[-1])
    for name in {group.name for group in groups}:
        _tell_apart([group for group in groups if group.name == name])
    return groups, manifests


def _tell_apart(namesakes: Sequence[Group]) -> None:
    """Add as little of the end of their folders' paths as makes the names differ."""
    paths = [group.origin.resolve().parts for group in namesakes]
    if len(paths) > 1:
        lengths = range(1, max(map(len, paths)))
        length = next((n for n in lengths if len({path[-n:] for path in paths}) == len(paths)), 1)
        for group, path in zip(namesakes, paths, strict=True):
            group.name += f" ({'/'.join(path[-length:])})"


def _rows(folder: Path, manifest: Mapping[str, Any]) -> Iterator[Group]:
    for row in manifest["rows"]:
        group = Group(row["name"], folder)
        for run in row["runs"]:
            group.add(folder / run["folder"], run["seed"])
        yield group


def _joins(group: Group, folder: Path) -> bool:
    """Add a run to a group if it is another seed of the same recipe."""
    if not all((run / "recipe.yaml").exists() for run in (group.origin, folder)):
        return False
    first, recipe = (read_yaml(run / "recipe.yaml") for run in (group.origin, folder))
    seeds = [*(run.seed for run in group.runs), *group.failed, *group.unfinished]
    if set(differences(first, recipe)) - {"seed", *WITHOUT_EFFECT} or recipe.get("seed", 0) in seeds:
        return False
    group.add(folder, recipe.get("seed", 0))
    return True


def _first_nets(nets: Mapping[str, Any], name: str, path: tuple[str, ...]) -> Iterator[str]:
    """What the nets that read the picture itself are, on the way to the net `name`."""
    entry = nets[name]
    values = [
        v
        for key, value in entry.items()
        if key not in _NOT_INPUTS
        for v in (value if isinstance(value, list) else [value])
    ]
    inputs = {v.partition(".")[0] for v in values if isinstance(v, str)} & nets.keys() - {name, *path}
    for earlier in inputs:
        yield from _first_nets(nets, earlier, (*path, name))
    if not inputs:
        width = f" of width {entry['width']}" if "width" in entry else ""
        start = "" if entry.get("pretrained", True) else " from scratch"
        yield f"{entry.get('model', entry['use'])}{width}{start}"
