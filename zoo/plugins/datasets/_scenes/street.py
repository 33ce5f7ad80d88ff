"""A drive along a road. It is laid out straight along y, and then bent."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes import props
from zoo.plugins.datasets._scenes.mesh import Mesh, Site
from zoo.plugins.datasets._scenes.shapes import CUSHION, LUMP, SHEET
from zoo.plugins.datasets._scenes.world import Brief, Plan, Sway, camera_pose

BEHIND, AHEAD = 6.0, 130.0  # metres of road before the first frame and after the last
DETAILED = 32.0  # things further ahead than this of every frame have fewer faces
SEGMENT = 6.0  # long things are cut into pieces, so that they bend
KERB = 0.12
FRONTAGES = {
    "city": {"terrace": 8, "houses": 1, "car park": 1.5, "park": 1.5, "side street": 1},
    "suburb": {"houses": 6, "park": 2, "wood": 1, "field": 0.5, "side street": 0.7},
    "country": {"wood": 5, "park": 2, "field": 2, "houses": 0.5},
}


class Street(Plan):
    typical_depth = 32.0
    shadow_reach = 70.0

    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        rng = self.rng
        self.layout = (
            rng.choices(list(FRONTAGES), [3.5, 4, 2.5])[0] if brief.layout == "mixed" else brief.layout
        )
        self.height = brief.camera_height or 1.65
        self.speed = rng.uniform(0.5, 1.1)
        self.travel = self.speed * (brief.frames - 1)
        self.road = m.asphalt(rng, 0.025)
        self.lane = rng.uniform(2.8, 3.6)
        self.drift, self.glance = (
            Sway(rng, 0.35, (60, 120)),
            Sway(rng, 0.03 + 0.4 * rng.random() ** 6, (160, 320)),
        )
        self.pitch, self.roll = Sway(rng, 0.012, (25, 60)), Sway(rng, 0.015, (40, 90))
        self.mounting = math.radians(rng.uniform(*brief.pitch)) if brief.pitch else 0.0

        heading = Sway(rng, 0.5 * rng.random() ** 2, (220, 420))
        self.distances = np.arange(-40, self.travel + AHEAD + 80, 2.0)
        self.headings = np.array([heading(distance) for distance in self.distances])
        self.centre_line = np.cumsum([-np.sin(self.headings), np.cos(self.headings)], 1) * 2.0

    def pose(self, frame: int) -> np.ndarray:
        along = self.speed * frame
        x, y, z = self._bend(np.array([self.drift(along), along, self.height]))
        yaw = float(np.interp(along, self.distances, self.headings)) + self.glance(along)
        return camera_pose((x, y, z), yaw, self.mounting + self.pitch(along), self.roll(along))

    def build(self) -> Mesh:
        rng, site = self.rng, Site()
        ground = m.paving(rng, 0.04) if self.layout == "city" else m.grass(rng, 0.04)
        site.add(ground, (0, 0, -0.02), (4000, 4000 + 2 * self.travel, 0), SHEET, casts=False)
        lanes = {-1: rng.choices([0, 1, 2, 3], [2, 6, 2, 1])[0], 1: rng.choices([0, 1], [4, 1])[0]}
        self._strip(site, self.road, 0, self.lane, 0)
        for side, count in lanes.items():
            self._traffic(site, side, count)
            self._roadside(site, side, (count + 0.5) * self.lane)
        if rng.random() < 0.45:
            self._vehicle(site, rng.uniform(-0.3, 0.3), self.travel + rng.uniform(8, 50), 0)
        self._skyline(site)
        mesh = site.mesh()
        corners = self._bend(mesh.corners)
        corners[..., 0] = mesh.corners[..., 0]  # the ground stays square
        return replace(mesh, corners=corners)

    def _bend(self, points: np.ndarray) -> np.ndarray:
        across, along, up = points
        place = ((along - self.distances[0]) / 2).clip(0, len(self.distances) - 1.001)
        index = place.astype(np.intp)
        table = np.vstack([self.centre_line, np.cos(self.headings), np.sin(self.headings)])
        x, y, cos, sin = table.take(index, -1) + np.diff(table).take(index, -1) * (place - index)
        return np.stack([x + across * cos, y + across * sin, up])

    def _along(
        self, least: float, most: float, start: float = -BEHIND, end: float = AHEAD
    ) -> Iterator[float]:
        """Places on the road with random gaps between them, up to `end` metres past the last frame."""
        y = start + self.rng.uniform(0, most)
        while y < self.travel + end:
            yield y
            y += self.rng.uniform(least, most)

    def _near(self, y: float) -> bool:
        return y < self.travel + DETAILED

    def _strip(self, site: Site, material: m.Material, x: float, width: float, height: float) -> None:
        for y in np.arange(-BEHIND, self.travel + AHEAD, SEGMENT).tolist():
            if height < KERB:
                site.add(material, (x, y, height), (width, SEGMENT, 0), SHEET, casts=False)
            else:
                site.add(material, (x, y, 0), (width, SEGMENT, height), casts=False)

    def _vehicle(self, site: Site, x: float, y: float, yaw: float) -> None:
        props.vehicle(site.at(x, y, 0, yaw + self.rng.gauss(0, 0.03)), self.rng, self._near(y))

    def _traffic(self, site: Site, side: int, lanes: int) -> None:
        rng = self.rng
        dashes = np.arange(-BEHIND, self.travel + 80, rng.choice([6, 9, 12])).tolist()
        for lane in range(1, lanes + 1):
            for y in dashes if lanes > 1 or rng.random() < 0.7 else []:
                site.add(
                    m.WHITE, (side * (lane - 0.5) * self.lane, y, 0.004), (0.13, 3, 0), SHEET, casts=False
                )
            for y in self._along(9, rng.uniform(40, 160), end=90):
                self._vehicle(site, side * lane * self.lane, y, math.pi * (side < 0))

    def _roadside(self, site: Site, side: int, edge: float) -> None:
        """Everything on one side, outwards from the last lane's `edge`."""
        rng, rural = self.rng, self.layout == "country"
        if not rural and rng.random() < 0.55:
            for y in self._along(5.6, rng.choice([7, 10, 25]), end=75):
                self._vehicle(site, side * (edge + rng.uniform(0.9, 1.2)), y, math.pi * (side < 0))
            edge += 2.1
        elif rng.random() < 0.6:
            self._strip(site, m.WHITE, side * edge, 0.15, 0.004)
            edge += 0.4
        self._strip(site, self.road, side * (edge + self.lane / 2) / 2, edge - self.lane / 2, 0)
        pavement = rng.uniform(1.5, 4)
        if not rural:
            self._strip(site, m.paving(rng, 0.02), side * (edge + pavement / 2), pavement, KERB)
            self._strip(site, m.STEEL, side * (edge + 0.06), 0.16, KERB + 0.01)
            for y in self._along(1, rng.choice([20, 60, 200]), end=45):
                x = side * (edge + rng.uniform(0.4, pavement - 0.3))
                props.person(site.at(x, y, KERB, rng.uniform(0, math.tau)), rng)
        elif rng.random() < 0.5:
            rail = m.STEEL._replace(inset=(0.3, 0.3, 0.3), period=(1, 0.16), cover=(1, 0.3))
            self._strip(site.at(0, 0, 0.42), rail, side * (edge + 0.6), 0.1, 0.32)
        for y in self._along(4, 24, end=80):
            props.street_furniture(site.at(side * (edge + 0.5), y, 0, math.pi * (side < 0)), rng)
        if rng.random() < 0.35:
            for y in self._along(9, 20, end=100):
                props.tree(site.at(side * (edge + pavement - 0.4), y), rng, self._near(y))

        # Squaring a draw lets one use dominate a side, as it does in real streets.
        y, frontages = (
            -BEHIND,
            {use: share * rng.random() ** 2 for use, share in FRONTAGES[self.layout].items()},
        )
        while y < self.travel + AHEAD:
            length = rng.uniform(12, 24)
            plot = site.at(side * (edge + pavement), y + length / 2, 0, math.pi * (side < 0))
            use = rng.choices(list(frontages), list(frontages.values()))[0]
            self._plot(plot, use, length, self._near(y + 10))
            y += length

    def _plot(self, plot: Site, use: str, length: float, near: bool) -> None:
        """A plot that fronts the pavement at x = 0 and reaches back along x."""
        rng = self.rng

        def somewhere(least: float, most: float) -> Site:
            return plot.at(rng.uniform(least, most), rng.uniform(-0.5, 0.5) * length)

        if use == "terrace":
            setback = rng.choice([0, 0, rng.uniform(0, 5)])
            building = rng.choice([props.house, props.block])
            building(plot.at(setback + 5.5, 0), rng, 11, length, rng.randint(2, 5))
            front = m.glazed(rng, m.masonry(rng), 3.0)._replace(cover=(0.7, 0.75), patches=0.15)
            plot.add(front, (setback + 1, 0, 0), (2.2, length * rng.uniform(0.2, 1), 2.9))
        elif use == "houses":
            width = rng.uniform(7.5, min(11, length - 3))
            place = plot.at(rng.uniform(7, 14), 0, 0, rng.choice([0, math.pi / 2]))
            props.house(place, rng, width, rng.uniform(9, 12), rng.randint(1, 3))
            self._boundary(plot, length)
            props.bush(somewhere(1, 3), rng, near)
            props.tree(somewhere(2, 20), rng, False)
        elif use == "car park":
            for bay in range(int(length / 2.6)):
                if rng.random() < 0.6:
                    props.vehicle(plot.at(3, (bay + 0.5) * 2.6 - length / 2, 0, math.pi / 2), rng, near)
            props.block(plot.at(rng.uniform(18, 35), 0), rng, 14, length, rng.randint(1, 6))
        elif use == "side street":
            plot.add(self.road, (30, 0, 0), (60, length * 0.7, 0), SHEET, casts=False)
            props.vehicle(plot.at(rng.uniform(3, 15), rng.uniform(-3, 3), 0, math.pi / 2), rng, near)
        elif use == "wood":
            for _ in range(int(length / 4)):
                props.thicket(somewhere(4, 9), rng, near)
            props.tree(somewhere(0, 3), rng, near)
        elif use == "park":
            for _ in range(2):
                props.tree(somewhere(1, 8), rng, near)
                props.tree(somewhere(8, 25), rng, False)
                props.bush(somewhere(1, 6), rng, near)
        else:
            plot.add(m.grass(rng, 0.04), (20, 0, 0), (40, length, rng.uniform(0.1, 1.5)), taper=(0.7, 0.8))
            props.tree(somewhere(25, 70), rng, False)

    def _boundary(self, plot: Site, length: float) -> None:
        """A hedge, a wall or a fence, with a gap for the drive."""
        rng, choice, run = self.rng, self.rng.random(), length - 3
        if choice < 0.4:
            plot.add(m.leaves(rng, 0.012), (0.5, 0, -0.2), (1, run, rng.uniform(1.2, 2.4)), CUSHION)
        elif choice < 0.6:
            bricks = m.tiled(m.masonry(rng, 0.015), (0.4, 0.2), 0.02)
            plot.add(bricks, (0.15, 0, 0), (0.3, run, rng.uniform(0.5, 1.8)))
        elif choice < 0.85:
            timber, height = rng.choice([m.wood(rng), m.STEEL, m.WHITE]), rng.uniform(0.9, 1.5)
            for share in 0.3, 0.6, 0.9:
                plot.add(timber, (0.1, 0, height * share), (0.04, run, 0.1))
            for post in range(8):
                plot.add(timber, (0.1, (post / 7 - 0.5) * run, 0), (0.09, 0.09, height))

    def _skyline(self, site: Site) -> None:
        """Woods and buildings that hide the end of the road and most of the horizon."""
        rng = self.rng
        for x in range(-110, 111, 20):
            place = site.at(x + rng.uniform(-5, 5), self.travel + AHEAD + rng.uniform(5, 40))
            if self.layout == "city" and rng.random() < 0.7:
                props.house(place, rng, 14, 20, rng.randint(3, 6))
            else:
                place.add(
                    m.leaves(rng, 0.15), (0, 0, -3), (rng.uniform(25, 45), 20, rng.uniform(9, 20)), LUMP
                )
