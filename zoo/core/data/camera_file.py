"""`camera.yaml`: a camera in pixels or as a field of view, its distortion, and the scale of integer depth.

An OpenCV, ROS or COLMAP calibration is read in its place.

Where a function takes `size`, that is the height and width of the upright pictures that the camera took.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from zoo.core.camera import FOV_LIMITS, Camera
from zoo.core.data.calibrations import numbers, read_calibration
from zoo.core.data.lens import Lens
from zoo.core.errors import Problem, ZooError, unknown

CAMERA_FILE = "camera.yaml"
WAYS_TO_GIVE = "Give width, height, fx, fy, cx and cy in pixels, or fov in horizontal degrees."
_SIZE = ("width", "height")
_INTRINSICS = ("fx", "fy", "cx", "cy")
_DISTORTION = ("distortion", "distortion_model")
_KEYS = (*_SIZE, *_INTRINSICS, *_DISTORTION, "fov", "depth_scale")
_FISHEYE = ("fisheye", "equidistant")
_MODELS = ("plumb_bob", "rational_polynomial", "radtan", *_FISHEYE)
# Narrower than the limit on `fov`: 50 mm taken for pixels in a 416-pixel picture implies 153 degrees.
_WIDEST_IMPLIED_FOV = 140.0
ASPECT_TOLERANCE = 0.05  # lets 1242x375 be stored as 416x128, but not 16:9 as 4:3
_OFF_CENTRE = 0.1  # of a side. With no stated size, a farther principal point suggests another size


def read_lens(file: Path, size: tuple[int, int] | None = None) -> Lens:
    return _CameraFile(file).lens(size)


def find_lens(folder: Path, size: tuple[int, int] | None = None) -> Lens | None:
    """The lens of the nearest `camera.yaml` that describes one, in this folder or above it."""
    for file in _inherited(folder):
        if file.tree.keys() - {"depth_scale"}:
            return file.lens(size)
    return None


def choose_lens(
    folder: Path, size: tuple[int, int], file: Path | None = None, fov: float | None = None
) -> Lens | None:
    """From a named file or a field of view, or else from the folder's own `camera.yaml`."""
    if fov is not None:
        return Lens(Camera.from_fov(fov, width=size[1], height=size[0]))
    return read_lens(file, size) if file else find_lens(folder, size)


def read_camera(file: Path, size: tuple[int, int] | None = None) -> Camera:
    """For callers that do not undistort."""
    return _pinhole(read_lens(file, size), file)


def find_camera(folder: Path, size: tuple[int, int] | None = None) -> Camera | None:
    lens = find_lens(folder, size)
    return _pinhole(lens, folder) if lens else None


def _pinhole(lens: Lens, place: Path) -> Camera:
    if lens.distorts:
        raise ZooError(f"the camera of {place} has distortion, which only `folder` and `footage` remove")
    return lens.camera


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
        self.path, self.tree = path, read_calibration(path)
        self.values = {key: self._positive_number(key) for key in self.tree if key not in _DISTORTION}
        self.fisheye = self.tree.get("distortion_model") in _FISHEYE

    def lens(self, size: tuple[int, int] | None) -> Lens:
        camera = self._from_fov(size) if "fov" in self.values else self._from_pixels(size)
        if size is not None:
            self._check_shape(camera, *size)
        lens = Lens(camera, self._distortion(), self.fisheye, self.path)
        try:
            _ = lens.camera
        except ZooError as error:
            raise self._error("distortion", str(error)) from None
        return lens

    def _distortion(self) -> tuple[float, ...]:
        model = self.tree.get("distortion_model")
        if model is not None and model not in _MODELS:
            raise self._error("distortion_model", unknown("model", str(model), _MODELS))
        terms = numbers(self.tree, "distortion") if "distortion" in self.tree else []
        if not any(terms):
            return ()
        if self.fisheye and (len(terms) < 4 or any(terms[4:])):
            raise self._error("distortion", f"a fisheye has the 4 coefficients k1 to k4, not {len(terms)}")
        if len(terms) not in (4, 5, 8, 12, 14):
            message = f"expected k1, k2, p1, p2, k3, or 4, 8, 12 or 14 coefficients, not {len(terms)}"
            raise self._error("distortion", message)
        if len(terms) == 4 and model is None:
            message = "4 coefficients may be k1, k2, p1, p2 or a fisheye's k1 to k4"
            raise self._error("distortion", f"{message}. Add distortion_model: plumb_bob, or fisheye.")
        return tuple(terms[:4] if self.fisheye else terms)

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
        if both := [key for key in (*_INTRINSICS, *_DISTORTION) if key in self.tree]:
            raise self._error("fov", f"contradicts {', '.join(both)}. {WAYS_TO_GIVE}")
        if size is None or self.values.keys() & _SIZE:
            self._require(*_SIZE)
            size = int(self.values["height"]), int(self.values["width"])
        try:
            return Camera.from_fov(self.values["fov"], width=size[1], height=size[0])
        except ZooError as error:
            raise self._error("fov", str(error)) from None

    def _from_pixels(self, size: tuple[int, int] | None) -> Camera:
        if size is not None and not self.values.keys() & _SIZE:
            sides = dict(zip(("cy", "cx"), size, strict=True))
            if all(abs(self.values.get(key, 0) / side - 0.5) < _OFF_CENTRE for key, side in sides.items()):
                self.values |= {"height": size[0], "width": size[1]}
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
        if FOV_LIMITS[0] <= fov <= (FOV_LIMITS[1] if self.fisheye else _WIDEST_IMPLIED_FOV):
            return
        if fov < FOV_LIMITS[0]:
            advice = "Are width and height the size that the camera was calibrated at?"
        elif focal < 4:
            advice = f"If it is a fraction of the picture, write {focal * side:g}."
        else:
            advice = f"If it is in millimetres, multiply it by {side} / the sensor's size in mm, or give fov."
        raise self._error(key, f"{focal:g} pixels implies a field of view of {fov:.1f} degrees. {advice}")

    def _check_shape(self, camera: Camera, height: int, width: int) -> None:
        if same_aspect(camera.width / camera.height, width / height):
            return
        if same_aspect(camera.width / camera.height, height / width):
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


def same_aspect(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=ASPECT_TOLERANCE)
