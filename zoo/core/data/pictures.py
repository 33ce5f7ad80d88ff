"""The one decoder and resizer of pictures, for training, scoring and prediction alike."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps
from torch.nn.functional import interpolate

from zoo.core.errors import UnreadableFile

Size = tuple[int, int]  # height and width

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
MAX_PIXELS = 80_000_000
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def natural_key(path: Path | str) -> list[int | str]:
    """Sorts frame 2 before frame 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def read_picture(path: Path) -> np.ndarray:
    """Upright `[H, W, 3]` uint8, whatever the file's mode and orientation."""
    with opened(path) as picture:
        return to_rgb(picture)


def picture_size(path: Path) -> Size:
    """Upright, from the header alone."""
    with opened(path) as picture:
        # Asking any other file for EXIF could decode it. A TIFF's size is upright already.
        turned = "exif" in picture.info and picture.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        return picture.size if turned else (picture.height, picture.width)


def require_within_limit(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableFile(path, f"{width}x{height} is more than the limit of {MAX_PIXELS:,} pixels")


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Not yet decoded. A fault in decoding it is raised as `UnreadableFile`."""
    try:
        with Image.open(path) as picture:
            require_within_limit(path, *picture.size)
            yield picture
    except _DECODING_ERRORS as error:
        raise UnreadableFile(path, error) from error


def to_rgb(picture: Image.Image) -> np.ndarray:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # Pillow's own conversion of 16-bit grey clips at 255
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return np.array(picture.convert("RGB"))


def resize_picture(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Antialiased bicubic, as Pillow's but several times as fast. An exported model does the same."""
    if picture.shape[:2] == size:
        return picture
    planes = torch.from_numpy(np.require(picture, requirements=("C", "W"))).movedim(-1, 0)[None]
    return interpolate(planes, size, mode="bicubic", antialias=True)[0].movedim(0, -1).contiguous().numpy()


def resize_map(values: np.ndarray, size: Size) -> np.ndarray:
    """Dense `[H, W]` values, such as a prediction, bilinearly."""
    return cv2.resize(values, size[::-1], interpolation=cv2.INTER_LINEAR)


def resize_depth(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Each cell takes the label at its centre, or else any label within it. Nothing is blended."""
    (height, width), (rows, columns) = depth.shape, size
    centres = depth[np.ix_(_cells(np.arange(rows), rows, height), _cells(np.arange(columns), columns, width))]
    if centres.all():
        return centres
    y, x = np.nonzero(depth)
    anywhere = np.zeros_like(centres)
    anywhere[_cells(y, height, rows), _cells(x, width, columns)] = depth[y, x]
    return np.where(centres > 0, centres, anywhere)


def _cells(indices: np.ndarray, old: int, new: int) -> np.ndarray:
    return (2 * indices + 1) * new // (2 * old)
