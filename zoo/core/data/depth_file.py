"""The one decoder of depth maps: 16-bit PNG with a declared scale, or `.npy` in metres."""

from pathlib import Path

import numpy as np

from zoo.core.data.pictures import opened
from zoo.core.errors import UnreadableFile

DEPTH_SUFFIXES = frozenset({".png", ".npy"})
SCALE_ADVICE = "the stored value of one metre: 1000 for millimetres, 256 for KITTI"


def read_depth(path: Path, scale: float | None = None) -> np.ndarray:
    """`[H, W]` float32 metres, where 0 is unknown and inf is too far.

    Integers are divided by `scale`. Floats are metres already, and NaN or a negative value is unknown.
    """
    try:
        values = _read_array(path) if path.suffix.lower() == ".npy" else _read_png(path)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise UnreadableFile(path, error) from error
    if values.dtype.kind == "f":
        return known_metres(values)
    if scale is None:
        raise UnreadableFile(path, f"integer depth needs a depth_scale, {SCALE_ADVICE}")
    return known_metres(values.astype(np.float32) / np.float32(scale))


def known_metres(depth: np.ndarray) -> np.ndarray:
    """Float32, with every way of saying "unknown" turned into 0."""
    return np.fmax(depth, 0).astype(np.float32, copy=False)


def _read_png(path: Path) -> np.ndarray:
    with opened(path) as picture:
        if not picture.mode.startswith("I"):
            raise ValueError(f"depth must be 16-bit grey, but this has mode {picture.mode}. Is it a preview?")
        return np.asarray(picture)


def _read_array(path: Path) -> np.ndarray:
    # Mapped, so that a damaged header cannot ask for more memory than the file holds. It never unpickles.
    stored = np.lib.format.open_memmap(path, mode="r")
    values = stored if stored.ndim == 2 else stored.squeeze()
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiu":
        raise ValueError(f"expected numbers of shape [H, W], not {stored.dtype} {list(stored.shape)}")
    return np.array(values)
