"""The training loop. It knows no method."""

import math
import time
from collections.abc import Callable, Mapping
from itertools import batched
from typing import Any

from torch import nn

from zoo.core.checked import Checked
from zoo.core.data.feed import Feed, Supply
from zoo.core.graph.plan import Call
from zoo.core.recipe.spec import SOURCE, Stage
from zoo.core.scoring.predictor import Predictor
from zoo.core.training import collapse
from zoo.core.training.batchnorm import batchnorms, recalibrate
from zoo.core.training.meter import Meter, gradient_norms
from zoo.core.training.selection import Selection
from zoo.core.training.stopping import StopRequest
from zoo.core.training.team import Team
from zoo.core.training.updater import Updater


def count_steps(checked: Checked, stage: Stage, supplies: Mapping[str, Supply], shards: int = 1) -> int:
    """`shards` is the number of batches in a step, over all processes."""
    if stage.online:
        return 0
    schedule = stage.schedule
    stream = schedule.of or (SOURCE if SOURCE in supplies else next(iter(supplies)))
    steps = schedule.steps or math.ceil((schedule.epochs or 0) * supplies[stream].steps_per_epoch / shards)
    return min(steps, checked.recipe.max_steps or steps)


class StageTrainer:
    def __init__(
        self,
        updater: Updater,
        nets: nn.ModuleDict,
        feed: Feed,
        predictor: Predictor,
        selection: Selection | None,
        team: Team,
    ) -> None:
        self.updater, self.nets, self.feed, self.predictor = updater, nets, feed, predictor
        self.stage, self.step, self.selection, self.team = updater.stage, updater.step, selection, team
        self.recipe, self.plugins = updater.checked.recipe, updater.checked.plugins
        self.steps, self.done = count_steps(updater.checked, self.stage, feed.supplies, feed.shards), 0

    def train(
        self, before: int, log: Callable[[dict[str, Any]], None], save: Callable[[], None], stop: StopRequest
    ) -> None:
        """To the stage's end, or until a signal. `before` is the number of steps in earlier stages."""
        recipe, feed = self.recipe, self.feed
        self.updater.speed_up(self.steps - self.done, len(feed.own), self.team.size)
        self.updater.share(self.team)
        meter = Meter(feed.shards * sum(supply.batch for supply in feed.supplies.values()), self.team)
        coming, saved = feed.batches(range(self.done, self.steps)), time.monotonic()
        for shards in batched(coming, len(feed.own)):
            meter.add(*self.updater(shards, self.done, self.steps))
            self.done += 1
            self.plugins.progress(f"Stage {self.stage.name}", self.done, self.steps)
            if self.team.is_first and collapse.is_due(self.done):
                self._look_for_collapse(before + self.done)
            overdue = time.monotonic() - saved > 60 * recipe.checkpoint_minutes
            signal, overdue_anywhere = self.team.greatest(stop.signal, overdue)
            selecting = self.selection is not None and self.selection.is_due(self.done, self.steps)
            if (
                self.done % recipe.log_every
                and self.done not in (1, self.steps)
                and not (selecting or signal)
            ):
                continue
            now = before + self.done
            record = {"step": now, "stage": self.stage.name, "lr": self.updater.rate, **meter.read(now)}
            if self.team.is_first:
                if recipe.log_gradients:
                    record["gradient"] = gradient_norms(self.step, shards[-1])
                if selecting:
                    record["selection"] = self._consider(now)
                log(record)
            if signal and self.done < self.steps:
                return
            if overdue_anywhere and self.done < self.steps:
                save()
                saved = time.monotonic()
        if self.selection and self.selection.state["weights"]:
            self.nets.load_state_dict(self.selection.state["weights"])
            self.plugins.notice(f"Selected the weights of step {self.selection.state['step']}.")
        elif self.team.is_first:
            self._settle_batchnorm()

    def state_dict(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "losses": self.step.losses.state_dict(),
            "augmentations": self.step.augmentations.state_dict(),
            "optimizers": self.updater.optimizers.state_dict(),
            "selection": self.selection and self.selection.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.done = state["done"]
        self.step.losses.load_state_dict(state["losses"])
        self.step.augmentations.load_state_dict(state["augmentations"])
        self.updater.optimizers.load_state_dict(state["optimizers"])
        if self.selection:
            self.selection.state = state["selection"]

    def _consider(self, step: int) -> dict[str, Any]:
        assert self.selection
        self._settle_batchnorm()
        record = self.selection.consider(self.predictor.eval(), self.nets, step)
        self.updater.train_mode()
        return record

    def _look_for_collapse(self, step: int) -> None:
        if not all(name in self.step.nets for name in self.predictor.step.nets):
            return  # this stage trains other nets than those that predict
        stores = [store for supply in self.feed.supplies.values() for store in supply.stores]
        if flat := collapse.flat_on(self.predictor.eval(), stores):
            self.plugins.notice(collapse.describe(flat, f"by step {step}"))
        self.updater.train_mode()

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
