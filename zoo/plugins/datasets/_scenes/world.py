"""What a kind of scene provides, and the lit world that is built from it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from random import Random
from typing import ClassVar

import numpy as np

from zoo.plugins.datasets._scenes.looks import Look, draw_look, indoors, repaint, sun_axes
from zoo.plugins.datasets._scenes.mesh import Mesh, Triple


@dataclass(frozen=True)
class Brief:
    """Everything that one clip's world depends on."""

    seed: str
    kind: str
    look: str
    layout: str
    frames: int
    camera_height: float | None
    fov: float  # horizontal, in degrees: what the camera cannot see is not built
    pitch: tuple[float, float] | None = None  # the least and most degrees that the camera tips down


@dataclass(frozen=True)
class Interior:
    size: Triple  # the room spans from the origin to here
    lamp: Triple


class Plan(ABC):
    """A place and a path through it. Making one is cheap, because poses are asked for without pictures."""

    typical_depth: ClassVar[float]  # shadows are as sharp as a pixel at this distance
    shadow_reach: ClassVar[float]  # and fade out before this one
    interior: Interior | None = None

    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.rng = Random(brief.seed)

    @abstractmethod
    def pose(self, frame: int) -> np.ndarray:
        """`[4, 4]` camera-to-world."""

    @abstractmethod
    def build(self) -> Mesh:
        """Draws from `rng`, so each plan is built once."""


@dataclass(frozen=True)
class World:
    plan: Plan
    mesh: Mesh
    look: Look
    sun_axes: np.ndarray
    cloud_offset: float


def build_world(plan: Plan) -> World:
    mesh, rng = plan.build(), plan.rng
    look = draw_look(rng, plan.brief.look)
    if plan.interior:
        look = indoors(rng, look)
    mesh = replace(mesh, materials=repaint(rng, look, mesh.materials))
    return World(plan, mesh, look, sun_axes(rng, look), rng.uniform(0, 1000))


class Sway:
    """A smooth, bounded wander, whose period is drawn from a range."""

    def __init__(self, rng: Random, amplitude: float, periods: tuple[float, float]) -> None:
        self.amplitude = amplitude
        self.rate, self.phase = math.tau / rng.uniform(*periods), rng.uniform(0, math.tau)

    def __call__(self, time: float) -> float:
        return self.amplitude * math.sin(self.rate * time + self.phase)


def camera_pose(position: Triple, yaw: float, pitch: float, roll: float) -> np.ndarray:
    """With no angles the camera looks along y. Yaw turns it left and pitch tips it down, in radians."""
    level = np.array([-math.sin(yaw), math.cos(yaw), 0])
    right, up = np.array([level[1], -level[0], 0]), np.array([0, 0, 1])
    forward = level * math.cos(pitch) - up * math.sin(pitch)
    down = -up * math.cos(pitch) - level * math.sin(pitch)
    cos, sin = math.cos(roll), math.sin(roll)
    pose = np.eye(4)
    pose[:3] = np.column_stack([cos * right + sin * down, cos * down - sin * right, forward, position])
    return pose
