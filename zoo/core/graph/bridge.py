"""Running one module on real numbers in the middle of a dry run that has only shapes.

Someone else's code may read values, or keep a tensor in a global, where a meta tensor would later give
garbage. While it runs for real, it is also watched for habits that corrupt or slow a step.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from zoo.core.batch import Batch
from zoo.core.errors import ZooError

REAL_SAMPLES = 2


class Bridged(nn.Module):
    """With `per_sample`, as for a net, two samples are really computed and stand for the whole batch."""

    def __init__(self, inner: nn.Module, *, per_sample: bool = False) -> None:
        super().__init__()
        self.inner, self.per_sample = inner, per_sample
        self.habit: str | None = None  # why the step cannot be replayed as one graph

    def forward(self, batch: Batch | None = None, /, **inputs: Any) -> Any:
        given = vars(batch) if batch else inputs
        count = len(tree_leaves(given)[0]) if self.per_sample else None
        real = tree_map_only(Tensor, lambda t: _Across.apply(t[:REAL_SAMPLES] if count else t, "cpu"), given)
        held = self._held()
        with sparing(real), _Watch() as watch:
            result = self.inner(Batch(**real)) if batch else self.inner(**real)
        replaced = [name for name, tensor in self._held().items() if held.get(name, tensor) is not tensor]
        self.habit = self.habit or watch.habit or (f"replaces its tensor {replaced[0]}" if replaced else None)

        def back(tensor: Tensor) -> Tensor:
            shape_only = _Across.apply(tensor, "meta")
            if count and tensor.shape[:1] == (min(count, REAL_SAMPLES),):
                return shape_only[:1].expand(count, *tensor.shape[1:])
            return shape_only

        if isinstance(result, Batch):
            return Batch(**tree_map_only(Tensor, back, vars(result)))
        return tree_map_only(Tensor, back, dict(result) if isinstance(result, Mapping) else result)

    def _held(self) -> dict[str, Tensor]:
        modules = self.inner.modules()
        attributes = {k: v for module in modules for k, v in vars(module).items() if isinstance(v, Tensor)}
        return attributes | dict(self.inner.named_buffers())


@contextmanager
def sparing(arguments: Mapping[str, Any]) -> Iterator[None]:
    """Refuses code that changes these arguments."""

    def versions() -> dict[str, list[int]]:
        return {
            n: [t._version for t in tree_leaves(v) if isinstance(t, Tensor)] for n, v in arguments.items()
        }

    before = versions()
    yield
    if changed := [name for name, after in versions().items() if after != before[name]]:
        raise ZooError(f"changes its input `{changed[0]}` in place, but others read that tensor too")


class _Across(torch.autograd.Function):
    """A tensor of the same shape on the other device. Gradients cross back the same way."""

    @staticmethod
    def forward(context: Any, tensor: Tensor, device: str) -> Tensor:
        context.device = tensor.device
        made = torch.ones_like(tensor, device=device)
        return made.uniform_(0.1, 1) if made.is_floating_point() else made

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ones_like(gradient, device=context.device), None


class _Watch(TorchDispatchMode):
    habit: str | None = None

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.data_dependent_output in function.tags:
            self.habit = "reads a tensor's value (.item(), or `if` on a tensor)"
        elif torch.Tag.dynamic_output_shape in function.tags and not _indexes_by_number(function, args):
            self.habit = "makes a shape that depends on values (boolean indexing, say)"
        return function(*args, **kwargs or {})


def _indexes_by_number(function: Any, args: Any) -> bool:
    is_indexing = function is torch.ops.aten.index.Tensor
    return is_indexing and all(index is None or index.dtype != torch.bool for index in args[1])
