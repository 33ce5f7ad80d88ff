"""Camera motion from a network of its own."""

from pathlib import Path

from torch import Tensor

import zoo
from zoo.plugins.backbones.timm import Timm
from zoo.plugins.nets._pairs import PoseHead, in_order


class PoseNet(PoseHead):
    """Monodepth2's separate pose net: a second backbone that sees two frames stacked (Godard et al., 2019).

    Run it on a stream of neighbours, with `reference: parent.image`. `model`, `pretrained` and `weights`
    are those of `timm`; the first filter is repeated for the second frame, and halved. `motion` and `depth`
    are as for `pose_regressor`.
    """

    def __init__(
        self,
        setup: zoo.Setup,
        model: str = "resnet18.tv_in1k",
        pretrained: bool = True,
        weights: Path | None = None,
        width: int = 256,
        scale: float = 0.01,
    ) -> None:
        encoder = _TwoFrames(setup, model, pretrained, weights)
        super().__init__(encoder.body.feature_info.channels()[-1], 1, width, scale)
        self.encoder = encoder

    def forward(
        self, image: Tensor, reference: Tensor, offsets: Tensor, depth: Tensor | None = None
    ) -> dict[str, Tensor]:
        pair = in_order(reference, image, offsets)
        return self.motion(self.reduce(self.encoder(pair)["features"][-1]), offsets, depth)

    def load_pretrained(self) -> None:
        self.encoder.load_pretrained()


class _TwoFrames(Timm):
    frames = 2


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(PoseNet)
