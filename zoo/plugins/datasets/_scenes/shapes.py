"""The unit shapes that everything is built from: x and y span -0.5 to 0.5, and z spans 0 to 1."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from zoo.plugins.datasets._scenes.raster import cross

CENTRE = np.array([0, 0, 0.5])[:, None, None]


@dataclass(frozen=True, eq=False)
class Shape:
    corners: np.ndarray  # [3, 4, F], anticlockwise from outside, starting at the bottom left
    bulge: np.ndarray  # [3, 4, F], added to each face's normal so that few faces shade like a curved surface


def _lathe(outline: np.ndarray, profile: list[tuple[float, float]], roundness: float) -> Shape:
    """Stack copies of an anticlockwise outline at each (scale, height) of a profile, and cap both ends."""
    rings = [[(x * scale, y * scale, z) for x, y in outline] for scale, z in profile]
    sides = len(outline)
    quads = [
        [low[i - 1], low[i], high[i], high[i - 1]] for low, high in pairwise(rings) for i in range(sides)
    ]
    for cap in rings[0][::-1], rings[-1]:
        quads += [[cap[0], *cap[i : i + 3]] for i in range(1, sides - 2, 2)]
    corners = np.array(quads).T
    return Shape(corners, (corners - CENTRE) * roundness)


def _polygon(sides: int) -> np.ndarray:
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.stack([np.cos(angles), np.sin(angles)], -1) / 2


def _on_its_side(shape: Shape) -> Shape:
    """Turn the z axis into x."""
    return Shape(np.roll(shape.corners - CENTRE, 1, 0) + CENTRE, np.roll(shape.bulge, 1, 0))


def _foliage(seed: int, sprays: int, spray_size: float) -> Shape:
    """A core in a cloud of two-sided sprays of leaves, which give it a ragged outline with gaps."""
    rng = np.random.default_rng(seed)
    outward, along, other = (v / np.linalg.norm(v, axis=0) for v in rng.normal(size=(3, 3, 1, sprays)))
    kite = along * np.array([[-1], [0], [1], [0]]) + cross(along, other) * np.array([[0], [-1], [0], [1]])
    leaves = outward * rng.uniform(0.3, 0.47, sprays) + kite * spray_size * rng.uniform(0.6, 1.3, sprays)
    corners = np.concatenate([(LUMP.corners - CENTRE) * 0.72, leaves, leaves[:, ::-1]], -1)
    return Shape(corners + CENTRE, corners * 4)


_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_BEVELLED = np.array([(-4, -5), (4, -5), (5, -4), (5, 4), (4, 5), (-4, 5), (-5, 4), (-5, -4)]) / 10
_UPRIGHT = [(1.0, 0.0), (1.0, 1.0)]

BOX = _lathe(_SQUARE, _UPRIGHT, 0.3)
SHEET = Shape(BOX.corners[..., -1:], np.zeros((3, 4, 1)))  # the top of a box
CUSHION = _lathe(_BEVELLED, [(0.93, 0), (1, 0.2), (1, 0.75), (0.88, 1)], 1.5)
CYLINDER = _lathe(_polygon(10), _UPRIGHT, 1.5)
WHEEL = _on_its_side(CYLINDER)
BALL = _lathe(_polygon(8), [(0.4, 0), (0.95, 0.27), (1, 0.62), (0.7, 0.9), (0.25, 1)], 6)
LUMP = _lathe(_polygon(6), [(0.5, 0), (1.05, 0.35), (0.95, 0.72), (0.4, 1)], 5)
NEAR_FOLIAGE = [_foliage(seed, 80, 0.085) for seed in range(2)]
FAR_FOLIAGE = _foliage(2, 20, 0.16)
