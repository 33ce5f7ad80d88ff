"""All the data of one run: found and vetted first, so that nothing is decoded for a run that cannot start."""

import math
from functools import cached_property

from torch import Tensor

from zoo.core.camera import Camera
from zoo.core.checked import Checked
from zoo.core.data.dataset import DataContext
from zoo.core.data.feed import Supply
from zoo.core.data.located import locate_all
from zoo.core.data.overlap import shared_frames
from zoo.core.data.store import Store
from zoo.core.errors import ZooError
from zoo.core.graph.plan import Need
from zoo.core.recipe.spec import SOURCE, Stage, StreamSpec
from zoo.core.scoring.evaluate import TestSet
from zoo.core.training.selection import Selection

ADVICE = "Name the folder that holds the data with --data-root or $ZOO_DATA, or add --demo to run without it."


class RunData:
    def __init__(self, checked: Checked) -> None:
        self.recipe, self.plugins = checked.recipe, checked.plugins
        data, plans = self.recipe.data, checked.plans
        loaded = {
            stage.name: {s: stage.streams[s] for s in plans[stage.name].loaded if s != stage.online}
            for stage in self.recipe.stages
        }
        used = {name for streams in loaded.values() for spec in streams.values() for name in data.names(spec)}
        used |= set(data.targets) if any(stage.select for stage in self.recipe.stages) else set()
        specs = {name: spec for name, spec in data.training.items() if name in used}
        specs |= {f"test {name}": spec for name, spec in data.test.items()}
        self.located = locate_all(specs, DataContext(data.root, data.size), ADVICE)
        self._stores: dict[tuple, Store] = {}
        self.supplies = {
            stage: {name: self._supply(spec, plans[stage].needs[name]) for name, spec in streams.items()}
            for stage, streams in loaded.items()
        }
        self.trained_on = list(self._stores.values())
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

    def gives_metres(self, starts_metric: bool) -> bool:
        """Views from the air come out several times too near without labels or poses of their own."""
        aerial = [store for store in self.trained_on if store.data.from_the_air]
        measured = any(store.with_labels or "motion" in store.fields for store in aerial or self.trained_on)
        return measured or (starts_metric and not aerial)

    @cached_property
    def seen_tests(self) -> dict[str, str]:
        """For each test set with frames that training reads too, a sentence that says so."""
        stores = self._stores.values()
        found = ((name, shared_frames(test.store, stores)) for name, test in self.tests.items())
        return {name: message for name, message in found if message}

    def refuse_seen_tests(self) -> None:
        """For a new run. One that is resumed is only marked, so that it is never lost."""
        if self.seen_tests and not self.recipe.sees_test_frames:
            advice = "Its scores would flatter the model. If that is meant, set `sees_test_frames: true`."
            raise ZooError(f"{'; '.join(self.seen_tests.values())}. {advice}")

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

    def _supply(self, stream: StreamSpec, need: Need) -> Supply:
        names = self.recipe.data.names(stream)
        return Supply([self._store(name, need.loaded, need.offsets) for name in names], stream.batch or 1)

    def _store(self, name: str, fields: set[str], offsets: list[int]) -> Store:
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
