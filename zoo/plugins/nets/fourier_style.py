"""Style transfer with nothing to train."""

import torch
from torch import Tensor

import zoo
from zoo.plugins._ranges import require_within


def fourier_style(image: Tensor, style_image: Tensor, beta: float = 0.01) -> dict[str, Tensor]:
    """Give a picture another's low-frequency amplitudes, and keep its phases (FDA; Yang and Soatto, 2020).

    Both are `[B, 3, H, W]` in 0..1, paired in order. Frequencies of up to `beta` x min(H, W) cycles a
    picture are swapped, so 0 swaps the mean colour alone. The result is clipped to 0..1.

    A net sees one stream and its parent, so the two pictures meet in a derived stream: see `methods/fda`.
    """
    require_within(0, 0.5, beta=beta)
    height, width = image.shape[-2:]
    cycles = int(beta * min(height, width))
    rows, columns = (torch.arange(count, device=image.device) for count in (height, width // 2 + 1))
    low = (torch.minimum(rows, height - rows)[:, None] <= cycles) & (columns <= cycles)
    own, other = torch.fft.rfft2(image.float()), torch.fft.rfft2(style_image.float())
    mixed = torch.polar(torch.where(low, other.abs(), own.abs()), own.angle())
    return {"image": torch.fft.irfft2(mixed, (height, width)).clamp(0, 1)}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.net(fourier_style)
