"""How far each frame lies from earlier ones, from corners followed through the sequence.

A turn of the camera moves the picture and shows nothing of depth. So parallax is what remains of the corners'
motion after the rotation that explains it best. Each pair is measured directly, not summed over the frames
between, so that the tremble of a hovering camera does not add up to travel.
"""

import math
from dataclasses import astuple
from typing import BinaryIO

import cv2
import numpy as np

from zoo.core.camera import Camera
from zoo.core.data.cache import OnProgress
from zoo.plugins.datasets._footage.reel import Reel, digest, remembered

FORMAT = 1
LAGS = np.array([1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64])
PIXELS = 32_000  # the size at which corners are followed and distances stated: about 100x320 or 155x207
CORNERS = 150
FEWEST_CORNERS = 12
SURVIVING = 0.3  # with a smaller share of its corners found again, a frame starts a new shot
ROUND_TRIP = 0.5  # pixels by which a corner may miss its start when it is followed there and back
# Above the median, as most corners of a street are far away; not so high that passing traffic decides.
PARALLAX_QUANTILE = 0.7
_FLOW = {"winSize": (11, 11), "maxLevel": 3, "criteria": (3, 15, 0.02)}


def measure(reel: Reel, on_progress: OnProgress) -> np.ndarray:
    """`[frames, LAGS, 2]`: parallax and whole shift in pixels to the frame each lag earlier, or NaN."""

    def write(stream: BinaryIO) -> None:
        table = np.empty((len(reel.frames), len(LAGS), 2), dtype=np.float16)
        tracker = Tracker(reel.camera)
        for row, frame in enumerate(reel.frames):
            table[row] = tracker.add(reel.picture(frame), follows=reel.frames[row - 1] == frame - 1)
            on_progress(f"Following motion in {reel.title}", row + 1, len(table))
        np.save(stream, table)

    key = digest(FORMAT, reel.key, astuple(reel.camera), reel.clip.lens and reel.clip.lens.distortion)
    return np.load(remembered(f"{key}.npy", write)).astype(np.float32)


class Tracker:
    def __init__(self, camera: Camera) -> None:
        scale = math.sqrt(PIXELS / (camera.width * camera.height))
        self.camera = camera.resized(round(camera.width * scale), round(camera.height * scale))
        self.points = np.full((CORNERS, 2), np.nan, dtype=np.float32)  # NaN in a free slot
        self.rays = np.full((LAGS[-1] + 1, CORNERS, 3), np.nan)  # by age, the newest first
        self.grey: np.ndarray | None = None

    def add(self, picture: np.ndarray, follows: bool) -> np.ndarray:
        size = self.camera.width, self.camera.height
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        # Optical flow assumes constant brightness, which automatic exposure breaks.
        mean, spread = (value.item() for value in cv2.meanStdDev(grey))
        gain = 50 / max(spread, 10)
        grey = cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean)
        if not (follows and self._follow(grey)):
            self.points[:] = np.nan
        self.rays[1:] = self.rays[:-1]
        self.rays[:, np.isnan(self.points[:, 0])] = np.nan
        self._replenish(grey)
        camera, self.grey = self.camera, grey
        rays = np.c_[(self.points - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(CORNERS)]
        self.rays[0] = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        return self._distances()

    def _follow(self, grey: np.ndarray) -> bool:
        (slots,) = np.nonzero(~np.isnan(self.points[:, 0]))
        if len(slots) < FEWEST_CORNERS:
            return False
        start, flow = self.points[slots], cv2.calcOpticalFlowPyrLK
        end, found, _ = flow(self.grey, grey, start, None, **_FLOW)  # type: ignore[call-overload]
        back, returned, _ = flow(grey, self.grey, end, None, **_FLOW)  # type: ignore[call-overload]
        kept = (found & returned).ravel().astype(bool) & (np.linalg.norm(back - start, axis=1) < ROUND_TRIP)
        kept &= ((end > 2) & (end < np.array(grey.shape[::-1]) - 3)).all(1)
        self.points[slots] = np.where(kept[:, None], end, np.nan)
        return kept.sum() >= max(FEWEST_CORNERS, SURVIVING * len(slots))

    def _replenish(self, grey: np.ndarray) -> None:
        free = np.isnan(self.points[:, 0])
        if free.sum() < CORNERS // 10:
            return
        taken = np.zeros_like(grey)
        x, y = self.points[~free].round().astype(int).T
        taken[y, x] = 1
        open_ground = 1 - cv2.dilate(taken, np.ones((13, 13), np.uint8))
        corners = cv2.goodFeaturesToTrack(grey, int(free.sum()), 0.02, 7, mask=open_ground, blockSize=5)
        if corners is not None:
            self.points[np.flatnonzero(free)[: len(corners)]] = corners.reshape(-1, 2)

    def _distances(self) -> np.ndarray:
        distances = np.full((len(LAGS), 2), np.nan)
        shared = ~np.isnan(self.rays[LAGS, :, 0])
        if not (enough := shared.sum(1) >= FEWEST_CORNERS).any():
            return distances
        now, then, shared = (
            np.nan_to_num(self.rays[0]),
            np.nan_to_num(self.rays[LAGS[enough]]),
            shared[enough],
        )
        weights = shared.astype(float)
        for _ in range(4):  # Kabsch's rotation, reweighted towards the least absolute error
            left, _, right = np.linalg.svd((then * weights[..., None]).swapaxes(1, 2) @ now)
            left[..., 2] *= np.linalg.det(left @ right)[:, None]
            remaining = np.linalg.norm(then @ (left @ right) - now, axis=2) * self.camera.focal
            weights = shared / np.maximum(remaining, 0.1)
        shift = np.linalg.norm(then - now, axis=2) * self.camera.focal
        distances[enough] = np.c_[
            _quantile(remaining, shared, PARALLAX_QUANTILE), _quantile(shift, shared, 0.5)
        ]
        return distances


def _quantile(values: np.ndarray, counted: np.ndarray, share: float) -> np.ndarray:
    ordered = np.sort(np.where(counted, values, np.inf), axis=1)
    return ordered[np.arange(len(values)), (share * (counted.sum(1) - 1)).astype(int)]
