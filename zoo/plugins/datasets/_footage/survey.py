"""What one target holds: its sequences, their motion, and the clips to train and to score on."""

import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

import zoo
from zoo.core.data.cache import OnProgress
from zoo.plugins.datasets._footage.choosing import Chain, chains, hold_out, partners
from zoo.plugins.datasets._footage.reel import Reel
from zoo.plugins.datasets._footage.tracking import measure
from zoo.plugins.datasets._sequences import Sequences

Part = Literal["train", "held_out"]
COPY_PIXELS = 320_000
ORDERED = 0.5  # the share of pictures that must continue the one before
FEWEST_MOVING = 6  # a sequence with fewer usable frames counts as still
POSED = 0.8  # the share of frames that need a pose for poses to be used
MOST_STILLS = 2000  # of one sequence with no parallax, where most are near copies
MOST_HELD_OUT = 120  # samples to score


class Take:
    """One sequence. `chains` is empty if it is unordered or has no parallax."""

    def __init__(self, reel: Reel, ordered: bool | None, on_progress: OnProgress) -> None:
        self.reel, self.cuts, self.ordered = reel, 0, bool(ordered)
        self.partners: dict[int, list[int]] = {}
        if ordered is not False and len(reel.frames) > 1:
            table = measure(reel, on_progress)
            continues = np.isfinite(table[1:, 0, 0])
            if continues.mean() >= ORDERED:
                breaks = ~continues & (np.diff(reel.frames) == 1)
                self.ordered, self.cuts = True, int(np.sum(continues[:-1] & breaks[1:]))
                self.partners = partners(table, reel.frames)
            elif ordered:  # nothing could be followed, so the order is taken on trust
                self.partners = {frame: [frame - 1] for frame in reel.frames}
        poses = {frame: pose for frame in self.partners if (pose := reel.clip.pose(frame)) is not None}
        places = {tuple(pose[:3, 3]) for pose in poses.values()}
        self.has_poses = len(places) > 1 and len(poses) >= POSED * len(reel.frames)
        self.chains = chains(self.partners, poses if self.has_poses else self.partners)
        if sum(len(chain) - 2 for chain in self.chains) < FEWEST_MOVING:
            self.chains = []

    @property
    def usable(self) -> list[int]:
        if self.chains:
            return sorted(frame for chain in self.chains for frame in chain)
        return self.reel.frames[:: len(self.reel.frames) // MOST_STILLS + 1 if self.ordered else 1]


class Survey:
    def __init__(
        self,
        found: Sequences,
        ordered: bool | None,
        size: tuple[int, int] = (0, 0),
        on_progress: OnProgress = lambda *_: None,
    ) -> None:
        found.require_cameras()
        pixels = max(COPY_PIXELS, 2 * size[0] * size[1])
        self.takes = [Take(Reel(clip, pixels, on_progress), ordered, on_progress) for clip in found.clips]
        self.moving = [take for take in self.takes if take.chains]
        self.still = [take for take in self.takes if not take.chains and take.usable]
        self.frames = sum(len(clip.frames) for clip in found.clips)
        self.unreadable = found.unreadable + [line for take in self.takes for line in take.reel.unreadable]
        self.skipped = [line for line in found.skipped if line not in found.unreadable]

    @cached_property
    def spacing(self) -> int:
        """The usual number of frames from one neighbour to the next."""
        steps = [b - a for take in self.moving for chain in take.chains for a, b in pairwise(chain)]
        return statistics.median_low(steps or [0])

    @cached_property
    def parts(self) -> dict[Part, list["ChosenClip"]]:
        parts: dict[Part, list[ChosenClip]] = {"train": [], "held_out": []}
        for takes, shortest in ((self.moving, 4 * self.spacing), (self.still, 1)):
            train, held = hold_out([(take, frame) for take in takes for frame in take.usable], shortest)
            seen = {take.reel.marks[frame] for take, frame in train}
            unseen = [(take, frame) for take, frame in held if take.reel.marks[frame] not in seen]
            for part, items in zip(parts, (train, unseen), strict=True):
                frames: dict[Take, list[int]] = {}
                for take, frame in items:
                    frames.setdefault(take, []).append(frame)
                for take, own in frames.items():
                    if chosen := chains(take.partners, own) if take.chains else [own]:
                        parts[part].append(ChosenClip(take, chosen, with_labels=part == "held_out"))
        for clip in parts["held_out"]:
            clip.samples = sorted(set(clip.samples) & set(clip.labelled)) or clip.samples
        every = -(-sum(len(clip.samples) for clip in parts["held_out"]) // MOST_HELD_OUT)
        for clip in parts["held_out"]:
            clip.samples = clip.samples[::every]
        return parts


class ChosenClip(zoo.Clip):
    """Chains, numbered one after another with a gap between, so that offsets of 1 follow a chain."""

    camera: zoo.Camera

    def __init__(self, take: Take, chains: Sequence[Chain], with_labels: bool) -> None:
        self.reel, self.source = take.reel, take.reel.clip
        self.camera, self.stride = take.reel.camera, int(bool(take.chains))
        self.has_poses, self.lens = take.has_poses, self.source.lens
        self._original: dict[int, int] = {}
        samples: list[int] = []
        for index, chain in enumerate(chains):
            first = len(self._original) + 100 * index  # farther than any offset
            self._original.update(enumerate(chain, first))
            samples += range(first + self.stride, first + len(chain) - self.stride)
        self.frames, self.samples = list(self._original), samples
        known = set(self.source.labelled if with_labels else ())
        self.labelled = [frame for frame, original in self._original.items() if original in known]

    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.reel.picture(self._original[frame]) for frame in frames)

    def depth(self, frame: int) -> np.ndarray:
        return self.source.depth(self._original[frame])

    def pose(self, frame: int) -> np.ndarray | None:
        return self.source.pose(self._original[frame]) if self.has_poses else None

    def name(self, frame: int) -> str:
        return self.source.name(self._original[frame])

    def image_files(self, frame: int) -> Sequence[Path]:
        return self.source.image_files(self._original[frame])

    def depth_files(self, frame: int) -> Sequence[Path]:
        return self.source.depth_files(self._original[frame])
