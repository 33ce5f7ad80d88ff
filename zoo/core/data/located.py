"""Data sets that have been found on disk, but not yet read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.core.camera import Camera
from zoo.core.data.dataset import Clip, DataContext
from zoo.core.errors import MissingData, ZooError
from zoo.core.recipe.resolved import entry
from zoo.core.recipe.spec import DatasetSpec

Frame = tuple[int, int]  # a clip's index and a frame's number
Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Located:
    name: str
    spec: DatasetSpec
    size: tuple[int, int]
    version: int
    clips: Sequence[Clip]
    notes: Sequence[str]
    from_the_air: bool

    def samples(self) -> Iterator[Frame]:
        return ((index, frame) for index, clip in enumerate(self.clips) for frame in clip.samples)

    def labelled(self) -> set[Frame]:
        return {(index, frame) for index, clip in enumerate(self.clips) for frame in clip.labelled}

    def in_sequence(self) -> set[Frame]:
        """Every frame that can be another's neighbour."""
        return {(i, frame) for i, clip in enumerate(self.clips) if clip.stride for frame in clip.frames}

    def cropped(self, array: np.ndarray) -> np.ndarray:
        """The part of an `[H, W, ...]` picture or depth map that is brought to `size`."""
        left, top, right, bottom = self._box(*array.shape[:2])
        return array[top:bottom, left:right]

    def _box(self, height: int, width: int) -> Box:
        """All of the picture, or its middle at the aspect of `size`."""
        if self.spec.fit == "stretch":
            return 0, 0, width, height
        scale = min(height / self.size[0], width / self.size[1])
        rows, columns = round(self.size[0] * scale), round(self.size[1] * scale)
        left, top = (width - columns) // 2, (height - rows) // 2
        return left, top, left + columns, top + rows

    def camera(self, clip: Clip) -> Camera | None:
        """The clip's camera once its frames are at `size`."""
        if clip.camera is None:
            return None
        return clip.camera.cropped(*self._box(clip.camera.height, clip.camera.width)).resized(
            *self.size[::-1]
        )

    def describe(self) -> dict[str, Any]:
        """What results say about the data that they were measured on."""
        return {**entry(self.spec), **({"notes": list(self.notes)} if self.notes else {})}


def locate_all(
    specs: Mapping[str, DatasetSpec], context: DataContext, advice: str = ""
) -> dict[str, Located]:
    """Raises one error that lists everything that is missing."""
    located, failures = {}, {}  # type: dict[str, Located], dict[str, list[str]]
    missing = False
    for name, spec in specs.items():
        try:
            dataset = spec.use.build()
            found = dataset.find(context)
            if not any(clip.samples for clip in found.clips):
                raise ZooError(" ".join(["It has no samples.", *found.notes]))
            located[name] = Located(
                name, spec, context.size, dataset.version, found.clips, found.notes, found.from_the_air
            )
        except ZooError as error:
            missing |= isinstance(error, MissingData)
            failures.setdefault(str(error), []).append(name)
    if failures:
        lines = [f"{', '.join(names)}: {message}" for message, names in failures.items()]
        raise ZooError("\n".join([*lines, *([advice] if missing and advice else [])]))
    return located
