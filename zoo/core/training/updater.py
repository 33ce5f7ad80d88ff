"""One update of the weights: forward and backward on each batch, the optimisers, and what follows them."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from zoo.core.checked import Checked
from zoo.core.data.feed import Batches
from zoo.core.errors import ZooError
from zoo.core.graph.per_target import PerTarget, build_for_targets
from zoo.core.graph.step import Step, build_module
from zoo.core.hardware import repays_compiling, training_layout, uses_bf16
from zoo.core.interfaces import Setup
from zoo.core.recipe.spec import Stage
from zoo.core.scoring.predictor import place
from zoo.core.training.batchnorm import batchnorms
from zoo.core.training.compiled import CompiledStep, Forward
from zoo.core.training.optimizers import Optimizers
from zoo.core.training.replayed import ReplayedPasses, Terms
from zoo.core.training.team import Team
from zoo.core.training.weights import followers


def build_step(checked: Checked, stage: Stage, nets: Mapping[str, nn.Module], device: torch.device) -> Step:
    """The stage's step, with new losses and augmentations around the given nets."""
    plan, bf16 = checked.plans[stage.name], uses_bf16(stage.precision, device)
    step = Step(plan, checked.recipe.nets, nets, bf16=bf16)
    step.loss_specs, step.memory_format = stage.losses, training_layout(device, bf16=bf16)
    for name, loss in stage.losses.items():
        setup = replace(checked.findings.loss_setups[stage.name][name], bf16=bf16)
        step.losses[name] = build_for_targets(loss, setup, checked.recipe)
        getattr(step.losses[name], "load_pretrained", lambda: None)()
    for name in plan.needs:
        modules = [build_module(use, Setup(checked.recipe.data.size)) for use in stage.streams[name].augment]
        step.augmentations[name] = nn.Sequential(*modules)
    place(step, device, step.memory_format)
    return step


class Updater:
    """`example` is any batch; lazy layers take their shapes from it."""

    def __init__(
        self, checked: Checked, stage: Stage, step: Step, nets: Mapping[str, nn.Module], example: Batches
    ) -> None:
        self.checked, self.stage, self.step = checked, stage, step
        self.forward: Forward = step
        self.replayed: ReplayedPasses | None = None
        self.copies = [module for module in step.modules() if isinstance(module, PerTarget)]
        self.train_mode()
        if any(map(nn.parameter.is_lazy, step.parameters())):
            for index in range(len(checked.recipe.data.targets) if self.copies else 1):
                self._take_turn(index)
                step(example)
            place(step, step.progress.device, step.memory_format)
        self.optimizers = Optimizers(stage, step)
        self.after = [update for module in step.modules() if (update := getattr(module, "after_step", None))]
        self.after += followers(checked.recipe, nets, step.plan.nets)

    def speed_up(self, steps: int, batches_per_step: int = 1, processes: int = 1) -> None:
        """Compile or record the step, as far as the recipe allows it and `steps` repay it."""
        setting, device = self.checked.recipe.compile, self.step.progress.device
        # A replayed graph writes its gradients to the same memory each time, so they cannot be summed.
        single, notice = batches_per_step == 1, self.checked.plugins.notice
        # The extra pass of `log_gradients` could not use a recording's memory, and would need as much again.
        alone = single and processes == 1 and not self.checked.recipe.log_gradients
        if repays_compiling(setting, device, steps):
            whole = not self.checked.findings.habits(self.stage.name)
            graphs = max(map(len, self.copies), default=1)
            self.forward = CompiledStep(self.step, notice, whole=whole, replay=single, graphs=graphs)
        elif setting == "replay" and device.type == "cuda" and alone and self.is_repeatable():
            self.replayed = ReplayedPasses(self.step, partial(_passes, self.step), notice)

    def is_repeatable(self) -> bool:
        """Unlike the compiler, a recording cannot tell that a plugin counts or draws numbers in Python."""
        optimizers = (spec.use.component for spec in self.optimizers.specs.values())
        unknown = any(stage == self.stage.name for stage, _ in self.checked.findings.bridged)
        return not unknown and all(optimizer.is_built_in for optimizer in optimizers)

    def share(self, team: Team) -> None:
        """Start from the first process's weights, and average gradients over the team from now on."""
        if team.size > 1:
            idle = bool(self.copies) or self.stage.name in self.checked.findings.partly_trained
            self.forward = DistributedDataParallel(_Run(self.step, self.forward), find_unused_parameters=idle)

    def train_mode(self) -> None:
        # Never a frozen net, even briefly: some would drop cached tensors that a CUDA graph still reads.
        self.step.losses.train()
        self.step.augmentations.train()
        for name, net in self.step.nets.items():
            net.train(not self.checked.recipe.nets[name].frozen)
        for layer in batchnorms(self.step.nets.values()) if self.stage.batchnorm == "frozen" else ():
            layer.eval()

    def __call__(self, shards: Sequence[Batches], index: int, steps: int) -> Terms:
        """Take step `index` of `steps`. Returns the terms' names, and their values on the device."""
        self.step.progress.fill_(index / steps)
        self._take_turn(index)
        rows, unshared = [], getattr(self.forward, "no_sync", nullcontext)
        passes = self.replayed or partial(_passes, self.forward, count=len(shards))
        try:
            for batches in shards:
                with nullcontext() if batches is shards[-1] else unshared():
                    names, values = passes(batches)
                    rows.append(values)
            self.rate = self.optimizers.step(index, steps)
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, torch.OutOfMemoryError | MemoryError) or "DefaultCPUAllocator" in str(error):
                raise ZooError(self._advice_on_memory()) from error
            raise
        with torch.no_grad():
            for update in self.after:
                update()
        return names, torch.stack(rows).mean(0) if len(rows) > 1 else rows[0]

    def _take_turn(self, index: int) -> None:
        for copies in self.copies:
            copies.turn = index % len(copies)

    def _advice_on_memory(self) -> str:
        stage, prefix = self.stage, self.stage.origin.key + "." * bool(self.stage.origin.key)
        batches = (f"{prefix}streams.{s}.batch (now {stage.streams[s].batch})" for s in self.step.plan.loaded)
        return (
            f"the step ran out of memory. Halve {' and '.join(batches)}, and set "
            f"{prefix}accumulate={2 * stage.accumulate} to keep the samples in an update. Or lower data.size."
        )


def _passes(forward: Forward, batches: Batches, count: int = 1) -> Terms:
    """Forward and backward on one of a step's `count` batches."""
    total, terms = forward(batches)
    values = torch.stack([*terms.values(), total.detach()])
    (total / count if count > 1 else total).backward()
    return [*terms, "loss"], values


class _Run(nn.Module):
    """What DDP wraps: the step's parameters, and whichever form of the step is to be run."""

    def __init__(self, step: Step, form: Forward) -> None:
        super().__init__()
        self.step, self.form = step, partial(form)  # so that it is not taken for a second submodule

    def forward(self, batches: Batches) -> tuple[Tensor, dict[str, Tensor]]:
        return self.form(batches)
