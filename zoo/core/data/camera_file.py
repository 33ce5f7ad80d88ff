"""`camera.yaml`: a camera in pixels or as a field of view, and the scale of integer depth.

Where a function takes `size`, that is the height and width of the upright pictures that the camera took.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from zoo.core.camera import FOV_LIMITS, Camera
from zoo.core.errors import Problem, ZooError, unknown
from zoo.core.yaml_file import read_yaml

CAMERA_FILE = "camera.yaml"
WAYS_TO_GIVE = "Give width, height, fx, fy, cx and cy in pixels, or fov in horizontal degrees."
_SIZE = ("width", "height")
_INTRINSICS = ("fx", "fy", "cx", "cy")
_KEYS = (*_SIZE, *_INTRINSICS, "fov", "depth_scale")
# Narrower than the limit on `fov`: 50 mm taken for pixels in a 416-pixel picture implies 153 degrees.
_WIDEST_IMPLIED_FOV = 140.0
_ASPECT_TOLERANCE = 0.05  # lets 1242x375 be stored as 416x128, but not 16:9 as 4:3


def read_camera(file: Path, size: tuple[int, int] | None = None) -> Camera:
    return _CameraFile(file).camera(size)


def find_camera(folder: Path, size: tuple[int, int] | None = None) -> Camera | None:
    """The camera of the nearest `camera.yaml` that describes one, in this folder or above it."""
    for file in _inherited(folder):
        if file.values.keys() - {"depth_scale"}:
            return file.camera(size)
    return None


def find_depth_scale(folder: Path) -> tuple[float, Path] | None:
    """The nearest `depth_scale`, in this folder or above it, with the file that states it."""
    for file in _inherited(folder):
        if "depth_scale" in file.values:
            return file.values["depth_scale"], file.path
    return None


def _inherited(folder: Path) -> Iterator["_CameraFile"]:
    folder = folder.resolve() if ".." in folder.parts else folder.absolute()
    for parent in (folder, *folder.parents):
        if (parent / CAMERA_FILE).is_file():
            yield _CameraFile(parent / CAMERA_FILE)


class _CameraFile:
    def __init__(self, path: Path) -> None:
        self.path, self.tree = path, read_yaml(path)
        self.values = {key: self._positive_number(key) for key in self.tree}

    def camera(self, size: tuple[int, int] | None) -> Camera:
        camera = self._from_fov(size) if "fov" in self.values else self._from_pixels()
        if size is not None:
            self._check_shape(camera, *size)
        return camera

    def _positive_number(self, key: str) -> float:
        if key not in _KEYS:
            raise self._error(key, unknown("key", key, _KEYS))
        written = self.tree[key]
        try:
            value = float(str(written))
        except ValueError:
            raise self._error(key, f"expected one plain number, such as 721.5, not {written!r}") from None
        if not 0 < value < math.inf:
            raise self._error(key, f"must be a positive number, not {written}")
        if key in _SIZE and not value.is_integer():
            raise self._error(key, f"must be a whole number of pixels, not {written}")
        return value

    def _from_fov(self, size: tuple[int, int] | None) -> Camera:
        if both := [key for key in _INTRINSICS if key in self.values]:
            raise self._error("fov", f"contradicts {', '.join(both)}. {WAYS_TO_GIVE}")
        if size is None or self.values.keys() & _SIZE:
            self._require(*_SIZE)
            size = int(self.values["height"]), int(self.values["width"])
        try:
            return Camera.from_fov(self.values["fov"], width=size[1], height=size[0])
        except ZooError as error:
            raise self._error("fov", str(error)) from None

    def _from_pixels(self) -> Camera:
        self._require(*_SIZE, *_INTRINSICS)
        width, height = (int(self.values[key]) for key in _SIZE)
        for focal, centre, side in (("fx", "cx", width), ("fy", "cy", height)):
            self._check_focal(focal, side)
            if not 1 < self.values[centre] < side:
                message = f"{self.values[centre]:g} is not a principal point in pixels"
                raise self._error(centre, f"{message}: in a {width}x{height} picture it is near {side / 2:g}")
        return Camera(width, height, *(self.values[key] for key in _INTRINSICS))

    def _check_focal(self, key: str, side: int) -> None:
        focal = self.values[key]
        fov = math.degrees(2 * math.atan2(side / 2, focal))
        if FOV_LIMITS[0] <= fov <= _WIDEST_IMPLIED_FOV:
            return
        if fov < FOV_LIMITS[0]:
            advice = "Are width and height the size that the camera was calibrated at?"
        elif focal < 4:
            advice = f"If it is a fraction of the picture, write {focal * side:g}."
        else:
            advice = f"If it is in millimetres, multiply it by {side} / the sensor's size in mm, or give fov."
        raise self._error(key, f"{focal:g} pixels implies a field of view of {fov:.1f} degrees. {advice}")

    def _check_shape(self, camera: Camera, height: int, width: int) -> None:
        def has_shape(across: int, down: int) -> bool:
            return math.isclose(camera.width / camera.height, across / down, rel_tol=_ASPECT_TOLERANCE)

        if has_shape(width, height):
            return
        if has_shape(height, width):
            advice = "Pictures are turned upright first: swap width with height, fx with fy and cx with cy."
        else:
            advice = "A crop and a stretch need different intrinsics: give them for the pictures' own size."
        sizes = f"the camera is {camera.width}x{camera.height} but the pictures are {width}x{height}"
        raise self._error("width", f"{sizes}. {advice}")

    def _require(self, *keys: str) -> None:
        if missing := [key for key in keys if key not in self.values]:
            raise self._error("", f"missing {', '.join(missing)}. {WAYS_TO_GIVE}")

    def _error(self, key: str, message: str) -> ZooError:
        return ZooError(str(Problem(self.tree.where(key), key, message)))
