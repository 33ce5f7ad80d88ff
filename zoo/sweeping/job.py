"""One piece of a sweep's work, as plain data that can be sent to another process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zoo.sweeping import folder

BORROWED = "shared"  # ends the name of a checkpoint that was taken from a shared pretraining


@dataclass(frozen=True)
class Job:
    """A run, or a pretraining that runs share: a run that is stopped after its first stage."""

    label: str
    folder: Path
    log: Path
    recipe: dict[str, Any]  # resolved, so that editing a recipe does not change a sweep under way
    about: dict[str, Any]  # for run.json
    stop_after: str | None = None
    pretraining: "Job | None" = None
    pretrained_nets: list[str] = field(default_factory=list)

    def stage_end(self) -> Path | None:
        """The checkpoint that completes a pretraining."""
        return next(
            (self.folder / "checkpoints").glob(f"step-{'[0-9]' * 8}-{self.stop_after}.safetensors"), None
        )

    def own_checkpoints(self) -> list[Path]:
        files = (self.folder / "checkpoints").glob("step-*.safetensors")
        return [file for file in files if not file.stem.endswith(f".{BORROWED}")]

    def state(self) -> str:
        return "finished" if self.stop_after and self.stage_end() else folder.state(self.folder)
