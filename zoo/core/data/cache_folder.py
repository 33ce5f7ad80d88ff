"""Where the cache is."""

import os
from pathlib import Path

from zoo.core.errors import user_path

SECTIONS = ("frames", "footage")


def cache_folder() -> Path:
    if folder := os.environ.get("ZOO_CACHE"):
        return user_path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zoo"
