"""Frame numbers from file names, so that neighbours are equally far apart in time."""

import re
import statistics
from collections.abc import Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from pathlib import Path

from zoo.core.data.pictures import natural_key

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_BREAK = 10_000  # numbers left out between two series; farther than any neighbour


def number_pictures(pictures: Sequence[Path]) -> dict[int, Path]:
    """Number from 0 in natural order, leaving out numbers where frames are missing.

    The usual step between names counts as one frame, be it 1, 10 or a thirtieth of a second. Names
    that differ ahead of the counter, as `a_7` and `b_8` do, belong to different series.
    """
    parts = {picture: _NUMBER.split(picture.stem) for picture in pictures}
    at = _counter_position(list(parts.values()))
    if at is None:
        return dict(enumerate(sorted(pictures, key=lambda picture: natural_key(picture.name))))
    series = {p: natural_key("".join(parts[p][:at])) for p in pictures}
    times = {p: Decimal(parts[p][at] if at < len(parts[p]) else 0) for p in pictures}
    ordered = sorted(pictures, key=lambda p: (series[p], times[p], natural_key(p.name)))
    steps = [times[b] - times[a] if series[a] == series[b] else 0 for a, b in pairwise(ordered)]
    usual = statistics.median_low([step for step in steps if step] or [1])
    jumps = (max(1, round(Decimal(step) / usual)) if step else _BREAK for step in steps)
    return dict(zip(accumulate((min(jump, _BREAK) for jump in jumps), initial=0), ordered, strict=True))


def _counter_position(names: list[list[str]]) -> int | None:
    """Of the numbers in a name, which lie at odd positions, the counter takes the most values."""

    def distinct(at: int) -> int:
        return len({tuple(parts[at : at + 1]) for parts in names})

    return max(range(1, max(map(len, names), default=0), 2), key=distinct, default=None)
