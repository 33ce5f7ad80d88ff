"""The run folder: its files' names and how they are written."""

import json
import platform
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import torch

from zoo.core.errors import ZooError
from zoo.core.hardware import describe_device
from zoo.core.scoring.predictor import MODEL_FILE
from zoo.core.tensor_file import read_state, write_state

FORMAT = 1
CHECKPOINT = "zoo checkpoint"
CHECKPOINTS_KEPT = 2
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
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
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

    def create(self, recipe: str, about: Mapping[str, Any], device: torch.device) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self.recipe.open("x", encoding="utf-8") as file:  # of two runs that race, one fails here
                file.write(recipe)
            (self.path / "checkpoints").mkdir()
        except OSError as error:
            raise ZooError(f"cannot start a run in {self.path}: {error.strerror}") from error
        versions = {"python": platform.python_version()} | {
            name: metadata.version(name) for name in _LIBRARIES
        }
        self.write(
            "run.json", {"format": FORMAT, **about, "hardware": describe_device(device), "versions": versions}
        )

    def read(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise ZooError(f"{self.path} is not a whole run folder: cannot read {name}") from error

    def write(self, name: str, content: Mapping[str, Any]) -> None:
        self._replace(self.path / name, json.dumps(content, indent=2) + "\n")

    def append_log(self, record: Mapping[str, Any]) -> None:
        with self.log.open("a", encoding="utf-8") as file:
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

    def last_checkpoint(self) -> dict[str, Any] | None:
        files = self.checkpoints()
        return read_state(files[-1], CHECKPOINT, FORMAT) if files else None

    @staticmethod
    def _replace(file: Path, text: str) -> None:
        partial = file.with_name(f".{file.name}.part")
        partial.write_text(text, encoding="utf-8")
        partial.replace(file)
