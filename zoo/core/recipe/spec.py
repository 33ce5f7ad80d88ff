"""A checked recipe. The annotated fields with defaults are the keys that the core itself reads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from zoo.core.component import Component
from zoo.core.errors import Problem
from zoo.core.interfaces import Setup
from zoo.core.yaml_file import Tree

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(ge=16, le=8192)]
SOURCE, TARGETS = "source", "targets"


@dataclass(frozen=True)
class Origin:
    """The place of one mapping in a recipe, for messages about it."""

    tree: Tree
    key: str

    def problem(self, name: str, message: str) -> Problem:
        key = ".".join(filter(None, [self.key, name]))
        return Problem(self.tree.where(name or "use"), key, message)


@dataclass(frozen=True)
class Use:
    """A component, with validated options and the paths that fill its inputs."""

    component: Component
    options: dict[str, Any]
    inputs: dict[str, str | list[str]]
    origin: Origin = field(compare=False)

    def build(self, setup: Setup | None = None) -> Any:
        return self.component.build(self.options, setup)


@dataclass(frozen=True)
class DatasetSpec:
    use: Use
    fit: Literal["stretch", "crop"] = "stretch"
    protocol: str | None = None


@dataclass(frozen=True)
class DataSpec:
    source: DatasetSpec
    targets: dict[str, DatasetSpec]
    test: dict[str, DatasetSpec]
    size: tuple[Side, Side]
    max_depth: Positive | None = None
    root: Path | None = None

    @property
    def training(self) -> dict[str, DatasetSpec]:
        return {SOURCE: self.source, **self.targets}

    def names(self, stream: "StreamSpec") -> list[str]:
        """The data sets that a loaded stream takes in turn."""
        if isinstance(stream.data, list):
            return stream.data
        return list(self.targets) if stream.data == TARGETS else [stream.data or ""]


@dataclass(frozen=True)
class StreamSpec:
    origin: Origin
    augment: list[Use]
    batch: Annotated[int, Field(ge=1, le=4096)] | None = None
    data: str | Annotated[list[str], Field(min_length=1)] | None = None
    parent: str | None = None  # written `from`
    offsets: list[int] | None = None
    copies: Annotated[int, Field(ge=1, le=64)] | None = None
    image: str | None = None
    grad: bool = True
    norm_group: str | None = None


@dataclass(frozen=True)
class NetSpec:
    use: Use
    copy_of: str | None = None
    frozen: bool = False
    follow: Annotated[float, Field(gt=0, le=1)] | None = None
    per_target: bool = False


@dataclass(frozen=True)
class LossSpec:
    use: Use
    weight: Annotated[float, Field(allow_inf_nan=False)] = 1.0
    start: Fraction = 0.0
    per_target: bool = False


@dataclass(frozen=True)
class OptimizerSpec:
    use: Use
    groups: "dict[str, OptimizerSpec]"  # nets and losses with an optimiser of their own
    every: Count = 1


@dataclass(frozen=True)
class ScheduleSpec:
    use: Use
    steps: Count | None = None
    epochs: Positive | None = None
    of: str | None = None
    warmup: Fraction = 0.0


@dataclass(frozen=True)
class SelectSpec:
    use: Use
    score: str
    checks: Count = 10
    pictures: Count = 64
    source_guard: Positive = 1.5


@dataclass(frozen=True)
class Stage:
    name: str
    origin: Origin
    streams: dict[str, StreamSpec]
    losses: dict[str, LossSpec]
    optimizer: OptimizerSpec
    schedule: ScheduleSpec
    select: SelectSpec | None
    also_run: list[str] = field(default_factory=list)
    batchnorm: Literal["joint", "running", "frozen"] = "joint"
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    accumulate: Annotated[int, Field(ge=1, le=1024)] = 1
    online: str | None = None


@dataclass(frozen=True)
class Recipe:
    name: str
    origin: Origin
    data: DataSpec
    nets: dict[str, NetSpec]
    stages: list[Stage]
    metrics: dict[str, Use]
    predict: str
    plugins: list[Path] = field(default_factory=list)
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    init: Path | None = None
    oracle: bool = False
    sees_test_frames: bool = False
    scale: Literal["auto", "metric", "relative"] = "auto"
    score_before: str | None = None
    focal_scaling: bool = True
    learned_motion: str | None = None
    compile: Literal["auto", "replay"] | bool = "auto"
    max_steps: Count | None = None
    log_every: Annotated[int, Field(ge=1, le=100_000)] = 20
    log_gradients: bool = False
    checkpoint_minutes: Positive = 10.0
