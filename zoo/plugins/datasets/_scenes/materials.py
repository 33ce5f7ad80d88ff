"""What surfaces are made of. Colours are display RGB from 0 to 1, and lengths are metres."""

from colorsys import hsv_to_rgb
from random import Random
from typing import NamedTuple

Colour = tuple[float, float, float]
Range = tuple[float, float]


class Material(NamedTuple):
    colour: Colour
    grain: float = 0.05  # contrast of cloudy noise
    patches: float = 0.0  # contrast of hard-edged patches
    motley: float = 0.0  # how much those patches differ in hue
    texel: Range = (0.01, 0.01)  # the finest detail, across and up the face; the coarsest is 100 times that
    inset: Colour = (0, 0, 0)  # the colour of a grid of rectangles: windows, tiles, planks, panels
    period: Range = (1, 1)  # the grid's spacing, across and up
    cover: Range = (0, 0)  # the share of that spacing that a rectangle takes
    glints: float = 0.0  # blotches on the rectangles, which stand in for reflections and curtains
    fitted: bool = False  # stretch the grid to a whole number of columns on each face
    glow: float = 0.0  # 1 for a surface that shines by itself

    def row(self) -> tuple[float, ...]:
        """The numbers in the order of the names below, which index a table of materials."""
        contrasts = self.grain, self.patches, self.motley, self.glints
        grid = *self.period, *self.cover, self.fitted
        return *self.colour, *self.inset, *contrasts, *self.texel, *grid, self.glow


COLOUR, INSET, CONTRASTS = slice(0, 3), slice(3, 6), slice(6, 10)
TEXEL, PERIOD, COVER, FITTED, GLOW = slice(10, 12), slice(12, 14), slice(14, 16), 16, 17

RUBBER = Material((0.07, 0.07, 0.08), 0.2)
STEEL = Material((0.55, 0.56, 0.58), 0.1)
WHITE = Material((0.9, 0.9, 0.87), 0.03)
BARK = Material((0.27, 0.22, 0.17), 0.3, texel=(0.01, 0.04))


def hsv(rng: Random, hue: Range, saturation: Range, value: Range) -> Colour:
    return hsv_to_rgb(rng.uniform(*hue) % 1, rng.uniform(*saturation), rng.uniform(*value))


def shade(colour: Colour, factor: float) -> Colour:
    return colour[0] * factor, colour[1] * factor, colour[2] * factor


def any_colour(rng: Random) -> Colour:
    """Most manufactured things are near grey or earthy, and a few are vivid."""
    hue, saturation = rng.choices(
        [((0, 1), (0, 0.1)), ((0, 0.14), (0.15, 0.6)), ((0, 1), (0.25, 0.8))], [5, 2, 2]
    )[0]
    return hsv(rng, hue, saturation, (0.1, 0.92))


def pale(rng: Random) -> Colour:
    return hsv(
        rng, (0.05, 0.15) if rng.random() < 0.85 else (0, 1), (0, rng.choice([0.1, 0.33])), (0.66, 0.95)
    )


def plastic(rng: Random) -> Material:
    return Material(any_colour(rng), 0.04, rng.choice([0, 0.1]))


def printed(rng: Random, texel: float = 0.006) -> Material:
    """Pictures, packaging and signs."""
    return Material(hsv(rng, (0, 1), (0, 0.5), (0.35, 0.8)), 0.2, 0.4, rng.uniform(0.05, 0.3), (texel, texel))


def fabric(rng: Random) -> Material:
    colour, texel, style = any_colour(rng), rng.uniform(0.003, 0.012), rng.random()
    cloth = Material(colour, rng.uniform(0.04, 0.14), texel=(texel, texel))
    if style < 0.22:
        return cloth._replace(patches=rng.uniform(0.1, 0.35), motley=rng.uniform(0, 0.15))
    if style < 0.32:
        period = rng.uniform(0.06, 0.25)
        return cloth._replace(
            inset=any_colour(rng), period=(period, period), cover=(0.5, rng.choice([0.5, 1]))
        )
    return cloth


def drapery(rng: Random) -> Material:
    return fabric(rng)._replace(grain=0.25, texel=(0.006, 0.3))


def wood(rng: Random) -> Material:
    return Material(hsv(rng, (0.04, 0.1), (0.35, 0.7), (0.22, 0.78)), 0.13, texel=(0.03, 0.004))


def tiled(base: Material, period: Range, joint: float, joint_shade: float = 0.6) -> Material:
    """Tiles, bricks or boards of a material, with joints of this width between them."""
    cover = 1 - joint / period[0], 1 - joint / period[1]
    return base._replace(
        colour=shade(base.colour, joint_shade), inset=base.colour, period=period, cover=cover
    )


def leaves(rng: Random, texel: float = 0.025) -> Material:
    colour = hsv(rng, (0.16, 0.33), (0.4, 0.75), (0.22, 0.5))
    return Material(colour, 0.3, 0.3, 0.04, (texel, texel))


def grass(rng: Random, texel: float) -> Material:
    return Material(hsv(rng, (0.12, 0.3), (0.3, 0.65), (0.33, 0.55)), 0.22, 0.08, 0.03, (texel, texel))


def asphalt(rng: Random, texel: float) -> Material:
    colour = hsv(rng, (0, 1), (0, 0.05), (0.33, 0.62))
    return Material(colour, rng.uniform(0.04, 0.12), rng.uniform(0, 0.04), texel=(texel, texel * 2))


def paving(rng: Random, texel: float) -> Material:
    stone = Material(hsv(rng, (0, 0.14), (0.02, 0.22), (0.45, 0.7)), 0.12, 0.07, texel=(texel, texel))
    slab = texel * rng.uniform(10, 30)
    return tiled(stone, (slab, slab), slab * 0.06, rng.uniform(0.6, 1))


def masonry(rng: Random, texel: float = 0.04) -> Material:
    colour = pale(rng) if rng.random() < 0.72 else hsv(rng, (0.01, 0.1), (0.1, 0.55), (0.35, 0.65))
    return Material(colour, rng.uniform(0.03, 0.1), rng.uniform(0, 0.04), texel=(texel, texel))


def glazed(rng: Random, wall: Material, storey: float) -> Material:
    """The wall with a row of windows on every storey."""
    glass = hsv(rng, (0.52, 0.65), (0.05, 0.4), (0.15, 0.5))
    across = rng.uniform(0.3, 0.5) if rng.random() < 0.75 else rng.uniform(0.7, 0.92)
    period, cover = (rng.uniform(2, 3.4), storey), (across, rng.uniform(0.4, 0.55))
    return wall._replace(inset=glass, period=period, cover=cover, glints=0.06, fitted=True)
