"""From a world and a camera to a picture or a depth map.

Edges are found at several samples a pixel, and each face in a pixel is shaded once, at the middle of
its samples. Apart from haze, a point has the same colour from every viewpoint.
"""

from typing import NamedTuple

import cv2
import numpy as np

from zoo.core.camera import Camera
from zoo.plugins.datasets._scenes import materials as m
from zoo.plugins.datasets._scenes import texture
from zoo.plugins.datasets._scenes.light import column, room_light, sky, sun_share
from zoo.plugins.datasets._scenes.raster import NOTHING, cross, interpolants, rasterise, transform
from zoo.plugins.datasets._scenes.world import World

SAMPLES = 2  # along each side of a pixel
TEXTURE_BLUR = 1.3  # footprints in pixels: a box of just one lets through detail that shimmers
LENS_BLUR = 0.5  # pixels; hides the steps that so few samples leave on edges
HUE_AXES = column((0.8, -0.4, -0.4)), column((0, 0.5, -0.9))


class Fragments(NamedTuple):
    """The parts of pixels that one face each covers."""

    face: np.ndarray
    pixel: np.ndarray  # counted along the rows
    share: np.ndarray  # of the pixel's area
    position: np.ndarray  # [3, N] of (x, y, 1)

    def where(self, mask: np.ndarray) -> "Fragments":
        chosen = np.flatnonzero(mask)
        return Fragments(*(values.take(chosen, -1) for values in self))


def render_depth(world: World, camera: Camera, pose: np.ndarray) -> np.ndarray:
    corners = transform(_projection(camera, pose), world.mesh.corners)
    with np.errstate(divide="ignore"):
        return 1 / rasterise(corners, camera.height, camera.width)[1]


def render_image(world: World, camera: Camera, pose: np.ndarray) -> np.ndarray:
    fine = camera.resized(camera.width * SAMPLES, camera.height * SAMPLES)
    faces, _ = rasterise(transform(_projection(fine, pose), world.mesh.corners), fine.height, fine.width)
    fragments = _fragments(faces, camera)
    image = np.zeros((3, camera.height * camera.width), np.float32)
    for shader, mask in (_shade_sky, fragments.face == NOTHING), (_shade_faces, fragments.face != NOTHING):
        if mask.any():
            part = fragments.where(mask)
            colours = shader(world, camera, pose, part).clip(1e-3, 1) ** world.look.gamma * part.share
            for channel, values in zip(image, colours, strict=True):
                channel += np.bincount(part.pixel, values, len(channel))
    sharp = cv2.merge(list(image.reshape(3, camera.height, camera.width)))
    return cv2.convertScaleAbs(cv2.GaussianBlur(sharp, (3, 3), LENS_BLUR), alpha=255)


def _projection(camera: Camera, pose: np.ndarray) -> np.ndarray:
    return camera.matrix @ np.linalg.inv(pose)[:3]


def _rays(camera: Camera, pose: np.ndarray, fragments: Fragments) -> np.ndarray:
    """Directions in the world, scaled to one metre of depth."""
    unproject = pose[:3, :3] @ np.linalg.inv(camera.matrix)
    return transform(np.column_stack([unproject, np.zeros(3)]), fragments.position)


def _fragments(faces: np.ndarray, camera: Camera) -> Fragments:
    count = SAMPLES**2
    samples = faces.reshape(camera.height, SAMPLES, -1, SAMPLES).transpose(1, 3, 0, 2).reshape(count, -1)
    firsts = [np.flatnonzero((samples[:i] != samples[i]).all(0)) for i in range(count)]
    face = np.concatenate([row[first] for row, first in zip(samples, firsts, strict=True)])
    pixel = np.concatenate(firsts)
    members = (samples.take(pixel, -1) == face).astype(np.float32)
    offsets = (np.indices((SAMPLES, SAMPLES), np.float32)[::-1].reshape(2, -1) + 0.5) / SAMPLES - 0.5
    hits, row = members.sum(0), pixel // camera.width
    position = np.stack([pixel - row * camera.width, row, np.ones_like(row)], dtype=np.float32)
    position[:2] += np.einsum("is,sn->in", offsets, members) / hits
    return Fragments(face, pixel, hits / count, position)


def _shade_sky(world: World, camera: Camera, pose: np.ndarray, fragments: Fragments) -> np.ndarray:
    return sky(world, _rays(camera, pose, fragments), camera.focal)


def _shade_faces(world: World, camera: Camera, pose: np.ndarray, fragments: Fragments) -> np.ndarray:
    mesh, look, plan = world.mesh, world.look, world.plan
    seen = np.bincount(fragments.face) > 0
    faces, slot = np.flatnonzero(seen), (np.cumsum(seen) - 1).take(fragments.face)
    corners = transform(_projection(camera, pose), mesh.corners.take(faces, -1))
    rows = interpolants(corners, _corner_values(world, faces)).astype(np.float32).take(slot, -1)
    values = np.einsum("vin,in->vn", rows, fragments.position)
    depth = 1 / np.maximum(values[0], 1e-5)
    values *= depth
    coordinates, (sunward, skyward) = values[1:3], values[3:]
    slopes = (rows[1:3, :2] - coordinates[:, None] * rows[0, :2]) * depth
    footprint = np.sqrt(np.square(slopes).sum(1)) * TEXTURE_BLUR

    material = mesh.materials.take(mesh.material[faces], -1).take(slot, -1)
    points = _rays(camera, pose, fragments) * depth + pose[:3, 3:].astype(np.float32)
    sunward = np.maximum(sunward, 0)
    if len(lit := np.flatnonzero((sunward > 0) & (depth < plan.shadow_reach))):
        strength = np.minimum(4 * (1 - depth[lit] / plan.shadow_reach), 1)
        shadow = 1 - sun_share(world, points.take(lit, -1), plan.typical_depth / camera.focal)
        sunward[lit] *= 1 - shadow * strength
    light = column(look.ambient) * skyward + column(look.sunlight) * sunward
    if plan.interior:
        light *= room_light(plan.interior, points)
    light += (1 - light) * material[m.GLOW]
    colour = _albedo(material, coordinates, footprint) * light
    return colour + (column(look.horizon) - colour) * (1 - np.exp(-depth / look.visibility))


def _corner_values(world: World, faces: np.ndarray) -> np.ndarray:
    """`[5, 3, F]` at three corners: one, two texture coordinates, and exposure to the sun and the sky."""
    mesh = world.mesh
    flat = mesh.unbent[:, :3].take(faces, -1)
    across, normal = _face_axes(flat)
    u, v = (flat * across).sum(0), (flat * cross(normal, across)).sum(0)
    material = mesh.materials.take(mesh.material[faces], -1)
    period, width = material[m.PERIOD][0], u[1] - u[0]
    columns = (u - u[0]) / width * np.maximum(np.round(width / period), 1)
    u = np.where(material[m.FITTED], (columns + np.round(u[0])) * period, u)

    _, normal = _face_axes(mesh.corners[:, :3].take(faces, -1))
    normals = _unit(normal + mesh.bulge[:, :3].take(faces, -1))
    sun = world.sun_axes[2]
    sunward = np.einsum("i,icf->cf", sun, normals)
    # The sky is brighter on the sun's side, which tells faces apart even in shade.
    return np.stack([np.ones_like(u), u, v, sunward, 0.84 + 0.13 * normals[2] + 0.09 * sunward])


def _face_axes(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    across = _unit(corners[:, 1:2] - corners[:, :1])
    return across, _unit(cross(across, corners[:, 2:3] - corners[:, :1]))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.square(vectors).sum(0) + 1e-18)


def _albedo(material: np.ndarray, coordinates: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    grain, patches, motley, glints = material[m.CONTRASTS]
    colour, texel, period = material[m.COLOUR], material[m.TEXEL], material[m.PERIOD]
    layers = texture.noise(coordinates / texel, footprint / texel)
    inset = texture.grid(coordinates / period, footprint / period, material[m.COVER])
    colour = colour + (material[m.INSET] + glints * layers[2] - colour) * inset
    hue = HUE_AXES[0] * layers[2] + HUE_AXES[1] * layers[3]
    return colour * (1 + grain * layers[0] + patches * layers[1] + motley * hue)
