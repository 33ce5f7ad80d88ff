"""Choosing among a stage's checkpoints by a score that needs no target label."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from zoo.core.data.store import Store
from zoo.core.errors import RecipeError, unknown
from zoo.core.recipe.spec import SelectSpec
from zoo.core.scoring.evaluate import Tally, TestSet, in_batches, predictions
from zoo.core.scoring.predictor import Predictor


class Selection:
    """Keeps the weights with the lowest score on target pictures.

    A model that predicts a constant is perfectly consistent, so a candidate is passed over when its
    error on source labels exceeds `source_guard` times the lowest seen. Only in an oracle recipe
    are `labels` given, and the score may then read the targets' own.
    """

    def __init__(
        self, spec: SelectSpec, targets: Sequence[Store], source: Store | None, labels: Sequence[TestSet] = ()
    ) -> None:
        self.spec, self.targets, self.source, self.labels = spec, targets, source, labels
        self.state: dict[str, Any] = {"score": None, "source_error": None, "step": None, "weights": None}

    def is_due(self, done: int, steps: int) -> bool:
        return done * self.spec.checks // steps > (done - 1) * self.spec.checks // steps

    def consider(self, predictor: Predictor, nets: torch.nn.Module, step: int) -> dict[str, Any]:
        score, error, best = (
            self.score(predictor, self.spec.pictures),
            self._source_error(predictor),
            self.state,
        )
        best["source_error"] = min(error, best["source_error"] or math.inf)
        sound = error <= self.spec.source_guard * best["source_error"]
        if kept := sound and (best["score"] is None or score < best["score"]):
            best.update(score=score, step=step, weights=copy.deepcopy(nets.state_dict()))
        return {self.spec.score: score, "source_abs_rel": error, "kept": kept}

    def score(self, predictor: Predictor, pictures: int) -> float:
        tally = Tally([self.spec.use.build()])
        for index, store in enumerate(self.targets):
            for sample, scored in predictions(store, predictor, in_batches(store.spread(pictures))):
                if self.labels:
                    test = self.labels[index]
                    scored = replace(
                        scored, protocol=test.protocol, truth=test.truth(sample, predictor.device)
                    )
                tally.add(scored)
        if self.spec.score not in tally.values:
            advice = "" if tally.values else " A score that reads target labels needs `oracle: true`."
            message = unknown("score", self.spec.score, tally.values) + advice
            raise RecipeError([self.spec.use.origin.problem("score", message)])
        return tally.means()[self.spec.score]

    @torch.no_grad()
    def _source_error(self, predictor: Predictor) -> float:
        if self.source is None:
            return 0.0
        errors = []
        for part in torch.from_numpy(self.source.spread(self.spec.pictures)).split(8):
            loaded = self.source.gather(part.numpy())
            truth, depth = loaded["depth"].float(), predictor(loaded["frames"][0])[:, 0].cpu()
            depth = depth / loaded.get("depth_factor", torch.ones(1))[:, None, None]
            errors.append((depth / truth - 1).abs()[(truth > 0) & (truth < loaded["far"])])
        return torch.cat(errors).mean().item()
