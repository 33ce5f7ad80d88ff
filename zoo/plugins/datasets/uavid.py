"""UAVid (Lyu, Vosselman, Xia, Yilmaz and Yang, 2020)."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import zoo
from zoo.core.errors import UnreadableFile
from zoo.plugins.datasets._clips import VideoClip, at_least, count_samples
from zoo.plugins.datasets._files import Download, names
from zoo.plugins.datasets._stand_ins import scenes_for

UAVID = Download(
    "UAVid",
    folder="uavid",
    pattern=r"uavid.*",
    get="unpack the release with videos from https://uavid.nl",
)
_SEQUENCE = re.compile(r"seq(\d+)(\.\w+)?", re.IGNORECASE)
_STRIDE = 20  # one second
_SHORTEST = 8  # strides; in a video of this length, half of the frames have two neighbours on each side


@dataclass(frozen=True)
class _Region:
    splits: Mapping[str, tuple[int, ...]]
    every: int
    focal: float  # as a multiple of the picture's height


# UAVid publishes none of this. The values are from the Y-XT/GeoSup-UAVDepth repository, and unverified.
_REGIONS = {
    "china": _Region(
        {
            "train": (*range(2, 13), 16, 18, *range(21, 29), 32, 33, 34, 35, 37, 39, 40),
            "val": (41, 42),
            "test": (1,),
        },
        every=4,
        focal=1.1376,
    ),
    "germany": _Region(
        {"train": (13, 14, 15, 19, 31, 36), "val": (38,), "test": (29, 30)}, every=2, focal=1.1227
    ),
}


class Uavid(zoo.Dataset):
    """UAVid: oblique drone videos of China and Germany, without depth.

    UAVid has no calibration and no split by country. The defaults are a third party's, and unverified.

    path: the folder that holds uavid_train and the others; by default `uavid` below the data root.
    region, split: choose the sequences.
    sequences: their numbers, which replace that choice.
    stride: video frames from one neighbour to the next. By default 20, a second; less in a short video.
    every: video frames from one sample to the next. By default 4 in China and 2 in Germany.
    camera: a camera.yaml to replace the default intrinsics.
    """

    def __init__(
        self,
        region: Literal["china", "germany"],
        split: Literal["train", "val", "test"] = "train",
        path: Path | None = None,
        sequences: list[int] | None = None,
        stride: int | None = None,
        every: int | None = None,
        camera: Path | None = None,
    ) -> None:
        at_least(1, stride=stride, every=every)
        self.region, self.path, self.stride, self.every, self.camera = region, path, stride, every, camera
        self.defaults = _REGIONS[region]
        self.sequences = sorted(set(sequences or self.defaults.splits[split]))
        self.title = "the chosen sequences" if sequences else f"{region} {split}"

    def find(self, context: zoo.DataContext) -> zoo.Found:
        homes = UAVID.locate(self.path, context.root, _sequences)
        present = [pair for home in homes for pair in _sequences(home) if pair[0] in self.sequences]
        videos = {number: (place, file) for number, place in present if (file := _video_file(place))}
        clips, skipped = [], []
        for _, (place, file) in sorted(videos.items()):
            try:
                clips.append(self._clip(place.parent, file))
            except UnreadableFile as error:
                skipped.append(f"skipped: {error}")
        if stills := len({number for number, _ in present} - videos.keys()):
            skipped.append(
                f"{stills} sequences have no video; their Images are 5 s apart, so videos are needed"
            )
        if not clips:
            wanted = f"videos of {self.title}: sequences {', '.join(map(str, self.sequences))}"
            raise UAVID.missing(homes, "; ".join([wanted, *skipped]))
        strides = " or ".join(map(str, sorted({clip.stride for clip in clips})))
        notes = [
            f"{len(clips)} of the {len(self.sequences)} videos of {self.title}",
            f"{count_samples(clips):,} samples, with neighbours {strides} video frames apart",
            f"intrinsics: {self.camera or 'an outside estimate, as UAVid publishes none'}",
        ]
        return zoo.Found(clips, notes + skipped, from_the_air=True)

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for(f"uavid_{self.region}", held_out)

    def _clip(self, home: Path, file: Path) -> VideoClip:
        from zoo.core.data.camera_file import read_camera
        from zoo.core.data.video import Video

        video = Video(file)
        is_part = re.fullmatch(r"uavid_(train|val|test)", home.name, re.IGNORECASE)
        clip = VideoClip(
            base=home.parent if is_part else home,
            video=video,
            camera=read_camera(self.camera, video.size) if self.camera else self._default_camera(*video.size),
            stride=self.stride or min(_STRIDE, max(1, video.count // _SHORTEST)),
        )
        # A spacing that divides the stride makes neighbours samples too, so they are stored only once.
        clip.samples = clip.frames[:: self.every or math.gcd(self.defaults.every, clip.stride)]
        return clip

    def _default_camera(self, height: int, width: int) -> zoo.Camera:
        """Videos are 4096 or 3840 by 2160. Any other shape is taken for a resized copy of the latter."""
        filmed = 4096 if math.isclose(width / height, 4096 / 2160, rel_tol=0.02) else 3840
        focal = self.defaults.focal * 2160
        return zoo.Camera(filmed, 2160, focal, focal, (filmed - 1) / 2, (2160 - 1) / 2)


def _sequences(folder: Path) -> list[tuple[int, Path]]:
    return [(int(match[1]), folder / name) for name in names(folder) if (match := _SEQUENCE.fullmatch(name))]


def _video_file(sequence: Path) -> Path | None:
    from zoo.core.data.video import is_video

    videos = filter(is_video, [sequence, *(sequence / name for name in names(sequence))])
    return min(videos, key=lambda file: file.stem.lower() != "images", default=None)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Uavid)
