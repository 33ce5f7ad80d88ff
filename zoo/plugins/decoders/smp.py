"""The decoders of segmentation-models-pytorch, with a depth head."""

from torch import Tensor, nn

import zoo
from zoo.plugins._layers import LogDepthHead, resize
from zoo.plugins._ranges import require_positive
from zoo.plugins.decoders._pyramid import STRIDES, Pyramid


class SmpDecoder(nn.Module):
    """Feeds a library decoder the feature list that it expects, and turns its one output into depth."""

    probe: str
    finest = 4  # the stride of the finest map that the decoder reads
    nested = False  # whether it needs each map to be exactly twice the next

    def __init__(self, setup: zoo.Setup, width: int = 128, initial_depth: float = 10.0) -> None:
        super().__init__()
        require_positive(width=width)
        self.size = setup.size
        self.pyramid = Pyramid(setup, self.nested)
        # The library's list has a slot for each stride from 1 to 32. One with no channels is passed over.
        self.slots = {
            s: self.pyramid.channels.get(s, 0) if s >= self.finest else 0 for s in self.pyramid.sizes
        }
        self.body = self.create(list(self.slots.values()), width)
        self.head = LogDepthHead(width, initial_depth)

    def create(self, channels: list[int], width: int) -> nn.Module:
        raise NotImplementedError

    def decode(self, maps: list[Tensor]) -> Tensor:
        return self.body(maps)

    def forward(self, features: list[Tensor]) -> zoo.Depths:
        levels, sizes = self.pyramid(features), self.pyramid.sizes
        like = levels[32]
        hidden = self.decode(
            [levels[s] if used else like.new_empty(len(like), 0, *sizes[s]) for s, used in self.slots.items()]
        )
        depth = resize(self.head(hidden), self.size)
        return {"depth": depth, "depths": [depth], "hidden": hidden}


class Unet(SmpDecoder):
    """The U-Net decoder of segmentation-models-pytorch, over any backbone.

    Ronneberger et al., 2015. `hidden` is `width` wide at full size, and each coarser level is twice as wide.
    One unbounded log-depth head, which starts near `initial_depth` metres.
    """

    probe = "body.blocks.2.conv1.0"
    finest = 2

    def __init__(self, setup: zoo.Setup, width: int = 16, initial_depth: float = 10.0) -> None:
        super().__init__(setup, width, initial_depth)

    def create(self, channels: list[int], width: int) -> nn.Module:
        from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder

        return UnetDecoder(channels, [width * factor for factor in (16, 8, 4, 2, 1)])


class Fpn(SmpDecoder):
    """The feature pyramid decoder of segmentation-models-pytorch, over any backbone.

    Kirillov et al., "Panoptic Feature Pyramid Networks", 2019, without dropout. `hidden` is `width` wide (a
    multiple of 32) at about quarter size. One unbounded log-depth head, which starts near `initial_depth`.
    """

    probe = "body.p2.skip_conv"
    nested = True

    def create(self, channels: list[int], width: int) -> nn.Module:
        from segmentation_models_pytorch.decoders.fpn.decoder import FPNDecoder

        if width % 32:
            raise zoo.ZooError(f"`width` must be a multiple of 32 for the decoder's GroupNorm, not {width}")
        return FPNDecoder(channels, pyramid_channels=2 * width, segmentation_channels=width, dropout=0.0)


class Segformer(SmpDecoder):
    """The all-MLP SegFormer decoder of segmentation-models-pytorch, over any backbone.

    Xie et al., 2021. `hidden` is `width` wide at quarter size. One unbounded log-depth head, which starts
    near `initial_depth` metres.
    """

    probe = "body.fuse_stage.0"

    def create(self, channels: list[int], width: int) -> nn.Module:
        from segmentation_models_pytorch.decoders.segformer.decoder import SegformerDecoder

        return SegformerDecoder(channels, segmentation_channels=width)


class Upernet(SmpDecoder):
    """The UPerNet decoder of segmentation-models-pytorch, over any backbone.

    Xiao et al., "Unified Perceptual Parsing", 2018. `hidden` is `width` wide at quarter size. One unbounded
    log-depth head, which starts near `initial_depth` metres. The globally pooled branch has no BatchNorm,
    which would have one value a sample to work from and fail on a batch of one.
    """

    probe = "body.fpn_lateral_blocks.2.conv_norm_relu.0"

    def create(self, channels: list[int], width: int) -> nn.Module:
        from segmentation_models_pytorch.decoders.upernet.decoder import UPerNetDecoder

        body = UPerNetDecoder(channels, decoder_channels=width)
        body.set_submodule("psp.blocks.0.1.1", nn.Identity())
        return body


class Dpt(SmpDecoder):
    """The DPT decoder of segmentation-models-pytorch, over a ViT or a CNN.

    Ranftl et al., "Vision Transformers for Dense Prediction", 2021. `hidden` is `width` wide at about half
    size. One unbounded log-depth head, which starts near `initial_depth` metres.

    Departures: the class token is ignored, and a ViT's maps are resampled bilinearly, not by learned filters.
    """

    probe = "body.fusion_blocks.3.residual_conv_block1.conv_1"
    nested = True

    def create(self, channels: list[int], width: int) -> nn.Module:
        from segmentation_models_pytorch.decoders.dpt.decoder import DPTDecoder

        return DPTDecoder(
            channels[2:], STRIDES, readout="ignore", intermediate_channels=channels[2:], fusion_channels=width
        )

    def decode(self, maps: list[Tensor]) -> Tensor:
        return self.body(maps[2:], [None] * len(STRIDES))


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    for decoder in (Unet, Fpn, Segformer, Upernet, Dpt):
        registry.decoder(decoder)
