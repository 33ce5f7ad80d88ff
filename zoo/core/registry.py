"""The catalogue of components, filled by plugins' `zoo_register` hooks."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from zoo.core import interfaces
from zoo.core.component import Component
from zoo.core.errors import ZooError, unknown

if TYPE_CHECKING:
    from zoo.core.data.dataset import Dataset
    from zoo.core.scoring.protocol import Protocol

NET_KINDS = ("backbone", "decoder", "net")
KINDS = (*NET_KINDS, "loss", "augmentation", "schedule", "optimizer", "dataset", "protocol", "metric")


class Registry:
    """Components by kind and name. A name defaults to the function's, or the class's in snake case."""

    def __init__(self) -> None:
        self.origin = "unknown"  # the loader names each plugin here before calling its hook
        self.broken: dict[tuple[str, str], str] = {}  # why each module, by name and origin, failed to load
        self._components: list[Component] = []

    def backbone(self, backbone: interfaces.Backbone, name: str | None = None) -> None:
        self._add("backbone", backbone, name)

    def decoder(self, decoder: interfaces.Decoder, name: str | None = None) -> None:
        self._add("decoder", decoder, name)

    def net(self, net: interfaces.Net, name: str | None = None) -> None:
        self._add("net", net, name)

    def loss(self, loss: interfaces.Loss, name: str | None = None) -> None:
        self._add("loss", loss, name)

    def augmentation(self, augmentation: interfaces.Augmentation, name: str | None = None) -> None:
        self._add("augmentation", augmentation, name)

    def schedule(self, schedule: interfaces.Schedule, name: str | None = None) -> None:
        self._add("schedule", schedule, name)

    def optimizer(self, optimizer: interfaces.Optimizer, name: str | None = None) -> None:
        self._add("optimizer", optimizer, name)

    def dataset(self, dataset: "Callable[..., Dataset]", name: str | None = None) -> None:
        self._add("dataset", dataset, name)

    def protocol(self, protocol: "Callable[..., Protocol]", name: str | None = None) -> None:
        self._add("protocol", protocol, name)

    def metric(self, metric: interfaces.Metric, name: str | None = None) -> None:
        self._add("metric", metric, name)

    def find(self, name: str, *kinds: str) -> Component:
        """The one component of these kinds with this name. A clash blocks only those who ask for it."""
        candidates = [component for component in self if component.kind in kinds]
        matches = [component for component in candidates if component.name == name]
        if len(matches) == 1:
            return matches[0]
        if matches:
            owners = " and ".join(match.origin for match in matches)
            raise ZooError(f'the {kinds[-1]} "{name}" is registered by both {owners}. Rename one of them.')
        broken = "".join(
            f" The plugin {m} of {o} failed to load: {why}" for (m, o), why in self.broken.items()
        )
        raise ZooError(unknown(kinds[-1], name, {c.name for c in candidates}) + broken)

    def __iter__(self) -> Iterator[Component]:
        return iter(sorted(self._components, key=lambda c: (KINDS.index(c.kind), c.name)))

    def _add(self, kind: str, target: Callable[..., Any], name: str | None) -> None:
        name = (
            name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", target.__name__).lower()
        )
        self._components.append(Component(kind, name, target, self.origin))
