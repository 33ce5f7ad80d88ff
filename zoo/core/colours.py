"""Maps as colour pictures, for previews and reports."""

import math

import cv2
import numpy as np

UNDEFINED = 128
DEPTH_PALETTE, VALUE_PALETTE = "magma", "viridis"


def depth_range(depth: np.ndarray) -> tuple[float, float]:
    """Near and far ends of a colour scale that a few stray pixels cannot stretch."""
    known = depth[np.isfinite(depth) & (depth > 0)]
    near, far = np.percentile(known[:: max(1, known.size // 50_000)], [1, 99]) if known.size else (1, 1)
    return float(near), float(max(far, near * 1.01))


def colour_depth(depth: np.ndarray, limits: tuple[float, float] | None = None) -> np.ndarray:
    """Near is bright and far is dark, on a logarithmic scale. Unknown depth is grey."""
    near, far = limits or depth_range(depth)
    return colour_values(
        np.log(np.where(depth > 0, depth, np.nan)), math.log(far), math.log(near), DEPTH_PALETTE
    )


def colour_values(values: np.ndarray, low: float, high: float, palette: str = VALUE_PALETTE) -> np.ndarray:
    """`[H, W]` values as RGB, through one of OpenCV's colour maps. NaN is grey."""
    undefined = np.isnan(values)
    levels = np.clip((values - low) * (255 / (high - low)), 0, 255)
    levels[undefined] = 0
    colours = cv2.applyColorMap(levels.astype(np.uint8), getattr(cv2, f"COLORMAP_{palette.upper()}"))
    if undefined.any():
        colours[undefined] = UNDEFINED
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)
