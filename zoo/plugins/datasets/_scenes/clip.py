"""A clip that is rendered when its frames are asked for."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from zoo.core.camera import Camera
from zoo.core.data.dataset import Clip
from zoo.plugins.datasets._scenes.aerial import Aerial
from zoo.plugins.datasets._scenes.render import render_depth, render_image
from zoo.plugins.datasets._scenes.room import Room
from zoo.plugins.datasets._scenes.street import Street
from zoo.plugins.datasets._scenes.world import Brief, Plan, World, build_world

PLANS: dict[str, type[Plan]] = {"street": Street, "rooms": Room, "aerial": Aerial}
KEPT = 16  # enough for each thread to keep its clip from one call to the next


@lru_cache(KEPT)
def _plan(brief: Brief) -> Plan:
    return PLANS[brief.kind](brief)


@lru_cache(KEPT)
def _world(brief: Brief) -> World:
    return build_world(PLANS[brief.kind](brief))  # a plan of its own, since building uses up its draws


class SceneClip(Clip):
    camera: Camera
    computed = True

    def __init__(self, title: str, brief: Brief, camera: Camera) -> None:
        self.title, self.brief, self.camera = title, brief, camera
        self.frames = self.samples = self.labelled = range(brief.frames)

    def images(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        world = _world(self.brief)
        return (render_image(world, self.camera, self.pose(frame)) for frame in frames)

    def depth(self, frame: int) -> np.ndarray:
        return render_depth(_world(self.brief), self.camera, self.pose(frame))

    def pose(self, frame: int) -> np.ndarray:
        return _plan(self.brief).pose(frame)

    def name(self, frame: int) -> str:
        return f"{self.title}/{frame:06d}"
