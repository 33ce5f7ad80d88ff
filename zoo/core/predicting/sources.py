"""Finding the pictures and videos to predict, and the names of their outputs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.core.data.pictures import Size, is_picture, natural_key, picture_size
from zoo.core.data.video import Video, is_video
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.predicting.layout import is_output


@dataclass(frozen=True, slots=True)
class Source:
    """A picture or a video, known from its header."""

    name: Path  # of its outputs: its path below its input, without the suffix
    file: Path
    size: Size
    video: Video | None = None

    @property
    def count(self) -> int:
        return self.video.count if self.video else 1

    def frame_name(self, number: int) -> Path:
        """As folder data names the frame, so that saved depth can be scored."""
        return self.name / f"{number:06d}" if self.video else self.name


def find_sources(inputs: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """In natural order, and a message for each file that cannot be opened."""
    sources, failed = [], []
    for name, file in _named(inputs):
        try:
            sources.append(_opened(name, file))
        except UnreadableFile as error:
            failed.append(str(error))
    _refuse_frames_twice(sources)
    return sources, failed


def _opened(name: Path, file: Path) -> Source:
    if not is_video(file):
        return Source(name, file, picture_size(file))
    video = Video(file)
    if not video.count:
        raise UnreadableFile(file, "it has no frames")
    return Source(name, file, video.size, video)


def _named(inputs: Sequence[Path]) -> list[tuple[Path, Path]]:
    if not inputs:
        raise ZooError("give at least one picture, video or folder")
    found: dict[tuple[Path, bool], Path] = {}
    for given in inputs:
        if not given.exists():
            raise ZooError(f"there is no file or folder {given}")
        files = sorted(_walk(given), key=natural_key) if given.is_dir() else [given]
        if not files:
            raise ZooError(f"there are no pictures or videos in {given}")
        for file in files:
            name = file.relative_to(given if given.is_dir() else given.parent).with_suffix("")
            first = found.setdefault((name, is_video(file)), file)
            if first is not file and first.resolve() != file.resolve():
                raise _clash(first, file, name / "000000" if is_video(file) else name)
    return [(name, file) for (name, _), file in found.items()]


def _refuse_frames_twice(sources: Sequence[Source]) -> None:
    videos = {source.name: source for source in sources if source.video}
    for picture in sources:
        video, number = videos.get(picture.name.parent), picture.name.name
        if video and number.isdecimal() and video.frame_name(int(number)) == picture.name:
            raise _clash(video.file, picture.file, picture.name)


def _clash(first: Path, second: Path, name: Path) -> ZooError:
    return ZooError(f"{first} and {second} would both be written as {name}.npy. Predict them apart.")


def _walk(folder: Path) -> Iterator[Path]:
    """Leaves out hidden folders, the labels of folder data, and what an earlier prediction wrote."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        files = [Path(parent, name) for name in names]
        files = [file for file in files if (is_picture(file) or is_video(file)) and not is_output(file)]
        has_frames = "images" in folders or any(map(is_video, files))
        folders[:] = [f for f in folders if not f.startswith(".") and not (f == "depth" and has_frames)]
        yield from files
