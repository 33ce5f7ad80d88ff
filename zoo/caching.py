"""Seeing and clearing the cache. It needs no torch."""

import re
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.core.data.cache_folder import SECTIONS, cache_folder


def cache(*, clear: bool = False) -> dict[str, Any]:
    """The cache's `folder`, its `entries`, largest first, and its `bytes`.

    With `clear`, the entries are deleted, and `freed` says how much that gave. One that is being built
    stays. A run that is under way keeps the frames that it has opened.
    """
    entries: list[dict[str, Any]] = []
    freed = 0
    for stem, found in _entries().items():
        files, locks = ([f for f in found if (f.suffix == ".lock") == is_lock] for is_lock in (False, True))
        stats = [file.stat() for file in files if file.exists()]
        size = sum(stat.st_size for stat in stats)
        if clear and _delete(files, locks):
            freed += size
        elif stats:
            made = datetime.fromtimestamp(max(stat.st_mtime for stat in stats)).isoformat(" ", "minutes")
            entries.append({"name": f"{stem.parent.name}/{stem.name}", "bytes": size, "made": made})
    entries.sort(key=lambda entry: -entry["bytes"])
    total = sum(entry["bytes"] for entry in entries)
    return {"folder": str(cache_folder()), "entries": entries, "bytes": total, "freed": freed}


def _entries() -> dict[Path, list[Path]]:
    """Only files that bear a digest, as $ZOO_CACHE may name a folder that holds other things too."""
    entries = defaultdict(list)
    for section in SECTIONS:
        for file in (cache_folder() / section).glob("*"):
            if found := re.match(r"(.*[0-9a-f]{24})\.", file.name):
                entries[file.with_name(found[1])].append(file)
    return entries


def _delete(files: list[Path], locks: list[Path]) -> bool:
    """The locks stay: deleting one would let two processes hold it."""
    with suppress(Timeout), ExitStack() as held:
        for lock in locks:
            held.enter_context(FileLock(lock, timeout=0))
        for file in files:
            file.unlink(missing_ok=True)
        return True
    return False
