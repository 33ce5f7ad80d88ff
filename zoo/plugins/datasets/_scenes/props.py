"""Things that stand outdoors, at their true sizes. Each faces along its site's y axis."""

import math
from random import Random

from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes.materials import Material
from zoo.plugins.datasets._scenes.mesh import Site
from zoo.plugins.datasets._scenes.shapes import (
    BALL,
    BOX,
    CUSHION,
    CYLINDER,
    FAR_FOLIAGE,
    LUMP,
    NEAR_FOLIAGE,
    SHEET,
    WHEEL,
)

TAIL_LIGHT = Material((0.6, 0.07, 0.06), glow=0.3)
# Ranges of length, width and height; the height of the waist; the cabin's share of the length, and its shift.
VEHICLES = {
    "hatchback": ((3.6, 4.3), (1.62, 1.8), (1.42, 1.55), 0.92, 0.7, -0.12),
    "saloon": ((4.4, 4.9), (1.74, 1.86), (1.4, 1.48), 0.92, 0.6, -0.05),
    "estate": ((4.3, 4.8), (1.78, 1.92), (1.48, 1.75), 1.0, 0.72, -0.12),
    "van": ((4.8, 5.8), (1.9, 2.02), (1.9, 2.5), 1.2, 0.86, -0.06),
    "lorry": ((6.5, 9.0), (2.3, 2.5), (2.6, 3.0), 1.6, 0.96, 0.0),
}


def vehicle(site: Site, rng: Random, near: bool) -> None:
    kind = rng.choices(list(VEHICLES), [10, 7, 8, 3, 0.6])[0]
    lengths, widths, heights, waist, share, shift = VEHICLES[kind]
    length, width, height = rng.uniform(*lengths), rng.uniform(*widths), rng.uniform(*heights)
    colour = m.any_colour(rng) if rng.random() < 0.6 else m.hsv(rng, (0.55, 0.65), (0, 0.2), (0.1, 0.85))
    paint = Material(colour, 0.06, 0.03, texel=(0.08, 0.015))
    glass = paint._replace(
        inset=m.shade((0.8, 0.92, 1), rng.uniform(0.12, 0.4)),
        period=(1.3, 1),
        cover=(0.88, 1),
        glints=0.06,
        fitted=True,
    )
    cabin, middle = length * share, length * shift
    slope = 1 - (0.7 if waist > 1 else 1.3) / cabin
    site.add(paint, (0, 0, 0.2), (width, length, waist - 0.2), CUSHION if near else BOX)
    site.add(glass, (0, middle, waist - 0.05), (width * 0.9, cabin, height - waist), taper=(0.82, slope))
    site.add(paint, (0, middle, height - 0.05), (width * 0.75, cabin * slope, 0.05), taper=(0.9, 0.9))
    site.add(m.RUBBER, (0, 0, 0.005), (width * 0.95, length * 0.93, 0), SHEET, casts=False)
    if waist > 1:
        site.add(paint, (0, -length * 0.14, waist - 0.2), (width * 0.96, length * 0.7, height - waist + 0.22))
    for end, lamp in (1, m.WHITE), (-1, TAIL_LIGHT):
        axle, tip = end * length * 0.3, end * (length / 2 - 0.06)
        site.add(m.RUBBER, (0, axle, 0), (width + 0.02, 0.66, 0.64), WHEEL if near else BOX)
        if near:
            site.add(m.STEEL, (0, axle, 0.13), (width + 0.04, 0.39, 0.38), WHEEL)
            site.add(m.RUBBER, (0, tip, 0.22), (width * 0.8, 0.14, 0.15))
            site.add(m.WHITE, (0, tip, 0.45), (0.52, 0.15, 0.11))
            for side in -1, 1:
                site.add(lamp, (side * width * 0.33, tip - end * 0.03, waist - 0.26), (0.34, 0.2, 0.15))


def person(site: Site, rng: Random) -> None:
    height, stride = rng.gauss(1.72, 0.08), rng.uniform(0, 0.2)
    coat, trousers = m.fabric(rng), Material(m.shade(m.any_colour(rng), 0.5))
    skin = Material(m.hsv(rng, (0.04, 0.08), (0.3, 0.55), (0.35, 0.9)))
    for side in -1, 1:
        site.add(trousers, (side * 0.09, side * stride / 2, 0), (0.12, 0.14, height * 0.5), taper=(1.4, 1.5))
        site.add(coat, (side * 0.24, -side * stride / 2, height * 0.45), (0.08, 0.1, height * 0.36))
    site.add(coat, (0, 0, height * 0.47), (0.37, 0.25, height * 0.39), CUSHION, (1.15, 1))
    site.add(skin, (0, 0, height - 0.25), (0.17, 0.2, 0.24), LUMP)
    site.add(m.BARK, (0, -0.02, height - 0.13), (0.19, 0.21, 0.13), LUMP)


def tree(site: Site, rng: Random, near: bool) -> None:
    height, foliage = rng.uniform(5, 14), m.leaves(rng, 0.03 if near else 0.07)
    trunk, spread = rng.uniform(1.8, 3.4), height * rng.uniform(0.45, 0.75)
    girth = height * rng.uniform(0.025, 0.045)
    site.add(m.BARK, (0, 0, 0), (girth, girth, height * 0.6), CYLINDER if near else BOX, (0.6, 0.6))
    shape = rng.choice(NEAR_FOLIAGE) if near else FAR_FOLIAGE
    taper = (0.15, 0.15) if rng.random() < 0.18 else (1, 1)
    crown = site.at(0, 0, trunk, rng.uniform(0, math.tau))
    crown.add(foliage, (0, 0, 0), (spread, spread, height - trunk), shape, taper)
    if near and taper[0] == 1:
        bough = crown.at(spread * 0.3, 0, rng.uniform(0, 1), rng.uniform(0, math.tau))
        bough.add(foliage, (0, 0, 0), (spread * 0.7, spread * 0.7, height * 0.35), shape)


def bush(site: Site, rng: Random, near: bool) -> None:
    spread, shape = rng.uniform(1.2, 4), rng.choice(NEAR_FOLIAGE) if near else FAR_FOLIAGE
    turned = site.at(0, 0, -0.15 * spread, rng.uniform(0, math.tau))
    turned.add(m.leaves(rng, 0.015), (0, 0, 0), (spread, spread, spread * rng.uniform(0.7, 1.2)), shape)


def thicket(site: Site, rng: Random, near: bool) -> None:
    """The edge of a wood, with leaves down to the ground."""
    spread, shape = rng.uniform(6, 9), rng.choice(NEAR_FOLIAGE) if near else FAR_FOLIAGE
    turned = site.at(0, 0, -2, rng.uniform(0, math.tau))
    turned.add(m.leaves(rng, 0.04), (0, 0, 0), (spread, spread, rng.uniform(7, 20)), shape)


def street_furniture(site: Site, rng: Random) -> None:
    """A lamp, a sign, a hoarding, a bollard or a bin, beside a road that lies towards -x."""
    choice = rng.random()
    if choice < 0.3:
        height = rng.uniform(5, 9)
        site.add(m.STEEL, (0, 0, 0), (0.16, 0.16, height), taper=(0.6, 0.6))
        site.add(m.STEEL, (-0.6, 0, height), (1.4, 0.2, 0.12))
    elif choice < 0.65:
        site.add(m.STEEL, (0, 0, 0), (0.07, 0.07, 2.8))
        face = Material(m.hsv(rng, rng.choice([(0, 0.02), (0.13, 0.15), (0.6, 0.63)]), (0, 1), (0.7, 0.9)))
        face = face._replace(patches=0.3)
        site.at(0, -0.06, 2.2, math.pi / 2).add(face, (0, 0, 0), (0.03, 0.62, 0.62), rng.choice([BOX, WHEEL]))
    elif choice < 0.7:
        site.add(m.STEEL, (1, 0, 0), (0.15, 0.15, 2))
        site.add(
            m.printed(rng, 0.02),
            (1, -0.1, rng.uniform(1, 2)),
            (rng.uniform(1, 2.5), 0.1, rng.uniform(1, 2.5)),
        )
    elif choice < 0.88:
        post = m.WHITE._replace(inset=m.any_colour(rng), period=(1, 0.5), cover=(1, 0.4))
        site.add(post, (0, 0, 0), (0.11, 0.11, 1.0))
    else:
        site.add(m.plastic(rng), (0.3, 0, 0), (0.52, 0.62, 1.07), rng.choice([BOX, BALL]), (1.15, 1.15))


def house(site: Site, rng: Random, width: float, length: float, storeys: int, texel: float = 0.04) -> None:
    """A building under a pitched roof, whose ridge runs along y."""
    storey, wall = rng.uniform(2.7, 3.1), m.masonry(rng, texel)
    eaves, rise = storeys * storey, width * rng.uniform(0.22, 0.5)
    colour = m.hsv(rng, (0, 0.07), (0.35, 0.65) if rng.random() < 0.6 else (0, 0.15), (0.25, 0.65))
    tiles = m.tiled(Material(colour, 0.14, 0.06, texel=(texel, texel)), (3, 0.35), 0.07)
    site.add(m.glazed(rng, wall, storey), (0, 0, 0), (width, length, eaves))
    hip = 0.55 if rng.random() < 0.3 else 1
    site.add(tiles, (0, 0, eaves), (width + 0.8, length + 0.4, rise), taper=(0.02, hip))
    if hip == 1:
        site.add(wall, (0, 0, eaves), (width, length + 0.44, rise * 0.9), taper=(0.02, 1))
    site.add(wall, (width * 0.15, rng.uniform(-0.2, 0.2) * length, eaves), (0.6, 0.6, rise + 0.5))


def block(site: Site, rng: Random, width: float, length: float, storeys: int, texel: float = 0.04) -> None:
    """A flat-roofed building with balconies or ledges, and plant on top."""
    storey, wall = rng.uniform(2.9, 3.3), m.masonry(rng, texel)
    height, roof = storeys * storey, m.paving(rng, texel * 2)
    site.add(m.glazed(rng, wall, storey), (0, 0, 0), (width, length, height))
    site.add(roof, (0, 0, height), (width + 0.4, length + 0.4, 0.4))
    if rng.random() < 0.5:
        jut, span, thickness = rng.choice([(0.3, length + 0.3, 0.25), (2.2, length * 0.4, 1.0)])
        for level in range(1, storeys):
            site.add(wall, (0, 0, level * storey - 0.2), (width + jut, span, thickness))
    for _ in range(rng.randint(1, 4)):
        place = rng.uniform(-0.3, 0.3) * width, rng.uniform(-0.3, 0.3) * length, height
        size = rng.uniform(0.1, 0.3) * width, rng.uniform(0.1, 0.3) * length, rng.uniform(1.2, 3.2)
        site.add(rng.choice([wall, m.STEEL, m.WHITE]), place, size)
