"""Checking a merged tree, section by section, into a `Recipe`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.core.errors import RecipeError, ZooError, describe, unknown, user_path
from zoo.core.recipe.entries import Checker, own_keys
from zoo.core.recipe.files import as_tree, merge
from zoo.core.recipe.spec import (
    SOURCE,
    TARGETS,
    DatasetSpec,
    DataSpec,
    LossSpec,
    NetSpec,
    OptimizerSpec,
    Origin,
    Recipe,
    ScheduleSpec,
    SelectSpec,
    Stage,
    StreamSpec,
    Use,
)
from zoo.core.registry import NET_KINDS, Registry
from zoo.core.yaml_file import Tree

STAGE_KEYS = ("streams", "losses", "optimizer", "schedule", "select", *own_keys(Stage))
FIELDS = (
    "image",
    "plain",
    "depth",
    "valid",
    "visible",
    "warp",
    "intrinsics",
    "motion",
    "offsets",
    "depth_factor",
)
LOG_KEYS = ("step", "stage", "lr", "loss", "images_per_second", "gradient", "selection")
ONLY_STAGE = "train"
DEFAULT_METRIC = "depth_errors"


class RecipeChecker(Checker):
    """With `demo`, each data set is replaced by its stand-in.

    Entries with problems are left out of the result and listed in `failed`, so that the rest can still
    be planned, and a path to a failed entry is not blamed again.
    """

    def __init__(self, registry: Registry, root: Path | None = None, *, demo: bool = False) -> None:
        super().__init__(registry, root)
        self.demo = demo
        self.failed: set[str] = set()

    def recipe(self, name: str, tree: Tree) -> Recipe:
        top = Origin(tree, "")
        data = self.data(self.section(top, "data", required=True))
        keys = self.keys(top, Recipe, ["data", "nets", "stages", "metrics", "demo", *STAGE_KEYS])
        nets = self.nets(top)
        stages = [self._stage(name, origin) for name, origin in self._stage_origins(top)]
        metrics = self.metrics(top)
        if data is None or keys is None or not stages or None in stages:
            raise RecipeError(self.problems)
        return Recipe(name, top, data, nets, [stage for stage in stages if stage], metrics, **keys)

    def data(self, origin: Origin | None) -> DataSpec | None:
        if origin is None:
            return None
        keys = self.keys(origin, DataSpec, [SOURCE, TARGETS, "test"])
        self.root = (keys or {}).get("root") or self.root
        before = len(self.problems)
        source = self.dataset(self.section(origin, SOURCE, required=True, short=True))
        targets = {n: self.dataset(o) for n, o in self.named(origin, TARGETS, reserved=(SOURCE, TARGETS))}
        test = {n: self.dataset(o, held_out=True) for n, o in self.named(origin, "test")}
        if source is None or keys is None or len(self.problems) > before:
            return None
        return DataSpec(source, _present(targets), _present(test), **{**keys, "root": self.root})

    def dataset(self, origin: Origin | None, *, held_out: bool = False) -> DatasetSpec | None:
        if origin is None or not (found := self.use(origin, ("dataset",), DatasetSpec)):
            return None
        spec = DatasetSpec(found[0], **found[1])
        try:
            dataset = spec.use.build()
            entry = dataset.stand_in(held_out) if self.demo else {}
            if entry is None:
                raise ZooError(f"{spec.use.component.name} has no built-in stand-in, so --demo cannot run")
        except Exception as error:
            self.complain(origin, "", describe(error))
            return None
        if held_out:
            spec = replace(spec, protocol=spec.protocol or dataset.protocol)
        try:
            self.registry.find(spec.protocol or dataset.protocol, "protocol")
        except ZooError as error:
            self.complain(origin, "protocol", str(error))
        if not entry:
            return spec
        found = self.use(Origin(as_tree(dict(entry), origin.tree.start), origin.key), ("dataset",))
        return replace(spec, use=found[0], fit="stretch") if found else None

    def nets(self, top: Origin) -> dict[str, NetSpec]:
        origins = dict(self.named(top, "nets", required=True, reserved=(*FIELDS, "parent")))
        nets = {}
        for name, origin in origins.items():
            if (original := origin.tree.get("copy_of")) is not None:
                others = [n for n, o in origins.items() if "copy_of" not in o.tree]
                if original not in others:
                    self.complain(origin, "copy_of", unknown("original net", str(original), others))
                    continue
                template = merge(origins[original].tree, as_tree({"frozen": False}))
                origin = Origin(merge(template, origin.tree), origin.key)
            elif origin.tree.get("follow") is not None:
                self.complain(origin, "follow", "needs `copy_of`, the net to follow")
            if found := self.use(origin, NET_KINDS, NetSpec):
                nets[name] = NetSpec(found[0], **found[1])
        self.failed |= origins.keys() - nets.keys()
        return nets

    def metrics(self, top: Origin) -> dict[str, Use]:
        defaults = as_tree({"metrics": {DEFAULT_METRIC: {"use": DEFAULT_METRIC}}})
        origins = self.named(Origin(merge(defaults, _only(top.tree, "metrics")), ""), "metrics")
        return {name: found[0] for name, origin in origins if (found := self.use(origin, ("metric",)))}

    def _stage_origins(self, top: Origin) -> Iterator[tuple[str, Origin]]:
        """Each stage is merged over the recipe's own top level."""
        shared = _only(top.tree, *STAGE_KEYS)
        if top.tree.get("stages") is None:
            yield ONLY_STAGE, Origin(shared, "")
            return
        for name, origin in self.named(top, "stages", required=True):
            yield name, Origin(merge(shared, origin.tree), origin.key)

    def _stage(self, name: str, origin: Origin) -> Stage | None:
        keys = self.keys(origin, Stage, STAGE_KEYS)
        streams = {
            n: self._stream(n, o) for n, o in self.named(origin, "streams", required=True, reserved=["run"])
        }
        self.failed |= {n for n, stream in streams.items() if stream is None}
        losses = {}
        for loss, entry in self.named(origin, "losses", required=True, reserved=LOG_KEYS):
            if found := self.use(entry, ("loss",), LossSpec):
                losses[loss] = LossSpec(found[0], **found[1])
        optimizer = self._optimizer(self.section(origin, "optimizer", required=True, short=True))
        schedule = self._schedule(self.section(origin, "schedule", required=True), "online" in origin.tree)
        selecting = self.section(origin, "select")
        found = self.use(selecting, ("metric",), SelectSpec) if selecting else None
        select = SelectSpec(found[0], **found[1]) if found else None
        if keys is None or optimizer is None or schedule is None:
            return None
        return Stage(name, origin, _present(streams), losses, optimizer, schedule, select, **keys)

    def _stream(self, name: str, origin: Origin) -> StreamSpec | None:
        before = len(self.problems)
        keys = self.keys(origin, StreamSpec, ["augment"])
        entries = origin.tree.get("augment") or []
        entries = entries if isinstance(entries, list) else [entries]
        listed = as_tree({str(i): entry for i, entry in enumerate(entries)}, origin.tree.where("augment"))
        listing = Origin(listed, f"{origin.key}.augment")
        origins = [self.section(listing, index, required=True, short=True) for index in listed]
        augment = [found[0] for entry in origins if entry and (found := self.use(entry, ("augmentation",)))]
        if keys is None:
            return None
        stream = StreamSpec(origin, augment, **keys)
        given = [key for key in ("offsets", "copies", "image", "batch", "data") if keys.get(key) is not None]
        if stream.parent is None and stream.batch is None:
            self.complain(origin, "", "needs either `batch`, or `from` and another stream's name")
        for key in given:
            if (key in ("batch", "data")) != (stream.parent is None):
                self.complain(
                    origin, key, f"belongs to a stream {'without' if stream.parent else 'with'} `from`"
                )
        if stream.offsets is not None:
            if 0 in stream.offsets or not 0 < len(set(stream.offsets)) == len(stream.offsets):
                self.complain(
                    origin, "offsets", "expected distinct frame offsets other than 0, such as [-1, 1]"
                )
            if stream.copies or stream.image:
                self.complain(origin, "offsets", "cannot be combined with `copies` or `image`")
        if stream.parent is None and stream.data is None:
            stream = replace(stream, data=TARGETS if name == "target" else name)
        return stream if len(self.problems) == before else None

    def _optimizer(self, origin: Origin | None) -> OptimizerSpec | None:
        if origin is None or not (found := self.use(origin, ("optimizer",), OptimizerSpec, ["groups"])):
            return None
        shared = _only(origin.tree, *(origin.tree.keys() - {"groups"}))
        groups = {
            name: self.use(Origin(merge(shared, group.tree), group.key), ("optimizer",), OptimizerSpec)
            for name, group in self.named(origin, "groups")
        }
        own = {name: OptimizerSpec(group[0], {}, **group[1]) for name, group in groups.items() if group}
        return OptimizerSpec(found[0], own, **found[1])

    def _schedule(self, origin: Origin | None, online: bool) -> ScheduleSpec | None:
        if origin is None or not (found := self.use(origin, ("schedule",), ScheduleSpec)):
            return None
        schedule = ScheduleSpec(found[0], **found[1])
        if schedule.steps is None and schedule.epochs is None and not online:
            self.complain(origin, "", "needs a length: `steps` or `epochs`")
        return schedule


def default_root() -> Path | None:
    return user_path(root).resolve() if (root := os.environ.get("ZOO_DATA")) else None


def _present(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if entry is not None}


def _only(tree: Tree, *keys: str) -> Tree:
    part = merge(tree, Tree(tree.start))
    for key in tree.keys() - set(keys):
        del part[key]
    return part
