"""SceneNet RGB-D (McCormac, Handa, Leutenegger and Davison, 2017)."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

import zoo
from zoo.core.errors import UnreadableFile
from zoo.plugins.datasets._clips import (
    Labels,
    PictureClip,
    at_least,
    count_labelled,
    count_samples,
    read_metres,
)
from zoo.plugins.datasets._files import PICTURE, Download, Numbered, subfolders
from zoo.plugins.datasets._stand_ins import scenes_for

SCENENET = Download(
    "SceneNet RGB-D",
    folder="scenenet",
    pattern=r"scene[-_ ]?net.*|train(_\d+)?|val",
    get="unpack one or more training archives from https://robotvault.bitbucket.io/scenenet-rgbd.html",
)
# The field of view is 60 by 45 degrees, so pixels are not square.
CAMERA = zoo.Camera(320, 240, 160 / math.tan(math.pi / 6), 120 / math.tan(math.pi / 8), 159.5, 119.5)


class Scenenet(zoo.Dataset):
    """SceneNet RGB-D: rendered rooms with dense depth, optionally filtered by their depths.

    The filter reads SceneNet's own labels, never a target's. Give a `count` with it, or it reads all.

    path: the folder that holds train/ or val/; by default `scenenet` below the data root.
    count: take this many frames, spread over the trajectories, as a function of `seed`.
    median_depth: keep frames whose median depth is within [low, high] metres.
    max_beyond_cap: keep frames with at most this share of their pixels unknown or beyond `cap` metres.
    """

    def __init__(
        self,
        path: Path | None = None,
        split: Literal["train", "val"] = "train",
        count: int | None = None,
        median_depth: tuple[float, float] | None = None,
        max_beyond_cap: float = 1.0,
        cap: float = 8.0,
        seed: int = 0,
    ) -> None:
        at_least(1, count=count)
        if not 0 <= max_beyond_cap <= 1:
            raise zoo.ZooError(f"max_beyond_cap is a share from 0 to 1, not {max_beyond_cap:g}")
        self.path, self.split, self.count, self.seed = path, split, count, seed
        self.median_depth, self.max_beyond_cap, self.cap = median_depth, max_beyond_cap, cap

    def find(self, context: zoo.DataContext) -> zoo.Found:
        homes = SCENENET.locate(self.path, context.root, _holds_groups)
        trajectories = [
            trajectory
            for home in homes
            if home.name.lower().startswith("val") == (self.split == "val")
            for group in subfolders(home, r"\d+")
            for trajectory in subfolders(group, r"\d+")
        ]
        if not trajectories:
            raise SCENENET.missing(homes, f"its {self.split} split; only the other is there")
        chosen = self._choose(trajectories) if self.count or self._rules else dict.fromkeys(trajectories)
        clips = [
            clip for trajectory in sorted(chosen) if (clip := _clip(trajectory, chosen[trajectory])).frames
        ]
        rules = " and ".join(self._rules)
        if not clips:
            raise zoo.ZooError(f"no SceneNet frame in {homes[0]} has {rules or 'a picture'}")
        asked = f" of the {self.count:,} asked for" if self.count else ""
        found = f"{count_samples(clips):,} frames{asked}, {count_labelled(clips):,} with depth"
        notes = [
            f"{found}, from {len(trajectories):,} {self.split} trajectories",
            "depth: ray length turned to camera z",
        ]
        return zoo.Found(clips, [*notes, f"kept frames with {rules}"] if rules else notes)

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("scenenet", held_out)

    @property
    def _rules(self) -> list[str]:
        rules = []
        if self.median_depth:
            rules.append("a median depth of {:g} to {:g} m".format(*self.median_depth))
        if self.max_beyond_cap < 1:
            rules.append(f"at most {self.max_beyond_cap:.0%} of pixels beyond {self.cap:g} m")
        return rules

    def _choose(self, trajectories: Sequence[Path]) -> Mapping[Path, list[int] | None]:
        candidates = self._in_turns(trajectories)
        kept = (pair for pair in candidates if not self._rules or self._passes(*pair))
        chosen = defaultdict(list)
        for trajectory, frame in islice(kept, self.count):
            chosen[trajectory].append(frame)
        return chosen

    def _in_turns(self, trajectories: Sequence[Path]) -> Iterator[tuple[Path, int]]:
        """One frame from each trajectory, then a second, and so on. Only those reached are listed."""
        rng = random.Random(self.seed)

        def shuffled(trajectory: Path) -> Iterator[tuple[Path, int]]:
            frames = list(_photos(trajectory))
            rng.shuffle(frames)
            yield from ((trajectory, frame) for frame in frames)

        waiting = deque(map(shuffled, rng.sample(trajectories, len(trajectories))))
        while waiting:
            turn = waiting.popleft()
            if pair := next(turn, None):
                yield pair
                waiting.append(turn)

    def _passes(self, trajectory: Path, frame: int) -> bool:
        try:
            depth = _read_depth(trajectory / f"depth/{frame}.png")
        except UnreadableFile:
            return False
        known = depth[depth > 0]
        low, high = self.median_depth or (0, math.inf)
        beyond = 1 - np.count_nonzero(known <= self.cap) / depth.size
        return bool(known.size and low <= np.median(known) <= high and beyond <= self.max_beyond_cap)


def _holds_groups(folder: Path) -> bool:
    groups = subfolders(folder, r"\d+")[:3]
    return any(
        (trajectory / "photo").is_dir() for group in groups for trajectory in subfolders(group, r"\d+")
    )


def _photos(trajectory: Path) -> Numbered:
    return Numbered(trajectory / "photo", rf"(\d+){PICTURE}")


def _clip(trajectory: Path, frames: Sequence[int] | None) -> PictureClip:
    photos = _photos(trajectory)
    return PictureClip(
        base=trajectory.parent.parent.parent,
        pictures=photos if frames is None else {frame: photos[frame] for frame in frames},
        camera=CAMERA,
        labels=Labels(Numbered(trajectory / "depth", r"(\d+)\.png"), _read_depth),
        stride=0,  # frames are a second of erratic motion apart
    )


def _read_depth(file: Path) -> np.ndarray:
    rays = read_metres(file, scale=1000)
    return rays / _ray_per_z(*rays.shape)


@cache
def _ray_per_z(height: int, width: int) -> np.ndarray:
    camera = CAMERA.resized(width, height)
    x = (np.arange(width) - camera.cx) / camera.fx
    y = (np.arange(height)[:, None] - camera.cy) / camera.fy
    return np.sqrt(1 + x**2 + y**2).astype(np.float32)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Scenenet)
