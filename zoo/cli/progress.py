"""Progress on standard error: a live display on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from zoo.core.hooks import hookimpl

if TYPE_CHECKING:
    from rich.live import Live

SECONDS_BETWEEN_LINES = 15


class PlainDisplay:
    def __init__(self) -> None:
        self.task, self.first, self.done, self.total = "", 0, 0, 0
        self.started = self.printed = time.monotonic()

    @hookimpl
    def zoo_notice(self, message: str) -> None:
        self.write(message)

    @hookimpl
    def zoo_progress(self, task: str, done: int, total: int) -> None:
        if task != self.task or done < self.done:
            self.task, self.first, self.started = task, done, time.monotonic()
        self.done, self.total = done, total
        self.advance()

    @hookimpl
    def zoo_log(self, record: Mapping[str, Any]) -> None:
        self.write(f"{self.status()}  {terms(record)}")

    def advance(self) -> None:
        if time.monotonic() - self.printed > SECONDS_BETWEEN_LINES:
            self.write(self.status())

    def write(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
        self.printed = time.monotonic()

    def status(self) -> str:
        count = f"{self.task} {self.done}/{self.total}"
        if not self.first < self.done < self.total:
            return count
        left = (time.monotonic() - self.started) * (self.total - self.done) / (self.done - self.first)
        return f"{count}, {timedelta(seconds=round(left))} left"


class LiveDisplay(PlainDisplay):
    live: "Live"
    record: Mapping[str, Any] | None = None

    @hookimpl
    def zoo_log(self, record: Mapping[str, Any]) -> None:
        self.record = record

    @hookimpl
    def zoo_stage_end(self, stage: str) -> None:
        self.write(f"Stage {stage} finished.  {terms(self.record) if self.record else ''}")
        self.record = None

    def advance(self) -> None:
        """The display redraws itself on a timer."""

    def write(self, line: str) -> None:
        self.live.console.print(line)

    def __rich__(self) -> Any:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        if not self.task:
            return "Preparing..."
        row = Table.grid(padding=(0, 2))
        row.add_row(ProgressBar(self.total, self.done, width=30), self.status())
        return Group(row, *([terms(self.record)] if self.record else []))


def terms(record: Mapping[str, Any]) -> str:
    hidden = ("step", "images_per_second", "lr")
    shown = {k: v for k, v in record.items() if isinstance(v, float) and k not in hidden and "." not in k}
    return "  ".join(
        [f"{record['images_per_second']:g} images/s", *(f"{k} {v:.4g}" for k, v in shown.items())]
    )


@contextmanager
def display() -> Iterator[PlainDisplay]:
    if not sys.stderr.isatty():
        yield PlainDisplay()
        return
    from rich.console import Console
    from rich.live import Live

    listener, console = LiveDisplay(), Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Live(listener, console=console, transient=True, refresh_per_second=2) as listener.live:
        yield listener
