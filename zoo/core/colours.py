"""Maps as colour pictures, for previews and reports."""

from functools import cache

import numpy as np

UNDEFINED = 128


def depth_range(depth: np.ndarray) -> tuple[float, float]:
    """Near and far ends of a colour scale that a few stray pixels cannot stretch."""
    known = depth[np.isfinite(depth) & (depth > 0)]
    near, far = np.percentile(known[:: max(1, known.size // 50_000)], [1, 99]) if known.size else (1, 1)
    return float(near), float(max(far, near * 1.01))


def colour_depth(depth: np.ndarray, limits: tuple[float, float] | None = None) -> np.ndarray:
    """Near is bright and far is dark, on a logarithmic scale. Unknown depth is grey."""
    near, far = limits or depth_range(depth)
    return colour_values(-np.log(np.where(depth > 0, depth, np.nan)), -np.log(far), -np.log(near), "magma")


def colour_values(values: np.ndarray, low: float, high: float, palette: str = "viridis") -> np.ndarray:
    levels = np.clip((values - low) * (255 / (high - low)), 0, 255)
    return _table(palette).take(np.where(np.isnan(levels), 256, levels).astype(np.intp), axis=0)


@cache
def _table(palette: str) -> np.ndarray:
    from matplotlib import colormaps

    colours = colormaps[palette](np.arange(256), bytes=True)[:, :3]
    return np.vstack([colours, np.full((1, 3), UNDEFINED, np.uint8)])
