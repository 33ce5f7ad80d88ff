"""All the data of one run: found and vetted first, so that nothing is decoded for a run that cannot start."""

import math

from torch import Tensor

from zoo.core.camera import Camera
from zoo.core.checked import Checked
from zoo.core.data.dataset import DataContext
from zoo.core.data.feed import Supply
from zoo.core.data.located import locate_all
from zoo.core.data.store import Store
from zoo.core.recipe.spec import SOURCE, Stage
from zoo.core.scoring.evaluate import TestSet
from zoo.core.training.selection import Selection

ADVICE = "Name the folder that holds the data with --data-root or $ZOO_DATA, or add --demo to run without it."


class RunData:
    def __init__(self, checked: Checked) -> None:
        self.recipe, self.plugins = checked.recipe, checked.plugins
        data, plans = self.recipe.data, checked.plans
        used = {
            n for plan in plans.values() for s in plan.loaded for n in data.names(plan.streams[s].data or "")
        }
        used |= set(data.targets) if any(stage.select for stage in self.recipe.stages) else set()
        specs = {name: spec for name, spec in data.training.items() if name in used}
        specs |= {f"test {name}": spec for name, spec in data.test.items()}
        self.located = locate_all(specs, DataContext(data.root, data.size), ADVICE)
        self._stores: dict[tuple, Store] = {}
        self.supplies = {
            stage: {
                stream: Supply(
                    [
                        self._store(name, plan.needs[stream].fields, plan.needs[stream].offsets)
                        for name in data.names(plan.streams[stream].data or "")
                    ],
                    plan.streams[stream].batch or 1,
                )
                for stream in plan.loaded
            }
            for stage, plan in plans.items()
        }
        self.labelled = [store for store in self._stores.values() if store.with_labels]
        self.source = next((store for store in self.labelled if store.data.name == SOURCE), None)
        self.selections = {stage.name: self._selection(stage) for stage in self.recipe.stages}
        scorers = [use.build() for use in self.recipe.metrics.values()]
        self.tests = {
            name: TestSet(self.located[f"test {name}"], scorers, self.plugins) for name in data.test
        }

    def open(self) -> None:
        for data in self.located.values():
            for note in data.notes:
                self.plugins.notice(f"{data.name}: {note}")
        for store in self._stores.values():
            store.open(self.plugins)
        for test in self.tests.values():
            test.open()

    def camera(self) -> Camera | None:
        """The camera that the training labels were seen through."""
        return self.labelled[-1].typical_camera()

    def references(self, test: TestSet) -> dict[str, Tensor]:
        """Mean depth maps that a model must beat to have learnt anything from its input."""
        if not test.labelled.intersection(test.store.samples):
            return {}
        own = Store(test.data, {"depth"}, ())
        own.open(self.plugins, also=test.store.pictures.rows)
        limit = test.protocol.max_depth
        maps = {"own_mean_map": own.mean_depth(limit)}
        if self.source:
            maps["source_mean_map"] = self.source.mean_depth(min(limit, self.source.max_depth or math.inf))
        return maps

    def _store(self, name: str, fields: set[str], offsets: list[int]) -> Store:
        fields = {"depth" if f == "valid" else f for f in fields} & {"depth", "intrinsics", "motion"}
        key = (name, frozenset(fields), tuple(offsets))
        if key not in self._stores:
            self._stores[key] = Store(self.located[name], fields, offsets, self.recipe.data.max_depth)
        return self._stores[key]

    def _selection(self, stage: Stage) -> Selection | None:
        if stage.select is None:
            return None
        targets = [self._store(name, set(), []) for name in self.recipe.data.targets]
        labels = [TestSet(store.data, [], self.plugins) for store in targets] if self.recipe.oracle else []
        return Selection(stage.select, targets, self.source, labels)
