"""A drone's flight over a grid of streets, looking obliquely down."""

import math
from itertools import product

import numpy as np

from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes import props
from zoo.plugins.datasets._scenes.mesh import Mesh, Site
from zoo.plugins.datasets._scenes.shapes import SHEET
from zoo.plugins.datasets._scenes.world import Brief, Plan, Sway, camera_pose

TEXEL = 0.12
SIGHT = 3.2  # the town reaches this many camera heights ahead of the flight
CLEARANCE = 0.6  # roofs under the flight stay below this share of its height


class Aerial(Plan):
    typical_depth = 110.0
    shadow_reach = 260.0

    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        rng = self.rng
        self.city = rng.random() < 0.5 if brief.layout == "mixed" else brief.layout == "city"
        self.height = brief.camera_height or rng.uniform(46, 54)
        self.speed, self.heading = rng.uniform(1, 2.5), rng.uniform(0, math.tau)
        self.start = rng.uniform(-50, 50), rng.uniform(-50, 50)
        self.tilt = math.radians(rng.uniform(42, 48))
        self.slip, self.turn = Sway(rng, 4, (120, 240)), Sway(rng, 0.12, (200, 400))
        self.pitch, self.roll = Sway(rng, 0.015, (60, 120)), Sway(rng, 0.015, (60, 120))

    def pose(self, frame: int) -> np.ndarray:
        along = self.speed * frame
        place = Site(*self.start, yaw=self.heading).at(self.slip(along), along, self.height, self.turn(along))
        return camera_pose(
            (place.x, place.y, place.z), place.yaw, self.tilt + self.pitch(along), self.roll(along)
        )

    def build(self) -> Mesh:
        rng, site = self.rng, Site()
        road, pavement = m.asphalt(rng, TEXEL), m.paving(rng, TEXEL)
        reach = self.speed * self.brief.frames + 2 * SIGHT * self.height
        site.add(road, (0, 0, 0), (40 * reach, 40 * reach, 0), SHEET, casts=False)
        plot = rng.uniform(25, 32) if self.city else rng.uniform(18, 23)
        street, plots = rng.uniform(12, 18) if self.city else rng.uniform(7, 9), (2, rng.randint(2, 4))
        width, length = plots[0] * plot, plots[1] * plot
        columns, rows = (range(-n, n + 1) for n in (int(reach / width) + 1, int(reach / length) + 1))
        for column, row in product(columns, rows):
            centre = site.at(column * (width + street), row * (length + street))
            if not self._in_view(centre, length):
                continue
            centre.add(pavement, (0, 0, 0), (width + 2, length + 2, 0.12), casts=False)
            self._street(centre.at((width + street) / 2, 0), street, length)
            self._street(centre.at(0, (length + street) / 2, 0, math.pi / 2), street, width)
            for i, j in product(*map(range, plots)):
                place = centre.at(
                    (i + 0.5) * plot - width / 2, (j + 0.5) * plot - length / 2, 0, math.pi * (i < 1)
                )
                if self._in_view(place, plot):
                    self._plot(place, plot - 1)
        return site.mesh()

    def _from_path(self, site: Site) -> tuple[float, float]:
        """Metres to the side of the flight, and along it."""
        place = Site(yaw=-self.heading).at(site.x - self.start[0], site.y - self.start[1])
        return abs(place.x), place.y

    def _in_view(self, site: Site, margin: float) -> bool:
        aside, along = self._from_path(site)
        sight = SIGHT * self.height
        spread = (
            math.tan(math.radians(min(self.brief.fov, 110) / 2)) * (min(along, sight) + self.height) * 0.85
        )
        return (
            -margin < along < self.speed * self.brief.frames + sight + margin / 2 and aside < spread + margin
        )

    def _street(self, site: Site, width: float, length: float) -> None:
        rng = self.rng
        for y in np.arange(3 - length / 2, length / 2, 6.5).tolist():
            if not self._in_view(site.at(0, y), 0):
                continue
            site.add(m.WHITE, (0, y, 0.01), (0.2, 3, 0), SHEET, casts=False)
            if rng.random() < (0.6 if self.city else 0.3):
                lane = rng.choice([-1, 1]) * rng.choice([1.7, width / 2 - 2])
                props.vehicle(site.at(lane, y, 0, math.pi * (lane < 0)), rng, False)
        if self.city:
            for x in np.arange(2 - width / 2, width / 2 - 1.5, 1.1).tolist():
                site.add(m.WHITE, (x, length / 2 - 2, 0.01), (0.5, 3.5, 0), SHEET, casts=False)

    def _plot(self, site: Site, size: float) -> None:
        """A square plot whose street lies towards x."""
        rng, use = self.rng, self.rng.random()
        if not self.city or use > 0.75:
            site.add(m.grass(rng, TEXEL), (0, 0, 0.14), (size, size, 0), SHEET, casts=False)
        headroom = self.height * CLEARANCE if self._from_path(site)[0] < 1.2 * size else 1.1 * self.height
        if use < 0.8 and self.city:
            storeys = max(
                1, min(rng.choice([rng.randint(3, 7), rng.randint(6, 18)]), int(headroom / 3.3) - 1)
            )
            props.block(
                site, rng, size * rng.uniform(0.5, 0.8), size * rng.uniform(0.6, 0.95), storeys, TEXEL
            )
        elif use < 0.8:
            place = site.at(rng.uniform(0, 2), rng.uniform(-2, 2), 0, rng.choice([0, math.pi / 2]))
            props.house(place, rng, rng.uniform(7.5, 10), rng.uniform(10, 14), rng.randint(1, 3), TEXEL)
            site.add(
                m.paving(rng, TEXEL), (size / 4, size / 2 - 2, 0.16), (size / 2, 3.2, 0), SHEET, casts=False
            )
            site.add(m.masonry(rng, TEXEL), (-2, size / 2 - 2, 0), (6, 3.2, 2.6))
            site.add(m.leaves(rng, 0.06), (0, -size / 2, 0), (size, 1, rng.uniform(1, 2)))
        for _ in range(rng.randint(0, 2) if use < 0.8 else rng.randint(2, 6)):
            x = rng.uniform(-0.45, 0.45) if use >= 0.8 else 0.5 if self.city else -0.42
            props.tree(site.at(x * size, rng.uniform(-0.5, 0.5) * size), rng, False)
