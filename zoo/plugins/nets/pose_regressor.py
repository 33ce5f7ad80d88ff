"""Camera motion from the depth encoder's own features."""

from torch import Tensor

import zoo
from zoo.plugins.nets._pairs import PoseHead, in_order


class PoseRegressor(PoseHead):
    """The motion between a frame and its neighbour, from their features (Monodepth2's shared pose head).

    Run it on a stream of neighbours, with `features: encoder` and `reference: parent.encoder`. It sees each
    pair in temporal order. `motion` `[B, 4, 4]` takes points from the reference camera to the neighbour's.

    One camera cannot tell a large scene from a fast camera. Given `depth` (the reference's), translation is
    in units of its harmonic mean, so that one net serves rooms and aerial views alike, and a photometric
    loss cannot change the depth's scale.
    """

    def __init__(self, setup: zoo.Setup, width: int = 256, scale: float = 0.01) -> None:
        super().__init__(setup.channels("features")[-1], 2, width, scale)

    def forward(
        self, features: list[Tensor], reference: list[Tensor], offsets: Tensor, depth: Tensor | None = None
    ) -> dict[str, Tensor]:
        pair = in_order(self.reduce(reference[-1]), self.reduce(features[-1]), offsets)
        return self.motion(pair, offsets, depth)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(PoseRegressor)
