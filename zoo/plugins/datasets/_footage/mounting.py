"""How a vehicle's camera is tipped, from the direction of travel, which lies on the road's horizon."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from zoo.plugins.datasets._footage.survey import Take
from zoo.plugins.datasets._footage.tracking import FEWEST_CORNERS, Tracker

FEWEST_PAIRS, MOST_FRAMES = 5, 300
OFF_ITS_LINE = 0.3  # pixels by which a corner may miss its epipolar line
LEAST_AHEAD = 0.8  # the cosine of the travel's angle to the optical axis: looking sideways hides the pitch
# Median deviations in degrees. Streets give about 0.4. A view of one wall gives over 1, and a pitch that
# is off by a few degrees. Beyond the second, the camera is not fixed to anything.
STEADY, MOST_SPREAD = 0.75, 5.0
DOUBT = 5.0  # degrees either way, for a pitch that is rough or unknown


def pitch_of(take: Take) -> tuple[float, float] | None:
    """The least and most degrees down, if the footage shows them. The camera may look ahead or behind."""
    pairs = [pair for chain in take.chains for pair in pairwise(chain)]
    pairs = pairs[:: sum(last - first + 1 for first, last in pairs) // MOST_FRAMES + 1]
    found = [travel for first, last in pairs if (travel := _travel(take, range(first, last + 1))) is not None]
    pitches = np.degrees([-np.arctan(down / ahead) for _, down, ahead in found if abs(ahead) > LEAST_AHEAD])
    if len(pitches) < max(FEWEST_PAIRS, len(pairs) / 2):
        return None
    usual = float(np.median(pitches))
    spread = np.median(np.abs(pitches - usual))
    doubt = 0 if spread <= STEADY else DOUBT
    return (round(usual - doubt, 1), round(usual + doubt, 1)) if spread <= MOST_SPREAD else None


def _travel(take: Take, frames: Sequence[int]) -> np.ndarray | None:
    """A unit vector, of either sign. Traffic in other lanes moves along it too, and so does no harm."""
    tracker = Tracker(take.reel.camera)
    for frame in frames:
        tracker.add(take.reel.picture(frame), follows=frame != frames[0])
    rays = tracker.rays[[len(frames) - 1, 0]]
    rays = rays[:, ~np.isnan(rays[0, :, 0])]
    if rays.shape[1] < FEWEST_CORNERS:
        return None
    then, now = rays[..., :2] / rays[..., 2:]
    tolerance = OFF_ITS_LINE / tracker.camera.focal
    essential, _ = cv2.findEssentialMat(then, now, np.eye(3), cv2.USAC_ACCURATE, threshold=tolerance)
    return None if essential is None else cv2.decomposeEssentialMat(essential[:3])[2].ravel()
