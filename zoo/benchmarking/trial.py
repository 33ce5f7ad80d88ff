"""One side of a benchmark. It has a process to itself, so that its start-up and its memory are its own."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from zoo.benchmarking.plain import decoded_batches, make_plain
from zoo.core.checked import Checked, check_named
from zoo.core.data.feed import Batches
from zoo.core.errors import ZooError
from zoo.core.hardware import choose_device, keep_freed_memory
from zoo.core.training.meter import Meter
from zoo.core.training.run import Run
from zoo.core.training.stage import count_steps
from zoo.core.training.team import Team
from zoo.core.training.updater import Updater

WARM_UP = 3  # for each target: a CUDA graph is recorded on its third run
PROFILED_STEPS = 3


@dataclass(frozen=True)
class Trial:
    recipe: str
    overrides: list[str]
    demo: bool
    data_root: str | None
    device: str
    stage: int = 0
    steps: int = 1
    plain: bool = False
    profile: str | None = None

    def checked(self) -> Checked:
        kind = choose_device(self.device).type
        return check_named(self.recipe, self.overrides, kind if self.demo else None, self.data_root)

    def measure(self, launched: float) -> dict[str, Any]:
        device, checked = choose_device(self.device), self.checked()
        if self.plain:
            checked.recipe.stages[self.stage] = replace(checked.recipe.stages[self.stage], precision="fp32")
        elif device.type == "cpu":
            keep_freed_memory()
        torch.backends.cudnn.benchmark = True
        _ = checked.findings
        idle, team = _memory(device), Team(device)
        updater, feed = Run(checked, team, 1).updater(self.stage)
        length = count_steps(checked, updater.stage, feed.supplies, feed.shards)
        if self.plain:
            make_plain(updater.step)
        else:
            updater.speed_up(length, feed.shards)
        turns = len(checked.recipe.data.targets) if updater.copies or device.type == "cuda" else 1
        planned = range(WARM_UP * turns + self.steps + PROFILED_STEPS + 64)  # loading never winds down
        loop = _Loop(updater, decoded_batches(feed, planned) if self.plain else feed.batches(planned), team)
        loop.run(1)
        start_up = time.time() - launched
        if device.type == "cuda":  # tuning has borrowed whatever memory was free, and can do without
            torch.cuda.reset_peak_memory_stats(device)
        loop.run(WARM_UP * turns - 1)
        seconds, waited = loop.run(self.steps)
        images = feed.shards * sum(supply.batch for supply in feed.supplies.values())
        figures = {
            "step_ms": round(1000 * seconds / self.steps, 2),
            "images_per_second": round(images * self.steps / seconds, 1),
            "waiting_share": round(waited / seconds, 4),
            "peak_memory_gb": round((_memory(device) - idle) / 1e9, 3),
            "start_up_seconds": round(start_up, 1),
            "precision": "bf16" if updater.step.bf16 else "fp32",
            "compiled": updater.forward is not updater.step,
        }
        if self.profile:
            with torch.profiler.profile(record_shapes=True) as profiler:
                loop.run(PROFILED_STEPS)
            profiler.export_chrome_trace(self.profile)
        return figures


class _Loop:
    def __init__(self, updater: Updater, batches: Iterator[Batches], team: Team) -> None:
        self.updater, self.batches, self.meter, self.done = updater, batches, Meter(1, team), 0

    def run(self, steps: int) -> tuple[float, float]:
        """The seconds that these steps take, and those spent waiting for their batches."""
        start, waited = time.perf_counter(), 0.0
        for left in reversed(range(steps)):
            asked = time.perf_counter()
            shards = list(islice(self.batches, self.updater.stage.accumulate))
            waited += time.perf_counter() - asked
            self.meter.add(*self.updater(shards, self.done, self.done + 1))
            self.done += 1
            if not left or self.done % self.updater.checked.recipe.log_every == 0:
                self.meter.read(self.done)  # waits for the device
        return time.perf_counter() - start, waited


def _memory(device: torch.device) -> int:
    """The most bytes so far: those that torch has allocated on a GPU, or this process's resident ones."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    try:
        result = Trial(**json.loads(sys.argv[1])).measure(float(sys.argv[2]))
    except ZooError as error:
        result = {"error": str(error)}
    Path(sys.argv[3]).write_text(json.dumps(result))
