"""One training step as one module: it follows a plan from loaded frames to the total loss."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from zoo.core.batch import Batch
from zoo.core.errors import ZooError
from zoo.core.graph.paths import RUN, Ref, Value, as_argument, as_list
from zoo.core.graph.plan import Call, Plan
from zoo.core.graph.streams import Loaded, Stream, derive_stream, load_stream
from zoo.core.interfaces import Setup
from zoo.core.recipe.spec import LossSpec, NetSpec, Use


class Function(nn.Module):
    """Lets a plain function stand among modules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def as_module(built: Any) -> nn.Module:
    return built if isinstance(built, nn.Module) else Function(built)


def build_module(use: Use, setup: Setup) -> nn.Module:
    return as_module(use.build(setup))


def loss_terms(name: str, result: Any) -> dict[str, Tensor]:
    """What a loss returned, as its sum under its own name and each part under a dotted one."""
    parts = result if isinstance(result, Mapping) else {"": result}
    for part in parts.values():
        if not isinstance(part, Tensor) or part.numel() != 1:
            got = f"a tensor of shape {list(part.shape)}" if isinstance(part, Tensor) else type(part).__name__
            raise ZooError(f"a loss must return a scalar tensor or a dict of them, not {got}")
    scalars = {f"{name}.{key}": part.float().reshape(()) for key, part in parts.items()}
    total = {name: torch.stack(list(scalars.values())).sum()}
    return {**total, **scalars} if isinstance(result, Mapping) else total


class Values:
    """Everything that a step has computed so far."""

    def __init__(self, progress: Tensor) -> None:
        self.progress = progress
        self.streams: dict[str, Stream] = {}
        self.outputs: dict[tuple[str, str], dict[str, Value]] = {}

    def get(self, ref: Ref, parameter: str = "") -> Value:
        if ref.stream == RUN:
            return self.progress
        if ref.net is None:
            return self.streams[ref.stream].field(ref.name or "")
        return ref.pick(self.outputs[ref.stream, ref.net], parameter)


class Step(nn.Module):
    """Static shapes and no host synchronisation, so that it compiles as one graph.

    Without losses and augmentations it is also how nets are run for anything other than training.
    """

    progress: Tensor
    memory_format = torch.channels_last

    def __init__(
        self, plan: Plan, specs: Mapping[str, NetSpec], nets: Mapping[str, nn.Module], *, bf16: bool = False
    ) -> None:
        super().__init__()
        self.plan, self.net_specs, self.bf16 = plan, specs, bf16
        self.loss_specs: Mapping[str, LossSpec] = {}
        self.nets = nn.ModuleDict({name: nets[name] for name in plan.nets if name in nets})
        self.losses, self.augmentations = nn.ModuleDict(), nn.ModuleDict()
        self.register_buffer("progress", torch.zeros(()), persistent=False)

    def forward(self, loaded: Mapping[str, Loaded]) -> tuple[Tensor, dict[str, Tensor]]:
        """The weighted total, and each term before its weight."""
        terms = self.terms(self.run(loaded))
        total = torch.stack([self.weighted(name, terms[name]) for name in self.plan.losses]).sum()
        return total, {name: term.detach() for name, term in terms.items()}

    def run(self, loaded: Mapping[str, Loaded]) -> Values:
        values = Values(self.progress)
        for item in self.plan.order:
            if isinstance(item, Call):
                self._call(item, values)
            else:
                values.streams[item] = self.make_stream(item, loaded, values)
        return values

    def terms(self, values: Values) -> dict[str, Tensor]:
        terms = {}
        for name in self.plan.losses:
            terms.update(self.call_loss(name, values))
        return terms

    def weighted(self, name: str, term: Tensor) -> Tensor:
        spec = self.loss_specs[name]
        return spec.weight * term * (self.progress >= spec.start) if spec.start else spec.weight * term

    def call_loss(self, name: str, values: Values) -> dict[str, Tensor]:
        result = self.losses[name](**{p: self.loss_argument(name, p, values) for p in self.plan.losses[name]})
        return loss_terms(name, result)

    def loss_argument(self, name: str, parameter: str, values: Values) -> Value:
        wanted = self.loss_specs[name].use.component.inputs[parameter]
        argument = as_argument(
            [values.get(ref, parameter) for ref in self.plan.losses[name][parameter]], wanted
        )
        return _each(argument, lambda tensor: tensor.float() if tensor.is_floating_point() else tensor)

    def net_argument(self, call: Call, parameter: str, values: Values) -> Value:
        """The input on each of the call's streams, joined. A parent's value is repeated to fit."""
        wanted = self.net_specs[call.net].use.component.inputs[parameter]
        parts = []
        for stream, wiring in call.wiring.items():
            lead = values.streams[stream].lead
            picked = [
                _folded(values.get(ref, parameter), values.streams[ref.stream].lead, lead)
                for ref in wiring[parameter]
            ]
            parts.append(as_argument(picked, wanted))
        joined = [_join(tensors, self.memory_format) for tensors in zip(*map(as_list, parts), strict=True)]
        return joined[0] if isinstance(parts[0], Tensor) else joined

    def call_net(self, name: str, arguments: dict[str, Value], count: int) -> Mapping[str, Value]:
        with torch.autocast(self.progress.device.type, torch.bfloat16, enabled=self.bf16):
            return self.nets[name](**arguments)

    def augment(self, stream: str, batch: Batch) -> Batch:
        return self.augmentations[stream](batch) if stream in self.augmentations else batch

    def make_stream(self, name: str, loaded: Mapping[str, Loaded], values: Values) -> Stream:
        spec, need = self.plan.streams[name], self.plan.needs[name]
        if spec.parent is None:
            stream = load_stream(loaded[name], need)
        else:
            image = None if need.image is None else as_list(values.get(need.image, "image"))[0]
            stream = derive_stream(values.streams[spec.parent], spec, need, image)
        return replace(stream, batch=self.augment(name, stream.batch))

    def _filled(self, call: Call, values: Values) -> list[str]:
        """An optional input that names just a net stays empty if that net has no output of its name."""
        inputs = self.net_specs[call.net].use.component.inputs
        return [
            name
            for name, (ref, *_) in next(iter(call.wiring.values())).items()
            if inputs[name].required or ref.name or name in values.outputs[ref.stream, ref.net or ""]
        ]

    def _call(self, call: Call, values: Values) -> None:
        leads = [values.streams[stream].lead for stream in call.wiring]
        counts = [math.prod(lead) for lead in leads]
        with torch.set_grad_enabled(call.grad and torch.is_grad_enabled()):
            arguments = {p: self.net_argument(call, p, values) for p in self._filled(call, values)}
            outputs = self.call_net(call.net, arguments, sum(counts))
        for stream in call.wiring:
            values.outputs[stream, call.net] = {}
        for name, output in outputs.items():
            pieces = [_split(tensor, counts) for tensor in as_list(output)]
            for index, stream in enumerate(call.wiring):
                own = [piece[index].unflatten(0, leads[index]) for piece in pieces]
                values.outputs[stream, call.net][name] = own[0] if isinstance(output, Tensor) else own


def _each(value: Value, change: Callable[[Tensor], Tensor]) -> Value:
    return change(value) if isinstance(value, Tensor) else [change(tensor) for tensor in value]


def _folded(value: Value, own: tuple[int, ...], lead: tuple[int, ...]) -> Value:
    if len(own) == len(lead):
        return _each(value, lambda tensor: tensor.flatten(0, len(own) - 1))
    return _each(value, lambda tensor: torch.cat([tensor] * lead[0]))


def _join(tensors: tuple[Tensor, ...], memory_format: torch.memory_format) -> Tensor:
    joined = torch.cat(tensors) if len(tensors) > 1 else tensors[0]
    return joined.contiguous(memory_format=memory_format) if joined.dim() == 4 else joined


def _split(joined: Tensor, counts: list[int]) -> Sequence[Tensor]:
    """In memory's order. Otherwise one unread piece would turn the whole gradient channels-first."""
    if len(counts) == 1:
        return [joined]
    if joined.dim() == 4 and joined.stride(1) == 1:
        return [piece.movedim(-1, 1) for piece in joined.movedim(1, -1).split(counts)]
    return joined.split(counts)
