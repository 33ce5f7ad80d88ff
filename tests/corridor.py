"""Footage with known geometry: a textured corridor, seen along any path."""

from functools import cache

import cv2
import numpy as np

import zoo
from tests.trees import save, stored

CAMERA = zoo.Camera.from_fov(70, 160, 96)
HALF_SIDES = np.array([2.0, 1.5, 12.0])


def pose(forward=0.0, yaw=0.0, side=0.0, pitch=0.0):
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(np.radians([-pitch, yaw, 0.0]))[0]
    matrix[:3, 3] = side, 0, forward
    return matrix


def walk(frames, step=0.2):
    return [pose(step * (frame - frames / 2)) for frame in range(frames)]


@cache
def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    return cv2.resize(coarse, (512, 512), interpolation=cv2.INTER_CUBIC)


def view(place, seed=0, camera=CAMERA, distortion=(0, 0, 0, 0)):
    """The picture and its depth."""
    pixels = np.dstack(np.indices((camera.height, camera.width), dtype=np.float32)[::-1])
    flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), camera.matrix, np.float32(distortion))
    rays = np.dstack([flat.reshape(pixels.shape), np.ones(pixels.shape[:2])]) @ place[:3, :3].T + 1e-9
    depth = ((np.sign(rays) * HALF_SIDES - place[:3, 3]) / rays).min(2)
    points = place[:3, 3] + rays * depth[..., None]
    places = np.float32(points @ [[20, 3], [4, 20], [9, 8]] % 512)
    picture = cv2.remap(texture(seed), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return picture, np.float32(depth)


def write(folder, places, seeds=None, camera=CAMERA, distortion=(0, 0, 0, 0), depth=False, poses=False):
    lines = [f"{key}: {value}" for key, value in vars(camera).items()]
    save(folder / "camera.yaml", "\n".join([*lines, f"distortion: {[*distortion, 0]}", "depth_scale: 1000"]))
    for frame, (place, seed) in enumerate(zip(places, seeds or [0] * len(places), strict=True)):
        picture, metres = view(place, seed, camera, distortion)
        save(folder / f"images/{frame}.bmp", picture)
        if depth:
            save(folder / f"depth/{frame}.png", stored(metres, 1000), compress_level=0)
    if poses:
        save(folder / "poses.txt", "".join(" ".join(map(str, place[:3].flat)) + "\n" for place in places))
    return folder
