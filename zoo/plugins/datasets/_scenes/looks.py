"""Light, weather and colour rendition: what makes the same kind of world another domain."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from zoo.plugins.datasets._scenes.materials import COLOUR, CONTRASTS, INSET, Colour, Range, hsv, shade


@dataclass(frozen=True)
class Look:
    elevation: Range = (30, 62)  # of the sun, in degrees
    sunlight: Colour = (0.95, 0.88, 0.75)
    ambient: Colour = (0.58, 0.61, 0.68)
    zenith: Colour = (0.36, 0.56, 0.9)
    horizon: Colour = (0.8, 0.87, 0.94)
    clouds: float = 0.4  # from a clear sky at 0 to a covered one at 1
    visibility: float = 1200  # metres in which haze takes 63% of a colour
    saturation: float = 1.0
    contrast: float = 1.0  # of textures
    gamma: float = 1.0
    hue_noise: float = 0.0  # how far each material strays from its natural colour


LOOKS = {
    "day": Look(),
    "overcast": Look(
        sunlight=(0.06, 0.06, 0.06),
        ambient=(0.98, 1, 1.03),
        zenith=(0.68, 0.7, 0.74),
        horizon=(0.78, 0.79, 0.81),
        clouds=0.8,
        visibility=230,
        saturation=0.5,
    ),
    "dusk": Look(
        elevation=(7, 16),
        sunlight=(0.95, 0.56, 0.25),
        ambient=(0.45, 0.4, 0.49),
        zenith=(0.16, 0.19, 0.38),
        horizon=(0.72, 0.46, 0.32),
        visibility=700,
    ),
    "game": Look(
        elevation=(45, 70),
        sunlight=(0.42, 0.42, 0.38),
        ambient=(0.85, 0.85, 0.87),
        zenith=(0.15, 0.45, 1),
        horizon=(0.55, 0.8, 1),
        clouds=0.1,
        visibility=1e4,
        saturation=1.7,
        contrast=0.45,
    ),
}


def draw_look(rng: Random, name: str) -> Look:
    if name != "varied":
        return LOOKS[name]
    sun = rng.uniform(0.55, 1.5) if rng.random() < 0.7 else rng.uniform(0, 0.3)
    ambient = rng.uniform(0.9, 1.2) - 0.42 * sun
    return Look(
        elevation=(15, 70),
        sunlight=shade(hsv(rng, (0.05, 0.16), (0, 0.3), (1, 1)), sun),
        ambient=shade(hsv(rng, (0.55, 0.68) if rng.random() < 0.75 else (0, 1), (0, 0.14), (1, 1)), ambient),
        zenith=hsv(rng, (0.54, 0.64), (0.05, 0.7), (0.75, 1.3)),
        horizon=hsv(rng, (0.5, 0.65), (0, 0.2), (0.8, 1.25)),
        clouds=rng.random(),
        visibility=500 * 12 ** rng.random(),
        saturation=rng.uniform(0.6, 1.2),
        contrast=rng.uniform(0.4, 1.3),
        gamma=rng.uniform(0.85, 1.35),
        hue_noise=0.1 * rng.random() ** 3,
    )


def indoors(rng: Random, look: Look) -> Look:
    """Walls bounce most of the sun's light into the shadows, and lamps warm it."""
    lamps = hsv(rng, (0.02, 0.13), (0, 0.22), (1, 1))
    bounced = tuple(((np.array(look.ambient) + 0.38 * np.array(look.sunlight)) * lamps).tolist())
    return replace(look, elevation=(40, 75), sunlight=shade(look.sunlight, 0.3), ambient=bounced)


def sun_axes(rng: Random, look: Look) -> np.ndarray:
    """Two directions across the sun's rays and the direction to the sun, as the rows of a rotation."""
    azimuth, elevation = rng.uniform(0, math.tau), math.radians(rng.uniform(*look.elevation))
    level = np.array([math.cos(azimuth), math.sin(azimuth), 0])
    towards = level * math.cos(elevation) + [0, 0, math.sin(elevation)]
    across = np.array([-level[1], level[0], 0])
    return np.stack([across, np.cross(towards, across), towards])


def repaint(rng: Random, look: Look, materials: np.ndarray) -> np.ndarray:
    """The table of materials with this look's colours and texture contrast."""
    strays = np.random.default_rng(rng.getrandbits(64)).normal(1, look.hue_noise, (3, materials.shape[1]))
    table = materials.copy()
    for rows in COLOUR, INSET:
        colours = table[rows] * strays
        grey = colours.mean(0)
        table[rows] = np.maximum(grey + (colours - grey) * look.saturation, 0.02)
    table[CONTRASTS] *= look.contrast
    return table
