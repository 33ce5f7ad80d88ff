"""A registered function or class, and what its signature says about it."""

import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from torch import Tensor, nn

from zoo.core.errors import ZooError
from zoo.core.interfaces import Setup

# Kinds whose Tensor parameters are filled from paths.
WIRED_KINDS = ("backbone", "decoder", "net", "loss")
# Kinds whose functions are given one subject (a batch, parameters, ...) ahead of their options.
SUBJECT_KINDS = ("augmentation", "schedule", "optimizer", "metric")

_LENIENT: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _LENIENT["annotation_format"] = Format.FORWARDREF


@dataclass(frozen=True)
class Input:
    """A parameter that is filled from a path."""

    required: bool
    takes_tensor: bool
    takes_list: bool


@dataclass(frozen=True)
class Component:
    kind: str
    name: str
    target: Callable[..., Any]
    origin: str

    @property
    def doc(self) -> str:
        return inspect.cleandoc(self.target.__doc__ or "")

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())

    @property
    def is_built_in(self) -> bool:
        return self.target.__module__.startswith("zoo.")

    @cached_property
    def inputs(self) -> dict[str, Input]:
        if self.kind not in WIRED_KINDS:
            return {}
        target: Any = self.target
        parameters = _parameters(target.forward)[1:] if inspect.isclass(self.target) else _parameters(target)
        return {p.name: found for p in parameters if (found := _as_input(p))}

    @cached_property
    def options(self) -> dict[str, inspect.Parameter]:
        parameters = _parameters(self.target)
        if self.kind in SUBJECT_KINDS and not self._built_from_options:
            parameters = parameters[1:]
        is_input = () if inspect.isclass(self.target) else self.inputs
        return {p.name: p for p in parameters if p.annotation is not Setup and p.name not in is_input}

    def build(self, options: Mapping[str, Any], setup: Setup | None = None) -> Any:
        """An instance of a class, or a function with its options bound."""
        given = {**options, **{p.name: setup for p in _parameters(self.target) if p.annotation is Setup}}
        return self.target(**given) if self._built_from_options else partial(self.target, **given)

    @property
    def _built_from_options(self) -> bool:
        if self.kind in ("dataset", "protocol"):
            return True
        return inspect.isclass(self.target) and self.kind != "optimizer"


def _parameters(target: Any) -> list[inspect.Parameter]:
    if inspect.isclass(target) and target.__init__ is nn.Module.__init__:
        return []
    parameters = inspect.signature(target, **_LENIENT).parameters.values()
    return [_evaluated(p, target) for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _evaluated(parameter: inspect.Parameter, target: Any) -> inspect.Parameter:
    """Postponed annotations, one at a time: a return type may well be imported only for type checkers."""
    annotation = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
    try:
        if isinstance(annotation, str):
            function = inspect.unwrap(target.__init__ if inspect.isclass(target) else target)
            annotation = eval(annotation, {"Tensor": Tensor} | function.__globals__)
        return parameter.replace(annotation=_unaliased(annotation))
    except NameError as error:
        raise ZooError(
            f"the annotation of `{parameter.name}` must be importable when zoo runs: {error}"
        ) from error


def _unaliased(annotation: Any) -> Any:
    return _unaliased(annotation.__value__) if isinstance(annotation, typing.TypeAliasType) else annotation


def _choices(annotation: Any) -> list[Any]:
    if typing.get_origin(annotation) not in (typing.Union, types.UnionType):
        return [annotation]
    return [choice for part in typing.get_args(annotation) for choice in _choices(_unaliased(part))]


def _as_input(parameter: inspect.Parameter) -> Input | None:
    choices = _choices(parameter.annotation)
    takes_list = any(
        typing.get_origin(choice) in (list, Sequence) and typing.get_args(choice) == (Tensor,)
        for choice in choices
    )
    if Tensor not in choices and not takes_list:
        return None
    return Input(parameter.default is parameter.empty, Tensor in choices, takes_list)
