"""Timing a recipe."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from zoo.benchmarking.trial import Trial
from zoo.core.errors import ZooError, unknown, user_path
from zoo.core.hardware import choose_device, describe_device
from zoo.core.training.data import RunData

BASELINE = "the same recipe in fp32, eager and channels-first, with its frames decoded at every step"
STEPS = {"cpu": 10, "cuda": 200}


def bench(
    recipe: str | Path,
    overrides: Iterable[str] = (),
    *,
    demo: bool = False,
    data_root: str | Path | None = None,
    stage: str | None = None,
    steps: int | None = None,
    device: str = "auto",
    profile: str | Path | None = None,
    listeners: Iterable[object] = (),
) -> dict[str, Any]:
    """Time a stage's step end to end with a warm cache, beside the `baseline`. The default is the last stage.

    `profile` names a file for a Chrome trace of a few steps. Nothing is saved but the frame cache.
    """
    chosen, trace = choose_device(device), profile and user_path(profile)
    if trace and (trace.exists() or not trace.parent.is_dir()):
        raise ZooError(f"--profile needs a new file in a folder that exists, and {trace} is not one")
    if steps is not None and steps < 1:
        raise ZooError(f"steps must be at least 1, not {steps}")
    trial = Trial(str(recipe), list(overrides), demo, str(data_root) if data_root else None, device)
    checked = trial.checked()
    names = [own.name for own in checked.recipe.stages if not own.online]
    stage = stage or (names[-1] if names else "")
    if stage not in names:
        raise ZooError(unknown("stage to time named", stage, names))
    for listener in listeners:
        checked.plugins.listen(listener)
    _ = checked.findings
    data = RunData(checked)
    data.open()
    trial = replace(trial, stage=names.index(stage), steps=steps or STEPS[chosen.type])
    checked.plugins.progress("Timing", 0, 2)
    fast = _in_own_process(replace(trial, profile=str(trace) if trace else None))
    checked.plugins.progress("Timing", 1, 2)
    plain = _in_own_process(replace(trial, plain=True))
    stores = [store for supply in data.supplies[stage].values() for store in supply.stores]
    drawn = any(
        not store.data.clips[i].image_files(frame) for store in stores for i, frame in store.samples[:1]
    )
    return {
        "recipe": checked.recipe.name,
        "stage": stage,
        "size": checked.recipe.data.size,
        "hardware": describe_device(chosen),
        "steps": trial.steps,
        **fast,
        "baseline": {"is": BASELINE + ", or rendered, which costs more than files would" * drawn, **plain},
        "speedup": round(plain["step_ms"] / fast["step_ms"], 2),
    }


def _in_own_process(trial: Trial) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        arguments = [json.dumps(asdict(trial)), str(time.time()), str(result)]
        ended = subprocess.run(
            [sys.executable, "-m", Trial.__module__, *arguments], stdout=subprocess.DEVNULL
        )
        figures = json.loads(result.read_text()) if result.exists() else {}
    if "step_ms" not in figures:
        cause = (
            figures.get("error") or f"its process ended with {ended.returncode}; -9 is mostly lack of memory"
        )
        raise ZooError(f"the {'baseline' if trial.plain else 'benchmark'} failed: {cause}")
    return figures
