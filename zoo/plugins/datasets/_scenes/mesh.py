"""Assembling a world from unit shapes. Placing one costs a tuple; numpy expands them all at the end."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from zoo.plugins.datasets._scenes.materials import Material
from zoo.plugins.datasets._scenes.shapes import BOX, Shape

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Mesh:
    corners: np.ndarray  # [3, 4, F]
    unbent: np.ndarray  # [3, 4, F], where textures are laid out, so that they follow a road round its bends
    bulge: np.ndarray  # [3, 4, F], see `Shape`
    material: np.ndarray  # [F], columns of `materials`
    materials: np.ndarray  # [_, M], see `Material.row`
    casters: np.ndarray  # the faces that cast shadows


@dataclass(slots=True)
class Site:
    """A place to build at, with its own origin and heading. All the sites of a world share its lists."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0
    solids: dict[Shape, list[tuple[float, ...]]] = field(default_factory=lambda: defaultdict(list))
    materials: dict[Material, int] = field(default_factory=dict)

    def at(self, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> "Site":
        """A site within this one, turned anticlockwise by `yaw` radians."""
        return Site(*self._locate(x, y, z), self.yaw + yaw, self.solids, self.materials)

    def add(
        self,
        material: Material,
        base: Triple,
        size: Triple,
        shape: Shape = BOX,
        taper: tuple[float, float] = (1, 1),
        casts: bool = True,
    ) -> None:
        """Stand a shape with the middle of its base at `base`. `taper` scales its top along x and y."""
        paint = self.materials.setdefault(material, len(self.materials))
        self.solids[shape].append((*self._locate(*base), *size, *taper, self.yaw, paint, casts))

    def mesh(self) -> Mesh:
        parts = [_expand(shape, np.array(rows).T.copy()) for shape, rows in self.solids.items()]
        corners, bulge, material, casts = (np.concatenate(part, -1) for part in zip(*parts, strict=True))
        materials = np.array([material.row() for material in self.materials], np.float32).T.copy()
        return Mesh(corners, corners, bulge, material, materials, np.flatnonzero(casts))

    def _locate(self, x: float, y: float, z: float) -> Triple:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + cos * x - sin * y, self.y + sin * x + cos * y, self.z + z


def _expand(shape: Shape, solids: np.ndarray) -> tuple[np.ndarray, ...]:
    """The corners, bulges, materials and shadow flags of all the faces of one shape's solids."""
    left, ahead, base, width, length, height, taper_x, taper_y, yaw, material, casts = solids[..., None]
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y, z = shape.corners[:, :, None]
    x, y = x * width * (1 + (taper_x - 1) * z), y * length * (1 + (taper_y - 1) * z)
    corners = np.stack([left + cos * x - sin * y, ahead + sin * x + cos * y, base + z * height])
    x, y, z = shape.bulge[:, :, None]
    bulge = np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), dtype=np.float32)
    faces = shape.corners.shape[-1]
    flags = material.astype(np.intp).repeat(faces), casts.repeat(faces)
    return corners.reshape(3, 4, -1), bulge.reshape(3, 4, -1), *flags
