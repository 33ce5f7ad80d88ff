"""Camera motion from the depth encoder's own features."""

import torch
from torch import Tensor, nn

import zoo
from zoo.core.geometry import invert_rigid, rigid, rotation_of
from zoo.plugins._layers import in_fp32
from zoo.plugins._ranges import require_positive


class PoseRegressor(nn.Module):
    """The motion between a frame and its neighbour, from their features (Monodepth2's shared pose head).

    Run it on a stream of neighbours, with `features: encoder` and `reference: parent.encoder`. It sees each
    pair in temporal order. `motion` `[B, 4, 4]` takes points from the reference camera to the neighbour's.

    One camera cannot tell a large scene from a fast camera. Given `depth` (the reference's), translation is
    in units of its harmonic mean, so that one net serves rooms and aerial views alike, and a photometric
    loss cannot change the depth's scale.
    """

    def __init__(self, setup: zoo.Setup, width: int = 256, scale: float = 0.01) -> None:
        super().__init__()
        require_positive(width=width, scale=scale)
        self.scale = scale
        self.reduce = nn.Sequential(nn.Conv2d(setup.channels("features")[-1], width, 1), nn.ReLU())
        self.compare = nn.Sequential(
            nn.Conv2d(2 * width, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.ReLU(),
        )
        self.head = nn.Linear(width, 6)

    def forward(
        self, features: list[Tensor], reference: list[Tensor], offsets: Tensor, depth: Tensor | None = None
    ) -> dict[str, Tensor]:
        own, other = self.reduce(reference[-1]), self.reduce(features[-1])
        earlier = (offsets < 0)[:, None, None]
        pair = torch.where(earlier[..., None], torch.cat([other, own], 1), torch.cat([own, other], 1))
        turn, shift = (self.scale * in_fp32(self.head, self.compare(pair).float().mean((2, 3)))).chunk(2, 1)
        if depth is not None:
            shift = shift / (1 / depth).mean((1, 2, 3))[:, None]
        onward = rigid(rotation_of(turn), shift)
        return {"motion": torch.where(earlier, invert_rigid(onward), onward)}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(PoseRegressor)
