"""With ZOO_TENSORBOARD=1, curves and final scores for TensorBoard, in the run's `tensorboard` folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zoo

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

    from zoo.core.training.folder import RunFolder

_open: dict[Path, tuple["SummaryWriter", int]] = {}  # each with the step that it last wrote


@zoo.hookimpl
def zoo_log(run: "RunFolder", record: Mapping[str, Any]) -> None:
    if not _wanted():
        return
    writer, written = _open.get(run.path, (None, 0))
    records: Sequence[Mapping[str, Any]] = [record]
    if writer is None or record["step"] <= written:
        # A new, resumed or shared start: log.jsonl replaces all that TensorBoard has seen of this run.
        _close(run)
        writer, records = _writer(run, purge_step=0), run.records()
    for entry in records:
        _write(writer, entry, entry["step"])
    _open[run.path] = writer, record["step"]


@zoo.hookimpl
def zoo_run_end(run: "RunFolder") -> None:
    if _wanted():
        metrics = run.read("metrics.json")
        writer = _open[run.path][0] if run.path in _open else _writer(run)
        _write(writer, {"test": metrics["test"]}, metrics["steps"])
        _open.pop(run.path, None)
        writer.close()


def _wanted() -> bool:
    return os.environ.get("ZOO_TENSORBOARD", "").lower() not in ("", "0", "false", "no", "off")


def _writer(run: "RunFolder", purge_step: int | None = None) -> "SummaryWriter":
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise zoo.ZooError(
            "ZOO_TENSORBOARD needs TensorBoard: pip install 'depth-zoo[tensorboard]'"
        ) from error
    return SummaryWriter(str(run.path / "tensorboard"), purge_step=purge_step)


def _close(run: "RunFolder") -> None:
    if run.path in _open:
        _open.pop(run.path)[0].close()


def _write(writer: "SummaryWriter", values: Mapping[str, Any], step: int) -> None:
    for tag, value in _scalars(values):
        writer.add_scalar(tag, value, step)
    writer.flush()


def _scalars(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, float):
            yield prefix + name, value
        elif isinstance(value, Mapping) and name != "data":
            yield from _scalars(value, f"{prefix}{name}/")
