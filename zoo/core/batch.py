"""What an augmentation takes and returns."""

import dataclasses
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor

from zoo.core.errors import ZooError
from zoo.core.geometry import apply_warp, compose, matrix_of


@dataclass(frozen=True)
class Batch:
    """B samples of F frames each. Frame 0 is the sample and the others are its neighbours.

    Draw random values with shape `[B, 1, 1, 1]`: each sample then gets its own, shared by its frames.
    A field that no loss asks for is None.
    """

    image: Tensor  # [F, B, 3, H, W] in 0..1: what the nets see
    visible: Tensor  # [B, 1, H, W] bool: false on fill and on erased pixels
    warp: Tensor  # [B, 3, 3]: from pixels before augmentation to pixels now
    plain: Tensor | None = None  # like `image`, moved with it but never recoloured
    depth: Tensor | None = None  # [B, 1, H, W] metres
    valid: Tensor | None = None  # [B, 1, H, W] bool: where `depth` is known
    intrinsics: Tensor | None = None  # [B, 3, 3]
    motion: Tensor | None = None  # [F, B, 4, 4]: from frame 0's camera to each frame's
    depth_factor: Tensor | None = None  # [B]: from true metres to those of the model's own lens

    @classmethod
    def of(cls, image: Tensor, **fields: Tensor | None) -> Self:
        """A batch that no augmentation has touched."""
        _, count, _, height, width = image.shape
        untouched: dict = {
            "visible": torch.ones(count, 1, height, width, dtype=torch.bool, device=image.device),
            "warp": torch.eye(3, device=image.device).expand(count, 3, 3),
        }
        return cls(image, **{**untouched, **fields})

    def replace(self, **fields: Tensor | None) -> Self:
        return dataclasses.replace(self, **fields)  # type: ignore[arg-type]

    def uniform(self, low: float = 0.0, high: float = 1.0) -> Tensor:
        """One draw for each sample, `[B, 1, 1, 1]`."""
        return low + (high - low) * torch.rand(self.image.shape[1], 1, 1, 1, device=self.image.device)

    def chance(self, probability: float) -> Tensor:
        """One coin for each sample, `[B, 1, 1, 1]` bool."""
        if not 0 <= probability <= 1:
            raise ZooError(f"a probability lies between 0 and 1, and {probability} does not")
        return self.uniform() < probability

    def moved(self, warp: Tensor, mode: Literal["bilinear", "nearest"] = "bilinear") -> Self:
        """Move everything by `[B, 3, 3]` affine maps from old pixels to new. Empty parts are black.

        Labels are always taken from the nearest pixel, so that they never blend with holes.
        """
        image, inside = apply_warp(self.image, warp, mode)

        def carry(mask: Tensor) -> Tensor:
            return (apply_warp(mask, warp, "nearest")[0] > 0) & inside

        return self.replace(
            image=image * inside,
            visible=carry(self.visible),
            warp=compose(warp, self.warp),
            plain=None if self.plain is None else apply_warp(self.plain, warp, mode)[0] * inside,
            depth=None if self.depth is None else apply_warp(self.depth, warp, "nearest")[0] * inside,
            valid=None if self.valid is None else carry(self.valid),
            intrinsics=None if self.intrinsics is None else compose(warp, self.intrinsics),
        )

    def mirrored(self, chosen: Tensor) -> Self:
        """Flip the `chosen` `[B, 1, 1, 1]` samples left to right, as views of a mirrored world."""
        flipped = chosen.flatten().float()
        sign = 1 - 2 * flipped
        warp = matrix_of([[sign, 0, flipped * (self.image.shape[-1] - 1)], [0, 1, 0], [0, 0, 1]])
        mirror = matrix_of([[sign, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

        def flip(field: Tensor | None) -> Tensor | None:
            return None if field is None else torch.where(chosen, field.flip(-1), field)

        return self.replace(
            image=flip(self.image),
            visible=flip(self.visible),
            warp=compose(warp, self.warp),
            plain=flip(self.plain),
            depth=flip(self.depth),
            valid=flip(self.valid),
            intrinsics=None if self.intrinsics is None else compose(warp, self.intrinsics, mirror[:, :3, :3]),
            motion=None if self.motion is None else compose(mirror, self.motion, mirror),
        )
