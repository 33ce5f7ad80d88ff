"""What the nets that find the motion between two frames share."""

import torch
from torch import Tensor, nn

from zoo.core.geometry import invert_rigid, rigid, rotation_of
from zoo.plugins._layers import in_fp32
from zoo.plugins._ranges import require_positive


class PoseHead(nn.Module):
    """Monodepth2's pose decoder. `compare` takes `frames` maps, each through `reduce`, in temporal order."""

    def __init__(self, channels: int, frames: int, width: int, scale: float) -> None:
        super().__init__()
        require_positive(width=width, scale=scale)
        self.scale = scale
        self.reduce = nn.Sequential(nn.Conv2d(channels, width, 1), nn.ReLU())
        self.compare = nn.Sequential(
            nn.Conv2d(frames * width, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.ReLU(),
        )
        self.head = nn.Linear(width, 6)

    def motion(self, pair: Tensor, offsets: Tensor, depth: Tensor | None) -> dict[str, Tensor]:
        turn, shift = (self.scale * in_fp32(self.head, self.compare(pair).float().mean((2, 3)))).chunk(2, 1)
        onward = rigid(rotation_of(turn), shift if depth is None else shift * harmonic_mean(depth))
        return {"motion": torch.where((offsets < 0)[:, None, None], invert_rigid(onward), onward)}


def in_order(own: Tensor, other: Tensor, offsets: Tensor) -> Tensor:
    """Two `[B, C, h, w]` maps stacked along their channels, the earlier frame's first."""
    earlier = (offsets < 0)[:, None, None, None]
    return torch.where(earlier, torch.cat([other, own], 1), torch.cat([own, other], 1))


def harmonic_mean(depth: Tensor) -> Tensor:
    """`[B, 1, H, W]` to `[B, 1]`. The natural unit of a translation, as parallax follows inverse depth."""
    return 1 / (1 / depth).mean((1, 2, 3))[:, None]


def scale_of(depth: Tensor) -> Tensor:
    """`[B, 1]` ones that grow with each picture's overall scale, to give a fitted length that gradient."""
    unit = harmonic_mean(depth)
    return unit / unit.detach()
