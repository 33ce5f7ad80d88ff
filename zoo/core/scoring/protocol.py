"""Which pixels a score counts."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Protocol:
    """Labels outside the range or the crop are dropped, and predictions are clamped to the range."""

    min_depth: float = 1e-3
    max_depth: float = math.inf
    # Top, bottom, left and right as fractions of the label's size; truncated to pixels, ends excluded.
    crop: tuple[float, float, float, float] = (0.0, 1.0, 0.0, 1.0)

    def counts(self, truth: Tensor) -> Tensor:
        """The mask of scored pixels for an `[H, W]` label."""
        height, width = truth.shape
        # The margin keeps a crop that was defined in pixels, such as 45 / 480, from rounding down.
        sides = (height, height, width, width)
        top, bottom, left, right = (int(f * side + 1e-9) for f, side in zip(self.crop, sides, strict=True))
        inside = torch.zeros_like(truth, dtype=torch.bool)
        inside[top:bottom, left:right] = True
        return inside & (truth > self.min_depth) & (truth < self.max_depth)

    def clamp(self, depth: Tensor) -> Tensor:
        return depth.clamp(self.min_depth, self.max_depth)
