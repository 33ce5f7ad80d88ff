"""The usable samples of one data set, with whatever a stream needs of them, ready to be gathered."""

import statistics
from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from zoo.core.camera import Camera
from zoo.core.data.cache import Cached, cached
from zoo.core.data.camera_file import WAYS_TO_GIVE
from zoo.core.data.located import Frame, Located
from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError

MEAN_MAP_SAMPLES = 1024


class Store:
    """Samples that lack a needed label or neighbour are left out. Labels are read only if asked for.

    Building one checks all that can be checked without decoding; `open` then fills the cache.
    """

    pictures: Cached
    labels: Cached | None = None
    depth_factors: np.ndarray | None = None  # by clip; see `see_through`

    def __init__(
        self, data: Located, fields: Collection[str], offsets: Sequence[int], max_depth: float | None = None
    ) -> None:
        self.data, self.fields, self.offsets, self.max_depth = data, fields, offsets, max_depth
        self.with_labels = "depth" in fields or "valid" in fields
        self.samples = list(data.samples())
        if self.with_labels:
            self._keep(data.labelled().__contains__, "has a depth label")
        if offsets:
            existing = data.in_sequence()
            wanted = f"has neighbouring frames at offsets {list(offsets)}. This method needs video"
            self._keep(lambda s: existing.issuperset(self.clip(s)), wanted)
        self.cameras = [data.camera(clip) for clip in data.clips]
        for index, frame in dict(self.samples).items():
            name = data.clips[index].name(frame)
            if "intrinsics" in fields and self.cameras[index] is None:
                options = [f"`{key}`" for key in ("fov", "camera") if key in data.spec.use.component.options]
                raise ZooError(
                    f"{data.name}: the recipe needs intrinsics, and {name} has none. "
                    f"Put a camera.yaml in its folder or above. {WAYS_TO_GIVE}"
                    + (f" Or set {' or '.join(options)} in the data set's entry." if options else "")
                )
        if "motion" in fields:
            self._keep(
                lambda s: all(data.clips[i].pose(frame) is not None for i, frame in self.clip(s)),
                "has the camera poses that the recipe needs",
            )

    def __len__(self) -> int:
        return len(self.samples)

    def clip(self, sample: Frame, offsets: Sequence[int] | None = None) -> list[Frame]:
        index, frame = sample
        stride = self.data.clips[index].stride
        return [(index, frame + k * stride) for k in (0, *(self.offsets if offsets is None else offsets))]

    def open(self, plugins: Plugins, also: Collection[Frame] = ()) -> None:
        frames = sorted({*also, *(frame for sample in self.samples for frame in self.clip(sample))})
        self.pictures = cached(self.data, frames, labels=False, on_progress=plugins.progress)
        unreadable = self.pictures.unreadable
        if self.with_labels:
            self.labels = cached(
                self.data, sorted(set(self.samples)), labels=True, on_progress=plugins.progress
            )
            unreadable = unreadable + self.labels.unreadable
        before = len(self)
        self._keep(self._is_readable, f"is readable: {'; '.join(unreadable[:3])}")
        if unreadable:
            more = f"; and {len(unreadable) - 10} more" if len(unreadable) > 10 else ""
            plugins.notice(
                f"{self.data.name}: dropped {before - len(self)} samples: {'; '.join(unreadable[:10])}{more}"
            )
        if self.labels and not self.labels.farthest:
            raise ZooError(f"{self.data.name}: its depth labels hold no valid pixel.")
        self._rows = np.array([[self.pictures.rows[frame] for frame in self.clip(s)] for s in self.samples])

    def see_through(self, camera: Camera) -> None:
        """Give labels and distances as a model of this camera must predict them: see `Predictor`."""
        factors = np.array([camera.focal / own.focal if own else 1 for own in self.cameras], np.float32)
        self.depth_factors = factors if (factors != 1).any() else None

    def gather(self, chosen: np.ndarray, *, pinned: bool = False) -> dict[str, Tensor]:
        """The chosen samples in the form that a step takes."""
        samples = [self.samples[index] for index in chosen]
        loaded = {"frames": _take(self.pictures.array, self._rows[chosen].T, torch.uint8, pinned)}
        if self.labels:
            rows = np.array([self.labels.rows[sample] for sample in samples])
            loaded["depth"] = _take(self.labels.array, rows, torch.float16, pinned)
            loaded["far"] = torch.tensor(self.max_depth or self.labels.farthest)
        if "intrinsics" in self.fields:
            cameras = [self.cameras[index] for index, _ in samples]
            loaded["intrinsics"] = torch.from_numpy(np.stack([camera.matrix for camera in cameras if camera]))
        if "motion" in self.fields:
            poses = np.array([[self.data.clips[i].pose(frame) for i, frame in self.clip(s)] for s in samples])
            motion = np.linalg.inv(poses) @ poses[:, :1]
            loaded["motion"] = torch.from_numpy(motion.swapaxes(0, 1).astype(np.float32, order="C"))
        if self.depth_factors is not None:
            loaded["depth_factor"] = torch.from_numpy(self.depth_factors[[index for index, _ in samples]])
            if "motion" in loaded:
                loaded["motion"][..., :3, 3] *= loaded["depth_factor"][:, None]
        return {name: value.pin_memory() if pinned else value for name, value in loaded.items()}

    def spread(self, count: int) -> np.ndarray:
        """Up to `count` samples, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)

    def typical_camera(self) -> Camera | None:
        """The camera with the samples' median focal length, if all of them have one."""
        cameras = [camera for index, _ in self.samples if (camera := self.cameras[index])]
        if len(cameras) < len(self):
            return None
        focal = statistics.median_low(camera.focal for camera in cameras)
        return next(camera for camera in cameras if camera.focal == focal)

    def mean_depth(self, limit: float) -> Tensor:
        """The `[H, W]` mean of the labels below `limit`: what a model that ignores its input could say."""
        assert self.labels
        total, count = torch.zeros(2, *self.data.size, dtype=torch.float64)
        for index in self.spread(MEAN_MAP_SAMPLES):
            depth = torch.from_numpy(
                self.labels.array[self.labels.rows[self.samples[index]]].astype(np.float32)
            )
            known = (depth > 0) & (depth < limit)
            total, count = total + depth.where(known, 0), count + known
        overall = total.sum() / count.sum() if count.any() else torch.tensor(1.0)
        return (total / count).where(count > 0, overall).float()

    def _is_readable(self, sample: Frame) -> bool:
        has_label = self.labels is None or sample in self.labels.rows
        return has_label and all(frame in self.pictures.rows for frame in self.clip(sample))

    def _keep(self, is_usable: Callable[[Frame], bool], requirement: str) -> None:
        count = len(self)
        self.samples = [sample for sample in self.samples if is_usable(sample)]
        if not self.samples:
            raise ZooError(f"{self.data.name}: none of its {count} samples {requirement}.")


def _take(array: np.ndarray, rows: np.ndarray, dtype: torch.dtype, pinned: bool) -> Tensor:
    taken = torch.empty((*rows.shape, *array.shape[1:]), dtype=dtype, pin_memory=pinned)
    np.take(array, rows, axis=0, out=taken.numpy(), mode="clip")  # the default mode copies twice
    return taken
