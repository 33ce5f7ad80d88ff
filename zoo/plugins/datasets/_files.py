"""Finding and listing the files of a data set."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import zoo
from zoo.core.errors import UnreadableFile

PICTURE = r"\.(?:png|jpe?g)"  # people convert downloads from one to the other
_WRAPPERS = 2  # levels of folders that unpacking an archive may have put around a layout
_CROWDED = 200  # a folder with more subfolders than this is data, and no wrapper


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """The visible entries by name, and none if there is no such folder."""
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise UnreadableFile(folder, error.strerror) from error
    return sorted(visible, key=lambda entry: entry.name)


def names(folder: Path) -> list[str]:
    return [entry.name for entry in listing(folder)]


def subfolders(folder: Path, pattern: str = ".*") -> list[Path]:
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return [folder / entry.name for entry in listing(folder) if matches(entry.name) and entry.is_dir()]


class Numbered(Mapping[int, Path]):
    """The files of a folder whose names match, by the number that the pattern's one group captures.

    Paths are made on demand, as a data set may have millions.
    """

    def __init__(self, folder: Path, pattern: str) -> None:
        matches = filter(None, map(re.compile(pattern, re.IGNORECASE).fullmatch, names(folder)))
        self.folder = folder
        self._names = dict(sorted((int(match[1]), sys.intern(match[0])) for match in matches))

    def __getitem__(self, number: int) -> Path:
        return self.folder / self._names[number]

    def __contains__(self, number: object) -> bool:
        return number in self._names

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def descend(top: Path, is_wanted: Callable[[Path], object], levels: int = _WRAPPERS) -> Iterator[Path]:
    """The wanted folders at or a little below `top`."""
    if is_wanted(top):
        yield top
    elif levels and len(children := subfolders(top)) <= _CROWDED:
        for child in children:
            if os.access(child, os.R_OK | os.X_OK):
                yield from descend(child, is_wanted, levels - 1)


def text_lines(file: Path) -> list[tuple[int, str]]:
    """Lines with their numbers, less comments and blank ones, which a spreadsheet fills with commas."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UnreadableFile(file, error.strerror) from error
    except UnicodeDecodeError as error:
        raise UnreadableFile(file, "it is not UTF-8 text. Save it as UTF-8.") from error
    lines = enumerate((line.partition("#")[0].strip() for line in text.splitlines()), 1)
    return [(number, line) for number, line in lines if line.strip(",;")]


@dataclass(frozen=True)
class Download:
    """Where a public data set is usually kept, and where it comes from."""

    title: str
    folder: str  # the name to suggest below the data root
    pattern: str  # every name that it goes by there
    get: str

    def locate(self, path: Path | None, root: Path | None, holds: Callable[[Path], object]) -> list[Path]:
        """The folders that hold its layout: at or below `path`, or else in the usual places under `root`."""
        if path is not None:
            tops = [path]
        elif root is not None:
            tops = list(dict.fromkeys([root / self.folder, *subfolders(root, self.pattern)]))
        else:
            tops = []
        found = [folder for top in tops for folder in descend(top, holds)]
        if path is None and root is not None:
            tops.append(root)
            found += descend(root, holds, levels=0)
        if not found:
            raise self.missing(tops)
        return list({folder.resolve(): folder for folder in found}.values())

    def missing(self, sought: Sequence[Path], part: str = "") -> zoo.MissingData:
        return zoo.MissingData(f"{self.title} ({part})" if part else self.title, sought, self.get)
