"""A user's own videos and pictures, with frames chosen for learning without labels. See docs/footage.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import zoo
from zoo.plugins.datasets._clips import count_samples, one_camera
from zoo.plugins.datasets._stand_ins import scenes_for


@dataclass(eq=False)
class Footage(zoo.Dataset):
    """Your own videos or pictures, with frames chosen by parallax and a tenth held out.

    `path` is whatever `folder` takes. Neighbours are far enough apart to show depth, and never across a cut.
    Unordered photos, and footage that only hovers or turns, have no neighbours.

    part: `train` never has labels. `held_out` is whole stretches, with a gap from the training frames.
    camera, fov: a calibration file or horizontal degrees, in place of camera.yaml. A camera is required.
    sequence: whether the pictures are in order. Unless given, it is told from their content.
    poses: false leaves poses.txt unread.
    """

    path: Path
    part: Literal["train", "held_out"] = "train"
    camera: Path | None = None
    fov: float | None = None
    sequence: bool | None = None
    poses: bool = True

    def __post_init__(self) -> None:
        one_camera(self.camera, self.fov)

    def find(self, context: zoo.DataContext) -> zoo.Found:
        from zoo.plugins.datasets._footage.survey import Survey
        from zoo.plugins.datasets._sequences import Sequences

        found = Sequences(self.path, 1, self.camera, self.fov, self.poses)
        survey = Survey(found, self.sequence, context.size)
        clips = survey.parts[self.part]
        notes = [f"{count_samples(clips):,} of {survey.frames:,} frames"]
        if self.part == "train" and (skipped := [*survey.unreadable, *survey.skipped]):
            more = f"; and {len(skipped) - 10:,} more" if len(skipped) > 10 else ""
            notes.append(f"skipped: {'; '.join(skipped[:10])}{more}")
        return zoo.Found(clips, notes)

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("folder", held_out)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Footage)
