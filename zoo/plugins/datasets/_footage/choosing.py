"""Which frames become each other's neighbours, and which are held out. Distances are those of `tracking`."""

from collections.abc import Collection, Sequence

import numpy as np

from zoo.plugins.datasets._footage.tracking import LAGS

WANTED_PARALLAX = 2.0  # a car in town gives about 3 a frame at 10 Hz, and a walker about 0.3 at 30 Hz
PARALLAX_RANGE = (0.8, 4.0)
# Tracking errors, a rough field of view and a rolling shutter make a turn seem to have a little parallax.
NOISE, NOISE_PER_SHIFT = 0.5, 0.05
MOST_SHIFT = 16.0  # about what aligning two frames from coarse to fine can bridge
MOST_ADJACENT_SHIFT = 32.0  # no frame is nearer than the adjacent one, so more is asked of the alignment
HELD_OUT_SHARE = 0.1
MOST_STRETCHES, FRAMES_A_STRETCH = 5, 250
GAP_SHARE = 0.04  # of the frames from one held-out stretch to the next, left out on each side of it

Chain = list[int]  # ascending frames, each the neighbour of the next


def partners(table: np.ndarray, frames: Sequence[int]) -> dict[int, list[int]]:
    """For each frame, the earlier ones that could be its neighbour, the best first."""
    lags, found = np.arange(1, LAGS[-1] + 1), {}
    for frame, row in zip(frames, table, strict=True):
        parallax, shift = (np.interp(lags, LAGS, values) for values in row.T)
        close = (parallax <= PARALLAX_RANGE[1]) & (shift <= MOST_SHIFT)
        close[0] = shift[0] <= MOST_ADJACENT_SHIFT
        least = np.maximum(PARALLAX_RANGE[0], NOISE + NOISE_PER_SHIFT * shift)
        (usable,) = np.nonzero(close & (parallax >= least))
        order = np.argsort(np.abs(np.log(parallax[usable] / WANTED_PARALLAX)), kind="stable")
        found[frame] = (frame - lags[usable[order]]).tolist()
    return found


def chains(partners: dict[int, list[int]], allowed: Collection[int]) -> list[Chain]:
    """Each frame joins at most one chain. Those that a chain steps over form further chains of their own."""
    free, found = set(allowed), []
    for last in sorted(allowed, reverse=True):
        chain: Chain = []
        frame = last if last in free else None
        while frame is not None:
            chain.append(frame)
            frame = next((earlier for earlier in partners[frame] if earlier in free), None)
        if len(chain) >= 3:
            free.difference_update(chain)
            found.append(chain[::-1])
    return sorted(found)


def hold_out[T](items: Sequence[T], shortest: int) -> tuple[list[T], list[T]]:
    """The part to train on and the held-out part, which is whole stretches with a gap on either side.

    A stretch has at least `shortest` items, and none is taken if that would be over a third of all.
    """
    if len(items) < 3 * shortest:
        return list(items), []
    blocks = int(np.clip(len(items) // FRAMES_A_STRETCH, 1, MOST_STRETCHES))
    train, held = [], []  # type: list[T], list[T]
    for index in range(blocks):
        block = items[index * len(items) // blocks : (index + 1) * len(items) // blocks]
        length = max(shortest, round(HELD_OUT_SHARE * len(block)))
        gap = max(1, shortest // 3, min(round(GAP_SHARE * len(block)), 2 * shortest))
        train += block[gap if index else 0 : -length - gap]
        held += block[-length:]
    return train, held
