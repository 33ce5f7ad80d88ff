"""Paths such as `target.teacher.depths.0`: reading them, and picking what they name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from zoo.core.component import Input
from zoo.core.errors import ZooError, unknown
from zoo.core.recipe.sections import FIELDS

Value = Tensor | list[Tensor]
RUN = "run"  # not a stream: `run.progress` is the stage's progress, from 0 to 1
_INDEX = re.compile(r"(?P<start>-?\d+)?(?P<colon>:)?(?P<stop>-?\d+)?")


@dataclass(frozen=True)
class Ref:
    """A stream's field (`net` is None) or one of a net's outputs on that stream."""

    stream: str
    net: str | None
    name: str | None  # None takes the output named like the parameter, or else the first
    index: int | None = None
    span: tuple[int | None, int | None] | None = None

    def __str__(self) -> str:
        span = self.span and ":".join("" if end is None else str(end) for end in self.span)
        return ".".join(str(p) for p in (self.stream, self.net, self.name, self.index, span) if p is not None)

    def pick(self, offered: Mapping[str, Value], parameter: str = "") -> Value:
        name = self.name or (parameter if parameter in offered else next(iter(offered)))
        if name not in offered:
            raise ZooError(unknown(f"output of {self.net} named", name, offered))
        value = offered[name]
        if self.index is None and self.span is None:
            return value
        if not isinstance(value, list):
            raise ZooError(f"{self} takes an index, but {name} is one tensor and not a list")
        if self.index is not None and not -len(value) <= self.index < len(value):
            raise ZooError(f"{self} is out of range: {name} has {len(value)} entries")
        return value[self.index] if self.index is not None else value[slice(*(self.span or (None,)))]


def parse_path(path: str, streams: Collection[str], nets: Collection[str]) -> Ref:
    """`STREAM.FIELD` or `STREAM.NET[.OUTPUT][.INDEX]`. An index may also be written in brackets."""
    stream, *rest = re.sub(r"\[([^\]]*)\]", r".\1", path.strip()).split(".")
    if stream == RUN and rest == ["progress"]:
        return Ref(RUN, None, "progress")
    if stream not in streams:
        raise ZooError(unknown("stream", stream, streams))
    if not rest:
        raise ZooError(f'"{path}" is a whole stream. Name a field or a net of it, as in {stream}.image.')
    if rest[0] in FIELDS and len(rest) == 1:
        return Ref(stream, None, rest[0])
    if rest[0] not in nets:
        choices = [*nets, *FIELDS] if len(rest) == 1 else nets
        raise ZooError(unknown("field or net" if len(rest) == 1 else "net", rest[0], choices))
    net, *rest = rest
    index = _INDEX.fullmatch(rest[-1]) if rest and rest[-1] else None
    names = rest[:-1] if index else rest
    if len(names) > 1:
        raise ZooError(f'"{path}" is too long. Expected STREAM.NET.OUTPUT, and an index such as .0 or .0:3.')
    name = names[0] if names else None
    if index is None:
        return Ref(stream, net, name)
    start, stop = (None if end is None else int(end) for end in index.group("start", "stop"))
    return Ref(stream, net, name, span=(start, stop)) if index["colon"] else Ref(stream, net, name, start)


def as_argument(values: Sequence[Value], wanted: Input) -> Value:
    """What one or more paths name, in the form that the parameter's annotation asks for."""
    if len(values) == 1 and isinstance(values[0], Tensor) and wanted.takes_tensor:
        return values[0]
    tensors = [tensor for value in values for tensor in as_list(value)]
    if not wanted.takes_list:
        raise ZooError(f"takes one tensor, but this is a list of {len(tensors)}. Add an index, such as .0")
    return tensors


def as_list(value: Value) -> list[Tensor]:
    return [value] if isinstance(value, Tensor) else list(value)
