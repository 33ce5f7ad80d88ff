"""The interface of a data set plugin. A reader finds and decodes files; the core does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from zoo.core.camera import Camera


@dataclass(frozen=True)
class DataContext:
    root: Path | None  # `--data-root`, `data.root` or $ZOO_DATA
    size: tuple[int, int]  # the height and width that frames will be brought to


class Clip(ABC):
    """Numbered frames from one camera. Its methods may be called from several threads at once.

    A frame's neighbour at offset k is the frame numbered `k * stride` later, if that is in `frames`.
    So a gap in the numbers is never bridged.
    """

    camera: Camera | None = None  # for the whole upright picture, at any size
    frames: Sequence[int]  # every frame that can be read, ascending
    samples: Sequence[int]  # those to train or score on
    labelled: Sequence[int] = ()  # those that have depth
    stride: int = 1  # 0 for pictures that are not a sequence
    chunk: int = 16  # frames for one call of `images`; large where seeking is costly
    computed: bool = False  # drawn in Python, not decoded: it may be pickled and read in other processes

    @abstractmethod
    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        """Upright `[H, W, 3]` uint8 pictures, for ascending frames. Raises `UnreadableFile`."""

    def depth(self, frame: int) -> np.ndarray:
        """`[H, W]` float32 metres of camera z at its native size; 0 is unknown and inf is too far."""
        raise NotImplementedError

    def pose(self, frame: int) -> np.ndarray | None:
        """`[4, 4]` camera-to-world in metres, if known."""
        return None

    @abstractmethod
    def name(self, frame: int) -> str:
        """The picture's path below the data set's folder, without a suffix. Predictions are named by it."""

    def image_files(self, frame: int) -> Sequence[Path]:
        """The files that a picture is read from, its own first. When one changes, the cache is built anew."""
        return ()

    def depth_files(self, frame: int) -> Sequence[Path]:
        """Likewise for a label, calibration and scale files included."""
        return ()


@dataclass(frozen=True)
class Found:
    clips: Sequence[Clip]
    notes: Sequence[str] = field(default=())  # for the user: how much of a split was found, what was skipped
    from_the_air: bool = False  # labels from the ground do not give such views their metres


class Dataset(ABC):
    """Options go to `__init__`, which must not touch the disk: recipes are checked without data."""

    version: ClassVar[int] = 1  # raise it when the same files and options would give other frames
    protocol: str = "full"  # for scoring, unless the recipe names another

    @abstractmethod
    def find(self, context: DataContext) -> Found:
        """List what there is, without decoding it. Raises `MissingData` if there is nothing."""

    def stand_in(self, held_out: bool) -> Mapping[str, Any] | None:
        """The recipe entry that replaces this data set under `--demo`; `held_out` asks for a test set."""
        return None
