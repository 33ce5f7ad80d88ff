"""Clips of picture files and of videos, which every reader assembles from what it finds.

Decoders are imported on first use, so that listing the plugins does not load them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import zoo
from zoo.core.errors import UnreadableFile

if TYPE_CHECKING:
    from zoo.core.data.lens import Lens
    from zoo.core.data.video import Video


@dataclass(frozen=True)
class Labels:
    """A depth file for each labelled frame, and how to turn one into metres."""

    files: Mapping[int, Path]
    read: Callable[[Path], np.ndarray]
    depends_on: Sequence[Path] = ()  # calibration and scale files


def read_image(path: Path) -> np.ndarray:
    from zoo.core.data.pictures import read_picture

    return read_picture(path)


def read_metres(path: Path, scale: float | None) -> np.ndarray:
    from zoo.core.data.depth_file import read_depth

    return read_depth(path, scale)


@dataclass(kw_only=True, eq=False)
class FileClip(zoo.Clip):
    base: Path  # frames are named by their path below it
    camera: zoo.Camera | None = None
    lens: "Lens | None" = None  # straightens pictures and labels into the view of `camera`
    labels: Labels | None = None
    poses: Callable[[int], np.ndarray | None] | None = None
    stride: int = 1
    frames: Sequence[int] = field(init=False)

    def _hold(self, frames: Sequence[int]) -> None:
        self.frames = self.samples = frames
        self.labelled = [frame for frame in frames if frame in self.labels.files] if self.labels else []

    def depth(self, frame: int) -> np.ndarray:
        if self.labels is None or frame not in self.labels.files:
            raise zoo.ZooError(f"{self.name(frame)} in {self.base} has no depth")
        depth = self.labels.read(self.labels.files[frame])
        return self.lens.undistort_depth(depth) if self.lens else depth

    def depth_files(self, frame: int) -> Sequence[Path]:
        if self.labels is None or frame not in self.labels.files:
            return ()
        return self.labels.files[frame], *self.labels.depends_on, *self._lens_files()

    def pose(self, frame: int) -> np.ndarray | None:
        return self.poses(frame) if self.poses else None

    def straightened(self, picture: np.ndarray) -> np.ndarray:
        return self.lens.undistort(picture) if self.lens else picture

    def _lens_files(self) -> Sequence[Path]:
        return [self.lens.file] if self.lens and self.lens.distorts and self.lens.file else []


@dataclass(kw_only=True, eq=False)
class PictureClip(FileClip):
    """Every picture is a sample, until a reader narrows `samples`."""

    pictures: Mapping[int, Path] = field(repr=False)
    read: Callable[[Path], np.ndarray] = read_image

    def __post_init__(self) -> None:
        self._hold(sorted(self.pictures))

    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.straightened(self.read(self.pictures[frame])) for frame in frames)

    def name(self, frame: int) -> str:
        return name_below(self.base, self.pictures[frame])

    def image_files(self, frame: int) -> Sequence[Path]:
        # The camera's shape decides which pictures can be used.
        return self.pictures[frame], *([self.lens.file] if self.lens and self.lens.file else [])


@dataclass(kw_only=True, eq=False)
class VideoClip(FileClip):
    video: "Video"
    chunk: int = 256

    def __post_init__(self) -> None:
        self._hold(range(self.video.count))

    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        return map(self.straightened, self.video.read(frames))

    def name(self, frame: int) -> str:
        return f"{name_below(self.base, self.video.path)}/{frame:06d}"

    def image_files(self, frame: int) -> Sequence[Path]:
        return self.video.path, *self._lens_files()


def name_below(base: Path, file: Path) -> str:
    return file.relative_to(base).with_suffix("").as_posix()


def count_samples(clips: Sequence[zoo.Clip]) -> int:
    return sum(len(clip.samples) for clip in clips)


def count_labelled(clips: Sequence[zoo.Clip]) -> int:
    """How many of the samples have depth."""
    return sum(len(set(clip.samples).intersection(clip.labelled)) for clip in clips)


def describe_labels(clips: Sequence[zoo.Clip], looked_at: int = 5) -> str:
    """With their range in metres, which shows a wrong depth_scale at a glance."""
    labelled = [(clip, f) for clip in clips for f in sorted(set(clip.samples).intersection(clip.labelled))]
    if not labelled:
        return "no depth labels"
    known = []
    for clip, frame in labelled[:: -(-len(labelled) // looked_at)]:
        with suppress(UnreadableFile):  # scoring names it
            depth = clip.depth(frame)
            known.append(depth[(depth > 0) & np.isfinite(depth)])
    values = np.concatenate([np.empty(0), *known])
    span = f", about {values.min():.3g} to {values.max():.3g} m" if values.size else ""
    return f"{len(labelled):,} with depth labels{span}"


def at_least(minimum: int, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and value < minimum:
            raise zoo.ZooError(f"{name} must be at least {minimum}, not {value}")


def one_camera(camera: Path | None, fov: float | None) -> None:
    if camera is not None and fov is not None:
        raise zoo.ZooError("give either camera or fov, not both")
    if fov is not None:
        zoo.Camera.from_fov(fov, 1, 1)  # checks its range
