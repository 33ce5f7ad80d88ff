"""A step forward and backward without data, which learns every shape and finds what no loss trains."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from zoo.core.batch import Batch
from zoo.core.camera import Camera
from zoo.core.errors import Problem, RecipeError, ZooError, describe
from zoo.core.graph.bridge import Bridged
from zoo.core.graph.paths import Value, as_list
from zoo.core.graph.plan import Call, Need, Plan
from zoo.core.graph.step import Step, Values, build_module
from zoo.core.graph.streams import Loaded, Stream
from zoo.core.interfaces import Setup, Shape
from zoo.core.recipe.sections import FIELDS
from zoo.core.recipe.spec import Origin, Recipe, Stage, Use
from zoo.core.registry import NET_KINDS

META = torch.device("meta")


@dataclass
class Findings:
    """What dry runs have learnt. Nets are shared by all stages; losses belong to one."""

    nets: dict[str, nn.Module] = field(default_factory=dict)
    net_setups: dict[str, Setup] = field(default_factory=dict)
    loss_setups: dict[str, dict[str, Setup]] = field(default_factory=dict)
    shapes: dict[str, dict[str, Shape | list[Shape]]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    bridged: dict[tuple[str, str], Bridged] = field(default_factory=dict)  # by stage and plugin
    notes: list[str] = field(default_factory=list)
    partly_trained: set[str] = field(default_factory=set)  # stages in which a parameter has no gradient
    bridge_all: bool = False

    def habits(self, stage: str | None = None) -> list[str]:
        """What keeps a stage, or any stage, from being one graph."""
        found = (
            f"{name} {b.habit}" for (own, name), b in self.bridged.items() if b.habit and stage in (own, None)
        )
        return list(dict.fromkeys(found))


class DryStep(Step):
    """Builds each module once its inputs are known, and blames the recipe's line for any failure."""

    def __init__(self, plan: Plan, recipe: Recipe, findings: Findings, stage: str = "") -> None:
        super().__init__(plan, recipe.nets, findings.nets)
        self.size, self.findings, self.stage = recipe.data.size, findings, stage
        self.loss_setups: dict[str, Setup] = {}
        self.progress = self.progress.to(META)

    def build(self, use: Use, setup: Setup) -> nn.Module:
        """Only zoo's own components are known to be safe on shapes alone."""
        if use.component.is_built_in and not self.findings.bridge_all:
            with META:
                return build_module(use, setup).to(META)
        return Bridged(build_module(use, setup), per_sample=use.component.kind in NET_KINDS)

    def watch(self, use: Use, module: nn.Module) -> nn.Module:
        if isinstance(module, Bridged):
            self.findings.bridged[self.stage, use.component.name] = module
        return module

    def call_net(self, name: str, arguments: dict[str, Value], count: int) -> Mapping[str, Value]:
        spec = self.net_specs[name]
        with _blaming(spec.use.origin, "", arguments):
            if name not in self.findings.nets:
                setup = self.findings.net_setups[name] = Setup(self.size, shapes_of(arguments))
                self.findings.nets[name] = self.build(spec.use, setup)
                if spec.frozen:
                    self.findings.nets[name].requires_grad_(False)
            outputs = self.watch(spec.use, self.findings.nets[name])(**arguments)
            if not isinstance(outputs, Mapping) or not outputs:
                raise ZooError(f"a net must return a dict of named outputs, not {type(outputs).__name__}")
            for key, output in outputs.items():
                if any(tensor.shape[:1] != (count,) for tensor in as_list(output)):
                    raise ZooError(f'the output "{key}" must have one entry for each of its {count} inputs')
            return outputs

    def net_argument(self, call: Call, parameter: str, values: Values) -> Value:
        with _blaming(self.net_specs[call.net].use.origin, parameter):
            return super().net_argument(call, parameter, values)

    def loss_argument(self, name: str, parameter: str, values: Values) -> Value:
        with _blaming(self.loss_specs[name].use.origin, parameter):
            return super().loss_argument(name, parameter, values)

    def call_loss(self, name: str, values: Values) -> dict[str, Tensor]:
        use = self.loss_specs[name].use
        try:
            arguments = {p: self.loss_argument(name, p, values) for p in self.plan.losses[name]}
            with _blaming(use.origin, "", arguments):
                setup = self.loss_setups[name] = Setup(self.size, shapes_of(arguments))
                self.losses[name] = self.watch(use, self.build(use, setup))
                terms = super().call_loss(name, values)
                if not terms[name].requires_grad:
                    raise ZooError("trains nothing: no gradient flows from it to any parameter")
                return terms
        except RecipeError as error:
            self.findings.problems += error.problems
            return {}

    def make_stream(self, name: str, loaded: Mapping[str, Loaded], values: Values) -> Stream:
        with _blaming(self.plan.streams[name].origin, "image"):
            spec, ref = self.plan.streams[name], self.plan.needs[name].image
            if ref and spec.parent:
                shape, wanted = (
                    as_list(values.get(ref, "image"))[0].shape,
                    values.streams[spec.parent].field("image").shape,
                )
                if shape != wanted:
                    raise ZooError(
                        f"must have the shape of {spec.parent}.image, {list(wanted)}, not {list(shape)}"
                    )
            return super().make_stream(name, loaded, values)

    def augment(self, stream: str, batch: Batch) -> Batch:
        for use in self.plan.streams[stream].augment:
            with _blaming(use.origin, ""):
                shape = batch.image.shape
                batch = self.watch(use, self.build(use, Setup(self.size)))(batch)
                if not isinstance(batch, Batch) or batch.image.shape != shape:
                    raise ZooError("an augmentation must return a zoo.Batch with images of the same shape")
        return batch


def dry_run(recipe: Recipe, stage: Stage, plan: Plan, findings: Findings) -> None:
    """Afterwards, the parameters in `findings.nets` that this stage trains have a gradient."""
    step = DryStep(plan, recipe, findings, stage.name)
    step.loss_specs = stage.losses
    values = step.run(blank_batches(plan, recipe.data.size, META))
    terms = step.terms(values)
    findings.loss_setups[stage.name] = step.loss_setups
    findings.shapes[stage.name] = _offered(values)
    if not terms:
        return
    earlier = {p: p.grad for name in plan.nets for p in findings.nets[name].parameters() if p.requires_grad}
    for parameter in earlier:
        parameter.grad = None
    with _blaming(stage.origin, "losses"):
        torch.stack([terms[name] for name in plan.losses if name in terms]).sum().backward()
    for parameter in (p for p in earlier if p.grad is None):
        findings.partly_trained.add(stage.name)
        parameter.grad = earlier[parameter]
    for name, loss in step.losses.items():
        if name in terms and (idle := unreached(loss)):
            message = f"no gradient reaches its own parameters {', '.join(idle)}"
            findings.problems.append(stage.losses[name].use.origin.problem("", message))


def unreached(module: nn.Module) -> list[str]:
    return [name for name, p in parameters_of(module).items() if p.requires_grad and p.grad is None]


def parameters_of(module: nn.Module) -> dict[str, nn.Parameter]:
    return dict((module.inner if isinstance(module, Bridged) else module).named_parameters())


def blank_batches(plan: Plan, size: tuple[int, int], device: torch.device) -> dict[str, Loaded]:
    return {
        name: _blank(plan.needs[name], plan.streams[name].batch or 1, size, device) for name in plan.loaded
    }


def _blank(need: Need, count: int, size: tuple[int, int], device: torch.device) -> Loaded:
    """Random frames with a plain camera, in the form that the feed delivers."""
    frames = 1 + len(need.offsets)
    loaded = {"frames": torch.randint(256, (frames, count, *size, 3), dtype=torch.uint8, device=device)}
    if need.fields & {"depth", "valid"}:
        loaded["depth"] = (1 + 9 * torch.rand(count, *size, device=device)).half()
        loaded["far"] = torch.full((), 10.0, device=device)
    if "intrinsics" in need.fields:
        matrix = torch.from_numpy(Camera.from_fov(60, size[1], size[0]).matrix)
        loaded["intrinsics"] = matrix.to(device).repeat(count, 1, 1)
    if "motion" in need.fields:
        loaded["motion"] = torch.eye(4, device=device).repeat(frames, count, 1, 1)
    return loaded


def _offered(values: Values) -> dict[str, Shape | list[Shape]]:
    """The shape of every path that the step computes."""
    shapes: dict[str, Shape | list[Shape]] = {}
    for name, stream in values.streams.items():
        present = [
            f for f in FIELDS if (stream.offsets if f == "offsets" else getattr(stream.batch, f) is not None)
        ]
        paths: dict[str, Value] = {f"{name}.{f}": stream.field(f) for f in present}
        for (owner, net), outputs in values.outputs.items():
            paths |= {f"{name}.{net}.{key}": output for key, output in outputs.items() if owner == name}
        for path, value in paths.items():
            each = [tuple(tensor.shape) for tensor in as_list(value)]
            shapes[path] = each[0] if isinstance(value, Tensor) else each
    return shapes


def shapes_of(arguments: Mapping[str, Value]) -> dict[str, list[Shape]]:
    return {name: [tuple(tensor.shape) for tensor in as_list(value)] for name, value in arguments.items()}


@contextmanager
def _blaming(origin: Origin, key: str, arguments: Mapping[str, Value] | None = None) -> Iterator[None]:
    try:
        yield
    except RecipeError:
        raise
    except Exception as error:
        message = describe(error)
        if arguments and not isinstance(error, ZooError):
            given = (
                f"{n} {' '.join(str(list(s)) for s in shapes)}" for n, shapes in shapes_of(arguments).items()
            )
            message += f" (given {', '.join(given)})"
        raise RecipeError([origin.problem(key, message)]) from error
