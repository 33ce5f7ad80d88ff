"""The pluggy hooks. None of them runs inside the training step."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from zoo.core.registry import Registry
    from zoo.core.scoring.evaluate import Evaluation
    from zoo.core.training.folder import RunFolder

hookspec = pluggy.HookspecMarker("zoo")
hookimpl = pluggy.HookimplMarker("zoo")


@hookspec
def zoo_register(registry: "Registry") -> None:
    """Add components to the registry."""


@hookspec
def zoo_notice(message: str) -> None:
    """Something that the user should know, in one line."""


@hookspec
def zoo_progress(task: str, done: int, total: int) -> None:
    """A long task has advanced: caching, a stage of training, or scoring."""


@hookspec
def zoo_log(run: "RunFolder", record: Mapping[str, Any]) -> None:
    """A line of log.jsonl: `step`, `stage`, `lr`, `images_per_second`, `loss` and each term."""


@hookspec
def zoo_stage_end(run: "RunFolder", stage: str) -> None:
    """A stage has finished and its checkpoint is written."""


@hookspec
def zoo_run_end(run: "RunFolder", evaluations: "Mapping[str, Evaluation]") -> None:
    """The model and metrics.json are written. `evaluations` has an entry for each test set."""
