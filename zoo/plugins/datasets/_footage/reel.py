"""The one pass that decodes a sequence. Small copies of its frames are cached, to read in any order."""

import hashlib
import io
import json
import math
import os
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from filelock import FileLock
from PIL import Image

from zoo.core.data.cache import OnProgress, cache_folder
from zoo.core.data.pictures import MAX_PIXELS, read_picture, resize_picture, to_rgb
from zoo.core.errors import UnreadableFile, ZooError
from zoo.plugins.datasets._clips import PictureClip, VideoClip
from zoo.plugins.datasets._sequences import require_shape

FORMAT = 2
_PICTURES_AT_ONCE = 32
Copy = tuple[bytes, int]  # JPEG, or nothing for a small picture file; and a checksum of the pixels
Decoded = tuple[int, Copy | str]  # a frame, with its copy or the reason that it has none


def remembered(name: str, make: Callable[[BinaryIO], object]) -> Path:
    """A file of the cache, which `make` writes unless it is there. It appears whole or not at all."""
    file = cache_folder() / "footage" / name
    partial = file.with_name(f"{name}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):
            if not file.exists():
                try:
                    with partial.open("wb") as stream:
                        make(stream)
                        stream.flush()
                        os.fsync(stream.fileno())
                    partial.replace(file)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise ZooError(f"cannot build the cache in {file.parent}: {error}. $ZOO_CACHE moves it.") from error
    return file


def digest(*identity: object) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]


class Reel:
    """The readable frames of a clip, upright and undistorted, with at most about `pixels` pixels.

    Its file holds the copies as JPEG, then their index as JSON, then the place of that index in 8 bytes.
    """

    def __init__(self, clip: PictureClip | VideoClip, pixels: int, on_progress: OnProgress) -> None:
        assert clip.camera
        self.clip, self.camera, self.pixels = clip, clip.camera, pixels
        files = {0: clip.video.path} if isinstance(clip, VideoClip) else clip.pictures
        self.title = files[0].name if isinstance(clip, VideoClip) else files[0].parent.name
        aspect = round(self.camera.width / self.camera.height, 2)
        self.key = digest(FORMAT, pixels, aspect, [(frame, _stamp(file)) for frame, file in files.items()])
        self.file = remembered(f"{self.key}.frames", lambda stream: self._write(stream, on_progress))
        with self.file.open("rb") as stream:
            stream.seek(-8, io.SEEK_END)
            stream.seek(int.from_bytes(stream.read(8)))
            index = json.loads(stream.read()[:-8])
        self._places = {frame: (start, length) for frame, start, length, _ in index["places"]}
        self.marks: dict[int, int] = {
            frame: mark for frame, *_, mark in index["places"]
        }  # equal for duplicates
        self.frames: list[int] = list(self._places)
        self.unreadable: list[str] = index["unreadable"]

    def picture(self, frame: int) -> np.ndarray:
        start, length = self._places[frame]
        if not length:
            return next(self.clip.images([frame]))
        with self.file.open("rb") as stream:
            stream.seek(start)
            return self.clip.straightened(to_rgb(Image.open(io.BytesIO(stream.read(length)))))

    def _write(self, stream: BinaryIO, on_progress: OnProgress) -> None:
        clip, places, unreadable = self.clip, [], []
        decoded = self._video(clip) if isinstance(clip, VideoClip) else self._pictures(clip)
        for done, (frame, copy) in enumerate(decoded, 1):
            if isinstance(copy, str):
                unreadable.append(copy)
            else:
                places.append((frame, stream.tell(), stream.write(copy[0]), copy[1]))
            on_progress(f"Decoding {self.title}", done, len(clip.frames))
        index = json.dumps({"places": places, "unreadable": unreadable}).encode()
        stream.write(index + stream.tell().to_bytes(8))

    def _video(self, clip: VideoClip) -> Iterator[Decoded]:
        done = 0
        try:
            for frame, picture in zip(clip.frames, clip.video.shrunk(self.pixels), strict=False):
                yield frame, _encoded(picture)
                done += 1
            if done < len(clip.frames):
                raise UnreadableFile(clip.video.path, "it ends early")
        except UnreadableFile as error:
            yield done, f"{error} (after {done:,} of {len(clip.frames):,} frames)"

    def _pictures(self, clip: PictureClip) -> Iterator[Decoded]:
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            for start in range(0, len(clip.frames), _PICTURES_AT_ONCE):
                frames = clip.frames[start : start + _PICTURES_AT_ONCE]
                yield from zip(frames, pool.map(self._copy, map(clip.pictures.get, frames)), strict=True)

    def _copy(self, file: Path) -> Copy | str:
        try:
            picture, drafted = _read_roughly(file, self.pixels)
            require_shape(file, picture, self.camera)
        except UnreadableFile as error:
            return str(error)
        height, width = picture.shape[:2]
        scale = min(1, math.sqrt(self.pixels / (height * width)))
        if scale == 1 and not drafted:
            return b"", zlib.crc32(picture.data)
        return _encoded(resize_picture(picture, (round(height * scale), round(width * scale))))


def _read_roughly(file: Path, pixels: int) -> tuple[np.ndarray, bool]:
    """A large JPEG decodes several times faster at a fraction of its size. Also says whether it did."""
    with (
        suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
        Image.open(file) as picture,
    ):
        if 4 * pixels <= (area := picture.width * picture.height) <= MAX_PIXELS:
            scale = math.sqrt(pixels / area)
            picture.draft("RGB", (round(picture.width * scale), round(picture.height * scale)))
            return to_rgb(picture), True
    return read_picture(file), False  # which also names any fault


def _encoded(picture: np.ndarray) -> Copy:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return file.getvalue(), zlib.crc32(picture.data)


def _stamp(file: Path) -> tuple[object, ...]:
    try:
        stat = file.stat()
    except OSError:  # a dangling link; reading it reports the cause
        return (str(file),)
    return str(file.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
