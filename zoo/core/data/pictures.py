"""The one decoder and resizer of pictures, for training, scoring and prediction alike."""

import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from zoo.core.errors import UnreadableFile

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
MAX_PIXELS = 80_000_000
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def natural_key(path: Path | str) -> list[int | str]:
    """Sorts frame 2 before frame 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def read_picture(path: Path) -> np.ndarray:
    """Upright `[H, W, 3]` uint8, whatever the file's mode and orientation."""
    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise UnreadableFile(path, f"it has more than the limit of {MAX_PIXELS:,} pixels")
            return to_rgb(picture)
    except _DECODING_ERRORS as error:
        raise UnreadableFile(path, error) from error


def to_rgb(picture: Image.Image) -> np.ndarray:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # Pillow's own conversion of 16-bit grey clips at 255
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return np.array(picture.convert("RGB"))


def resize_picture(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if picture.shape[:2] == size:
        return picture
    return np.array(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BICUBIC, reducing_gap=3))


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
