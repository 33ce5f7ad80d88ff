"""The encoder of the consistency paper's U-Net."""

from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

import zoo
from zoo.plugins._layers import Padding
from zoo.plugins._ranges import require_positive
from zoo.plugins._t2net import Chain, initialise, new_slope, unit


class FeaturesAndSlope(zoo.Features):
    slope: Tensor  # [B, 1]: one number, repeated because every output has a batch axis


class T2NetEncoder(nn.Module):
    """The encoder of the consistency paper's U-Net, trained from scratch.

    The network is T2Net's task network (Zheng et al., 2018). `features` holds four maps at strides 2 to 16,
    `width` times 1, 2, 4 and 8 wide; the last is the bottleneck that the consistency loss also compares.
    `slope` is the one PReLU slope of the whole network, for `t2net_decoder` to share.

    The authors' settings are `width: 64` and `padding: reflect`. Zero padding is faster.
    """

    def __init__(self, width: int = 64, padding: Padding = "zeros") -> None:
        super().__init__()
        require_positive(width=width)
        self.slope = new_slope()
        self.stages = nn.ModuleList([unit(3, width, 7, padding)])
        for narrow in (width, 2 * width, 4 * width):
            self.stages.append(Chain([unit(narrow, 2 * narrow), unit(2 * narrow, 2 * narrow)]))
        self.apply(initialise)

    def forward(self, image: Tensor) -> FeaturesAndSlope:
        x, features = 2 * image - 1, []
        for stage in self.stages:
            x = avg_pool2d(stage(x, self.slope), 2, ceil_mode=True)
            features.append(x)
        return {"features": features, "slope": self.slope.repeat(len(image), 1)}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.backbone(T2NetEncoder, "t2net_encoder")
