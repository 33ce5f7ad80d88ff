"""The sequences of a user's own folder: pictures or a video, with a camera, depth and poses."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import zoo
from zoo.core.data.camera_file import (
    CAMERA_FILE,
    WAYS_TO_GIVE,
    choose_lens,
    find_depth_scale,
    same_aspect,
)
from zoo.core.data.depth_file import DEPTH_SUFFIXES, SCALE_ADVICE, read_depth
from zoo.core.data.pictures import Size, is_picture, natural_key, picture_size, read_picture
from zoo.core.data.video import Video, is_video
from zoo.core.errors import UnreadableFile
from zoo.plugins.datasets._clips import Labels, PictureClip, VideoClip
from zoo.plugins.datasets._files import listing, subfolders, text_lines
from zoo.plugins.datasets._numbering import number_pictures

_SIZE_ATTEMPTS = 20  # pictures to try before giving a sequence up as unreadable
_LAYOUT = "name a video, a folder of pictures, a folder with images/ and camera.yaml, or a folder of those"


class NothingReadable(zoo.ZooError):
    """There are pictures or videos, and all of them are damaged."""


class Sequences:
    """Walks a folder, collecting `clips`, and `skipped` for what cannot be used.

    `camera` or `fov` replaces every camera.yaml. Without `poses`, poses.txt is not opened.
    """

    def __init__(
        self,
        path: Path,
        stride: int,
        camera: Path | None = None,
        fov: float | None = None,
        poses: bool = True,
    ) -> None:
        self.base, self.stride = path.parent if path.is_file() else path, stride
        self.clips: list[PictureClip | VideoClip] = []
        self.skipped: list[str] = []
        self.unreadable: list[str] = []  # those of `skipped` that are damaged
        self._lens, self._with_poses = partial(choose_lens, file=camera, fov=fov), poses
        self._visited: set[Path] = set()
        if not path.exists():
            raise zoo.MissingData(f'The folder "{path.name}"', [path], _LAYOUT)
        if path.is_file():
            self._add_video(path, alone=sum(map(is_video, _files(path.parent))) == 1)
        else:
            self._walk(path)
        if not self.clips:
            why = "; ".join(self.skipped) or f"it holds no pictures or videos. For `path`, {_LAYOUT}."
            raise (NothingReadable if self.unreadable else zoo.ZooError)(f"{path} gives no frames: {why}")

    def require_cameras(self) -> None:
        for clip in self.clips:
            if clip.camera is None:
                place = clip.video.path if isinstance(clip, VideoClip) else clip.pictures[0].parent
                raise zoo.ZooError(
                    f"{place} has no camera, and none is assumed. Give one of:\n"
                    "    --fov DEGREES (`fov` in a recipe): the horizontal field of view\n"
                    "    --camera FILE (`camera`): an OpenCV, ROS or COLMAP calibration\n"
                    f"    a {CAMERA_FILE} in its folder or above. {WAYS_TO_GIVE}"
                )

    def _walk(self, folder: Path) -> None:
        if folder.resolve() in self._visited:  # links may lead in a circle
            return
        self._visited.add(folder.resolve())
        for images in subfolders(folder, "images"):
            if pictures := list(filter(is_picture, _files(images))):
                self._add_pictures(folder, pictures)
                return
        files = _files(folder)
        pictures, videos = list(filter(is_picture, files)), list(filter(is_video, files))
        for video in videos:
            self._add_video(video, alone=len(videos) == 1 and len(pictures) <= 1)
        if len(pictures) > len(videos):  # a picture beside a video is its thumbnail
            self._add_pictures(folder, pictures)
        for child in sorted(subfolders(folder, "(?!depth$).*"), key=natural_key):
            self._walk(child)

    def _add_pictures(self, folder: Path, files: Sequence[Path]) -> None:
        if (size := self._picture_size(files)) is None:
            return
        pictures, depth = number_pictures(files), _depth_files(folder)
        if len({file.stem for file in files}) < len(files):
            stems = [file.stem for file in files]
            twin = next(file for index, file in enumerate(files) if file.stem in stems[:index])
            raise zoo.ZooError(f"two pictures are named {twin.with_suffix('.*')}. Keep one of them.")
        labels = {frame: depth[file.stem] for frame, file in pictures.items() if file.stem in depth}
        picture_of = {label: pictures[frame] for frame, label in labels.items()}
        clip = PictureClip(
            base=self.base,
            pictures=pictures,
            stride=self.stride,
            lens=(lens := self._lens(folder, size)),
            read=partial(_read_through, lens.camera) if lens else read_picture,
            camera=lens.camera if lens else None,
            labels=self._labels(folder, labels, len(depth), lambda label: picture_size(picture_of[label])),
        )
        if self._with_poses:
            clip.poses = _read_poses(folder / "poses.txt", clip.frames).get
        self.clips.append(clip)

    def _add_video(self, file: Path, alone: bool) -> None:
        """Depth and poses are a video's only when it is `alone` in its folder."""
        folder, video = file.parent, Video(file)
        try:
            size, count = video.size, video.count
        except UnreadableFile as error:
            self._give_up(str(error))
            return
        depth = _depth_files(folder) if alone else {}
        labels = {int(stem): path for stem, path in depth.items() if stem.isdecimal() and int(stem) < count}
        clip = VideoClip(
            base=self.base,
            video=video,
            stride=self.stride,
            lens=(lens := self._lens(folder, size)),
            camera=lens.camera if lens else None,
            labels=self._labels(folder, labels, len(depth), lambda _: size),
        )
        if alone and self._with_poses:
            clip.poses = _read_poses(folder / "poses.txt", clip.frames).get
        elif not alone and ((folder / "poses.txt").exists() or (folder / "depth").exists()):
            self.skipped.append(f"poses and depth for {file}, as it is not the only sequence in its folder")
        self.clips.append(clip)

    def _picture_size(self, files: Sequence[Path]) -> tuple[int, int] | None:
        """That of a readable picture of the commonest shape."""
        tried, errors = files[:: -(-len(files) // _SIZE_ATTEMPTS)], []
        shapes = {file: _rough_shape(file) for file in tried}
        counts = Counter(filter(None, shapes.values()))
        for file in sorted(tried, key=lambda file: -counts[shapes[file]]):
            try:
                height, width, _ = read_picture(file).shape
                return height, width
            except UnreadableFile as error:
                errors.append(error)
        self._give_up(f"the pictures of {files[0].parent}: {errors[0]}")
        return None

    def _give_up(self, reason: str) -> None:
        self.skipped.append(reason)
        self.unreadable.append(reason)

    def _labels(
        self, folder: Path, files: Mapping[int, Path], on_disk: int, size_for: Callable[[Path], Size]
    ) -> Labels | None:
        if len(files) < on_disk:
            self.skipped.append(f"{on_disk - len(files)} files in {folder / 'depth'} that match no frame")
        if not files:
            return None
        declared = find_depth_scale(folder)
        read = partial(read_depth, scale=declared[0]) if declared else partial(_read_unscaled, folder)
        return Labels(files, partial(_read_upright, read, size_for), [declared[1]] if declared else [])


def _rough_shape(file: Path) -> float:
    """From the header, and 0 if that is damaged."""
    try:
        height, width = picture_size(file)
    except UnreadableFile:
        return 0
    return round(width / height, 1)


def require_shape(file: Path, picture: np.ndarray, camera: zoo.Camera) -> None:
    """A portrait photo among landscape ones would be trained on with the wrong intrinsics."""
    height, width = picture.shape[:2]
    if not same_aspect(width / height, camera.width / camera.height):
        shape = f"{camera.width}x{camera.height}"
        raise UnreadableFile(
            file, f"it has another shape than the camera's {shape}. Give it a folder of its own"
        )


def _read_through(camera: zoo.Camera, file: Path) -> np.ndarray:
    require_shape(file, picture := read_picture(file), camera)
    return picture


def _read_upright(
    read: Callable[[Path], np.ndarray], size_for: Callable[[Path], Size], file: Path
) -> np.ndarray:
    """A phone turns its pictures by a tag, and leaves their depth as the sensor lay."""
    depth = read(file)
    try:
        height, width = size_for(file)
    except UnreadableFile:  # the picture's fault, which must not be cached as the label's
        return depth
    rows, columns = depth.shape
    if same_aspect(columns / rows, height / width) and not same_aspect(columns / rows, width / height):
        raise zoo.ZooError(
            f"{file} is {columns}x{rows}, but its picture is {width}x{height} once upright. Turn it likewise."
        )
    return depth


def _read_unscaled(folder: Path, file: Path) -> np.ndarray:
    # Not `UnreadableFile`: this is no fault of one frame. Not raised earlier: a target needs no depth.
    if file.suffix.lower() == ".png":
        raise zoo.ZooError(
            f"{file} holds integers. Add depth_scale to {folder / CAMERA_FILE}, {SCALE_ADVICE}."
        )
    return read_depth(file)


def _files(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in listing(folder) if not entry.is_dir()]


def _depth_files(folder: Path) -> dict[str, Path]:
    files = [file for depth in subfolders(folder, "depth") for file in _files(depth)]
    # In reverse, `7.npy` replaces `7.png`, which is then its preview.
    return {file.stem: file for file in reversed(files) if file.suffix.lower() in DEPTH_SUFFIXES}


def _read_poses(file: Path, frames: Sequence[int]) -> dict[int, np.ndarray]:
    if not file.exists():
        return {}
    poses = list(_parse_poses(file))
    if len(poses) != len(frames):
        raise zoo.ZooError(f"{file} has {len(poses)} rows for {len(frames)} frames. It needs one for each.")
    return {frame: pose for frame, pose in zip(frames, poses, strict=True) if np.isfinite(pose).all()}


def _parse_poses(file: Path) -> Iterator[np.ndarray]:
    for number, line in text_lines(file):
        fields = re.split(r"\s*[,;]\s*|\s+", line.replace('"', "").rstrip(",;"))
        try:
            if len(fields) not in (12, 16):
                raise ValueError(f"found {len(fields)} fields")
            matrix = np.array([float(field) for field in fields]).reshape(-1, 4)
        except ValueError as error:
            expected = "expected the 12 numbers of a 3x4 camera-to-world matrix, with decimal points"
            raise zoo.ZooError(f"{file}:{number} {expected} ({error})") from None
        pose = np.eye(4)
        pose[: len(matrix)] = matrix
        if np.isfinite(pose).all() and not _is_rigid(pose):
            raise zoo.ZooError(f"{file}:{number} is not a rotation and a translation, written row by row")
        yield pose


def _is_rigid(pose: np.ndarray) -> bool:
    rotation = pose[:3, :3]
    error = max(abs(rotation @ rotation.T - np.eye(3)).max(), abs(pose[3] - (0, 0, 0, 1)).max())
    return bool(error < 0.02 and np.linalg.det(rotation) > 0)
