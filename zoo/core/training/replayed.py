"""An uncompiled step recorded as a CUDA graph, which spares Python thousands of launches at no start-up."""

import gc
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from zoo.core.data.feed import Batches
from zoo.core.graph.per_target import PerTarget
from zoo.core.graph.step import Step

Terms = tuple[list[str], Tensor]
PLAIN_RUNS = 2  # the first tunes kernels, and the second shows whether the step waits for the device


@dataclass(frozen=True)
class Recording:
    graph: torch.cuda.CUDAGraph
    batches: Batches
    terms: Terms
    gradients: list[Tensor | None]


class ReplayedPasses:
    """Stands in for `passes`, forward and backward, whose Python code must do the same at every step."""

    def __init__(self, step: Step, passes: Callable[[Batches], Terms], notice: Callable[[str], None]) -> None:
        self.passes, self.notice, self.parameters = passes, notice, list(step.parameters())
        self.copies = [module for module in step.modules() if isinstance(module, PerTarget)]
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.runs: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, Recording] = {}
        self.waits = False

    def __call__(self, batches: Batches) -> Terms:
        if self.waits:
            return self.passes(batches)
        shapes = ((stream, name, x.shape) for stream, own in batches.items() for name, x in own.items())
        kind = (*(copies.turn for copies in self.copies), *shapes)
        self.runs[kind] += 1
        if self.runs[kind] <= PLAIN_RUNS:
            with self._aside():
                return self._watched(batches) if self.runs[kind] == PLAIN_RUNS else self.passes(batches)
        if kind not in self.recordings:
            self.recordings[kind] = self._record(batches)
        return self._replay(self.recordings[kind], batches)

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """Libraries set themselves up for each stream, and the default one cannot be recorded."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream().wait_stream(self.stream)

    def _watched(self, batches: Batches) -> Terms:
        with warnings.catch_warnings(record=True, action="always") as seen:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                terms = self.passes(batches)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        if waits := [own for own in seen if "called a synchronizing" in str(own.message)]:
            self.waits = True
            self.notice(
                f"{waits[0].filename}:{waits[0].lineno} waits for the GPU. "
                "Training is still correct, but slower: the step runs with no CUDA graph."
            )
        return terms

    def _record(self, batches: Batches) -> Recording:
        graph = torch.cuda.CUDAGraph()
        kept = {stream: {name: x.clone() for name, x in own.items()} for stream, own in batches.items()}
        gc.collect()  # an old graph that is freed during a recording would spoil it
        # Other threads go on pinning memory for the coming batches.
        with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
            terms = self.passes(kept)
        return Recording(graph, kept, terms, [parameter.grad for parameter in self.parameters])

    def _replay(self, recording: Recording, batches: Batches) -> Terms:
        for stream, own in batches.items():
            for name, value in own.items():
                recording.batches[stream][name].copy_(value)
        recording.graph.replay()
        for parameter, gradient in zip(self.parameters, recording.gradients, strict=True):
            parameter.grad = gradient
        names, values = recording.terms
        return names, values.clone()
