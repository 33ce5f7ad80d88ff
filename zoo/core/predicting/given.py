"""Pictures and cameras in the forms that users have them."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from zoo.core.camera import FOV_LIMITS, Camera
from zoo.core.data.camera_file import CAMERA_FILE, choose_lens, read_lens
from zoo.core.data.lens import Lens
from zoo.core.data.pictures import Size, read_picture, to_rgb
from zoo.core.errors import ZooError, user_path

type AnyPicture = str | os.PathLike[str] | Image.Image | np.ndarray | Tensor
type AnyCamera = Camera | Lens | str | os.PathLike[str] | None

_CHANNELS = (3, 4, 1, 2)  # likeliest first
_SQUARE = (2, 2)
_ROUNDING = 0.01  # how far outside 0..1 arithmetic on a float picture may leave it


def as_picture(given: AnyPicture) -> np.ndarray:
    """Upright `[H, W, 3]` uint8."""
    if isinstance(given, str | os.PathLike):
        return read_picture(user_path(os.fspath(given)))
    if isinstance(given, Image.Image):
        return to_rgb(given)
    if not isinstance(given, np.ndarray | Tensor):
        raise ZooError(f"expected a path, a Pillow image, an array or a tensor, not {type(given).__name__}")
    pixels = _as_bytes(_channels_last(given))
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)


def _channels_last(given: np.ndarray | Tensor) -> np.ndarray:
    shape, axes = list(given.shape), (2, 0)
    if isinstance(given, Tensor):
        given, axes = given.detach().cpu(), (0, 2)
        given = (given.to(torch.float32) if given.is_floating_point() else given).numpy()
    if given.size and given.ndim == 2:
        return given[..., None]
    if given.size and given.ndim == 3:
        for axis in (axis for channels in _CHANNELS for axis in axes if shape[axis] == channels):
            return np.moveaxis(given, axis, 2)
    raise ZooError(f"expected a picture of shape [H, W], [H, W, 3] or [3, H, W], not {shape}")


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.uint16:
        return (pixels >> 8).astype(np.uint8)
    if pixels.dtype.kind != "f":
        raise ZooError(f"a picture must be uint8, uint16 or float in 0..1, not {pixels.dtype}")
    if not -_ROUNDING <= pixels.min() <= pixels.max() <= 1 + _ROUNDING:
        raise ZooError(
            f"a float picture must lie in 0..1, but this spans {pixels.min():g} to {pixels.max():g}. "
            "Divide 0..255 by 255, and leave normalising to the model."
        )
    return np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)


class Cameras:
    """The camera of each picture: the one given, or else that of a camera file beside or above it."""

    def __init__(self, camera: AnyCamera = None, fov: float | None = None) -> None:
        if camera is not None and fov is not None:
            raise ZooError("give either --camera or --fov, not both")
        self.camera, self.fov = Lens(camera) if isinstance(camera, Camera) else camera, fov
        if isinstance(self.camera, Lens):
            _check(self.camera.raw)
        self._found: dict[tuple[Path | None, Size], Lens | None] = {}
        self._homes: dict[Path, Path | None] = {}

    @property
    def given(self) -> bool:
        return self.camera is not None or self.fov is not None

    def of(self, size: Size, file: Path | None = None) -> Lens | None:
        """None if nothing describes it."""
        home = None if self.given or file is None else self._home(file.parent)
        if (home, size) not in self._found:
            self._found[home, size] = self._read(home, size)
        return self._found[home, size]

    def fixed(self) -> tuple[Lens | None, bool]:
        """What was given, and whether it is only a field of view, which holds for a picture of any shape."""
        if self.camera is None or isinstance(self.camera, Lens):
            return self.of(_SQUARE), self.fov is not None
        with suppress(ZooError):  # it states no size, or has a fault that the next reading names
            return read_lens(user_path(os.fspath(self.camera))), False
        return self.of(_SQUARE), True

    def _read(self, home: Path | None, size: Size) -> Lens | None:
        if isinstance(self.camera, Lens):
            return self.camera
        if home is None and not self.given:
            return None
        file = None if self.camera is None else user_path(os.fspath(self.camera))
        return choose_lens(home or Path(), size, file, self.fov)

    def _home(self, folder: Path) -> Path | None:
        """The nearest folder with a camera file, so that all the folders below it share one reading."""
        if folder not in self._homes:
            start = folder.resolve() if ".." in folder.parts else folder.absolute()
            homes = (place for place in (start, *start.parents) if (place / CAMERA_FILE).is_file())
            self._homes[folder] = next(homes, None)
        return self._homes[folder]


def _check(camera: Camera) -> None:
    low, high = FOV_LIMITS
    if not (camera.fx > 0 and camera.fy > 0 and low <= camera.fov <= high):
        raise ZooError(
            f"focal lengths of {camera.fx:g} and {camera.fy:g} in a {camera.width}x{camera.height} picture "
            f"imply a field of view of {camera.fov:.1f} degrees. Give them in pixels, or give fov."
        )
