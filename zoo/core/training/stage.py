"""The training loop. It knows no method."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from zoo.core.checked import Checked
from zoo.core.data.feed import Feed, Supply
from zoo.core.graph.plan import Call
from zoo.core.graph.step import Step, build_module
from zoo.core.hardware import repays_compiling, uses_bf16
from zoo.core.interfaces import Setup
from zoo.core.recipe.spec import SOURCE, Stage
from zoo.core.scoring.predictor import Predictor, place
from zoo.core.training.batchnorm import batchnorms, recalibrate
from zoo.core.training.compiled import CompiledStep, Forward
from zoo.core.training.meter import Meter, gradient_norms
from zoo.core.training.optimizers import Optimizers
from zoo.core.training.selection import Selection
from zoo.core.training.weights import followers


def build_step(checked: Checked, stage: Stage, nets: Mapping[str, nn.Module], device: torch.device) -> Step:
    """The stage's step, with new losses and augmentations around the given nets."""
    plan, bf16 = checked.plans[stage.name], uses_bf16(stage.precision, device)
    step = Step(plan, checked.recipe.nets, nets, bf16=bf16)
    step.loss_specs = stage.losses
    for name, loss in stage.losses.items():
        step.losses[name] = build_module(
            loss.use, replace(checked.findings.loss_setups[stage.name][name], bf16=bf16)
        )
        getattr(step.losses[name], "load_pretrained", lambda: None)()
    for name in plan.needs:
        modules = [build_module(use, Setup(checked.recipe.data.size)) for use in stage.streams[name].augment]
        step.augmentations[name] = nn.Sequential(*modules)
    place(step, device)
    return step


def count_steps(checked: Checked, stage: Stage, supplies: Mapping[str, Supply]) -> int:
    schedule = stage.schedule
    stream = schedule.of or (SOURCE if SOURCE in supplies else next(iter(supplies)))
    steps = schedule.steps or math.ceil((schedule.epochs or 0) * supplies[stream].steps_per_epoch)
    return min(steps, checked.recipe.max_steps or steps)


class StageTrainer:
    def __init__(
        self,
        checked: Checked,
        stage: Stage,
        step: Step,
        nets: nn.ModuleDict,
        feed: Feed,
        predictor: Predictor,
        selection: Selection | None,
    ) -> None:
        self.recipe, self.plugins, self.stage = checked.recipe, checked.plugins, stage
        self.step, self.feed, self.predictor, self.selection = step, feed, predictor, selection
        self.nets, self.is_one_graph = nets, not checked.findings.habits(stage.name)
        self.steps, self.done = count_steps(checked, stage, feed.supplies), 0
        self._train_mode()
        if any(map(nn.parameter.is_lazy, step.parameters())):  # lazy layers take their shapes from a batch
            step(next(feed.batches(range(1))))
            place(step, feed.device)
        self.optimizers = Optimizers(stage, step)

    def train(self, before: int, log: Callable[[dict[str, Any]], None], save: Callable[[], None]) -> None:
        """`before` is the number of steps in earlier stages."""
        step, recipe = self.step, self.recipe
        compiled = repays_compiling(recipe.compile, self.feed.device, self.steps - self.done)
        forward: Forward = (
            CompiledStep(step, self.plugins.notice, whole=self.is_one_graph) if compiled else step
        )
        updates = [update for module in step.modules() if (update := getattr(module, "after_step", None))]
        updates += followers(recipe, dict(self.nets), step.plan.nets)
        meter, saved = Meter(sum(supply.batch for supply in self.feed.supplies.values())), time.monotonic()
        for batches in self.feed.batches(range(self.done, self.steps)):
            step.progress.fill_(self.done / self.steps)
            total, terms = forward(batches)
            meter.add(total, terms)
            total.backward()
            rate = self.optimizers.step(self.done, self.steps)
            with torch.no_grad():
                for update in updates:
                    update()
            self.done += 1
            self.plugins.progress(f"Stage {self.stage.name}", self.done, self.steps)
            selecting = self.selection is not None and self.selection.is_due(self.done, self.steps)
            if self.done % recipe.log_every == 0 or self.done in (1, self.steps) or selecting:
                now = before + self.done
                record = {"step": now, "stage": self.stage.name, "lr": rate, **meter.read(now)}
                if recipe.log_gradients:
                    record["gradient"] = gradient_norms(step, batches)
                if selecting:
                    record["selection"] = self._consider(now)
                log(record)
                if self.done < self.steps and time.monotonic() - saved > 60 * recipe.checkpoint_minutes:
                    save()
                    saved = time.monotonic()
        if self.selection and self.selection.state["weights"]:
            self.nets.load_state_dict(self.selection.state["weights"])
            self.plugins.notice(f"Selected the weights of step {self.selection.state['step']}.")
        else:
            self._settle_batchnorm()

    def state_dict(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "losses": self.step.losses.state_dict(),
            "augmentations": self.step.augmentations.state_dict(),
            "optimizers": self.optimizers.state_dict(),
            "selection": self.selection and self.selection.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self.step.losses.load_state_dict(state["losses"])
        self.step.augmentations.load_state_dict(state["augmentations"])
        self.optimizers.load_state_dict(state["optimizers"])
        if self.selection:
            self.selection.state = state["selection"]

    def _consider(self, step: int) -> dict[str, Any]:
        assert self.selection
        self._settle_batchnorm()
        record = self.selection.consider(self.predictor.eval(), self.nets, step)
        self._train_mode()
        return record

    def _train_mode(self) -> None:
        self.step.train()
        for name, net in self.step.nets.items():
            net.train(not self.recipe.nets[name].frozen)
        for layer in batchnorms(self.step.nets.values()) if self.stage.batchnorm == "frozen" else ():
            layer.eval()

    def _settle_batchnorm(self) -> None:
        if self.stage.batchnorm != "joint":
            return
        plan, used = self.step.plan, self.predictor.step.nets
        calls = [call for call in plan.order if isinstance(call, Call) and call.net in used]
        seen = {plan.root(stream) for call in calls for stream in call.wiring}
        supplies = {name: supply for name, supply in self.feed.supplies.items() if name in seen}
        adapting = {layer for layer in batchnorms(self.step.nets.values()) if layer.training}
        layers = [layer for layer in batchnorms([self.predictor]) if layer in adapting]
        recalibrate(self.predictor, Feed(supplies, self.feed.seed, self.feed.device), layers)
