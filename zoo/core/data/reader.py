"""Reading clips from many threads. Worker processes import this file, so it stays clear of torch."""

import os
import signal
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Self

import numpy as np

from zoo.core.data.dataset import Clip

# Below either, threads are as fast: two seldom wait for each other, and processes take a second to start.
FEWEST_WORKERS, FEWEST_FRAMES = 3, 200


class Reader:
    """Decoders release Python's lock and `computed` clips hold it, so many of those go to processes."""

    def __init__(self, workers: int, computed_frames: int) -> None:
        self.processes = None
        if workers >= FEWEST_WORKERS and computed_frames >= FEWEST_FRAMES:
            # Unlike the standard pools, it neither forks threads nor runs the user's script again.
            from loky import ProcessPoolExecutor

            self.processes = ProcessPoolExecutor(
                workers, initializer=_serve, initargs=(os.getpid(),), env={"PYTHONSAFEPATH": "1"}
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.processes:
            self.processes.shutdown()

    def read(self, clip: Clip, frames: Sequence[int], *, labels: bool) -> Iterable[np.ndarray]:
        if self.processes and clip.computed:
            # Whatever failed there is done again here, where a fault of the clip's own shows as usual.
            with suppress(Exception):
                return self.processes.submit(_all, clip, frames, labels).result()
        return _each(clip, frames, labels)


def _each(clip: Clip, frames: Sequence[int], labels: bool) -> Iterable[np.ndarray]:
    return map(clip.depth, frames) if labels else clip.images(frames)


def _all(clip: Clip, frames: Sequence[int], labels: bool) -> list[np.ndarray]:
    return list(_each(clip, frames, labels))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
