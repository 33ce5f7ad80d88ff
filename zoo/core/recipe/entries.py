"""Checking one mapping of a recipe against annotations: the core's own keys, and a plugin's."""

import dataclasses
import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from torch import nn

from zoo.core.component import WIRED_KINDS, Component
from zoo.core.errors import Problem, ZooError, describe, unknown, user_path
from zoo.core.recipe.files import as_tree
from zoo.core.recipe.spec import Origin, Use
from zoo.core.registry import Registry
from zoo.core.yaml_file import Tree

Parameters = Mapping[str, inspect.Parameter]
# Fields of the specs that are filled by the checker rather than read from a key of that name.
_STRUCTURE = {"name", "origin", "use", "source", "targets", "test", "augment", "groups", "streams", "losses"}
_STRUCTURE |= {"optimizer", "schedule", "select", "nets", "stages", "metrics"}
_SPELLINGS = {"parent": "from"}
_CONFIG = ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True, extra="forbid")


def own_keys(spec: type) -> dict[str, inspect.Parameter]:
    """The plain keys of a spec class, as they are spelled in a recipe."""
    parameters = inspect.signature(spec).parameters
    return {
        _SPELLINGS.get(name, name): parameter
        for name, parameter in parameters.items()
        if name not in _STRUCTURE and not dataclasses.is_dataclass(parameter.annotation)
    }


class Checker:
    """Collects problems instead of stopping at the first. A method that finds one returns None."""

    def __init__(self, registry: Registry, root: Path | None = None) -> None:
        self.registry, self.root = registry, root
        self.problems: list[Problem] = []

    def complain(self, origin: Origin, name: str, message: str) -> None:
        self.problems.append(origin.problem(name, message))

    def section(
        self, origin: Origin, name: str, *, required: bool = False, short: bool = False
    ) -> Origin | None:
        """The mapping under `name`. With `short`, a bare word stands for `{use: word}`."""
        value, where = origin.tree.get(name), origin.tree.where(name)
        if short and isinstance(value, str):
            value = as_tree({"use": value}, where)
        if isinstance(value, Tree):
            return Origin(value, ".".join(filter(None, [origin.key, name])))
        if value is not None:
            self.complain(origin, name, f"expected a mapping, not {value!r}")
        elif required:
            self.complain(origin, name, "is required")
        return None

    def named(
        self, origin: Origin, name: str, *, required: bool = False, reserved: Collection[str] = ()
    ) -> Iterator[tuple[str, Origin]]:
        """The entries of a mapping whose keys the user chooses."""
        section = self.section(origin, name, required=required)
        if section is None:
            return
        present = [key for key, value in section.tree.items() if value is not None]
        if required and not section.tree:
            self.complain(origin, name, "needs at least one entry")
        for key in section.tree:
            if key not in present:
                self.complain(section, key, "nothing to delete: " + unknown("entry", key, present))
            elif not re.fullmatch(r"\w[\w-]*", key):
                self.complain(section, key, "a name may hold only letters, digits, _ and -")
            elif key in reserved or (name in ("nets", "losses", "streams") and hasattr(nn.ModuleDict(), key)):
                self.complain(section, key, "this name is reserved; choose another")
            elif entry := self.section(section, key, short=name != "streams"):
                yield key, entry

    def keys(self, origin: Origin, spec: type, also: Collection[str] = ()) -> dict[str, Any] | None:
        """Keyword arguments for `spec`. Keys that are neither its own nor in `also` are mistakes."""
        self._refuse_others(origin, [*own_keys(spec), *also], "key")
        return self._values(origin, own_keys(spec))

    def use(
        self, origin: Origin, kinds: tuple[str, ...], spec: type | None = None, also: Collection[str] = ()
    ) -> tuple[Use, dict[str, Any]] | None:
        """The component that `use` names, and keyword arguments for the `spec` that holds it."""
        core = own_keys(spec) if spec else {}
        component = self._component(origin, kinds, ["use", *core, *also])
        if component is None:
            return None
        before = len(self.problems)
        known = ["use", *core, *also, *component.options, *component.inputs]
        self._refuse_others(origin, known, f"option or input of {component.name} named")
        options, keys = self._values(origin, component.options), self._values(origin, core)
        inputs = {name: origin.tree[name] for name in component.inputs if origin.tree.get(name) is not None}
        for name, paths in inputs.items():
            if not paths or not all(
                isinstance(p, str) for p in (paths if isinstance(paths, list) else [paths])
            ):
                self.complain(origin, name, f"expected a path such as source.image, not {paths!r}")
        for name, value in (
            (options or {}).items() if component.kind in WIRED_KINDS and not component.inputs else ()
        ):
            if component.options[name].annotation is inspect.Parameter.empty and isinstance(value, str):
                self.complain(origin, name, f"to be filled from a path, `{name}` must be annotated `Tensor`")
        if options is None or keys is None or len(self.problems) > before:
            return None
        return Use(component, options, inputs, origin), keys

    def _component(self, origin: Origin, kinds: tuple[str, ...], reserved: list[str]) -> Component | None:
        try:
            if not isinstance(name := origin.tree.get("use"), str):
                raise ZooError(f"is required: the name of a {kinds[-1]}. See `zoo list plugins`.")
            component = self.registry.find(name, *kinds)
            if taken := [key for key in reserved if key in component.options or key in component.inputs]:
                raise ZooError(
                    f'{name} has a parameter "{taken[0]}", which recipes use themselves. Rename it.'
                )
        except Exception as error:  # a plugin's annotations are evaluated here
            self.complain(origin, "use", describe(error))
            return None
        return component

    def _refuse_others(self, origin: Origin, known: list[str], what: str) -> None:
        for name in origin.tree:
            if name not in known and name not in origin.tree.leftovers:
                self.complain(origin, name, unknown(what, name, known))

    def _values(self, origin: Origin, parameters: Parameters) -> dict[str, Any] | None:
        values, before = {}, len(self.problems)
        for name, parameter in parameters.items():
            if name in origin.tree:
                try:
                    value = _adapter(parameter.annotation).validate_python((origin.tree[name],))[0]
                    values[parameter.name] = self._anchored(value, origin.tree.where(name).file)
                    continue
                except ValidationError as error:
                    if origin.tree[name] is not None and name not in origin.tree.leftovers:
                        self.complain(origin, name, _explain(error, origin.tree[name]))
                        continue
            if parameter.default is parameter.empty:
                self.complain(origin, name, "is required")
        return values if len(self.problems) == before else None

    def _anchored(self, value: Any, file: Path | None) -> Any:
        """Make paths absolute: beside the file that names them, in the data root, or where we are."""
        if isinstance(value, list):
            return [self._anchored(item, file) for item in value]
        if not isinstance(value, Path):
            return value
        folders = [file.parent if file else Path(), self.root, Path()]
        places = [(folder / user_path(value)).resolve() for folder in folders if folder]
        return next((place for place in places if place.exists()), places[1 if self.root else 0])


def _adapter(annotation: Any) -> TypeAdapter:
    # Inside a tuple, because pydantic takes no config for a bare dataclass.
    wrapped: Any = tuple[Any if annotation is inspect.Parameter.empty else annotation]  # type: ignore[misc]
    return TypeAdapter(wrapped, config=_CONFIG)


def _explain(error: ValidationError, value: Any) -> str:
    reasons = []
    for detail in error.errors():
        choices = re.findall(r"'([^']*)'", str(detail.get("ctx", {}).get("expected", "")))
        if detail["type"] == "literal_error" and len(choices) > 1 and isinstance(detail["input"], str):
            reasons.append(unknown("choice", detail["input"], choices).rstrip("."))
        elif detail["type"] == "path_type" and isinstance(detail["input"], int | float):
            reasons.append("put a path that looks like a number in quotes")
        else:
            part = f"{detail['loc'][-1]}: " if isinstance(value, dict) and len(detail["loc"]) > 1 else ""
            reasons.append(part + detail["msg"][0].lower() + detail["msg"][1:])
    return f"cannot be {value!r}: {'; or '.join(dict.fromkeys(reasons))}"
