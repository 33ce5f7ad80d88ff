"""Scoring a run's model, and what metrics.json says about it."""

from collections.abc import Collection
from typing import Any

import numpy as np
from torch import nn

from zoo.core.geometry import NEAREST_VISIBLE
from zoo.core.scoring.evaluate import Evaluation
from zoo.core.scoring.learned_motion import MotionModel
from zoo.core.scoring.predictor import Predictor
from zoo.core.training import collapse
from zoo.core.training.data import RunData
from zoo.core.training.online import Online

RESHAPED = 2.0  # the factor by which a pixel's depth must change to count


def evaluate_tests(
    data: RunData,
    predictor: Predictor,
    nets: nn.ModuleDict,
    motion: MotionModel | None,
    online: Online | None,
    earlier: Predictor | None,
) -> dict[str, Evaluation]:
    evaluations = {}
    for name, test in data.tests.items():
        parts = online.parts(name, nets) if online and name in online.stores else None
        evaluations[name] = test.evaluate(predictor, data.references(test), motion, parts)
        evaluations[name].before = test.evaluate(earlier) if earlier else None
    return evaluations


def summarise(
    data: RunData, predictor: Predictor, evaluations: dict[str, Evaluation], seen: Collection[str], steps: int
) -> dict[str, Any]:
    """`seen` are the test sets that the model has learnt from."""
    training = data.recipe.data.training
    summary: dict[str, Any] = {
        "oracle": data.recipe.oracle,
        "saw_test_frames": bool(seen),
        "scale": "metric" if predictor.metric else "relative",
        "trained_on": {name: found.describe() for name, found in data.located.items() if name in training},
        "test": {name: evaluation.results for name, evaluation in evaluations.items()},
    }
    if before := {name: own.before.results for name, own in evaluations.items() if own.before}:
        summary["before"] = before
        summary["reshaped"] = {
            name: reshaped_share(own.before, own) for name, own in evaluations.items() if own.before
        }
    if steps >= collapse.FIRST_LOOK and (flat := collapse.flat_on(predictor, data.trained_on)):
        data.plugins.notice(collapse.describe(flat, "in the saved model"))
        summary["collapsed_on"] = flat
    return summary


def reshaped_share(before: Evaluation, after: Evaluation) -> float:
    """The share of pixels whose depth changed twofold against the rest of their picture."""
    changes = (_log(after.sketches[sample]) - _log(earlier) for sample, earlier in before.sketches.items())
    shares = [np.mean(np.abs(change - np.median(change)) > np.log(RESHAPED)) for change in changes]
    return float(np.mean(shares or [0]))


def _log(depth: np.ndarray) -> np.ndarray:
    return np.log(depth.clip(min=NEAREST_VISIBLE))
