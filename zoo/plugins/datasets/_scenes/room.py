"""A furnished room, filmed by someone who stands near one end of it and looks in."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.plugins.datasets._scenes import fittings
from zoo.plugins.datasets._scenes import furniture as f
from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes.mesh import Mesh, Site
from zoo.plugins.datasets._scenes.shapes import CYLINDER, SHEET
from zoo.plugins.datasets._scenes.world import Brief, Interior, Plan, Sway, camera_pose

Footprint = tuple[float, float, float, float]  # least x and y, then greatest
ROAM = 0.35  # how far the camera strays from where its holder stands
ELBOW_ROOM = 0.75  # furniture keeps this far from there


class Use(NamedTuple):
    weight: float
    sides: m.Range
    along_walls: list[f.Piece]  # the first is what the room is for
    in_the_open: list[f.Piece]


USES = {
    "bedroom": Use(
        3, (3.0, 5.0), [f.BED, f.NIGHTSTAND, f.NIGHTSTAND, f.DRAWERS, f.CUPBOARD, f.DESK], [f.HEAP]
    ),
    "lounge": Use(2.5, (3.6, 6.8), [f.SOFA, f.DRAWERS, f.ARMCHAIR, f.SHELVES], [f.COFFEE_TABLE, f.SOFA]),
    "kitchen": Use(2, (2.6, 4.8), [fittings.COUNTER] * 3 + [f.CUPBOARD], [f.DINING_SET]),
    "study": Use(1.5, (2.8, 5.5), [f.DESK, f.SHELVES, f.DESK, f.DRAWERS, f.CUPBOARD], [f.ARMCHAIR, f.HEAP]),
    "dining room": Use(1, (3.6, 6.0), [f.DRAWERS, f.SHELVES, f.CUPBOARD, f.PLANT], [f.DINING_SET]),
    "hall": Use(
        0.8, (6.0, 9.5), [f.SHELVES, f.DESK, f.SOFA], [f.DINING_SET, f.DESK, f.SHELVES, f.PERSON] * 3
    ),
    "bathroom": Use(0.8, (2.1, 3.0), [fittings.BASIN, fittings.BATH, fittings.TOILET], []),
}
ANNEX = 4.0  # the deepest room that is seen through a doorway


@dataclass
class Wall:
    site: Site  # the wall runs along its x axis, with the room towards y
    run: float
    covered: list[m.Range] = field(default_factory=list)  # stretches where nothing more can hang


class Room(Plan):
    typical_depth = 14.0  # far more than is typical, which makes shadows soft
    shadow_reach = 40.0

    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        rng = self.rng
        self.use = rng.choices(list(USES.values()), [use.weight for use in USES.values()])[0]
        self.width, self.length = rng.uniform(*self.use.sides), rng.uniform(*self.use.sides)
        self.height = brief.camera_height or rng.uniform(1.2, 1.6)
        self.ceiling = max(rng.uniform(2.4, 2.7) + 0.04 * self.length, self.height + 0.4)
        lamp = rng.uniform(0, self.width), rng.uniform(0, self.length), rng.uniform(1.4, self.ceiling)
        self.interior = Interior((self.width, self.length, self.ceiling), lamp)

        self.x, self.y = rng.uniform(0.6, self.width - 0.6), rng.uniform(0.5, max(0.6, 0.3 * self.length))
        aim = rng.uniform(0.05, 0.95) * self.width, rng.uniform(0.75, 1) * self.length
        self.yaw = math.atan2(self.x - aim[0], aim[1] - self.y) + rng.gauss(0, 0.15)
        low, high = brief.pitch or (0, 24)
        self.tilt = math.radians(rng.triangular(low, high, low + (high - low) * 3 / 8))
        self.orbit, self.start = (
            rng.choice([-1, 1]) * rng.uniform(0.03, 0.06) / ROAM,
            rng.uniform(0, math.tau),
        )
        self.turn, self.bob = (
            Sway(rng, 0.2, (90, 160)),
            Sway(rng, 0.0 if brief.camera_height else 0.03, (20, 40)),
        )
        self.pitch, self.roll = Sway(rng, 0.03, (50, 90)), Sway(rng, 0.03, (50, 90))
        self.taken = [(self.x - ELBOW_ROOM, self.y - ELBOW_ROOM, self.x + ELBOW_ROOM, self.y + ELBOW_ROOM)]

    def pose(self, frame: int) -> np.ndarray:
        angle = self.start + self.orbit * frame
        place = (
            self.x + ROAM * math.cos(angle),
            self.y + ROAM * math.sin(angle),
            self.height + self.bob(frame),
        )
        return camera_pose(
            place, self.yaw + self.turn(frame), self.tilt + self.pitch(frame), self.roll(frame)
        )

    def build(self) -> Mesh:
        rng, site, width, length = self.rng, Site(), self.width, self.length
        walls = [
            Wall(site.at(width, length, 0, math.pi), width),  # the far one
            Wall(site.at(width, 0, 0, math.pi / 2), length),
            Wall(site.at(0, length, 0, -math.pi / 2), length),
            Wall(site, width),
        ]
        self._floor_and_ceiling(site.at(width / 2, length / 2))
        for number, piece in enumerate(self.use.along_walls):
            self._against_any(piece, walls)
            if number == 0:
                self._raise(walls)
                self._fill_the_middle(site)
        for piece in rng.choices([*self.use.along_walls[1:], f.HEAP, f.HEAP], k=int(width + length) - 4):
            self._against_any(piece, walls)
        for piece, chance in (f.PLANT, 0.3), (f.FLOOR_LAMP, 0.25), (f.SHELVES, 0.3), (f.PERSON, 0.06):
            if rng.random() < chance:
                self._against_any(piece, walls)
        for wall in walls:
            self._hang(wall)
        return site.mesh()

    def _floor_and_ceiling(self, middle: Site) -> None:
        rng, extent = self.rng, (self.width + 2 * ANNEX + 1, self.length + 2 * ANNEX + 1)
        tile, stone = rng.uniform(0.3, 0.6), m.Material(m.pale(rng), 0.08, 0.04)
        boards = m.tiled(m.wood(rng)._replace(patches=0.08), (1.6, 0.12), 0.006)
        carpet = m.Material(m.hsv(rng, (0, 0.7), (0, 0.3), (0.25, 0.7)), 0.12, texel=(0.004, 0.004))
        floor = rng.choice([boards, boards, carpet, m.tiled(stone, (tile, tile), 0.012)])
        middle.add(floor, (0, 0, 0), (*extent, 0), SHEET, casts=False)
        middle.add(m.WHITE, (0, 0, self.ceiling), (*extent, 0.1), casts=False)
        middle.add(f.LAMPSHADE, (0, 0, self.ceiling - 0.1), (0.4, 0.4, 0.1), CYLINDER, casts=False)
        if rng.random() < 0.4:
            size = self.width * rng.uniform(0.3, 0.6), self.length * rng.uniform(0.3, 0.6), 0.012
            middle.add(m.fabric(rng), (0, 0, 0), size, casts=False)

    def _raise(self, walls: list[Wall]) -> None:
        """The walls themselves, with their doors, doorways and piers."""
        rng = self.rng
        usual = m.Material(m.pale(rng), rng.uniform(0.01, 0.05), texel=(0.02, 0.02))
        skirting = rng.choice([m.WHITE, m.wood(rng)])
        for wall in walls:
            paint = usual if rng.random() < 0.88 else rng.choice([m.fabric, m.wood, m.plastic])(rng)
            stretches = [(-0.1, wall.run + 0.1)]
            if rng.random() < 0.3 and self._against(fittings.DOORWAY, wall):
                left, right = wall.covered[-1]
                stretches = [(-0.1, left), (right, wall.run + 0.1)]
                self._plaster(wall.site, paint, left, right, fittings.DOOR_HEIGHT)
                self._annex(wall, (left + right) / 2)
            for left, right in stretches:
                self._plaster(wall.site, paint, left, right)
                wall.site.add(skirting, ((left + right) / 2, 0, 0), (right - left, 0.03, 0.1), casts=False)
            for piece in fittings.DOOR, fittings.PIER:
                if rng.random() < 0.3:
                    self._against(piece, wall)

    def _plaster(
        self, site: Site, paint: m.Material, left: float, right: float, bottom: float = -0.1
    ) -> None:
        size = right - left, 0.12, self.ceiling + 0.05 - bottom
        site.add(paint, ((left + right) / 2, -0.06, bottom), size, casts=False)

    def _annex(self, wall: Wall, doorway: float) -> None:
        """The next room, as far as it shows through a doorway."""
        rng, depth = self.rng, self.rng.uniform(1.2, ANNEX)
        paint = m.Material(m.shade(m.pale(rng), rng.uniform(0.5, 1.15)), 0.03)
        self._plaster(wall.site.at(0, -depth), paint, -0.1, wall.run + 0.1)
        self._plaster(wall.site.at(0, 0, 0, -math.pi / 2), paint, 0.01, depth)
        self._plaster(wall.site.at(wall.run, 0, 0, math.pi / 2), paint, -depth, -0.01)
        piece = rng.choice([f.SHELVES, f.DRAWERS, f.CUPBOARD, f.ARMCHAIR, fittings.DOOR])
        x = min(max(doorway + rng.uniform(-1, 1), 0.9), wall.run - 0.9)
        piece.build(wall.site.at(x, -depth), rng, rng.uniform(*piece.widths), piece.depths[0])

    def _place(self, piece: f.Piece, site: Site, width: float) -> bool:
        """Build the piece if there is room for it."""
        depth = self.rng.uniform(*piece.depths)
        corners = [site.at(x * width / 2, y) for x in (-1, 1) for y in (0, depth)]
        xs, ys = [corner.x for corner in corners], [corner.y for corner in corners]
        box = min(xs), min(ys), max(xs), max(ys)
        inside = min(box) > -0.01 and box[2] < self.width + 0.01 and box[3] < self.length + 0.01
        if not inside or any(overlap(box, other) for other in self.taken):
            return False
        self.taken.append(box)
        piece.build(site, self.rng, width, depth)
        return True

    def _against(self, piece: f.Piece, wall: Wall) -> bool:
        width = min(self.rng.uniform(*piece.widths), wall.run)
        # Draws past either end slide into the corner, where furniture tends to stand.
        x = min(max(self.rng.uniform(0, wall.run), width / 2), wall.run - width / 2)
        placed = self._place(piece, wall.site.at(x, 0), width)
        if placed and piece.tall:
            wall.covered.append((x - width / 2, x + width / 2))
        return placed

    def _against_any(self, piece: f.Piece, walls: list[Wall]) -> None:
        """People point cameras at furniture, so the walls in view are tried most."""
        for wall in self.rng.choices(walls, [4, 3, 3, 0.5], k=6):
            if self._against(piece, wall):
                return

    def _fill_the_middle(self, site: Site) -> None:
        rng = self.rng
        for piece in self.use.in_the_open:
            for _ in range(5):
                yaw = rng.randrange(4) * math.pi / 2 + rng.choice([0, rng.gauss(0, 0.25)])
                place = site.at(
                    rng.uniform(0.2, 0.8) * self.width, rng.uniform(0.3, 0.8) * self.length, 0, yaw
                )
                if self._place(piece, place.at(0, -piece.depths[0] / 2), rng.uniform(*piece.widths)):
                    break

    def _hang(self, wall: Wall) -> None:
        rng, run = self.rng, wall.run
        for _ in range(int(run * rng.uniform(0.3, 1.6))):
            build, widths = rng.choice(fittings.HANGINGS)
            width = rng.uniform(*widths)
            left = rng.uniform(0.1, max(0.1, run - width - 0.1))
            if all(left > end or left + width < start for start, end in wall.covered):
                wall.covered.append((left - 0.15, left + width + 0.15))
                build(wall.site.at(left + width / 2, 0), rng, width)


def overlap(a: Footprint, b: Footprint) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
