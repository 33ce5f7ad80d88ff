"""The decode-once cache: frames as uint8 and labels as fp16, at training size, memory-mapped."""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from zoo.core.data.cache_folder import cache_folder
from zoo.core.data.dataset import Clip
from zoo.core.data.depth_file import known_metres
from zoo.core.data.located import Frame, Located
from zoo.core.data.pictures import resize_depth, resize_picture
from zoo.core.data.reader import Reader
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.recipe.resolved import use_entry

FORMAT = 2
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Cached:
    array: np.ndarray
    rows: dict[Frame, int]  # leaves out the frames that could not be read
    unreadable: list[str]
    farthest: float  # the largest finite label; 0 for pictures
    digests: list[str]  # of each row's pixels; empty for labels and for pictures of one colour


def cached(data: Located, frames: Sequence[Frame], *, labels: bool, on_progress: OnProgress) -> Cached:
    """Pictures `[N, H, W, 3]` or labels `[N, H, W]` of these sorted frames, decoded unless already there."""
    folder = cache_folder() / "frames"
    stem = folder / f"{data.spec.use.component.name}-{_key(data, frames, labels)}"
    array_file, done_file = Path(f"{stem}.npy"), Path(f"{stem}.json")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{stem}.lock"):
            if (entry := _whole(array_file, done_file)) is None:
                done_file.unlink(missing_ok=True)
                summary = _Builder(data, labels).build(frames, array_file, on_progress)
                # The summary is what marks an entry as whole, so it appears last and all at once.
                Path(f"{stem}.part").write_text(json.dumps(summary))
                Path(f"{stem}.part").replace(done_file)
            summary, array = entry or _load(array_file, done_file)
    except OSError as error:
        raise ZooError(f"cannot build the cache in {folder}: {error}. $ZOO_CACHE moves it.") from error
    rows = {frame: row for row, frame in enumerate(frames) if str(row) not in summary["unreadable"]}
    unreadable = list(dict.fromkeys(summary["unreadable"].values()))
    return Cached(array, rows, unreadable, summary["farthest"], summary["digests"])


def _load(array_file: Path, done_file: Path) -> tuple[dict, np.ndarray]:
    return json.loads(done_file.read_text()), np.load(array_file, mmap_mode="r")


def _whole(array_file: Path, done_file: Path) -> tuple[dict, np.ndarray] | None:
    """None for an entry that is missing, or was cut short by a power cut or a partial copy."""
    with suppress(FileNotFoundError, ValueError, EOFError):
        return _load(array_file, done_file)
    return None


def _key(data: Located, frames: Sequence[Frame], labels: bool) -> str:
    use = data.spec.use
    identity = [FORMAT, labels, use_entry(use), use.component.origin, data.version, data.size, data.spec.fit]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
    for index, frame in frames:
        clip = data.clips[index]
        files = clip.depth_files(frame) if labels else clip.image_files(frame)
        stamps = [
            (str(f), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for f in files if (stat := _stat(f))
        ]
        digest.update(ascii((clip.name(frame), frame, stamps)).encode())
    return digest.hexdigest()[:24]


def _stat(file: Path) -> os.stat_result | None:
    try:
        return file.stat()
    except OSError:  # a dangling link; reading it reports the cause
        return None


class _Builder:
    def __init__(self, data: Located, labels: bool) -> None:
        self.data, self.labels = data, labels
        self.unreadable: dict[int, str] = {}
        self.farthest: list[float] = [0.0]
        self.stopped = False

    def build(self, frames: Sequence[Frame], file: Path, on_progress: OnProgress) -> dict:
        shape = (len(frames), *self.data.size, *(() if self.labels else (3,)))
        dtype = np.dtype(np.float16 if self.labels else np.uint8)
        file.unlink(missing_ok=True)
        needed, free = int(np.prod(shape)) * dtype.itemsize, shutil.disk_usage(file.parent).free
        if needed > 0.95 * free:
            raise OSError(f"{self.data.name} needs {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB is free")
        # Rows are written as to a file: through the map, a disk that fills up would kill the process.
        self.file, self.start = file, np.lib.format.open_memmap(file, "w+", dtype, shape).offset
        self.digests = [""] * len(frames)
        task, done = f"Caching {self.data.name} {'labels' if self.labels else 'frames'}", 0
        workers, computed = torch.get_num_threads(), sum(self.data.clips[i].computed for i, _ in frames)
        with Reader(workers, computed) as reader:
            pool = ThreadPoolExecutor(workers)
            try:
                for count in pool.map(partial(self._fill, reader), self._chunks(frames)):
                    done += count
                    on_progress(task, done, len(frames))
            finally:
                self.stopped = True
                pool.shutdown(cancel_futures=True)
        with file.open("rb+") as written:
            os.fsync(written.fileno())
        return {"unreadable": self.unreadable, "farthest": max(self.farthest), "digests": self.digests}

    def _chunks(self, frames: Sequence[Frame]) -> Iterator[tuple[Clip, int, list[int]]]:
        row = 0
        for index, group in itertools.groupby(frames, key=lambda frame: frame[0]):
            clip, numbers = self.data.clips[index], [number for _, number in group]
            for start in range(0, len(numbers), clip.chunk):
                yield clip, row + start, numbers[start : start + clip.chunk]
            row += len(numbers)

    def _fill(self, reader: Reader, chunk: tuple[Clip, int, list[int]]) -> int:
        clip, first_row, numbers = chunk
        done = 0
        while done < len(numbers) and not self.stopped:
            try:
                for native in reader.read(clip, numbers[done:], labels=self.labels):
                    if self.stopped:
                        break
                    self._write(first_row + done, fitted(self.data, native, labels=self.labels))
                    done += 1
                if done < len(numbers):
                    raise UnreadableFile(clip.name(numbers[done]), "the clip ends before it")
            except UnreadableFile as error:
                self.unreadable[first_row + done] = str(error)
                done += 1
        return len(numbers)

    def _write(self, row: int, values: np.ndarray) -> None:
        content = values.tobytes()
        if self.labels:
            self.farthest.append(float(values[np.isfinite(values)].max(initial=0)))
        elif content[3:] != content[:-3]:
            self.digests[row] = hashlib.sha1(content, usedforsecurity=False).hexdigest()[:16]
        with self.file.open("rb+") as file:
            file.seek(self.start + row * len(content))
            file.write(content)


def fitted(data: Located, native: np.ndarray, *, labels: bool) -> np.ndarray:
    """A picture or a label as the cache holds it."""
    native = data.cropped(native)
    if not labels:
        return np.asarray(resize_picture(native, data.size), np.uint8).reshape(*data.size, 3)
    depth = resize_depth(known_metres(native), data.size)
    return np.where(depth > np.finfo(np.float16).max, np.inf, depth).astype(np.float16)
