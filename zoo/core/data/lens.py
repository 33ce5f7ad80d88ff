"""Lens distortion: pictures are straightened on load, and results can be bent back to the raw pixels."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from zoo.core.camera import Camera
from zoo.core.errors import ZooError

Size = tuple[int, int]
WIDEST_VIEW = 120.0  # degrees kept of a fisheye; beyond this a pinhole picture is mostly stretched edge
_MOST_ZOOM = 3.0
_GRID = 65
_INVERSION = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)


@dataclass(frozen=True)
class Lens:
    """A calibration. Its methods take arrays of any size, and change nothing if there is no distortion."""

    raw: Camera  # as calibrated
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, ...; for a fisheye k1 to k4
    fisheye: bool = False
    file: Path | None = field(default=None, compare=False)  # where it was read

    @property
    def distorts(self) -> bool:
        return self.fisheye or any(self.distortion)

    @cached_property
    def camera(self) -> Camera:
        """The pinhole camera of undistorted pictures: the widest that has no pixel outside the raw one."""
        if not self.distorts:
            return self.raw
        longest = max(self.raw.width, self.raw.height)
        wide, narrow = Camera.from_fov(WIDEST_VIEW, longest, longest).fx / self.raw.fx, _MOST_ZOOM
        if not self._is_filled(narrow):
            raise ZooError("these coefficients fold the picture over itself. Are they for this model?")
        for _ in range(20):
            zoom = (wide + narrow) / 2
            wide, narrow = (wide, zoom) if self._is_filled(zoom) else (zoom, narrow)
        return self._zoomed(narrow)

    def undistort(self, picture: np.ndarray) -> np.ndarray:
        """A raw picture as `camera` would have taken it, at the same size."""
        return self._straightened(picture, cv2.INTER_LINEAR)

    def undistort_depth(self, depth: np.ndarray) -> np.ndarray:
        """Likewise, without blending. Camera z is the same in both views."""
        return self._straightened(depth, cv2.INTER_NEAREST)

    def distort(self, values: np.ndarray, fill: float = 0.0) -> np.ndarray:
        """Undistorted `[H, W]` floats at the raw picture's pixels, with `fill` where they do not reach."""
        if not self.distorts:
            return values
        places, covered = _bending(self, (values.shape[0], values.shape[1]))
        return np.where(covered, _sample(values, places, cv2.INTER_LINEAR), values.dtype.type(fill))

    def covered(self, size: Size) -> np.ndarray:
        """The raw pixels that the undistorted picture shows."""
        return _bending(self, size)[1] if self.distorts else np.ones(size, dtype=bool)

    def _straightened(self, array: np.ndarray, interpolation: int) -> np.ndarray:
        if not self.distorts:
            return array
        return _sample(array, _straightening(self, (array.shape[0], array.shape[1])), interpolation)

    def _zoomed(self, zoom: float) -> Camera:
        return replace(self.raw, fx=self.raw.fx * zoom, fy=self.raw.fy * zoom)

    def _is_filled(self, zoom: float) -> bool:
        view, (x, y) = self._zoomed(zoom), ((_GRID - 1) / side for side in (self.raw.width, self.raw.height))
        grid = Camera(_GRID, _GRID, view.fx * x, view.fy * y, (view.cx + 0.5) * x, (view.cy + 0.5) * y)
        places = self._raw_places(self.raw, grid)
        # Outside the calibrated field a polynomial may turn round, and lead back into the picture.
        unfolded = (np.diff(places[..., 0], axis=1) > 0).all() and (np.diff(places[..., 1], axis=0) > 0).all()
        return bool(unfolded and _inside(places, self.raw).all())

    def _raw_places(self, raw: Camera, view: Camera) -> np.ndarray:
        """`[H, W, 2]`: where each pixel of `view` lies in `raw`."""
        make = cv2.fisheye.initUndistortRectifyMap if self.fisheye else cv2.initUndistortRectifyMap
        size = view.width, view.height
        return np.dstack(make(_matrix(raw), self._terms, np.eye(3), _matrix(view), size, cv2.CV_32FC1))

    @property
    def _terms(self) -> np.ndarray:
        return np.array(self.distortion or (0, 0, 0, 0), dtype=np.float64)


@lru_cache(4)
def _straightening(lens: Lens, size: Size) -> np.ndarray:
    return lens._raw_places(lens.raw.resized(*size[::-1]), lens.camera.resized(*size[::-1]))


@lru_cache(2)
def _bending(lens: Lens, size: Size) -> tuple[np.ndarray, np.ndarray]:
    raw, view = (camera.resized(*size[::-1]) for camera in (lens.raw, lens.camera))
    pixels = np.dstack([*np.indices(size, dtype=np.float32)[::-1]])
    points = pixels.reshape(-1, 1, 2)
    if lens.fisheye:
        places = cv2.fisheye.undistortPoints(points, _matrix(raw), lens._terms, P=_matrix(view))
    else:
        places = cv2.undistortImagePoints(points, _matrix(raw), lens._terms, None, _INVERSION)
        places = (places - (raw.cx, raw.cy)) * (view.fx / raw.fx) + (view.cx, view.cy)
    places = np.nan_to_num(places.reshape(pixels.shape), nan=-1).clip(-1, max(size)).astype(np.float32)
    # The inversion is iterative, and far outside the view it may end anywhere.
    returned = np.abs(_sample(_straightening(lens, size), places, cv2.INTER_LINEAR) - pixels).max(2) < 1.5
    return places, _inside(places, view) & returned


def _sample(array: np.ndarray, places: np.ndarray, interpolation: int) -> np.ndarray:
    return cv2.remap(array, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _inside(places: np.ndarray, camera: Camera) -> np.ndarray:
    x, y = places[..., 0], places[..., 1]
    return (x >= -0.5) & (x <= camera.width - 0.5) & (y >= -0.5) & (y <= camera.height - 0.5)


def _matrix(camera: Camera) -> np.ndarray:
    return camera.matrix.astype(np.float64)
