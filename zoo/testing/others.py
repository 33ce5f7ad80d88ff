"""Contracts of the kinds that run outside the training step."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from zoo.core.camera import Camera
from zoo.core.component import Component
from zoo.core.data.dataset import DataContext
from zoo.core.interfaces import Progress
from zoo.core.scoring.predictor import Predictor
from zoo.core.scoring.protocol import Protocol
from zoo.core.scoring.scored import Scored
from zoo.core.tensor_file import read_state, write_state
from zoo.testing.inputs import SIZE, Options, promise, require


def check_schedule(schedule: Any, options: Options = None) -> None:
    """Its factor is finite, never negative, sometimes positive, and depends on the progress alone."""
    with promise("a schedule maps progress to a finite factor of 0 or more"):
        factor = _built("schedule", schedule, options)
        points = [Progress(step / 50, length=20) for step in range(50)]
        factors = [factor(point) for point in points]
        require(all(0 <= value < math.inf for value in factors) and any(factors), f"It gave {factors}.")
        require([factor(point) for point in points[::-1]] == factors[::-1], "It depends on earlier calls.")


def check_optimizer(optimizer: Any, options: Options = None) -> None:
    """It descends, follows the rate in its `param_groups`, and continues exactly from its saved state."""

    def descend(weights: nn.Parameter, using: torch.optim.Optimizer) -> None:
        for _ in range(3):
            weights.square().sum().backward()
            using.step()
            using.zero_grad()

    build, weights = _built("optimizer", optimizer, options), nn.Parameter(torch.ones(3, 3))
    with promise("an optimiser lowers the loss"):
        descend(weights, first := build([weights]))
        require((weights.abs() < 1).all(), "It did not.")
    with promise("its state_dict restores it"), tempfile.TemporaryDirectory() as folder:
        write_state(Path(folder, "state"), "state", 1, first.state_dict())
        second = build([copy := nn.Parameter(weights.detach().clone())])
        second.load_state_dict(read_state(Path(folder, "state"), "state", 1))
        descend(weights, first)
        descend(copy, second)
        require(torch.equal(weights, copy), "The restored one took other steps.")
    with promise("it follows the `lr` of its param_groups, which schedules set"):
        second.param_groups[0]["lr"] = 0.0
        descend(copy, second)
        require(torch.equal(weights, copy), "It moved at a rate of 0.")


def check_metric(metric: Any, options: Options = None, predictor: Predictor | None = None) -> None:
    """Finite scores when given everything, and None or finite scores when labels or video are missing."""
    size = predictor.size if predictor else SIZE
    scorer, depth = _built("metric", metric, options), 1 + 9 * torch.rand(size)
    frames = torch.randint(256, (3, *size, 3), dtype=torch.uint8)
    intrinsics = torch.from_numpy(Camera.from_fov(60, *size[::-1]).matrix)
    truth = torch.tensor([0, 2, 5, math.inf])[torch.randint(4, (75, 124))]
    whole = Scored(depth, Protocol(), truth, frames[0], frames[1:], intrinsics, None, predictor)
    cases = {
        "everything": whole,
        "depth alone": Scored(depth),
        "an empty label": Scored(depth, truth=truth * 0),
    }
    for case, scored in cases.items():
        with promise(f"a metric gives finite scores, or None, when given {case}"):
            scores = scorer(scored)
            require(scores is not None or scored is not whole, "It gave None. Does it need `predictor=`?")
            if scores is not None:
                require(all(map(math.isfinite, scores.values.values())), f"It gave {scores.values}.")
                require(all(values.dim() == 2 for values in scores.maps.values()), "Maps must be [H, W].")


def check_protocol(protocol: Any) -> None:
    """It counts some labels, and never one that is unknown or too far."""
    with promise("a protocol counts only known labels"):
        rules = protocol()
        inside = min(rules.min_depth + 1, (rules.min_depth + rules.max_depth) / 2)
        require(rules.counts(torch.full(SIZE, inside)).any(), "It counts nothing.")
        for value in (0, math.inf, math.nan):
            require(not rules.counts(torch.full(SIZE, float(value))).any(), f"It counts {value}.")


def check_dataset(dataset: Any, options: Options = None, root: Path | None = None) -> None:
    """Ordered frames with distinct names, and pictures and labels of the stated form that repeat."""
    with promise("a data set lists ascending frames, samples among them, and distinct names"):
        clips = _built("dataset", dataset, options).find(DataContext(root, SIZE)).clips
        for clip in clips:
            require(list(clip.frames) == sorted(set(clip.frames)), "`frames` is not ascending.")
            require(
                {*clip.samples, *clip.labelled} <= set(clip.frames), "A sample or label is not in `frames`."
            )
        names = [clip.name(frame) for clip in clips for frame in clip.frames]
        require(0 < len(names) == len(set(names)), "There are no frames, or two share a name.")
    for clip in (clips[0], clips[-1]):
        with promise("pictures are [H, W, 3] uint8, one for each frame, and the same every time"):
            pictures = list(clip.images(frames := clip.frames[:3]))
            require(len(pictures) == len(frames), f"{len(frames)} frames gave {len(pictures)} pictures.")
            require(
                all(p.dtype == np.uint8 and p.shape[2:] == (3,) for p in pictures), "They have another form."
            )
            require(
                np.array_equal(next(iter(clip.images(frames[-1:]))), pictures[-1]), "Read again, one differs."
            )
        with promise("labels are [H, W] float32 metres, with 0 for unknown and inf for too far"):
            for depth in map(clip.depth, clip.labelled[:2]):
                require(depth.dtype == np.float32 and depth.ndim == 2 and (depth >= 0).all(), "They are not.")


def _built(kind: str, target: Any, options: Options) -> Any:
    return Component(kind, kind, target, "").build(options or {})
