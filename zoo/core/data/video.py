"""The one decoder of videos. Frames are numbered as they are shown, whatever their timing."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from zoo.core.data.pictures import require_within_limit
from zoo.core.errors import UnreadableFile

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv"})
_SEEKABLE_FORMATS = {"mp4", "matroska"}  # others guess their timestamps, so a seek may land frames away
_WORTH_SEEKING = 64  # frames to skip; a seek has to decode from a key frame anyway


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


class Video:
    """Gives upright `[H, W, 3]` uint8 frames. Each read opens the file anew, so threads may share one."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[np.ndarray]:
        return self.shrunk(math.inf)

    def shrunk(self, pixels: float) -> Iterator[np.ndarray]:
        """Every frame, with at most about this many pixels. Shrinking ahead of the colours is far quicker."""
        with self._open() as container:
            scaler = VideoReformatter()
            for frame in container.decode(video=0):
                scale = math.sqrt(pixels / (frame.width * frame.height))
                if scale < 1:
                    size = round(frame.width * scale), round(frame.height * scale)
                    small = scaler.reformat(frame, *size, format="rgb24", interpolation="AREA")
                yield _upright(small if scale < 1 else frame, frame.rotation)

    @cached_property
    def count(self) -> int:
        """The number of frames, found without decoding."""
        with self._open() as container:
            stream = container.streams.video[0]
            seconds = (stream.duration or 0) * (stream.time_base or 0)
            # A trimmed file's header also counts the frames that it hides; its duration does not.
            if stream.frames and stream.frames == round(seconds * (stream.average_rate or 0)):
                return stream.frames
        return len(self._timestamps)

    @cached_property
    def rate(self) -> float | None:
        """Mean frames a second, if the file says."""
        with self._open() as container:
            rate = container.streams.video[0].average_rate
        return float(rate) if rate else None

    @cached_property
    def size(self) -> tuple[int, int]:
        """Upright height and width."""
        (first,) = self.read([0])
        return first.shape[0], first.shape[1]

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        """The frames with these ascending numbers. Those between are skipped by seeking or not converted."""
        jumps = [i for i in range(1, len(frames)) if frames[i] - frames[i - 1] > _WORTH_SEEKING]
        for start, end in pairwise([0, *jumps, len(frames)] if len(frames) else []):
            yield from self._read_run(frames[start:end])

    def _read_run(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        decoded = self._decode_from(frames[0])
        for wanted in frames:
            frame = next((frame for number, frame in decoded if number == wanted), None)
            if frame is None:
                raise UnreadableFile(self.path, f"it ends before frame {wanted}")
            yield _upright(frame, frame.rotation)

    def _decode_from(self, first: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames, starting at `first` or earlier."""
        with self._open() as container:
            seekable = _SEEKABLE_FORMATS.intersection(container.format.name.split(","))
            if seekable and first > _WORTH_SEEKING and first < len(self._timestamps):
                container.seek(self._timestamps[first], stream=container.streams.video[0])
                decoded = container.decode(video=0)
                landed = next(decoded, None)
                if landed is not None and landed.pts in self._timestamps[: first + 1]:
                    number = self._timestamps.index(landed.pts)
                    yield number, landed
                    yield from enumerate(decoded, number + 1)
                    return
        with self._open() as container:
            yield from enumerate(container.decode(video=0))

    @cached_property
    def _timestamps(self) -> list[int]:
        with self._open() as container:
            packets = container.demux(video=0)
            return sorted(packet.pts or 0 for packet in packets if packet.size and not packet.is_discard)

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        try:
            # An absolute path, or FFmpeg would take the start of `12:30.mp4` for a protocol.
            with av.open(str(self.path.absolute())) as container:
                if not container.streams.video:
                    raise UnreadableFile(self.path, "it has no video stream")
                if (codec := container.streams.video[0].codec_context) is None:
                    raise UnreadableFile(self.path, "there is no decoder for its codec")
                require_within_limit(self.path, codec.width, codec.height)
                codec.thread_type = "AUTO"
                yield container
        except av.FFmpegError as error:
            raise UnreadableFile(self.path, error.strerror) from error


def _upright(frame: av.VideoFrame, rotation: float) -> np.ndarray:
    quarter_turns = round(rotation / 90)
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns))
