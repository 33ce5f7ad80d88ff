"""Per-pixel likeness of pictures, `[..., 3, H, W]` in 0..1; errors `[..., 1, H, W]`."""

import torch
from torch import Tensor

from zoo.plugins._ranges import require_within


def l1_error(first: Tensor, second: Tensor) -> Tensor:
    return (first - second).abs().mean(-3, keepdim=True)


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """Structural similarity over 3x3 windows with reflected borders, averaged over channels."""
    x, y = _reflected(first), _reflected(second)
    mean_x, mean_y = _window_mean(x), _window_mean(y)
    squares = mean_x.square() + mean_y.square()
    variances = _window_mean(x.square() + y.square()) - squares
    covariance = _window_mean(x * y) - mean_x * mean_y
    luminance = (2 * mean_x * mean_y + 0.01**2) / (squares + 0.01**2)
    return (luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean(-3, keepdim=True)


def photometric_error(first: Tensor, second: Tensor, ssim_share: float) -> Tensor:
    """A blend of L1 and (1 - SSIM) / 2."""
    require_within(0, 1, ssim=ssim_share)
    # Loaded pictures are channels-last and warped ones are not. Mixed, they would not be vectorised.
    first, second = first.contiguous(), second.contiguous()
    if not ssim_share:
        return l1_error(first, second)
    return (1 - ssim_share) * l1_error(first, second) + ssim_share / 2 * (1 - ssim(first, second))


def edge_aware_smoothness(depth: Tensor, image: Tensor) -> Tensor:
    """Differences of mean-normalised inverse depth, forgiven where the picture has an edge."""
    inverse, image = 1 / depth, image.contiguous()
    inverse = inverse / inverse.mean((-2, -1), keepdim=True)
    across, down = (
        (inverse.diff(dim=axis).abs() * (-image.diff(dim=axis).abs().mean(-3, keepdim=True)).exp()).mean()
        for axis in (-1, -2)
    )
    return across + down


def _reflected(x: Tensor) -> Tensor:
    x = torch.cat([x[..., 1:2], x, x[..., -2:-1]], -1)
    return torch.cat([x[..., 1:2, :], x, x[..., -2:-1, :]], -2)


def _window_mean(x: Tensor) -> Tensor:
    # Shifted slices fuse into their neighbours; the backward pass of avg_pool2d does not.
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9
