"""The run folder: its files' names and how they are written."""

import json
import platform
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, Self

import torch
from filelock import FileLock, Timeout

from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.hardware import describe_device
from zoo.core.scoring.predictor import MODEL_FILE
from zoo.core.tensor_file import read_state, write_state

FORMAT = 1
CHECKPOINT = "zoo checkpoint"
CHECKPOINTS_KEPT = 2
LOCK = ".zoo-lock"
_LIBRARIES = ("depth-zoo", "torch", "timm", "numpy")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def choose(cls, out: Path | None, name: str) -> Self:
        """A folder that holds nothing yet. It is not made until `create`."""
        if out is None:
            stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
            names = (stem, *(f"{stem}-{number}" for number in range(2, 1000)))
            out = next(path for name in names if not (path := Path("runs", name)).exists())
        if out.exists() and not _is_unused(out):
            advice = (
                f", or continue it with `zoo run --resume {out}`" if (out / "recipe.yaml").exists() else ""
            )
            raise ZooError(f"{out} exists already and is never overwritten. Choose another --out{advice}.")
        return cls(out)

    @property
    def recipe(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def model(self) -> Path:
        return self.path / MODEL_FILE

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @property
    def before(self) -> Path:
        return self.path / "before.safetensors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Only one process writes a run. The system frees the lock however that process ends."""
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise ZooError(f"another process is writing to {self.path}. Stop it first, or wait.") from None
        except OSError as error:
            raise ZooError(f"cannot write a run in {self.path}: {error.strerror}") from error
        try:
            yield
        finally:
            lock.release()

    def create(self, recipe: str, about: Mapping[str, Any], device: torch.device) -> None:
        """Call it while `locked`. The recipe comes last, as it marks the folder as a run's."""
        self.choose(self.path, "")  # another run may have taken the folder while this one was preparing
        with _writing(self.path):
            (self.path / "checkpoints").mkdir(exist_ok=True)
        versions = {"python": platform.python_version()} | {
            name: metadata.version(name) for name in _LIBRARIES
        }
        self.write(
            "run.json", {"format": FORMAT, **about, "hardware": describe_device(device), "versions": versions}
        )
        self._replace(self.recipe, recipe)

    def read(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise ZooError(f"{self.path} is not a whole run folder: cannot read {name}") from error

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        self._replace(self.path / name, json.dumps(content, indent=2) + "\n")

    def append_log(self, record: Mapping[str, Any]) -> None:
        with _writing(self.log), self.log.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def records(self) -> list[dict[str, Any]]:
        lines = self.log.read_text(encoding="utf-8").splitlines(keepends=True) if self.log.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]  # a kill can cut the last line

    def rewind_log(self, step: int) -> None:
        """Forget the steps that a resumed run will take again."""
        self._replace(self.log, "".join(json.dumps(r) + "\n" for r in self.records() if r["step"] <= step))

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        files = (self.path / "checkpoints").glob("step-*.safetensors")
        numbered = {int(found[1]): file for file in files if (found := re.match(r"step-(\d+)", file.stem))}
        return [numbered[step] for step in sorted(numbered)]

    def save_checkpoint(self, step: int, state: dict[str, Any], ends: str | None = None) -> None:
        """A checkpoint that `ends` a stage is named after it, and is never pruned."""
        name = f"step-{step:08d}" + (f"-{ends}" if ends else "")
        write_state(self.path / "checkpoints" / f"{name}.safetensors", CHECKPOINT, FORMAT, state)
        for old in self.checkpoints()[:-CHECKPOINTS_KEPT]:
            if re.fullmatch(r"step-\d+", old.stem):
                old.unlink()

    def last_checkpoint(self, notice: Callable[[str], None] = warnings.warn) -> dict[str, Any] | None:
        """The newest that can be read. Damaged ones are set aside, or they would outrank the next ones."""
        for leftover in (self.path / "checkpoints").glob(".*"):  # from a kill in the middle of writing
            leftover.unlink()
        for file in reversed(self.checkpoints()):
            try:
                return read_state(file, CHECKPOINT, FORMAT)
            except UnreadableFile as error:
                aside = file.replace(file.with_suffix(".damaged"))
                notice(f"{error}. It is kept as {aside.name}, and the run goes on from before it.")
        return None

    @staticmethod
    def _replace(file: Path, text: str) -> None:
        partial = file.with_name(f".{file.name}.part")
        with _writing(file):
            partial.write_text(text, encoding="utf-8")
            partial.replace(file)


@contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ZooError(f"cannot write {file}: {error.strerror}. Earlier checkpoints are kept.") from error


def _is_unused(path: Path) -> bool:
    """Empty, or left by a run that was killed before it had written its recipe."""
    if not path.is_dir():
        return False
    names = {file.relative_to(path).as_posix() for file in islice(path.rglob("*"), 10)}
    opening = {LOCK, "checkpoints", "run.json", ".run.json.part", ".recipe.yaml.part"}
    return not names or (LOCK in names and names <= opening)
