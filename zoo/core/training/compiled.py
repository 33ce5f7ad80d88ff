"""The step as one compiled graph, replayed as a CUDA graph, wherever its plugins allow that."""

from collections.abc import Callable

import torch
from torch import Tensor

from zoo.core.data.feed import Batches
from zoo.core.errors import describe
from zoo.core.graph.step import Step

Forward = Callable[[Batches], tuple[Tensor, dict[str, Tensor]]]


class CompiledStep:
    """Tracing fails before anything has run, so the slower form can take over the very same step."""

    def __init__(self, step: Step, notice: Callable[[str], None], backend: str = "inductor") -> None:
        torch.compiler.reset()  # each stage is a new graph, and should not count as a recompilation
        self.step, self.notice, self.backend = step, notice, backend
        self.graphed = step.progress.is_cuda and backend == "inductor"
        mode = "reduce-overhead" if self.graphed else None
        self.forward: Forward = torch.compile(step, fullgraph=True, dynamic=False, mode=mode, backend=backend)
        self.proven = False

    def __call__(self, batches: Batches) -> tuple[Tensor, dict[str, Tensor]]:
        if self.graphed:
            torch.compiler.cudagraph_mark_step_begin()
        if self.proven:
            return self.forward(batches)
        self.proven = True
        try:
            return self.forward(batches)
        except torch._dynamo.exc.TorchDynamoException as error:
            self.notice(
                f"{self._culprit(error)} cannot be compiled ({describe(error)}). Training is still "
                "correct, but runs without fused kernels or a CUDA graph, so a GPU step takes longer."
            )
            self.forward, self.graphed = self.step, False
            return self.forward(batches)

    def _culprit(self, error: Exception) -> str:
        stack = getattr(error, "real_stack", None) or []
        own = [frame for frame in stack if not frame.filename.startswith(torch.__path__[0])]
        return f"{own[-1].name} ({own[-1].filename}:{own[-1].lineno})" if own else "The step"
