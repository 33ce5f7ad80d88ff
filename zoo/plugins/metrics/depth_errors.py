"""The standard errors against true depth."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

import zoo


def depth_errors(scored: zoo.Scored) -> zoo.Scores | None:
    """The seven errors of Eigen et al. (2014), as predicted and after aligning the medians.

    The prediction is enlarged bilinearly to the label's size. `aligned.scale` is the factor that alignment
    took: 1 for a model whose metres are right. SqRel divides by the depth, not its square, and delta counts
    errors in both directions.
    """
    if scored.truth is None or not (counts := scored.protocol.counts(scored.truth)).any():
        return None
    whole = interpolate(scored.depth[None, None], scored.truth.shape, mode="bilinear")[0, 0]
    places = counts.flatten().nonzero()[:, 0]  # once, as searching a large mask is slow
    pred, truth = whole.take(places).clamp(min=1e-9), scored.truth.take(places)
    scale = float(np.median(truth.cpu().numpy()) / np.median(pred.cpu().numpy()))
    scaled = scored.protocol.clamp(pred * scale)
    aligned = _errors(scaled, truth) | {"scale": scale}
    values = _errors(scored.protocol.clamp(pred), truth) | {f"aligned.{k}": v for k, v in aligned.items()}
    relative = (scaled / truth - 1).abs()
    shown = relative.new_full((whole.numel(),), torch.nan).scatter_(0, places, relative)
    return zoo.Scores(values, {"aligned error": shown.view(whole.shape)})


def _errors(pred: Tensor, truth: Tensor) -> dict[str, float]:
    error, ratio = pred - truth, torch.maximum(pred / truth, truth / pred)
    scores = {
        "abs_rel": (error.abs() / truth).mean(),
        "sq_rel": (error.square() / truth).mean(),
        "rmse": error.square().mean().sqrt(),
        "rmse_log": ratio.log().square().mean().sqrt(),
        **{f"d{power}": (ratio < 1.25**power).float().mean() for power in (1, 2, 3)},
    }
    return {name: score.item() for name, score in scores.items()}


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.metric(depth_errors)
