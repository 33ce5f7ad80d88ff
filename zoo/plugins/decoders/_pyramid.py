"""One regular feature pyramid from any backbone, so that no decoder has to know which it is given."""

from itertools import accumulate, pairwise

from torch import Tensor, nn

import zoo
from zoo.plugins._layers import Size, at_stride, resize

STRIDES = (4, 8, 16, 32)
SPREAD_WIDTHS = (48, 96, 192, 384)


class Pyramid(nn.Module):
    """Maps at strides 4, 8, 16 and 32, and at stride 2 if the backbone has one, keyed by stride.

    A missing level is resampled from the nearest one. A plain ViT's maps, which share one size, are spread
    over the levels, the earliest finest, and narrowed first so that the fine levels stay cheap.

    Sides are the image's divided by the stride and rounded up. With `nested`, each level is instead exactly
    twice as large as the next.
    """

    def __init__(self, setup: zoo.Setup, nested: bool = False) -> None:
        super().__init__()
        channels, strides = setup.channels("features"), _strides(setup)
        if len(strides) > 1 and len(set(strides)) == 1:
            last = len(strides) - 1
            self.sources = {stride: round(level * last / 3) for level, stride in enumerate(STRIDES)}
            self.channels = dict(zip(STRIDES, SPREAD_WIDTHS, strict=True))
            self.adapters = nn.ModuleList(
                nn.Conv2d(channels[index], self.channels[stride], 1) for stride, index in self.sources.items()
            )
        else:
            self.sources = {s: _nearest(strides, s) for s in (2, *STRIDES) if s in STRIDES or s in strides}
            self.sources[32] = len(strides) - 1  # however coarse it is, or its layers would not train
            self.channels = {stride: channels[index] for stride, index in self.sources.items()}
            self.adapters = nn.ModuleList(nn.Identity() for _ in self.sources)
        rows, columns = at_stride(setup.size, 32)
        whole = (32 * rows, 32 * columns) if nested else setup.size
        self.sizes: dict[int, Size] = {stride: at_stride(whole, stride) for stride in (1, 2, *STRIDES)}

    def forward(self, features: list[Tensor]) -> dict[int, Tensor]:
        return {
            stride: resize(adapt(features[index]), self.sizes[stride])
            for (stride, index), adapt in zip(self.sources.items(), self.adapters, strict=True)
        }


def _strides(setup: zoo.Setup) -> list[int]:
    """Count halvings from the finest map: a side of two or three cells is too short to show its stride."""
    sizes = [shape[-2:] for shape in setup.inputs["features"]]
    halved = (finer != coarser for finer, coarser in pairwise(sizes))
    return list(accumulate(halved, lambda stride, step: stride << step, initial=setup.strides("features")[0]))


def _nearest(strides: list[int], wanted: int) -> int:
    """The index of the deepest map among those nearest to a stride."""
    return min(reversed(range(len(strides))), key=lambda index: abs(strides[index] - wanted))
