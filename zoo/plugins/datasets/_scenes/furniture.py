"""Furniture at its true size. A piece stands with its back on its site's x axis and faces along y."""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes.materials import Material, Range
from zoo.plugins.datasets._scenes.mesh import Site
from zoo.plugins.datasets._scenes.props import person
from zoo.plugins.datasets._scenes.shapes import BALL, BOX, CUSHION, CYLINDER, NEAR_FOLIAGE

LAMPSHADE = Material((1, 0.93, 0.75), glow=0.8)
SCREEN = Material((0.06, 0.06, 0.08), 0.3, texel=(0.02, 0.02))


class Piece(NamedTuple):
    build: Callable[[Site, Random, float, float], None]  # given its width and depth
    widths: Range
    depths: Range
    tall: bool = False  # nothing hangs on the wall above it


def finish(rng: Random) -> Material:
    return rng.choice([m.wood(rng), m.wood(rng), Material(m.pale(rng)), m.plastic(rng)])


def panelled(base: Material, width: float, height: float) -> Material:
    return m.tiled(base, (width, height), 0.015, 0.5)._replace(fitted=True)


def clutter(top: Site, rng: Random, width: float, depth: float, tallest: float = 0.35) -> None:
    """Boxes, bottles, bowls and papers on a surface that is centred on the site."""
    for _ in range(int(width * rng.uniform(1, 9))):
        place = top.at(rng.uniform(-0.42, 0.42) * width, rng.uniform(-0.3, 0.3) * depth, 0, rng.gauss(0, 0.4))
        material, height = rng.choice([m.plastic, m.printed])(rng), rng.uniform(0.08, tallest)
        breadth = rng.uniform(0.06, 0.12)
        shape, size = rng.choice([
            (BOX, (breadth * 2, breadth, height)),
            (BOX, (0.21, 0.3, height / 6)),
            (CYLINDER, (breadth, breadth, height)),
            (BALL, (breadth * 2, breadth * 2, height * 0.6)),
        ])  # fmt: skip
        place.add(material, (0, 0, 0), size, shape)


def legs(site: Site, material: Material, width: float, depth: float, height: float, girth: float) -> None:
    for x in -1, 1:
        for y in girth, depth - girth:
            site.add(material, (x * (width / 2 - girth), y, 0), (girth, girth, height))


def lamp(site: Site, height: float) -> None:
    site.add(m.STEEL, (0, 0, 0), (0.18, 0.18, 0.03), CYLINDER)
    site.add(m.STEEL, (0, 0, 0), (0.03, 0.03, height - 0.2))
    site.add(LAMPSHADE, (0, 0, height - 0.24), (0.36, 0.36, 0.24), CYLINDER, (0.6, 0.6))


def chair(site: Site, frame: Material, seat: Material, slatted: bool) -> None:
    legs(site, frame, 0.45, 0.45, 0.43, 0.035)
    site.add(seat, (0, 0.23, 0.42), (0.46, 0.46, 0.05))
    for x in (-0.19, -0.06, 0.06, 0.19) if slatted else (-0.19, 0.19):
        site.add(frame, (x, 0.03, 0.45), (0.035, 0.03, 0.42))
    back = 0.08 if slatted else 0.3
    site.add(frame if slatted else seat, (0, 0.03, 0.92 - back), (0.44, 0.045, back))


def table(site: Site, rng: Random, width: float, depth: float, height: float = 0.75) -> None:
    top = finish(rng)
    site.add(top, (0, depth / 2, height - 0.04), (width, depth, 0.04))
    legs(site, rng.choice([top, m.STEEL, m.RUBBER]), width, depth, height - 0.04, rng.uniform(0.04, 0.07))
    clutter(site.at(0, depth / 2, height), rng, width, depth)


def coffee_table(site: Site, rng: Random, width: float, depth: float) -> None:
    table(site, rng, width, depth, rng.uniform(0.4, 0.48))


def dining_set(site: Site, rng: Random, width: float, depth: float) -> None:
    table(site.at(0, 0.3), rng, width, depth - 0.6)
    style, seats = (finish(rng), m.fabric(rng), rng.random() < 0.5), int(width / 0.6)
    for seat in range(seats):
        for y, yaw in (0, 0), (depth, math.pi):
            x = ((seat + 0.5) / seats - 0.5) * width
            chair(site.at(x, y + rng.uniform(-0.1, 0.1), 0, yaw + rng.gauss(0, 0.2)), *style)


def desk(site: Site, rng: Random, width: float, depth: float) -> None:
    table(site, rng, width, 0.7)
    site.add(panelled(finish(rng), 0.42, 0.23), (width / 2 - 0.24, 0.34, 0), (0.42, 0.6, 0.69))
    site.add(m.RUBBER, (-0.1, 0.18, 0.75), (0.1, 0.06, 0.15))
    site.add(SCREEN, (-0.1, 0.22, 0.86), (0.52, 0.04, 0.33))
    chair(site.at(-0.2, depth, 0, math.pi + rng.gauss(0, 0.5)), m.RUBBER, m.fabric(rng), False)


def bed(site: Site, rng: Random, width: float, depth: float) -> None:
    frame, cover, height = finish(rng), m.fabric(rng), rng.uniform(0.5, 0.68)
    site.add(frame, (0, 0.03, 0), (width, 0.06, rng.uniform(0.85, 1.35)))
    site.add(frame, (0, depth / 2, 0.08), (width - 0.08, depth - 0.04, 0.25))
    site.add(m.WHITE, (0, depth / 2, 0.28), (width - 0.04, depth - 0.05, height - 0.31), CUSHION)
    site.add(cover, (0, depth * 0.6, 0.18), (width + 0.06, depth * 0.84, height - 0.16), CUSHION)
    pillow = rng.choice([m.WHITE, cover, m.fabric(rng)])
    for x in (-width / 4, width / 4) if width > 1.3 else (0,):
        place = site.at(x, 0.32, height - 0.05, rng.gauss(0, 0.12))
        place.add(pillow, (0, 0, 0), (0.65, 0.42, rng.uniform(0.16, 0.36)), CUSHION, (0.9, 0.6))
    if rng.random() < 0.5:
        heap(site.at(rng.uniform(-0.2, 0.2), rng.uniform(0.8, 1.4), height - 0.04), rng, 0.5, 0.4)


def sofa(site: Site, rng: Random, width: float, depth: float) -> None:
    cloth, back, seats = m.fabric(rng), rng.uniform(0.8, 0.98), max(1, round((width - 0.4) / 0.65))
    seat = (width - 0.36) / seats
    site.add(cloth, (0, depth / 2 - 0.02, 0.05), (width - 0.06, depth - 0.08, 0.27))
    for index in range(seats):
        x = (index + 0.5 - seats / 2) * seat
        site.add(cloth, (x, depth * 0.58, 0.29), (seat * 1.04, depth * 0.84, 0.18), CUSHION)
        site.add(cloth, (x, 0.17, 0.3), (seat * 1.1, 0.34, back - 0.3), CUSHION, (1, 0.7))
    for side in -1, 1:
        site.add(cloth, (side * (width / 2 - 0.11), depth / 2, 0.05), (0.24, depth, 0.58), CUSHION)
        if rng.random() < 0.5:
            place = site.at(side * (width / 2 - 0.42), 0.42, 0.45, side * 0.4)
            place.add(m.fabric(rng), (0, 0, 0), (0.42, 0.2, 0.38), CUSHION, (0.95, 0.5))


def shelves(site: Site, rng: Random, width: float, depth: float) -> None:
    frame, levels, gap = finish(rng), rng.randint(3, 6), rng.uniform(0.31, 0.37)
    site.add(frame._replace(colour=m.shade(frame.colour, 0.6)), (0, 0.02, 0), (width, 0.02, levels * gap))
    for side in -1, 1:
        site.add(frame, (side * width / 2, depth / 2, 0), (0.03, depth, levels * gap + 0.05))
    for level in range(levels + 1):
        shelf = site.at(0, depth / 2, level * gap + 0.05)
        shelf.add(frame, (0, 0, -0.03), (width, depth, 0.03))
        if level == levels or rng.random() < 0.35:
            clutter(shelf, rng, width, depth * 0.3, 0.26)
            continue
        for third in -1, 0, 1:
            spines = m.printed(rng)._replace(texel=(0.004, 0.15))
            size = width * rng.uniform(0.15, 0.33), depth * 0.7, rng.uniform(0.18, 0.28)
            shelf.add(spines, (third * width * 0.32, 0, 0), size)


def drawers(site: Site, rng: Random, width: float, depth: float) -> None:
    body, count = finish(rng), rng.randint(2, 5) if width > 0.6 else 2
    height, top = count * 0.25, site.at(0, depth / 2, count * 0.25 + 0.03)
    site.add(panelled(body, 0.7, 0.25), (0, depth / 2, 0), (width, depth, height))
    top.add(body, (0, 0, -0.03), (width + 0.04, depth + 0.04, 0.03))
    for level in range(count):
        site.add(m.STEEL, (0, depth, height - level * 0.25 - 0.13), (0.12, 0.04, 0.02))
    clutter(top, rng, width, depth)
    if width > 1.1 and count < 4:
        top.add(SCREEN, (0, 0, 0.04), (width * 0.75, 0.06, width * 0.44))
    elif rng.random() < 0.5:
        lamp(top, rng.uniform(0.45, 0.65))


def cupboard(site: Site, rng: Random, width: float, depth: float) -> None:
    """A wardrobe, or a refrigerator."""
    body, height = rng.choice([finish(rng), m.WHITE, m.STEEL]), rng.uniform(1.65, 2.1)
    site.add(panelled(body, 0.55, rng.choice([1.15, height])), (0, depth / 2, 0), (width, depth, height))
    for x in -0.05, 0.05:
        site.add(m.STEEL, (x, depth, 0.9), (0.02, 0.06, 0.25))


def occupant(site: Site, rng: Random, width: float, depth: float) -> None:
    person(site.at(0, depth / 2, 0, rng.uniform(0, math.tau)), rng)


def plant(site: Site, rng: Random, width: float, depth: float) -> None:
    site.add(m.plastic(rng), (0, depth / 2, 0), (0.25, 0.25, 0.32), CYLINDER, (1.3, 1.3))
    site.add(
        m.leaves(rng, 0.006), (0, depth / 2, 0.25), (width, depth, rng.uniform(0.5, 1.3)), NEAR_FOLIAGE[0]
    )


def floor_lamp(site: Site, rng: Random, width: float, depth: float) -> None:
    lamp(site.at(0, depth / 2), rng.uniform(1.4, 1.75))


def heap(site: Site, rng: Random, width: float, depth: float) -> None:
    """Bags, boxes or clothes."""
    for _ in range(rng.randint(1, 3)):
        material, shape = rng.choice(
            [(m.fabric, CUSHION), (m.fabric, BALL), (m.printed, BOX), (m.plastic, BOX)]
        )
        size = width * rng.uniform(0.5, 1), depth * rng.uniform(0.5, 1), rng.uniform(0.1, 0.45)
        site.at(rng.gauss(0, 0.1), depth / 2, 0, rng.gauss(0, 0.5)).add(material(rng), (0, 0, 0), size, shape)


BED = Piece(bed, (1.0, 1.9), (2.0, 2.15))
SOFA = Piece(sofa, (1.6, 2.4), (0.85, 1.0))
ARMCHAIR = Piece(sofa, (0.85, 1.05), (0.8, 0.92))
DESK = Piece(desk, (1.1, 1.8), (1.05, 1.25))
DINING_SET = Piece(dining_set, (1.2, 2.0), (1.4, 1.6))
COFFEE_TABLE = Piece(coffee_table, (0.6, 1.2), (0.5, 0.7))
SHELVES = Piece(shelves, (0.7, 1.5), (0.28, 0.38), tall=True)
DRAWERS = Piece(drawers, (0.7, 1.6), (0.42, 0.52))
NIGHTSTAND = Piece(drawers, (0.42, 0.55), (0.38, 0.45))
CUPBOARD = Piece(cupboard, (0.7, 1.4), (0.55, 0.7), tall=True)
PERSON = Piece(occupant, (0.6, 0.6), (0.6, 0.6))
PLANT = Piece(plant, (0.45, 0.8), (0.45, 0.7))
FLOOR_LAMP = Piece(floor_lamp, (0.4, 0.4), (0.4, 0.4))
HEAP = Piece(heap, (0.35, 0.6), (0.3, 0.5))
