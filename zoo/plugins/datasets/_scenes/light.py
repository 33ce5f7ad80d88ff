"""Shadows, the light in a room, and the sky. Points are `[3, N]` in the world."""

import numpy as np

from zoo.plugins.datasets._scenes.materials import Colour
from zoo.plugins.datasets._scenes.raster import rasterise, transform
from zoo.plugins.datasets._scenes.texture import noise
from zoo.plugins.datasets._scenes.world import Interior, World

SUN_DISTANCE = 1e4  # keeps heights along the sun's rays positive, as the z-buffer needs
LARGEST_SHADOW_MAP = 2048


def column(values: Colour) -> np.ndarray:
    return np.array(values, np.float32)[:, None]


def sun_share(world: World, points: np.ndarray, texel: float) -> np.ndarray:
    """How much of the sun each point sees, from a shadow map that just covers the points."""
    to_map = np.column_stack([world.sun_axes / [[texel], [texel], [1]], [0, 0, SUN_DISTANCE]])
    x, y, level = transform(to_map, points)
    # The map moves by whole texels, so that shadows stay where they are from frame to frame.
    left, top = np.floor(x.min()), np.floor(y.min())
    x, y = np.minimum(x - left, LARGEST_SHADOW_MAP), np.minimum(y - top, LARGEST_SHADOW_MAP)
    width, height = int(x.max()) + 2, int(y.max()) + 2
    to_map[:2, 3] = -left, -top

    # Seen this way round only the faces turned from the sun are drawn, so no lit face shades itself.
    corners = transform(to_map, world.mesh.corners.take(world.mesh.casters, -1))
    levels = corners[2].copy()
    corners[2] = 1
    blockers = rasterise(corners, height, width, levels)[1].ravel()

    whole_x, whole_y = np.floor(x), np.floor(y)
    index, level = whole_y.astype(np.intp) * width + whole_x.astype(np.intp), level + texel
    a, b, c, d = (
        (blockers[step:].take(index) < level).astype(np.float32) for step in (0, 1, width, width + 1)
    )
    upper, lower = a + (b - a) * (x - whole_x), c + (d - c) * (x - whole_x)
    return upper + (lower - upper) * (y - whole_y)


def room_light(room: Interior, points: np.ndarray) -> np.ndarray:
    """Brightness that falls away from the lamp and into the room's corners."""
    from_lamp = np.square(points - column(room.lamp)).sum(0)
    from_walls = np.abs(np.minimum(points, column(room.size) - points))
    openness = (1 - 0.03 / (0.17 + from_walls)).prod(0)
    return openness * (0.95 + 0.75 / (1 + from_lamp / 3))


def sky(world: World, rays: np.ndarray, focal: float) -> np.ndarray:
    """The colour along each ray, with clouds on a dome at infinity."""
    look = world.look
    rays = rays / np.sqrt(np.square(rays).sum(0))
    rise = np.maximum(rays[2], 0)
    horizon, distance = column(look.horizon), 1 / (rise + 0.15)
    clear = horizon + (column(look.zenith) - horizon) * rise * distance
    scale = 40 * distance
    footprint = np.stack([scale, scale]) * (1 + distance) / focal
    density = noise(rays[:2] * scale + world.cloud_offset, footprint + 2)[0]
    cover = (0.8 * density + 3 * look.clouds - 1.4).clip(0, 1) * np.minimum(rise * 12, 1)
    return clear + (horizon * 0.6 + 0.48 * max(look.horizon) - 0.05 * density - clear) * cover
