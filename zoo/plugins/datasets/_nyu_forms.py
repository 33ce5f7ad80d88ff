"""The three forms in which NYUv2 is distributed. Each gives the clips of one split that a folder holds."""

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from zoo.core.data.depth_file import known_metres, read_depth
from zoo.core.errors import UnreadableFile
from zoo.plugins.datasets._clips import Labels, PictureClip
from zoo.plugins.datasets._files import PICTURE, Numbered, descend, subfolders

CAMERA = zoo.Camera(640, 480, 518.8579, 519.4696, 325.5824, 253.7362)
LABELLED, SPLITS = "nyu_depth_v2_labeled.mat", "splits.mat"
_SYNC_PICTURE, _H5_FRAME = rf"rgb_(\d+){PICTURE}", r"(\d+)\.h5"
# Test frames are filed by kind of room, and raw training frames by recording, as in `bathroom_0001`.
_TEST_FOLDERS = (
    "official|bathroom|bedroom|bookstore|classroom|computer_lab|dining_room|foyer|home_office|kitchen|"
    "living_room|office|office_kitchen|playroom|reception_room|study|study_room"
)


def holds_nyu(folder: Path) -> bool:
    scenes = subfolders(folder)[:5]
    return any(Numbered(scene, _SYNC_PICTURE) or Numbered(scene, _H5_FRAME) for scene in scenes)


def sync_clips(home: Path, split: str) -> Iterator[zoo.Clip]:
    for scene in _scenes(home, split):
        if pictures := Numbered(scene, _SYNC_PICTURE):
            labels = Labels(Numbered(scene, r"sync_depth_(\d+)\.png"), partial(read_depth, scale=1000))
            yield PictureClip(base=home, pictures=pictures, camera=CAMERA, labels=labels, stride=0)


def h5_clips(home: Path, split: str) -> Iterator[zoo.Clip]:
    for scene in _scenes(home, split):
        if files := Numbered(scene, _H5_FRAME):
            _extra("h5py")
            labels = Labels(files, _h5_depth)
            yield PictureClip(
                base=home, pictures=files, read=_h5_image, camera=CAMERA, labels=labels, stride=0
            )


def _scenes(home: Path, split: str) -> list[Path]:
    """Every scene is in exactly one split: by its parent's name if that says, or else by its own."""
    if part := re.fullmatch(r"(?:.*[-_])?(train|test|val)(?:ing)?", home.name.lower()):
        return subfolders(home) if (part[1] == "train") == (split == "train") else []
    return subfolders(home, _TEST_FOLDERS if split == "test" else f"(?!(?:{_TEST_FOLDERS})$).*")


def _h5_image(file: Path) -> np.ndarray:
    with _hdf5(file) as content:
        return np.ascontiguousarray(content["rgb"][()].transpose(1, 2, 0), dtype=np.uint8)


def _h5_depth(file: Path) -> np.ndarray:
    with _hdf5(file) as content:
        return known_metres(content["depth"][()])


class LabelledClip(zoo.Clip):
    """One split of the labelled file. MATLAB stores columns first, so every array is transposed."""

    camera = CAMERA
    stride = 0

    def __init__(self, file: Path, split: str, raw: bool) -> None:
        self.file, self.key = file, "rawDepths" if raw else "depths"
        with _hdf5(file) as content:
            count = len(content["images"])
        self.frames = self.samples = self.labelled = [i for i in _official(file.parent, split) if i < count]

    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        with _hdf5(self.file) as content:
            for frame in frames:
                yield np.ascontiguousarray(content["images"][frame].T)

    def depth(self, frame: int) -> np.ndarray:
        with _hdf5(self.file) as content:
            return known_metres(np.ascontiguousarray(content[self.key][frame].T))

    def name(self, frame: int) -> str:
        return f"{self.file.stem}/{frame:05d}"

    def image_files(self, frame: int) -> Sequence[Path]:
        return (self.file,)

    depth_files = image_files


def _official(folder: Path, split: str) -> list[int]:
    """The split's frames, counted from 0."""
    home = next(descend(folder, lambda place: (place / SPLITS).is_file()), None)
    if home is None:
        get = f"put http://horatio.cs.nyu.edu/mit/silberman/indoor_seg_sup/{SPLITS} beside {LABELLED}"
        raise zoo.MissingData(f"NYUv2's {SPLITS}", [folder], get)
    matlab = _extra("scipy.io")
    try:
        content = matlab.loadmat(home / SPLITS)
        parts = {part: {int(n) - 1 for n in content[f"{part}Ndxs"].ravel()} for part in ("train", "test")}
    except (
        OSError,
        ValueError,
        KeyError,
        IndexError,
        NotImplementedError,
        matlab.matlab.MatReadError,
    ) as error:
        raise UnreadableFile(home / SPLITS, f"expected trainNdxs and testNdxs ({error})") from error
    if parts["train"] & parts["test"] or -1 in parts[split]:
        raise UnreadableFile(home / SPLITS, "train and test must be disjoint, and count from 1")
    return sorted(parts[split])


@contextmanager
def _hdf5(file: Path) -> Iterator[Any]:
    try:
        with _extra("h5py").File(file, "r", locking=False) as content:
            yield content
    except (OSError, KeyError, ValueError) as error:
        raise UnreadableFile(file, error) from error


def _extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise zoo.ZooError(f"this form of NYUv2 needs {module}: pip install 'depth-zoo[nyu]'") from error
