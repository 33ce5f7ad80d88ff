"""What is fixed to a room's walls. Each is centred on its site and faces along y."""

from random import Random

from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes.furniture import Piece, clutter, finish, panelled
from zoo.plugins.datasets._scenes.materials import Material
from zoo.plugins.datasets._scenes.mesh import Site
from zoo.plugins.datasets._scenes.shapes import CUSHION, CYLINDER

DOOR_HEIGHT = 2.03


def door(site: Site, rng: Random, width: float, depth: float) -> None:
    leaf = rng.choice([m.WHITE, m.wood(rng)])
    panels = leaf._replace(inset=m.shade(leaf.colour, 0.88), period=(0.42, 1), cover=(0.6, 0.75), fitted=True)
    site.add(rng.choice([leaf, panels]), (0, 0, 0), (width - 0.1, 0.04, DOOR_HEIGHT))
    site.add(m.STEEL, (width / 2 - 0.16, 0.05, 0.98), (0.12, 0.05, 0.03))
    architrave(site, rng, width, depth)


def architrave(site: Site, rng: Random, width: float, depth: float) -> None:
    timber = rng.choice([m.WHITE, m.WHITE, m.wood(rng)])
    site.add(timber, (0, -0.05, DOOR_HEIGHT - 0.01), (width + 0.08, 0.18, 0.08))
    for side in -1, 1:
        site.add(timber, (side * width / 2, -0.05, 0), (0.08, 0.18, DOOR_HEIGHT))


def pier(site: Site, rng: Random, width: float, depth: float) -> None:
    """A chimney breast or a partition, which goes through the ceiling."""
    site.add(Material(m.pale(rng), 0.04), (0, depth / 2, 0), (width, depth, 4), casts=False)


def window(site: Site, rng: Random, width: float) -> None:
    sill, height = rng.uniform(0.75, 1.05), rng.uniform(1.05, 1.3)
    view = Material(m.hsv(rng, (0.2, 0.65), (0, 0.2), (0.75, 1.1)), 0.15, 0.1, 0.03, glow=1)
    if rng.random() < 0.4:
        view = m.tiled(view._replace(patches=0, glow=0.7), (width, 0.06), 0.02)  # blinds
    site.add(view, (0, 0, sill), (width, 0.02, height), casts=False)
    for share in -0.5, 0, 0.5:
        site.add(m.WHITE, (share * width, 0, sill), (0.06, 0.07, height))
    for z, depth in (sill, 0.18), (sill + height, 0.08):
        site.add(m.WHITE, (0, 0, z - 0.03), (width + 0.12, depth, 0.06))
    if rng.random() < 0.55:
        folds = m.drapery(rng)
        hem, drawn = rng.choice([0.05, sill - 0.15]), width * rng.uniform(0.2, 0.45)
        for side in -1, 1:
            base = side * (width - drawn + 0.25) / 2, 0.1, hem
            site.add(folds, base, (drawn, 0.08, sill + height + 0.12 - hem))


def picture(site: Site, rng: Random, width: float) -> None:
    height = min(width * rng.uniform(0.6, 1.4), 0.95)
    bottom = rng.uniform(1.45, 1.7) - height / 2
    site.add(rng.choice([m.RUBBER, m.WHITE, m.wood(rng)]), (0, 0, bottom), (width, 0.05, height))
    site.add(m.printed(rng), (0, 0, bottom + 0.04), (width - 0.08, 0.055, height - 0.08), casts=False)


def wall_shelf(site: Site, rng: Random, width: float) -> None:
    top = site.at(0, 0.12, rng.uniform(1.25, 1.75))
    top.add(finish(rng), (0, 0, -0.03), (width, 0.24, 0.03))
    clutter(top, rng, width, 0.1, 0.28)


def counter(site: Site, rng: Random, width: float, depth: float) -> None:
    """Kitchen units, with an oven and wall cupboards."""
    doors, stone = finish(rng), Material(m.any_colour(rng), 0.15, 0.1, texel=(0.003, 0.003))
    site.add(m.RUBBER, (0, depth / 2 - 0.04, 0), (width - 0.02, depth - 0.08, 0.1))
    site.add(panelled(doors, 0.48, 0.7), (0, depth / 2, 0.1), (width, depth, 0.77))
    site.add(stone, (0, depth / 2, 0.87), (width + 0.02, depth + 0.05, 0.04))
    site.add(m.tiled(Material(m.pale(rng)), (0.15, 0.15), 0.01), (0, 0, 0.9), (width, 0.02, 0.5))
    site.add(panelled(doors, 0.42, 0.7), (0, 0.17, 1.4), (width, 0.34, 0.7))
    oven = rng.choice([m.WHITE, m.STEEL])._replace(period=(0.6, 0.95), cover=(0.8, 0.45), fitted=True)
    site.add(
        oven, (rng.uniform(-0.5, 0.5) * (width - 0.6), depth / 2 + 0.03, 0.05), (0.6, depth + 0.02, 0.87)
    )
    clutter(site.at(0, depth * 0.4, 0.91), rng, width, depth)


def basin(site: Site, rng: Random, width: float, depth: float) -> None:
    site.add(m.WHITE, (0, 0.18, 0), (0.22, 0.2, 0.7), CYLINDER)
    site.add(m.WHITE, (0, depth / 2, 0.68), (width * 0.6, depth * 0.7, 0.18), CUSHION, (1.7, 1.5))
    site.add(m.STEEL, (0, 0.1, 0.86), (0.04, 0.14, 0.12))
    site.add(m.printed(rng, 0.03)._replace(motley=0.02), (0, 0, 1.15), (width, 0.06, 0.7))  # a mirror


def toilet(site: Site, rng: Random, width: float, depth: float) -> None:
    site.add(m.WHITE, (0, 0.1, 0.38), (width, 0.2, 0.4), CUSHION)
    site.add(m.WHITE, (0, depth * 0.6, 0), (0.25, 0.38, 0.42), CYLINDER, (1.55, 1.45))


def bath(site: Site, rng: Random, width: float, depth: float) -> None:
    site.add(m.tiled(Material(m.pale(rng)), (0.2, 0.2), 0.008), (0, 0, 0), (width, 0.03, 2))
    for y in 0.05, depth - 0.05:
        site.add(m.WHITE, (0, y, 0), (width, 0.1, 0.52))
    for side in -1, 1:
        site.add(m.WHITE, (side * (width / 2 - 0.05), depth / 2, 0), (0.1, depth, 0.52))
    site.add(m.drapery(rng), (width * 0.3, depth, 0.3), (width * 0.4, 0.05, 1.65))


COUNTER = Piece(counter, (1.3, 2.8), (0.6, 0.62), tall=True)
BASIN = Piece(basin, (0.5, 0.7), (0.42, 0.5), tall=True)
TOILET = Piece(toilet, (0.42, 0.5), (0.68, 0.74))
BATH = Piece(bath, (1.5, 1.7), (0.7, 0.78), tall=True)
DOOR = Piece(door, (0.82, 0.95), (0.5, 0.5), tall=True)  # its depth keeps the way clear
DOORWAY = DOOR._replace(build=architrave, widths=(0.8, 1.8))
PIER = Piece(pier, (0.3, 1.3), (0.25, 0.9), tall=True)
HANGINGS = [(window, (0.9, 1.9)), (picture, (0.25, 0.5)), (picture, (0.4, 1.0)), (wall_shelf, (0.6, 1.2))]
