"""The baseline: the same step as a plain PyTorch script would run it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from zoo.core.data.cache import Cached, fitted
from zoo.core.data.feed import Batches, Feed, to_device
from zoo.core.data.located import Located
from zoo.core.graph.step import Step
from zoo.core.scoring.predictor import place

MOST_WORKERS = 12  # as in the official Monodepth2 code


def make_plain(step: Step) -> None:
    step.memory_format = torch.contiguous_format
    place(step, step.progress.device, step.memory_format)


def decoded_batches(feed: Feed, steps: range) -> Iterator[Batches]:
    """Every frame and label is read from its file again, by a DataLoader's worker processes."""
    for store in {store for supply in feed.supplies.values() for store in supply.stores}:
        store.pictures = _uncached(store.pictures, store.data, labels=False)
        store.labels = store.labels and _uncached(store.labels, store.data, labels=True)
    on_host = Feed(feed.supplies, feed.seed, torch.device("cpu"), feed.shards)
    loader: Any = DataLoader(
        [(step, shard) for step in steps for shard in feed.own],  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=lambda position: on_host.gather(*position),
        num_workers=min(MOST_WORKERS, torch.get_num_threads()),
        pin_memory=feed.device.type == "cuda",
        multiprocessing_context="fork",
    )
    for batches in loader:
        yield {name: to_device(loaded, feed.device) for name, loaded in batches.items()}


def _uncached(cached: Cached, data: Located, labels: bool) -> Cached:
    array: Any = _Files(cached, data, labels)
    return replace(cached, array=array)


class _Files:
    """Stands in for a cached array, as far as `numpy.take` goes."""

    def __init__(self, cached: Cached, data: Located, labels: bool) -> None:
        self.shape, self.data, self.labels = cached.array.shape, data, labels
        self.frames = {row: frame for frame, row in cached.rows.items()}

    def take(self, rows: np.ndarray, out: np.ndarray, **_: object) -> np.ndarray:
        for position, row in np.ndenumerate(rows):
            index, number = self.frames[row]
            clip = self.data.clips[index]
            native = clip.depth(number) if self.labels else next(iter(clip.images([number])))
            out[position] = fitted(self.data, native, labels=self.labels)
        return out
