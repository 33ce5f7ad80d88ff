"""Textures that are averaged over each pixel's footprint, so that they do not alias at any distance."""

from functools import cache

import cv2
import numpy as np

SIZE = 512
MAP_WIDTH = 1024  # `cv2.remap` takes fewer than 32,768 rows and columns


def noise(position: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """Means over `[2, N]` boxes, in texels, of four layers: clouds, patches and two hues of the patches.

    Returns `[4, N]`. Each layer has zero mean and unit variance, and repeats every `SIZE` texels.
    """
    count = position.shape[1]
    box = footprint.clip(1, SIZE)
    edges = np.zeros((2, 2, count + -count % MAP_WIDTH), np.float32)
    edges[0, :, :count], edges[1, :, :count] = position - box / 2, position + box / 2
    edges -= np.floor(edges / SIZE) * SIZE
    (left, top), (right, bottom) = edges.reshape(2, 2, -1, MAP_WIDTH)

    def sum_to(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return cv2.remap(_summed_layers(), x, y, cv2.INTER_LINEAR)

    total = sum_to(right, bottom) - sum_to(left, bottom) - sum_to(right, top) + sum_to(left, top)
    return np.ascontiguousarray(total.reshape(-1, 4)[:count].T) / (box[0] * box[1])


def grid(position: np.ndarray, footprint: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """The share of `[2, N]` boxes that a grid of centred rectangles covers. All is in grid periods."""

    def covered_to(x: np.ndarray) -> np.ndarray:
        whole = np.floor(x)
        return whole * cover + np.minimum(np.maximum(x - whole, 0), cover)

    box = np.maximum(footprint, 1e-3)
    start = position - np.floor(position) + (cover - 1 - box) / 2
    across, up = (covered_to(start + box) - covered_to(start)) / box
    return across * up


@cache
def _summed_layers() -> np.ndarray:
    """A summed-area table (Crow, 1984). Rows and columns sum to zero, so the table itself repeats."""
    rng = np.random.default_rng(0)
    layers = np.dstack([_clouds(rng), _patches(rng)])
    layers -= layers.mean(0, keepdims=True)
    layers -= layers.mean(1, keepdims=True)
    table = (layers / layers.std((0, 1))).cumsum(0).cumsum(1)
    return np.pad(table, [(0, 1), (0, 1), (0, 0)], "wrap").astype(np.float32)


def _clouds(rng: np.random.Generator) -> np.ndarray:
    """Noise with equal contrast in every octave, as natural pictures have."""
    frequency = np.hypot(np.fft.fftfreq(SIZE)[:, None], np.fft.rfftfreq(SIZE))
    return np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIZE, SIZE))) / (frequency + 2 / SIZE))


def _patches(rng: np.random.Generator) -> np.ndarray:
    """Overlapping discs and rectangles, the large ones first."""
    canvas = np.zeros((SIZE, SIZE, 3))
    radii = np.sort(2.5 / rng.uniform(0.002, 1, 5000) ** 0.55)[::-1].astype(int).tolist()
    places, colours = rng.integers(SIZE, size=(len(radii), 2)), rng.uniform(-1, 1, (len(radii), 3))
    for radius, (x, y), colour in zip(radii, places.tolist(), colours.tolist(), strict=True):
        if x % 2:
            cv2.circle(canvas, (x, y), radius, colour, cv2.FILLED)
        else:
            cv2.rectangle(canvas, (x - radius, y - radius), (x + radius, y + radius // 2), colour, cv2.FILLED)
    return canvas
