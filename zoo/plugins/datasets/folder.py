"""A user's own pictures and videos."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import zoo
from zoo.plugins.datasets._clips import at_least, count_labelled, count_samples, describe_labels, one_camera
from zoo.plugins.datasets._stand_ins import scenes_for


class Folder(zoo.Dataset):
    """Your own pictures or videos, with optional camera, depth and poses.

    `path` is a video, a folder of pictures, a sequence folder, or a folder of any of these:

        camera.yaml   width, height, fx, fy, cx, cy in pixels, or fov; depth_scale; inherited from above
        images/       frames in natural order, or instead a video file
        depth/        the same stems, or a video's frame numbers: 16-bit PNG, or .npy in metres
        poses.txt     a row a frame: 3x4 camera-to-world in metres

    stride: the number of frames from one neighbour to the next.
    sequence: false for unordered photos, which have no neighbours.
    camera, fov: a calibration file or horizontal degrees, in place of camera.yaml.
    """

    def __init__(
        self,
        path: Path,
        stride: int = 1,
        sequence: bool = True,
        camera: Path | None = None,
        fov: float | None = None,
    ) -> None:
        at_least(1, stride=stride)
        one_camera(camera, fov)
        self.camera, self.fov = camera, fov
        self.path, self.stride = path, stride if sequence else 0

    def find(self, context: zoo.DataContext) -> zoo.Found:
        from zoo.plugins.datasets._sequences import Sequences

        found = Sequences(self.path, self.stride, self.camera, self.fov)
        return zoo.Found(found.clips, [*_describe(found.clips), *(f"skipped: {s}" for s in found.skipped)])

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("folder", held_out)


def _describe(clips: Sequence[zoo.Clip]) -> Iterator[str]:
    sequences = f"{len(clips)} sequence{'s' * (len(clips) > 1)}"
    yield f"{count_samples(clips):,} frames in {sequences}, {count_labelled(clips):,} with depth"
    if fovs := sorted({round(clip.camera.fov) for clip in clips if clip.camera}):
        yield f"horizontal field of view: {', '.join(map(str, fovs))} degrees"
    if count_labelled(clips):
        yield "depth: the folder's own, taken as camera z"
        with suppress(zoo.ZooError):  # a target needs no labels, and whatever does will name the fault
            yield describe_labels(clips)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Folder)
