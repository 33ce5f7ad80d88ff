"""Predicting on picture files, and writing depth maps and previews."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from zoo.core.camera import Camera
from zoo.core.colours import colour_depth, colour_values
from zoo.core.data.camera_file import find_camera, read_camera
from zoo.core.data.pictures import is_picture, natural_key, read_picture, resize_picture
from zoo.core.discovery import Plugins
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.interfaces import Scorer
from zoo.core.scoring.predictor import Predictor, resize_map
from zoo.core.scoring.scored import Scored

PREVIEW = ".preview.png"
WRITES_AHEAD = 4


@dataclass
class Predicted:
    written: list[Path] = field(default_factory=list)  # the depth maps
    failed: list[str] = field(default_factory=list)


def find_pictures(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Each picture by the name of its outputs: its path below its input, without the suffix."""
    found: dict[Path, Path] = {}
    for given in inputs:
        if not given.exists():
            raise ZooError(f"there is no file or folder {given}")
        pictures = sorted(_walk(given), key=natural_key) if given.is_dir() else [given]
        if not pictures:
            raise ZooError(f"there are no pictures in {given}")
        for picture in pictures:
            name = picture.relative_to(given if given.is_dir() else given.parent).with_suffix("")
            if not found.setdefault(name, picture).samefile(picture):
                raise ZooError(
                    f"{found[name]} and {picture} would both be written as {name}.npy. Predict them apart."
                )
    return found


@dataclass(frozen=True)
class FilePredictor:
    predictor: Predictor
    plugins: Plugins
    camera_file: Path | None = None
    fov: float | None = None
    uncertainty: "Scorer | None" = None

    def run(self, pictures: dict[Path, Path], out: Path) -> Predicted:
        """An unreadable picture is named, and the rest go on."""
        _refuse_to_replace_labels(pictures, out)
        result, writes = Predicted(), list[Future[None]]()
        with ThreadPoolExecutor(1) as writer:
            for done, (name, file) in enumerate(pictures.items(), 1):
                try:
                    maps = self._maps(file)
                except UnreadableFile as error:
                    result.failed.append(str(error))
                else:
                    writes.append(writer.submit(_write, out / name, *maps))
                    result.written.append(Path(f"{out / name}.npy"))
                if len(writes) > WRITES_AHEAD:
                    writes.pop(0).result()
                self.plugins.progress("Predicting", done, len(pictures))
        for write in writes:
            write.result()
        return result

    def _maps(self, file: Path) -> tuple[np.ndarray, np.ndarray | None]:
        picture = read_picture(file)
        size = picture.shape[0], picture.shape[1]
        depth = self.predictor.predict(picture, self._camera(file, size))
        if self.uncertainty is None:
            return depth, None
        frame = torch.tensor(resize_picture(picture, self.predictor.size))
        scores = self.uncertainty(Scored(torch.from_numpy(depth), frame=frame, predictor=self.predictor))
        assert scores
        return depth, resize_map(next(iter(scores.maps.values())), size).cpu().numpy()

    def _camera(self, file: Path, size: tuple[int, int]) -> Camera | None:
        if self.fov is not None:
            return Camera.from_fov(self.fov, size[1], size[0])
        return read_camera(self.camera_file, size) if self.camera_file else find_camera(file.parent, size)


def _walk(folder: Path) -> Iterator[Path]:
    """Leaves out hidden folders, the labels of folder data, and previews from an earlier prediction."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [
            f for f in folders if not f.startswith(".") and (f != "depth" or "images" not in folders)
        ]
        yield from (path for f in files if is_picture(path := Path(parent, f)) and not f.endswith(PREVIEW))


def _refuse_to_replace_labels(pictures: dict[Path, Path], out: Path) -> None:
    """Earlier predictions may be replaced. A .npy file without a preview beside it is someone else's."""
    for name in pictures:
        if (file := Path(f"{out / name}.npy")).exists() and not Path(f"{out / name}{PREVIEW}").exists():
            raise ZooError(f"{file} exists and is not an earlier prediction. Choose another --out.")


def _write(stem: Path, depth: np.ndarray, uncertainty: np.ndarray | None) -> None:
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(colour_depth(depth)).save(f"{stem}{PREVIEW}", compress_level=1)
        np.save(f"{stem}.npy", depth)
        if uncertainty is not None:
            Image.fromarray(colour_values(uncertainty, 0, 1)).save(
                f"{stem}.uncertainty{PREVIEW}", compress_level=1
            )
            np.save(f"{stem}.uncertainty.npy", uncertainty)
    except OSError as error:
        raise ZooError(f"cannot write {error.filename or stem}: {error.strerror}") from error
