"""Virtual KITTI 1.3.1 (Gaidon, Wang, Cabon and Vig, 2016) and 2 (Cabon, Murray and Humenberger, 2020)."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

import numpy as np

import zoo
from zoo.plugins.datasets._clips import Labels, PictureClip, count_labelled, count_samples, read_metres
from zoo.plugins.datasets._files import PICTURE, Download, Numbered, subfolders
from zoo.plugins.datasets._stand_ins import scenes_for

Scene = Literal[1, 2, 6, 18, 20]
Variation = Literal[
    "clone",
    "morning",
    "sunset",
    "overcast",
    "fog",
    "rain",
    "15-deg-left",
    "15-deg-right",
    "30-deg-left",
    "30-deg-right",
]
_LENGTHS = {1: 447, 2: 233, 6: 270, 18: 339, 20: 837}
_SKY = 655.345  # the largest 16-bit value of centimetres, less half a step
_WEBSITE = "https://europe.naverlabs.com/research/computer-vision/proxy-virtual-worlds"


class _VirtualKitti(zoo.Dataset):
    """What the versions share: five scenes in ten variations, and depth in centimetres."""

    protocol = "kitti_eigen_80m"
    download: ClassVar[Download]
    camera: ClassVar[zoo.Camera]

    def __init__(self, path: Path | None, split: str, variations: Sequence[str], test_scene: int) -> None:
        if not variations:
            raise zoo.ZooError(f"variations is empty. Choose from: {', '.join(get_args(Variation))}.")
        self.path, self.split, self.variations = path, split, sorted(set(variations))
        self.scenes = [
            scene for scene in _LENGTHS if split == "all" or (scene == test_scene) == (split == "test")
        ]

    def find(self, context: zoo.DataContext) -> zoo.Found:
        # Pictures and depth come in separate archives, so they may be in separate homes.
        homes = self.download.locate(self.path, context.root, self._holds_scenes)
        clips = [
            clip
            for scene in self.scenes
            for variation in self.variations
            if (clip := self._clip(homes, scene, variation)) is not None
        ]
        part = f"{self.split}: scenes {', '.join(map(str, self.scenes))}"
        if not clips:
            raise self.download.missing(homes, f"pictures for {part} in {', '.join(self.variations)}")
        total = len(self.variations) * sum(_LENGTHS[scene] for scene in self.scenes)
        found = (
            f"{count_samples(clips):,} of the {total:,} frames ({part}), {count_labelled(clips):,} with depth"
        )
        return zoo.Found(clips, [found, "depth: rendered camera z; the sky is too far to score"])

    def stand_in(self, held_out: bool) -> Mapping[str, Any]:
        return scenes_for("vkitti", held_out)

    def _clip(self, homes: Sequence[Path], scene: int, variation: str) -> PictureClip | None:
        for home in homes:
            if pictures := self._pictures(home, scene, variation):
                depths = filter(None, (self._depths(other, scene, variation) for other in (home, *homes)))
                labels = Labels(next(depths, {}), _read_depth)
                return PictureClip(base=home, pictures=pictures, camera=self.camera, labels=labels)
        return None

    @abstractmethod
    def _holds_scenes(self, folder: Path) -> bool: ...

    @abstractmethod
    def _pictures(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]: ...

    @abstractmethod
    def _depths(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]: ...


class Vkitti1(_VirtualKitti):
    """Virtual KITTI 1.3.1: rendered street videos with dense depth.

    path: the folder that holds vkitti_1.3.1_rgb and vkitti_1.3.1_depthgt; by default `vkitti1` below
        the data root.
    split: all, or train and test, where test is one whole scene.
    variations: weathers and camera angles; by default all but fog and rain.
    test_scene: the scene that is held out.
    """

    download = Download(
        "Virtual KITTI 1.3.1",
        folder="vkitti1",
        pattern=r"v(irtual)?[-_ ]?kitti[-_ ]?(v?1.*)?",
        get=f"unpack vkitti_1.3.1_rgb.tar and vkitti_1.3.1_depthgt.tar from {_WEBSITE}-vkitti-1/",
    )
    camera = zoo.Camera(1242, 375, 725.0, 725.0, 620.5, 187.0)

    def __init__(
        self,
        path: Path | None = None,
        split: Literal["all", "train", "test"] = "all",
        variations: list[Variation] | None = None,
        test_scene: Scene = 18,
    ) -> None:
        clear = [name for name in get_args(Variation) if name not in ("fog", "rain")]
        super().__init__(path, split, clear if variations is None else variations, test_scene)

    def _holds_scenes(self, folder: Path) -> bool:
        return bool(subfolders(folder, "|".join(f"{scene:04d}" for scene in _LENGTHS)))

    def _pictures(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]:
        # Every archive has the same file names: only its folder's name tells colour from ground truth.
        is_truth = home.name.lower().endswith(("gt", "depth"))
        return {} if is_truth else Numbered(home / f"{scene:04d}" / variation, rf"(\d+){PICTURE}")

    def _depths(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]:
        if home.name.endswith("rgb"):
            home = home.with_name(home.name.removesuffix("rgb") + "depthgt")
        is_depth = home.name.lower().endswith(("depthgt", "depth"))
        return Numbered(home / f"{scene:04d}" / variation, r"(\d+)\.png") if is_depth else {}


class Vkitti2(_VirtualKitti):
    """Virtual KITTI 2: rendered street videos with dense depth, from the left camera.

    path: the folder that holds Scene01 and the others; by default `vkitti2` below the data root.
    split: train and test, where test is one whole scene, or all.
    variations: weathers and camera angles; by default all ten.
    test_scene: the scene that is held out.
    """

    download = Download(
        "Virtual KITTI 2",
        folder="vkitti2",
        pattern=r"v(irtual)?[-_ ]?kitti[-_ ]?(v?2.*)?",
        get=f"unpack vkitti_2.0.3_rgb.tar and vkitti_2.0.3_depth.tar from {_WEBSITE}-vkitti-2/",
    )
    camera = zoo.Camera(1242, 375, 725.0087, 725.0087, 620.5, 187.0)

    def __init__(
        self,
        path: Path | None = None,
        split: Literal["train", "test", "all"] = "train",
        variations: list[Variation] | None = None,
        test_scene: Scene = 18,
    ) -> None:
        super().__init__(path, split, get_args(Variation) if variations is None else variations, test_scene)

    def _holds_scenes(self, folder: Path) -> bool:
        return bool(subfolders(folder, r"Scene\d\d"))

    def _pictures(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]:
        return Numbered(home / f"Scene{scene:02d}/{variation}/frames/rgb/Camera_0", rf"rgb_(\d+){PICTURE}")

    def _depths(self, home: Path, scene: int, variation: str) -> Mapping[int, Path]:
        return Numbered(home / f"Scene{scene:02d}/{variation}/frames/depth/Camera_0", r"depth_(\d+)\.png")


def _read_depth(file: Path) -> np.ndarray:
    depth = read_metres(file, scale=100)
    depth[depth > _SKY] = np.inf
    return depth


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Vkitti1)
    registry.dataset(Vkitti2)
