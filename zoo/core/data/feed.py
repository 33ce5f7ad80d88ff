"""Batches for the training loop. What a step sees is a function of the seed and the step alone."""

import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from zoo.core.data.store import Store

Batches = dict[str, dict[str, Tensor]]
STEPS_AHEAD = 3


@dataclass(frozen=True)
class Supply:
    """One stream's data sets, taken one a step in turn, so that memory does not grow with their number."""

    stores: Sequence[Store]
    batch: int

    @property
    def steps_per_epoch(self) -> float:
        return sum(map(len, self.stores)) / self.batch


class Feed:
    """A step may take several batches, its `shards`, of which this process loads its `own`."""

    def __init__(
        self,
        supplies: Mapping[str, Supply],
        seed: Sequence[int],
        device: torch.device,
        shards: int = 1,
        own: Sequence[int] = (0,),
    ) -> None:
        self.supplies, self.seed, self.device = supplies, tuple(seed), device
        self.shards, self.own = shards, own

    def batches(self, steps: range) -> Iterator[Batches]:
        """Each step's own shards in turn, gathered in the background, a few ahead."""
        with ThreadPoolExecutor(STEPS_AHEAD if self.device.type == "cuda" else 1) as pool:
            started = (pool.submit(self.gather, step, shard) for step in steps for shard in self.own)
            ahead = deque(islice(started, STEPS_AHEAD))
            while ahead:
                ahead.extend(islice(started, 1))
                yield {
                    name: to_device(loaded, self.device) for name, loaded in ahead.popleft().result().items()
                }

    def gather(self, step: int, shard: int = 0) -> Batches:
        batches = {}
        for name, supply in self.supplies.items():
            turn, which = divmod(step, len(supply.stores))
            store, seed = supply.stores[which], (*self.seed, zlib.crc32(name.encode()), which)
            first = (turn * self.shards + shard) * supply.batch
            places = (divmod(first + index, len(store)) for index in range(supply.batch))
            chosen = np.array([_shuffled(len(store), (*seed, epoch))[place] for epoch, place in places])
            batches[name] = store.gather(chosen, pinned=self.device.type == "cuda")
        return batches


def to_device(loaded: Mapping[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    return {name: value.to(device, non_blocking=True) for name, value in loaded.items()}


@lru_cache(maxsize=64)
def _shuffled(count: int, seed: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)
