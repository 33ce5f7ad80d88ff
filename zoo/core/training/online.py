"""A stage that learns from each test video while that video is scored."""

import copy
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch
from torch import nn

from zoo.core.checked import Checked
from zoo.core.data.feed import Batches, Feed, to_device
from zoo.core.data.store import Store
from zoo.core.errors import ZooError
from zoo.core.recipe.spec import Stage
from zoo.core.training.data import RunData
from zoo.core.training.meter import Meter
from zoo.core.training.randomness import seed_everything
from zoo.core.training.team import Team
from zoo.core.training.updater import Updater, build_step


class Online:
    """`stores` has the test sets that offer what the stage needs. The others are scored as usual."""

    def __init__(self, checked: Checked, stage: Stage, data: RunData, device: torch.device) -> None:
        self.checked, self.stage, self.data, self.stream = checked, stage, data, stage.online or ""
        self.feed = Feed(data.supplies[stage.name], (checked.recipe.seed, len(checked.recipe.stages)), device)
        need = checked.plans[stage.name].needs[self.stream]
        self.stores: dict[str, Store] = {}
        reasons = []
        for name, test in data.tests.items():
            try:
                self.stores[name] = Store(test.data, need.loaded, need.offsets)
            except ZooError as error:
                reasons.append(str(error))
        if not self.stores:
            raise ZooError(
                "\n".join([f"stage {stage.name} learns online, but no test set allows it.", *reasons])
            )
        for reason in reasons:
            checked.plugins.notice(f"{reason} It is scored without stage {stage.name}.")

    def parts(self, name: str, nets: nn.ModuleDict) -> Iterator[np.ndarray]:
        """A test set's frames one by one. Each is learnt from only after it has been scored."""
        store, samples = self.stores[name], self.data.tests[name].store.samples
        store.open(self.checked.plugins)
        rows, start = (
            {sample: row for row, sample in enumerate(store.samples)},
            copy.deepcopy(nets.state_dict()),
        )
        seed_everything(self.checked.recipe.seed)
        meter, done = Meter(1, Team(self.feed.device)), 0
        for _, group in groupby(range(len(samples)), key=lambda index: samples[index][0]):
            video, updater = list(group), None
            for place, index in enumerate(video):
                yield np.array([index])
                if samples[index] not in rows or index == video[-1]:
                    continue
                batches = self._batches(store, rows[samples[index]], done)
                updater = updater or self._updater(nets, batches)
                updater.train_mode()
                meter.add(*updater([batches], place, len(video)))
                done += 1
                meter.read(done)  # names a term that is not finite
                nets.eval()
            nets.load_state_dict(start)

    def _updater(self, nets: nn.ModuleDict, example: Batches) -> Updater:
        step = build_step(self.checked, self.stage, dict(nets), self.feed.device)
        return Updater(self.checked, self.stage, step, dict(nets), example)

    def _batches(self, store: Store, row: int, done: int) -> Batches:
        batches = self.feed.gather(done) | {self.stream: store.gather(np.array([row]))}
        return {name: to_device(loaded, self.feed.device) for name, loaded in batches.items()}
