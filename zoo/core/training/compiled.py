"""The step as one compiled graph, replayed as a CUDA graph, wherever its plugins allow that."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from zoo.core.data.feed import Batches
from zoo.core.errors import describe
from zoo.core.graph.step import Step

Forward = Callable[[Batches], tuple[Tensor, dict[str, Tensor]]]
SPARE_GRAPHS = 7  # recompilations to put up with, at a minute or two each


class CompiledStep:
    """Tracing fails before anything has run, so the next slower form can take over the very same step."""

    def __init__(
        self,
        step: Step,
        notice: Callable[[str], None],
        *,
        whole: bool = True,
        replay: bool = True,
        graphs: int = 1,
        backend: Any = "inductor",
    ) -> None:
        from torch._dynamo.exc import FailOnRecompileLimitHit, TorchDynamoException
        from torch._functorch import config

        config.force_non_lazy_backward_lowering = True  # so that the backward pass cannot fail later
        torch._dynamo.config.optimize_ddp = False  # it would cut the graph at each bucket of gradients
        torch._dynamo.config.recompile_limit = graphs + SPARE_GRAPHS
        torch.compiler.reset()  # each stage is a new graph, and should not count as a recompilation
        self.notice, self.failures = notice, (TorchDynamoException, FailOnRecompileLimitHit)
        mode = "reduce-overhead" if replay and step.progress.is_cuda and backend == "inductor" else None
        self.forms: list[tuple[Any, str]] = [
            (torch.compile(step, fullgraph=True, dynamic=False, mode=mode, backend=backend), ""),
            (torch.compile(step, backend=backend), "in pieces, with no CUDA graph"),
            (step, "uncompiled"),
        ][0 if whole else 1 :]

    def __call__(self, batches: Batches) -> tuple[Tensor, dict[str, Tensor]]:
        torch.compiler.cudagraph_mark_step_begin()
        try:
            return self.forms[0][0](batches)
        except self.failures as error:
            del self.forms[0]
            self.notice(
                f"{_culprit(error)} cannot be compiled ({describe(error)}). "
                f"Training is still correct, but slower: the step runs {self.forms[0][1]}."
            )
            return self(batches)


def _culprit(error: Exception) -> str:
    stack = getattr(error, "real_stack", None) or []
    own = [frame for frame in stack if not frame.filename.startswith(torch.__path__[0])]
    return f"{own[-1].name} ({own[-1].filename}:{own[-1].lineno})" if own else "The step"
