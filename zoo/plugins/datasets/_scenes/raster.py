"""A z-buffer for convex quads, vectorised over all of them at once.

It works in homogeneous screen coordinates (Olano and Greer, 1997), so faces that reach behind the
camera need no clipping, and one routine serves the perspective camera and the orthographic sun.
Arrays keep their short axes first: corners are `[3, 4, F]`, for coordinate, corner and face.
"""

from itertools import pairwise

import numpy as np

NOTHING = -1
# The face's number replaces the low bits of its nearness, so one maximum finds both. It also settles
# ties between coplanar faces the same way in every frame: the later one wins.
FACE_BITS = (1 << 24) - 1
PIXELS_A_BATCH = 1 << 16  # temporaries stay in the processor's cache


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cross product along the first axis, without the copies that `np.cross` makes."""
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a `[3, 4]` matrix to `[3, ...]` points. BLAS would start threads of its own for this."""
    moved = np.einsum("ij,j...->i...", matrix[:, :3].astype(points.dtype), points)
    moved += matrix[:, 3].reshape(3, *[1] * (points.ndim - 1))
    return moved


def interpolants(corners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For `[V, 3, F]` values at three corners, `[V, 3, F]` rows that give value / w at pixel (x, y, 1)."""
    first, second, third = corners[:, 0], corners[:, 1], corners[:, 2]
    duals = np.stack([cross(second, third), cross(third, first), cross(first, second)])
    return np.einsum("vcf,cif->vif", values, duals / (duals[0] * first).sum(0))


def in_sight(corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """The numbers of the faces that are turned to the viewer and not wholly beyond an edge of the picture."""
    x, y, w = corners
    beyond = (x < 0).all(0) | (y < 0).all(0) | (x > (width - 1) * w).all(0) | (y > (height - 1) * w).all(0)
    volume = (cross(corners[:, 0], corners[:, 1]) * corners[:, 2]).sum(0)
    return np.flatnonzero(~beyond & (volume < -1e-9))


def rasterise(
    corners: np.ndarray, height: int, width: int, nearness: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest face at each pixel centre, or `NOTHING`, and its nearness, or 0. Both are `[H, W]`.

    Nearness is 1 / w, unless positive `[4, F]` values are given for an orthographic view.
    """
    drawn = in_sight(corners, height, width)
    corners = corners.take(drawn, -1)
    values = np.ones((3, len(drawn))) if nearness is None else nearness[:3].take(drawn, -1)
    face, row, left, length = _spans(corners, height, width)
    slope, rise, offset = interpolants(corners, values[None])[0].take(face, -1)
    ends = np.cumsum(length)
    begins = ends - length
    start, label = slope * left + rise * row + offset, drawn[face] + 1
    first_pixel = row * width + left

    buffer = np.zeros(height * width, np.int64)
    cuts = np.searchsorted(begins, np.arange(0, length.sum(), PIXELS_A_BATCH))
    for low, high in pairwise(np.unique([*cuts, len(length)])):
        batch, lengths = slice(low, high), length[low:high]
        step = np.arange(begins[low], ends[high - 1]) - begins[batch].repeat(lengths)
        key = (slope[batch].repeat(lengths) * step + start[batch].repeat(lengths)).view(np.int64)
        key &= ~FACE_BITS
        key |= label[batch].repeat(lengths)
        step += first_pixel[batch].repeat(lengths)
        np.maximum.at(buffer, step, key)

    keys = buffer.reshape(height, width)
    return (keys & FACE_BITS).astype(np.int32) - 1, (keys & ~FACE_BITS).view(np.float64).astype(np.float32)


def _spans(corners: np.ndarray, height: int, width: int) -> tuple[np.ndarray, ...]:
    """The runs of pixels that the faces cover: each one's face, row, first column and length."""
    _, y, w = corners
    rows = y / np.maximum(w, 1e-9)
    crossing = (w <= 0).any(0)
    top = np.where(crossing, 0, np.ceil(rows.min(0)).clip(0, height)).astype(np.intp)
    counts = np.where(crossing, height, np.ceil(rows.max(0)).clip(0, height)).astype(np.intp) - top
    face = np.arange(len(top)).repeat(counts)
    row = np.arange(len(face)) + (top - np.cumsum(counts) + counts).repeat(counts)

    # A pixel is inside where a x + b y + c >= 0 for all four edges. A level edge is tipped by a hair.
    a, b, c = cross(np.roll(corners, -1, 1), corners)
    a[a == 0] = 1e-30
    bound = (-b / a).repeat(counts, -1) * row + (-c / a).repeat(counts, -1)
    opens = (a > 0).repeat(counts, -1)
    left = np.ceil(np.where(opens, bound, 0).max(0).clip(0, width)).astype(np.intp)
    right = np.ceil(np.where(opens, width, bound).min(0).clip(0, width)).astype(np.intp)
    kept = np.flatnonzero(right > left)
    return face[kept], row[kept], left[kept], (right - left)[kept]
