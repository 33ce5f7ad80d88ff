"""The processes that train one run together. Without torchrun it is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from zoo.core.errors import ZooError
from zoo.core.hardware import choose_device


@dataclass(frozen=True)
class Team:
    """Its exchanges are of CPU tensors, so that none of them waits for a GPU."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_first(self) -> bool:
        """The first process alone writes, selects and scores."""
        return self.rank == 0

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values / self.size

    def greatest(self, *numbers: int) -> list[int]:
        """So that all act at the same step on what one of them has noticed."""
        values = torch.tensor(numbers, dtype=torch.int64)
        if self.size > 1:
            distributed.all_reduce(values, distributed.ReduceOp.MAX)
        return values.tolist()

    def gather(self, own: Any) -> list[Any]:
        everyone = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(everyone, own)
        return everyone


def launched_size() -> int:
    """The number of processes that torchrun has started for this command, or 0 without it."""
    return int(os.environ["WORLD_SIZE"]) if distributed.is_torchelastic_launched() else 0


@contextmanager
def joined(device: str) -> Iterator[Team]:
    chosen = choose_device(device)
    if launched_size() < 2:
        yield Team(chosen)
        return
    if chosen.index is not None:
        raise ZooError("each process takes a GPU of its own. Choose them with $CUDA_VISIBLE_DEVICES.")
    if chosen.type == "cuda":
        chosen = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
    distributed.init_process_group("cpu:gloo,cuda:nccl" if chosen.type == "cuda" else "gloo")
    try:
        yield Team(chosen, distributed.get_rank(), distributed.get_world_size())
    except RuntimeError as error:
        if "gloo" not in str(error) and not isinstance(error, distributed.DistError):
            raise
        raise ZooError("another process of this run has stopped. `zoo run --resume` continues it.") from error
    finally:
        distributed.destroy_process_group()
