"""The planner: works back from what is asked for, and calls each net as few times as it can."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from zoo.core.errors import Problem, RecipeError, ZooError, unknown
from zoo.core.graph.paths import RUN, Ref, parse_path
from zoo.core.recipe.spec import SOURCE, TARGETS, NetSpec, Origin, Recipe, Stage, StreamSpec, Use

Wiring = dict[str, list[Ref]]  # by parameter
Node = tuple[str, str | None]  # a stream, or a net on a stream


@dataclass(frozen=True)
class Call:
    """One call of a net, on its streams joined into one batch."""

    net: str
    wiring: dict[str, Wiring]  # by stream
    grad: bool


@dataclass
class Need:
    """What is asked of a stream. The rest is neither loaded nor computed."""

    fields: set[str] = field(default_factory=set)
    offsets: list[int] = field(default_factory=list)  # neighbours that it carries for derived streams
    image: Ref | None = None

    @property
    def loaded(self) -> set[str]:
        """What a data set must give beside its frames."""
        return {"depth" if f == "valid" else f for f in self.fields} & {"depth", "intrinsics", "motion"}


@dataclass(frozen=True)
class Plan:
    streams: dict[str, StreamSpec]
    needs: dict[str, Need]
    order: list[str | Call]  # a name stands for making that stream
    losses: dict[str, Wiring]

    @property
    def nets(self) -> list[str]:
        return list(dict.fromkeys(call.net for call in self.order if isinstance(call, Call)))

    @property
    def loaded(self) -> list[str]:
        """The streams that come from data sets, in the recipe's order."""
        return [name for name, spec in self.streams.items() if name in self.needs and spec.parent is None]

    def root(self, stream: str) -> str:
        while (parent := self.streams[stream].parent) is not None:
            stream = parent
        return stream


class _AlreadyReported(ZooError):
    """A path leads to an entry whose own problem has been reported."""


class Planner:
    def __init__(
        self,
        streams: Mapping[str, StreamSpec],
        nets: Mapping[str, NetSpec],
        recipe: Recipe | None = None,
        failed: Iterable[str] = (),
    ) -> None:
        self.streams, self.nets, self.recipe, self.failed = dict(streams), nets, recipe, set(failed)
        self.problems: list[Problem] = []
        self._needs: dict[str, Need] = {}
        self._after: dict[Node, list[Node]] = {}  # filled depth first, so its order is a valid one
        self._wiring: dict[Node, Wiring] = {}
        self._open: list[Node] = []
        self._losses: dict[str, Wiring] = {}

    def stage(self, stage: Stage) -> Plan:
        for name, loss in stage.losses.items():
            before, wiring = len(self.problems), {}
            for parameter, wanted in loss.use.component.inputs.items():
                with self.collecting(loss.use.origin, parameter):
                    if parameter in loss.use.inputs:
                        wiring[parameter] = [self.require(path) for path in _paths(loss.use, parameter)]
                    elif wanted.required:
                        raise ZooError("is required: a path such as source.image or STREAM.NET.OUTPUT")
            if len(self.problems) == before and len(wiring) == len(loss.use.inputs):
                self._losses[name] = wiring
        for path in stage.also_run:
            with self.collecting(stage.origin, "also_run"):
                self.require(path)
        return self.plan()

    def require(self, path: str) -> Ref:
        """Add whatever it takes to compute a path."""
        ref = parse_path(path, [*self.streams, *self.failed], [*self.nets, *self.failed])
        if ref.stream == RUN:
            return ref
        self._visit((ref.stream, ref.net))
        if ref.net is None:
            self._need_field(ref.stream, ref.name or "")
        return ref

    def plan(self) -> Plan:
        return Plan(self.streams, self._needs, list(self._schedule()), self._losses)

    @contextmanager
    def collecting(self, origin: Origin, key: str) -> Iterator[None]:
        try:
            with _blaming(origin, key):
                yield
        except RecipeError as error:
            self.problems += error.problems
        except _AlreadyReported:
            pass

    def _visit(self, node: Node) -> None:
        if node in self._after:
            return
        stream, net = node
        if (stream not in self.streams and stream in self.failed) or (net and net not in self.nets):
            raise _AlreadyReported
        if node in self._open:
            circle = [".".join(filter(None, n)) for n in (*self._open[self._open.index(node) :], node)]
            raise ZooError(f"depends on itself: {' -> '.join(circle)}")
        self._open.append(node)
        try:
            self._after[node] = self._visit_net(stream, net) if net else self._visit_stream(stream)
        finally:
            self._open.pop()

    def _visit_stream(self, name: str) -> list[Node]:
        spec, need = self.streams[name], Need()
        after: list[Node] = []
        if spec.parent is None and self.recipe:
            data = self.recipe.data
            with _blaming(spec.origin, "data"):
                if spec.data == TARGETS and not data.targets:
                    raise ZooError("this stream takes the targets, but `data.targets` has none")
                known = [*data.targets] if isinstance(spec.data, list) else [TARGETS, *data.training]
                for taken in data.names(spec):
                    if taken not in known:
                        raise ZooError(unknown("training data", taken, known))
        if spec.parent is not None:
            with _blaming(spec.origin, "from"):
                if spec.parent not in (*self.streams, *self.failed):
                    raise ZooError(unknown("stream", spec.parent, self.streams))
                self._visit((spec.parent, None))
                if (spec.offsets or spec.copies) and self._has_leading_axis(spec.parent):
                    raise ZooError(f"{spec.parent} has copies or neighbours already; they cannot be nested")
                self._need_offsets(spec.parent, spec.offsets or [])
            after.append((spec.parent, None))
        if spec.image:
            with _blaming(spec.origin, "image"):
                need.image = self.require(spec.image)
            after.append((need.image.stream, need.image.net))
        self._needs[name] = need
        return after

    def _visit_net(self, stream: str, net: str) -> list[Node]:
        self._visit((stream, None))
        use, wiring = self.nets[net].use, {}
        for parameter, wanted in use.component.inputs.items():
            if parameter in use.inputs or wanted.required:
                with _blaming(use.origin, parameter):
                    wiring[parameter] = [self.require(self._on(stream, p)) for p in _paths(use, parameter)]
        self._wiring[stream, net] = wiring
        refs = [ref for refs in wiring.values() for ref in refs if ref.stream != RUN]
        return [(stream, None), *((ref.stream, ref.net) for ref in refs)]

    def _on(self, stream: str, path: str) -> str:
        """A net's inputs are written without a stream, as the net never knows which it sees."""
        first = path.partition(".")[0]
        if first in self.streams and first not in self.nets:
            raise ZooError(f'a net\'s inputs name no stream. Write "{path.partition(".")[2]}".')
        if first != "parent":
            return f"{stream}.{path}"
        if (parent := self.streams[stream].parent) is None:
            raise ZooError(f"the net runs on {stream}, which has no parent stream")
        return parent + path.removeprefix("parent")

    def _need_field(self, stream: str, name: str) -> None:
        spec = self.streams[stream]
        is_label = name in ("depth", "valid")
        if spec.offsets and is_label:
            raise ZooError(f"{stream} holds neighbouring frames, which have no {name}")
        if name == "offsets" and not spec.offsets:
            raise ZooError(f"{stream} has no `offsets`: it does not hold neighbouring frames")
        if name == "motion" and not spec.offsets and not self._needs[stream].offsets:
            raise ZooError(f"{stream} has no `offsets`, so it has no motion")
        if spec.parent is not None and name not in ("offsets", "warp"):
            self._need_field(spec.parent, name)
        elif is_label and spec.data != SOURCE and not (self.recipe and self.recipe.oracle):
            raise ZooError(
                f"{stream}.{name} is a target label. Only a recipe with `oracle: true` may read it."
            )
        self._needs[stream].fields.add(name)

    def _need_offsets(self, stream: str, offsets: list[int]) -> None:
        spec, need = self.streams[stream], self._needs[stream]
        if offsets and spec.image:
            raise ZooError(f"{stream} has an `image` of its own, so it has no neighbouring frames")
        need.offsets = sorted({*need.offsets, *offsets})
        if spec.parent is not None:
            self._need_offsets(spec.parent, offsets)

    def _has_leading_axis(self, stream: str) -> bool:
        spec = self.streams[stream]
        return bool(spec.offsets or spec.copies or (spec.parent and self._has_leading_axis(spec.parent)))

    def _schedule(self) -> Iterator[str | Call]:
        """Hold a net back until all of its streams are ready, unless one of them waits for it."""
        pending = dict(self._after)
        while pending:
            groups: dict[object, list[Node]] = {}
            for stream, net in pending:
                spec = self.streams[stream]
                groups.setdefault((net, spec.grad, spec.norm_group) if net else stream, []).append(
                    (stream, net)
                )
            ready = {node for node, after in pending.items() if not any(a in pending for a in after)}
            whole = (group for group in groups.values() if ready.issuperset(group))
            partial = (part for group in groups.values() if (part := [n for n in group if n in ready]))
            nodes = next(whole, None) or next(partial)
            for node in nodes:
                del pending[node]
            stream, net = nodes[0]
            yield (
                Call(net, {n[0]: self._wiring[n] for n in nodes}, self.streams[stream].grad)
                if net
                else stream
            )


def _paths(use: Use, parameter: str) -> list[str]:
    """A net's input that the recipe leaves out is the field of the same name."""
    paths = use.inputs.get(parameter, parameter)
    return [paths] if isinstance(paths, str) else paths


@contextmanager
def _blaming(origin: Origin, key: str) -> Iterator[None]:
    """Give a plain error the place of the key that is being followed."""
    try:
        yield
    except (RecipeError, _AlreadyReported):
        raise
    except ZooError as error:
        raise RecipeError([origin.problem(key, str(error))]) from error
