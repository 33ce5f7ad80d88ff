"""Time a recipe's last stage on made-up batches: the fast path beside plain PyTorch, in one run.

    python benchmarks/step.py crossadapt_1to3 [KEY=VALUE ...]

The step is augmentation, forward, backward and the optimiser. Plain is fp32 and eager.
"""

import statistics
import sys
import time

import torch

from zoo.core.checked import check_recipe
from zoo.core.graph.dry_run import blank_batches
from zoo.core.hardware import choose_device, describe_device, keep_freed_memory
from zoo.core.recipe.files import parse_overrides
from zoo.core.training.compiled import CompiledStep
from zoo.core.training.optimizers import Optimizers
from zoo.core.training.stage import build_step
from zoo.core.training.weights import build_nets


def milliseconds(recipe: str, overrides: list[str], device: torch.device, *, fast: bool) -> float:
    checked = check_recipe(recipe, parse_overrides(overrides))
    stage = checked.recipe.stages[-1]
    step = build_step(checked, stage, build_nets(checked, device), device)
    optimizers, batches = Optimizers(stage, step), blank_batches(step.plan, checked.recipe.data.size, device)
    forward = CompiledStep(step, print) if fast else step
    groups = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(5):
            forward(batches)[0].backward()
            optimizers.step(0, 1)
        step.progress.item()  # waits for the device
        groups.append((time.perf_counter() - start) / 5)
    return 1000 * statistics.median(groups[1:])


if __name__ == "__main__":
    name, *changes = sys.argv[1:]
    chosen = choose_device()
    torch.backends.cudnn.benchmark = True
    plain = milliseconds(name, [*changes, "precision=fp32"], chosen, fast=False)
    keep_freed_memory()
    quick = milliseconds(name, changes, chosen, fast=True)
    print(f"{describe_device(chosen)}: plain {plain:.1f} ms, fast {quick:.1f} ms, {plain / quick:.2f}x")
