"""KITTI's sensors: calibration files, LiDAR scans as depth maps, and GPS/IMU records as poses."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

import zoo
from zoo.core.errors import UnreadableFile
from zoo.plugins.datasets._files import text_lines

CAMERAS, LIDAR, IMU = "calib_cam_to_cam.txt", "calib_velo_to_cam.txt", "calib_imu_to_velo.txt"
_EARTH_RADIUS = 6_378_137.0


class Rig:
    """One rectified camera on one date. `files` maps the names of calibration files to their paths."""

    def __init__(self, files: Mapping[str, Path], camera: int) -> None:
        self.files = files
        self._cameras = _Calibration(files[CAMERAS])
        self._projection = self._cameras.numbers(f"P_rect_0{camera}", 3, 4)
        width, height = self._cameras.numbers(f"S_rect_0{camera}", 2).astype(int).tolist()
        (fx, _, cx, _), (_, fy, cy, _), _ = self._projection.tolist()
        if not (min(fx, fy) > 0 and 0 < cx < width < 10_000 and 0 < cy < height < 10_000):
            raise zoo.ZooError(f"{files[CAMERAS]}: P_rect_0{camera} does not fit a {width}x{height} picture")
        self.camera = zoo.Camera(width, height, fx, fy, cx, cy)
        self._lidar = _Calibration(files[LIDAR]).transform() if LIDAR in files else None

    @cached_property
    def lidar_to_camera(self) -> np.ndarray:
        assert self._lidar is not None
        # The last column of a projection is the camera's offset from camera 0, times its intrinsics.
        offset = np.linalg.solve(self._projection[:, :3], self._projection[:, 3])
        return _rigid(self._cameras.numbers("R_rect_00", 3, 3), offset) @ self._lidar

    @cached_property
    def camera_to_imu(self) -> np.ndarray:
        return np.linalg.inv(self.lidar_to_camera @ _Calibration(self.files[IMU]).transform())

    def project(self, scan: Path, lidar_forward: bool) -> np.ndarray:
        """The nearest return in each pixel, at the calibration's size."""
        points = _read_scan(scan)
        points = points[np.isfinite(points).all(axis=1) & (points[:, 0] >= 0)]
        to_pixels = self._projection[:, :3] @ self.lidar_to_camera[:3]
        x, y, z = to_pixels[:, :3] @ points.T + to_pixels[:, 3:]
        # Published Eigen scores all inherit this "- 1" from the MATLAB development kit.
        columns, rows = np.round(np.stack([x, y]) / np.maximum(z, 1e-6)) - 1
        height, width = self.camera.height, self.camera.width
        seen = (z > 0) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        distances = (points[:, 0] if lidar_forward else z)[seen].astype(np.float32)
        depth = np.full((height, width), np.inf, dtype=np.float32)
        np.minimum.at(depth, (rows[seen].astype(int), columns[seen].astype(int)), distances)
        return np.nan_to_num(depth, posinf=0)

    def pose(self, records: Mapping[int, Path], frame: int) -> np.ndarray | None:
        """Camera-to-world, with east, north and up measured from the drive's first record."""
        if frame not in records:
            return None
        first, record = (_read_record(records[number]) for number in (next(iter(records)), frame))
        latitude, longitude, altitude, roll, pitch, yaw = record
        east = _EARTH_RADIUS * math.radians(longitude - first[1]) * math.cos(math.radians(first[0]))
        north = _EARTH_RADIUS * math.radians(latitude - first[0])
        rotation = _turn(yaw, 0, 1) @ _turn(pitch, 2, 0) @ _turn(roll, 1, 2)
        return _rigid(rotation, np.array([east, north, altitude - first[2]])) @ self.camera_to_imu


class _Calibration:
    """Lines of `key: values`. Some values are dates, so only those asked for are parsed."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lines = [(number, *line.partition(":")[::2]) for number, line in text_lines(file)]

    def numbers(self, key: str, *shape: int) -> np.ndarray:
        lines = [(number, text) for number, name, text in self._lines if name.strip() == key]
        if len({text for _, text in lines}) != 1:
            raise zoo.ZooError(f"{self.file} needs one line `{key}: ...`, and has {len(lines)}")
        number, text = lines[0]
        try:
            return np.asarray_chkfinite(text.split(), dtype=float).reshape(shape)
        except ValueError:
            expected = f"expected {math.prod(shape)} numbers with spaces between"
            raise zoo.ZooError(f"{self.file}:{number} {key}: {expected}, not {text.strip()!r}") from None

    def transform(self) -> np.ndarray:
        return _rigid(self.numbers("R", 3, 3), self.numbers("T", 3))


def _read_scan(file: Path) -> np.ndarray:
    """`[N, 3]`: forward, left and up."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise UnreadableFile(file, error.strerror) from error
    if not content or len(content) % 16:
        raise UnreadableFile(file, "it is cut short: a scan is rows of four float32")
    return np.frombuffer(content, dtype="<f4").reshape(-1, 4)[:, :3]


def _read_record(file: Path) -> list[float]:
    fields = [field for _, line in text_lines(file) for field in line.split()]
    try:
        return np.asarray_chkfinite(fields[:6], dtype=float).reshape(6).tolist()
    except ValueError:
        raise UnreadableFile(file, "expected latitude, longitude, altitude, roll, pitch and yaw") from None


def _turn(angle: float, start: int, end: int) -> np.ndarray:
    """The rotation that carries axis `start` towards axis `end`."""
    matrix = np.eye(3)
    matrix[start, start] = matrix[end, end] = math.cos(angle)
    matrix[end, start], matrix[start, end] = math.sin(angle), -math.sin(angle)
    return matrix


def _rigid(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix
