"""Procedural streets, rooms and aerial views, with exact depth and camera motion. See docs/scenes.md."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import zoo
from zoo.plugins._ranges import LEAST_PITCH, MOST_PITCH

# Like KITTI's, NYUv2's and UAVid's.
CAMERAS = {
    "street": zoo.Camera(1242, 375, 721.5, 721.5, 609.6, 172.9),
    "rooms": zoo.Camera(640, 480, 518.9, 519.5, 325.6, 253.7),
    "aerial": zoo.Camera(3840, 2160, 2457.6, 2457.6, 1919.5, 1079.5),
}
CAMERA_HEIGHTS = {"street": (0.2, 4.0), "rooms": (0.1, 3.0), "aerial": (20.0, 150.0)}
STAND_IN_FRAMES, HELD_OUT_FRAMES = 600, 60


@dataclass(eq=False)
class Scenes(zoo.Dataset):
    """Built-in procedural streets, rooms or aerial views: exact depth and poses, with nothing to download.

    `look` sets light and colour; `varied` draws them anew for each clip and is the best source for real
    targets. Each split, look and seed has worlds of its own. Frames are seen through `camera`, or a
    horizontal `fov` in degrees, from `camera_height` metres above the ground. In streets and rooms, `pitch`
    gives the least and most degrees that the camera tips down.
    """

    kind: Literal["street", "rooms", "aerial"] = "street"
    look: Literal["varied", "day", "overcast", "dusk", "game"] = "varied"
    layout: Literal["mixed", "city", "suburb"] = "mixed"
    split: Literal["train", "test"] = "train"
    seed: int = 0
    clips: int = 500
    frames: int = 1
    camera: zoo.Camera | list[zoo.Camera] | None = None
    fov: float | None = None
    camera_height: float | None = None
    pitch: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.clips < 1 or self.frames < 1:
            raise zoo.ZooError(f"clips and frames must be at least 1, not {self.clips} and {self.frames}")
        if self.kind == "rooms" and self.layout != "mixed":
            raise zoo.ZooError(f'the layout "{self.layout}" is for streets and aerial views, not rooms')
        if self.camera and self.fov is not None:
            raise zoo.ZooError("give either camera or fov, not both")
        if not all(min(c.width, c.height, c.fx, c.fy) > 0 for c in self._cameras()):
            raise zoo.ZooError("the camera's width, height, fx and fy must be positive")
        self._camera_at(1, 1)  # checks the field of view
        if self.pitch and not (
            self.kind != "aerial" and LEAST_PITCH <= self.pitch[0] <= self.pitch[1] <= MOST_PITCH
        ):
            raise zoo.ZooError(
                "pitch is for streets and rooms: the least and the most degrees down, "
                f"from {LEAST_PITCH} to {MOST_PITCH}"
            )
        low, high = CAMERA_HEIGHTS[self.kind]
        if self.camera_height is not None and not low <= self.camera_height <= high:
            raise zoo.ZooError(
                f"camera_height must be {low:g} to {high:g} m for {self.kind}, not {self.camera_height:g}"
            )

    def find(self, context: zoo.DataContext) -> zoo.Found:
        from zoo.plugins.datasets._scenes.clip import SceneClip
        from zoo.plugins.datasets._scenes.world import Brief

        clips = []
        for index in range(self.clips):
            camera = self._camera_at(*context.size, index)
            title = f"{self.kind}_{self.look}_{index:05d}"
            seed = f"{title} {self.layout} {self.split} {self.seed}"
            brief = Brief(
                seed,
                self.kind,
                self.look,
                self.layout,
                self.frames,
                self.camera_height,
                camera.fov,
                self.pitch,
            )
            clips.append(SceneClip(title, brief, camera))
        return zoo.Found(clips, from_the_air=self.kind == "aerial")

    def stand_in(self, held_out: bool) -> dict[str, Any]:
        budget = HELD_OUT_FRAMES if held_out else STAND_IN_FRAMES
        frames = min(self.frames, budget // 10)  # ten worlds or more, however long the clips were
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return {"use": "scenes", **options, "clips": min(self.clips, budget // frames), "frames": frames}

    def _camera_at(self, height: int, width: int, clip: int = 0) -> zoo.Camera:
        if self.fov is not None:
            return zoo.Camera.from_fov(self.fov, width, height)
        cameras = self._cameras()
        return cameras[clip % len(cameras)].resized(width, height)

    def _cameras(self) -> list[zoo.Camera]:
        """Clips take them in turn."""
        cameras = self.camera or CAMERAS[self.kind]
        return cameras if isinstance(cameras, list) else [cameras]


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.dataset(Scenes)
