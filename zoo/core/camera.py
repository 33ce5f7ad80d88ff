"""Pinhole cameras. Axes are x right, y down, z forward; pixel centres lie on whole numbers."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from zoo.core.errors import ZooError

FOV_LIMITS = (5.0, 160.0)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with the picture size that they were calibrated at."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, degrees: float, width: int, height: int) -> Self:
        """A centred camera with square pixels and this horizontal field of view."""
        low, high = FOV_LIMITS
        if not low <= degrees <= high:
            raise ZooError(f"the field of view must be {low:g} to {high:g} degrees, not {degrees:g}")
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def fov(self) -> float:
        """Horizontal field of view in degrees."""
        return math.degrees(2 * math.atan2(self.width / 2, self.fx))

    @property
    def focal(self) -> float:
        """One focal length for pixels that need not be square."""
        return math.sqrt(self.fx * self.fy)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=np.float32)

    def resized(self, width: int, height: int) -> Self:
        x, y = width / self.width, height / self.height
        centre = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return type(self)(width, height, self.fx * x, self.fy * y, *centre)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> Self:
        return replace(self, width=right - left, height=bottom - top, cx=self.cx - left, cy=self.cy - top)
