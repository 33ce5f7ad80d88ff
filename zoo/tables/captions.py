"""Text that goes into a paper: whole sentences, with no folder of the machine that made them."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from zoo.core.scoring.tables import describe_results

# The folders of an absolute path within prose. Their names may hold spaces, but no punctuation.
_FOLDERS = re.compile(r"""(?<![^\s("'\[])(?:/|[A-Za-z]:\\)(?:[^/\\\s](?:[^/\\,;:\n]*[^/\\\s])?[/\\])+""")


def caption(results: Mapping[str, Any]) -> str:
    """The pictures, protocol and data behind a test set's scores."""
    data = results["data"]
    notes = (note[:1].upper() + note[1:] for note in data.get("notes", ()))
    text = " ".join(map(sentence, [describe_results(results), *notes]))
    paths = [value for value in data.values() if isinstance(value, str) and PurePath(value).is_absolute()]
    for path in sorted(paths, key=len, reverse=True):  # these are known, whatever their folders are called
        text = text.replace(path, PurePath(path).name or path)
    return without_folders(text)


def sentence(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)
