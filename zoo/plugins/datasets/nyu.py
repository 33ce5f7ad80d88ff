"""NYU Depth v2 (Silberman, Hoiem, Kohli and Fergus, 2012)."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import zoo
from zoo.plugins.datasets._clips import at_least, count_labelled, count_samples
from zoo.plugins.datasets._files import Download
from zoo.plugins.datasets._stand_ins import scenes_for

NYU = Download(
    "NYUv2",
    folder="nyu",
    pattern=r"nyu.*|sync|official_splits",
    get="nyu_depth_v2_labeled.mat and splits.mat from https://cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html",
)
# For each split, its forms in order of preference, with their published sizes.
_FORMS = {
    "train": {"sync": 24_231, "h5": 47_584, "labelled": 795},
    "test": {"labelled": 654, "sync": 654, "h5": 654},
}
_DEPTHS = {"labelled": ("filled", "raw"), "sync": ("raw",), "h5": ("filled",)}  # the default comes first


class Nyu(zoo.Dataset):
    """NYU Depth v2: rooms with Kinect depth, in the official split.

    path: the labelled .mat file, or a folder that holds any form; by default `nyu` below the data root.
    form: labelled (the .mat, with splits.mat), sync (JPEG and PNG) or h5. By default train takes the
        first there is of sync, h5 and labelled, and test prefers labelled.
    depth: filled (inpainted) or raw. The labelled form has both, sync is raw and h5 is filled.
    count: take a subset of this size, as a function of `seed`.
    """

    protocol = "nyu_eigen_10m"

    def __init__(
        self,
        path: Path | None = None,
        split: Literal["train", "test"] = "train",
        form: Literal["labelled", "sync", "h5"] | None = None,
        depth: Literal["filled", "raw"] | None = None,
        count: int | None = None,
        seed: int = 0,
    ) -> None:
        at_least(1, count=count)
        self.path, self.split, self.depth, self.count, self.seed = path, split, depth, count, seed
        self.forms = [f for f in _FORMS[split] if form in (None, f) and depth in (None, *_DEPTHS[f])]
        if not self.forms:
            raise zoo.ZooError(f"the {form} form has no {depth} depth. The labelled form has both kinds.")

    def find(self, context: zoo.DataContext) -> zoo.Found:
        from zoo.plugins.datasets._nyu_forms import LABELLED, holds_nyu

        files, homes, missing = [], [], None
        if self.path and self.path.is_file():
            files = [self.path]
        else:  # two searches, as the labelled file often lies in a folder above the other forms
            with suppress(zoo.MissingData):
                folders = NYU.locate(self.path, context.root, lambda folder: (folder / LABELLED).is_file())
                files = [folders[0] / LABELLED]
            try:
                homes = NYU.locate(self.path, context.root, holds_nyu)
            except zoo.MissingData as error:
                missing = None if files else error
        for form in self.forms:
            if clips := self._clips(form, files, homes):
                return self._found(form, clips)
        wanted = f"its {self.split} split in the form {' or '.join(self.forms)}"
        raise missing or NYU.missing([*files, *homes], wanted)

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("nyu", held_out)

    def _clips(self, form: str, files: Sequence[Path], homes: Sequence[Path]) -> list[zoo.Clip]:
        from zoo.plugins.datasets._nyu_forms import LabelledClip, h5_clips, sync_clips

        if form == "labelled":
            clips = (LabelledClip(file, self.split, raw=self.depth == "raw") for file in files)
            return [clip for clip in clips if clip.samples]
        read = sync_clips if form == "sync" else h5_clips
        return [clip for home in homes for clip in read(home, self.split)]

    def _found(self, form: str, clips: list[zoo.Clip]) -> zoo.Found:
        found = f"{count_samples(clips):,} {self.split} frames, {count_labelled(clips):,} with depth"
        notes = [
            f"{found}; the whole {form} form has {_FORMS[self.split][form]:,}",
            f"depth: {self.depth or _DEPTHS[form][0]} Kinect depth, camera z",
        ]
        if self.count and self.count < count_samples(clips):
            clips = _subset(clips, self.count, self.seed)
            notes.append(f"kept {self.count:,} of them, with seed {self.seed}")
        return zoo.Found(clips, notes)


def _subset(clips: Sequence[zoo.Clip], count: int, seed: int) -> list[zoo.Clip]:
    everything = [(index, frame) for index, clip in enumerate(clips) for frame in clip.samples]
    chosen = set(random.Random(seed).sample(everything, count))
    for index, clip in enumerate(clips):
        clip.samples = [frame for frame in clip.samples if (index, frame) in chosen]
    return [clip for clip in clips if clip.samples]


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Nyu)
