"""How long a run is. For `--minutes`, a few steps and a few renders are timed on this machine."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

import torch

from zoo.adapting.recipe import Draft, Lengths
from zoo.adapting.targets import Target
from zoo.core.checked import Checked, check_recipe
from zoo.core.data.dataset import Clip, DataContext
from zoo.core.data.pictures import resize_picture
from zoo.core.data.reader import Reader
from zoo.core.errors import ZooError
from zoo.core.graph.dry_run import blank_batches
from zoo.core.hardware import convolutions, describe_device, keep_freed_memory, repays_compiling
from zoo.core.recipe.spec import SOURCE, Stage
from zoo.core.training.updater import Updater, build_step
from zoo.core.training.weights import build_nets

CPU_MINUTES = 30.0  # a GPU's default is the shipped length
FEWEST_STEPS = 100  # of all stages together
SOURCE_CLIPS = (100, 8000)
VIEWS_OF_A_CLIP = 3  # more clips than this asks for would hardly be seen
RENDERING_SHARE = 0.25  # of the budget, at most
# Allowances for what is not timed, in seconds: loading, checkpoints and the report; compiling a stage; and
# the metrics of one picture beside its passes through the nets.
FIXED, COMPILING, METRICS = 20.0, 90.0, 0.1
REBUILDING = 1.3  # the cache renders pictures and labels in separate passes, and builds each world for both
TIMED_STEPS = {"cpu": 3, "cuda": 10}


@dataclass(frozen=True)
class Costs:
    """In seconds."""

    step: Mapping[str, float]  # by stage
    clip: float
    other: float  # whatever does not depend on the lengths
    source_batch: int
    compiles: Callable[[int], bool] = lambda steps: False

    def seconds(self, lengths: Lengths) -> float:
        stages = (n * self.step[stage] + COMPILING * self.compiles(n) for stage, n in lengths.steps.items())
        return self.other + self.clip * lengths.clips + sum(stages)


def choose_lengths(
    draft: Draft, file: Path, minutes: float | None, device: torch.device, started: float | None
) -> tuple[Lengths, str]:
    """With a sentence that says so. Lengths among the overrides stand."""
    shipped = draft.shipped_steps()
    file.write_text(draft.text(Lengths(SOURCE_CLIPS[0], shipped), overridden=False), encoding="utf-8")
    checked = check_recipe(file, draft.overrides)
    _ = checked.findings
    stages = checked.recipe.stages
    steps = {stage.name: stage.schedule.steps or 1 for stage in stages}
    fixed = {
        name: n for name, n in steps.items() if _is_set(draft.overrides, "stages", name, "schedule", "steps")
    }
    own_clips = _is_set(draft.overrides, "data", "source", "clips")
    clips = checked.recipe.data.source.use.options["clips"] if own_clips else None
    if minutes is None and device.type == "cpu" and fixed != steps:
        minutes = CPU_MINUTES
    if minutes is None:
        lengths, timing = Lengths(clips or clips_for(steps, source_batch(checked)), steps), ""
    else:
        costs = measure(checked, draft.targets, device, time.monotonic() - started if started else 0)
        lengths = fit(minutes, costs, steps, fixed, clips)
        timing = f": about {math.ceil(costs.seconds(lengths) / 60)} minutes here ({describe_device(device)})"
    height, width = checked.recipe.data.size
    work = " and ".join(f"{count:,} steps to {stage}" for stage, count in lengths.steps.items())
    return lengths, f"{lengths.clips:,} rendered scenes at {width}x{height}, {work}{timing}."


def _is_set(overrides: Sequence[Any], *keys: str) -> bool:
    def inner(tree: Any, key: str) -> Any:
        return tree.get(key) if isinstance(tree, dict) else None

    return any(reduce(inner, keys, tree) is not None for tree in overrides)


def clips_for(steps: Mapping[str, int], source_batch: int, affordable: float = math.inf) -> int:
    wanted = sum(steps.values()) * source_batch / VIEWS_OF_A_CLIP
    return int(max(SOURCE_CLIPS[0], min(wanted, affordable, SOURCE_CLIPS[1])))


def fit(
    minutes: float,
    costs: Costs,
    shipped: Mapping[str, int],
    fixed: Mapping[str, int],
    clips: int | None = None,
) -> Lengths:
    """The longest run that fits, in the `shipped` ratio of steps. `fixed` and `clips` stand."""

    def lengths(total: int) -> Lengths:
        steps = {n: fixed.get(n) or round(total * own / sum(shipped.values())) for n, own in shipped.items()}
        affordable = RENDERING_SHARE * 60 * minutes / costs.clip
        return Lengths(clips or clips_for(steps, costs.source_batch, affordable), steps)

    if costs.seconds(lengths(FEWEST_STEPS)) > 60 * minutes:
        shortest = lengths(FEWEST_STEPS)
        needed = math.ceil(costs.seconds(shortest) / 60)
        raise ZooError(
            f"{minutes:g} minutes is too little on this machine: {sum(shortest.steps.values()):,} steps, "
            f"with rendering and scoring, take about {needed} min. Raise --minutes."
        )
    low, high = FEWEST_STEPS, 10**8
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if costs.seconds(lengths(middle)) <= 60 * minutes else (low, middle)
    return lengths(low)


def measure(checked: Checked, targets: Sequence[Target], device: torch.device, spent: float) -> Costs:
    """`spent` is the part of the budget that has gone before this call."""
    started, recipe = time.monotonic(), checked.recipe
    if device.type == "cpu":
        keep_freed_memory()
    nets = build_nets(checked, device)
    step = {stage.name: _time_step(checked, stage, nets, device) for stage in recipe.stages}
    context, threads = DataContext(recipe.data.root, recipe.data.size), torch.get_num_threads()
    source = recipe.data.source.use.build().find(context).clips
    with Reader(threads, SOURCE_CLIPS[1]) as reader:
        render = partial(_render, reader)
        _time_each(render, source[: threads + 1])  # starts the workers
        clip = REBUILDING * _time_each(render, source[-4 * threads :])
    frames = [
        (own, frame)
        for target in targets
        for own in (*target.train, *target.held_out)
        for frame in own.frames
    ]
    frame = _time_each(
        lambda f: resize_picture(next(f[0].images([f[1]])), context.size), frames[: 8 * threads]
    )
    tested = sum(
        len(c.samples) for spec in recipe.data.test.values() for c in spec.use.build().find(context).clips
    )
    first = recipe.stages[0]
    # Scoring is in fp32 and may run the nets twice, so a picture costs about what it does in training.
    picture = step[first.name] / sum(first.streams[s].batch or 1 for s in checked.plans[first.name].loaded)
    scoring = 2 * tested * (picture + METRICS)
    other = spent + time.monotonic() - started + FIXED + len(frames) * frame + scoring
    return Costs(
        step, clip, other, source_batch(checked), lambda n: repays_compiling(recipe.compile, device, n)
    )


def source_batch(checked: Checked) -> int:
    stream = checked.recipe.stages[0].streams.get(SOURCE)
    return (stream.batch or 1) if stream else 1


def _time_step(
    checked: Checked, stage: Stage, nets: Mapping[str, torch.nn.Module], device: torch.device
) -> float:
    step = build_step(checked, stage, nets, device)
    blanks = blank_batches(step.plan, checked.recipe.data.size, device)
    batches = {stream: dict(loaded) for stream, loaded in blanks.items()}
    update, count = Updater(checked, stage, step, nets, batches), TIMED_STEPS[device.type]
    if checked.recipe.compile == "replay":
        update.speed_up(count, stage.accumulate)

    def ends() -> Iterator[float]:
        for index in range(1 + count):  # the first step also tunes kernels and allocates
            update([batches], index, 1 + count)[1].cpu()
            yield time.monotonic()

    with convolutions(tf32=stage.precision != "fp32", tuned=True):
        return stage.accumulate * statistics.median(b - a for a, b in itertools.pairwise(ends()))


def _render(reader: Reader, clip: Clip) -> object:
    return [list(reader.read(clip, clip.frames, labels=labels)) for labels in (False, True)]


def _time_each(work: Callable, items: Sequence) -> float:
    """On as many threads as the cache will use."""
    work(items[0])
    started = time.monotonic()
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(work, items[1:]))
    return max(time.monotonic() - started, 1e-6) / max(1, len(items) - 1)
