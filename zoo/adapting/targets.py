"""The user's targets: what they hold, which methods they suit, and where metres will come from."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from zoo.core.camera import Camera
from zoo.core.data.pictures import is_picture
from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError
from zoo.core.recipe.spec import SOURCE, TARGETS
from zoo.plugins.datasets._clips import count_labelled, count_samples, describe_labels
from zoo.plugins.datasets._footage.mounting import DOUBT, pitch_of
from zoo.plugins.datasets._footage.survey import Survey
from zoo.plugins.datasets._sequences import NothingReadable, Sequences

PHOTOS, VIDEO, TRACKED = METHODS = ("photos", "video", "tracked")
_METHOD_WORDS = {
    PHOTOS: "single pictures, with no use of motion",
    VIDEO: "motion between frames",
    TRACKED: "motion between frames, and the distance travelled",
}
MOST_MOUNTINGS = 10  # sequences of one target whose pitch is measured
_ASSUMED = {
    "street": ("1.65 m above the road", "cars, people and houses"),
    "rooms": ("1.2 to 1.6 m above the floor", "furniture, doors and ceilings"),
    "aerial": ("about 50 m above the ground", "houses, trees and cars"),
}


@dataclass(frozen=True)
class Reading:
    """How targets are read: options of the data set `footage`."""

    camera: Path | None = None
    fov: float | None = None
    sequence: bool | None = None
    poses: bool = True

    def options(self) -> dict[str, Any]:
        given = {"camera": self.camera and str(self.camera), "fov": self.fov, "sequence": self.sequence}
        return {k: v for k, v in given.items() if v is not None} | ({} if self.poses else {"poses": False})


class Target:
    def __init__(self, name: str, path: Path, reading: Reading, survey: Survey) -> None:
        self.name, self.survey = name, survey
        self.entry = {"use": "footage", "path": str(path), **reading.options()}
        self.train, self.held_out = survey.parts["train"], survey.parts["held_out"]
        self.cameras: list[Camera] = list(dict.fromkeys(clip.camera for clip in self.train))
        moving = [clip for clip in self.train if clip.stride]
        self.methods = [PHOTOS] * (len(moving) < len(self.train))
        if moving:
            self.methods.append(TRACKED if all(clip.has_poses for clip in moving) else VIDEO)

    @cached_property
    def pitches(self) -> list[float]:
        """The least and most degrees down of each sequence that shows them, for a camera on a vehicle."""
        takes = self.survey.moving[:: len(self.survey.moving) // MOST_MOUNTINGS + 1]
        return [end for take in takes for end in pitch_of(take) or ()]

    def findings(self) -> dict[str, Any]:
        survey = self.survey
        return {
            "path": self.entry["path"],
            "frames": survey.frames,
            "usable": (usable := sum(len(take.usable) for take in survey.takes)),
            "usable_share": usable / survey.frames,
            "train": count_samples(self.train),
            "held_out": count_samples(self.held_out),
            "held_out_labelled": count_labelled(self.held_out),
            "cuts": sum(take.cuts for take in survey.takes),
            "spacing": survey.spacing or None,
            "fov": sorted({round(camera.fov, 1) for camera in self.cameras}),
            "methods": self.methods,
        }

    def describe(self) -> Iterator[str]:
        found, survey = self.findings(), self.survey
        sources = [take.reel.clip for take in survey.takes]
        straightened = ", after undistorting" * any(clip.lens.distorts for clip in sources if clip.lens)
        methods = ", and by ".join(_METHOD_WORDS[method] for method in self.methods)
        scored = f"{found['held_out']:,} frames, {describe_labels(self.held_out)}"
        rows = [
            ("content", "; ".join(self._content())),
            ("field of view", f"{', '.join(map(str, found['fov']))} degrees across{straightened}"),
            ("trains on", f"{found['train']:,} frames, by {methods}"),
            ("scored on", scored if self.held_out else "nothing: too few distinct frames to hold some out"),
        ]
        if TRACKED not in self.methods and any(c.pose(f) is not None for c in sources for f in c.frames):
            rows.append(("poses", "not used: every sequence needs parallax, and a pose for most frames"))
        rows += [("skipped", line) for line in (*survey.unreadable, *survey.skipped)]
        usable = f"{found['usable']:,} of {survey.frames:,} frames usable ({found['usable_share']:.0%})"
        yield f"{self.name}: {usable}"
        yield from (f"  {title:<15}{text}" for title, text in rows)

    def _content(self) -> Iterator[str]:
        survey = self.survey
        if survey.moving:
            cuts, spacing = sum(take.cuts for take in survey.moving), survey.spacing
            apart = f"neighbours usually {spacing} frame{'s' * (spacing > 1)} apart"
            yield f"a moving camera, {apart}, {cuts or 'no'} cut{'s' * (cuts != 1)}"
        if still := sum(len(take.usable) for take in survey.still if take.ordered):
            yield f"{still:,} frames with no parallax, as the camera only hovers or turns"
        if photos := sum(len(take.usable) for take in survey.still if not take.ordered):
            told = "" if "sequence" in self.entry else " (if they are in order, say --ordered)"
            yield f"{photos:,} unordered pictures{told}"


def survey_targets(
    paths: Sequence[Path], reading: Reading, plugins: Plugins
) -> tuple[list[Target], list[str]]:
    """Also what could not be read. Every target is listed before any is decoded, so mistakes show at once."""
    listed, failed = {}, []
    for path in dict.fromkeys(paths):
        if path.is_file() and is_picture(path):
            raise ZooError(f"{path} is one picture. Name the folder that holds the pictures.")
        try:
            listed[path] = Sequences(path, 1, reading.camera, reading.fov, reading.poses)
            listed[path].require_cameras()
        except NothingReadable as error:
            failed.append(str(error))
    targets: list[Target] = []
    for path, found in listed.items():
        survey = Survey(found, reading.sequence, on_progress=plugins.progress)
        failed += survey.unreadable
        if survey.parts["train"]:
            targets.append(Target(name_for(path, [t.name for t in targets]), path, reading, survey))
    if not targets:
        raise ZooError("\n".join(failed) or "the targets give no frames to train on")
    return targets, failed


def name_for(path: Path, taken: Collection[str]) -> str:
    """A name that a recipe accepts, from that of the file or folder."""
    stem = re.sub(r"[^\w-]+", "_", path.stem if path.is_file() else path.name).strip("_-") or "footage"
    names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 4)))
    return next(name for name in names if name not in (*taken, SOURCE, TARGETS))


def pitch_range(targets: Iterable[Target]) -> tuple[float, float]:
    """The least and most degrees down of these cameras on a street."""
    pitches = [pitch for target in targets for pitch in target.pitches or (-DOUBT, DOUBT)]
    return min(pitches), max(pitches)


def describe_pitch(targets: Sequence[Target]) -> str:
    ends = (
        f"{abs(end):g} degrees {'up' if end < 0 else 'down'}" for end in dict.fromkeys(pitch_range(targets))
    )
    tipped = f"Streets are rendered with the camera tipped {' to '.join(ends)}"
    if unknown := [target.name for target in targets if not target.pitches]:
        return f"{tipped}, as no steady direction of travel shows in {', '.join(unknown)}."
    return f"{tipped}, as the direction of travel shows."


def source_of_metres(targets: Sequence[Target], scenes: str, camera_height: float | None) -> tuple[bool, str]:
    """Whether the model will be metric, and why."""
    usual_height, objects = _ASSUMED[scenes]
    tracked = [target.name for target in targets if TRACKED in target.methods]
    if camera_height is not None:
        prior = f"the camera's height of {camera_height:g} m, and the usual sizes of {objects}"
    else:
        prior = (
            f"an assumed camera {usual_height} (--camera-height sets it), and the usual sizes of {objects}"
        )
    if len(tracked) == len(targets):
        return True, f"Metres come from the distance travelled in poses.txt, and from {prior}."
    if scenes == "aerial" and camera_height is None:
        wanted = "Give --camera-height, or a poses.txt for every target."
        return False, f"Depth will be relative, not metres: nothing tells the flying height. {wanted}"
    also = f" For {', '.join(tracked)}, also from the distance travelled in poses.txt." if tracked else ""
    return True, f"Metres come from {prior}.{also}"
