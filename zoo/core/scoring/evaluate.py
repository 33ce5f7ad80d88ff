"""Scoring a predictor, or saved predictions, on one data set. Scores are means over pictures."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.core.data.located import Frame, Located
from zoo.core.data.store import Store
from zoo.core.discovery import Plugins
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.interfaces import Scorer
from zoo.core.scoring.learned_motion import MotionModel
from zoo.core.scoring.predictor import Predictor
from zoo.core.scoring.protocol import Protocol
from zoo.core.scoring.scored import NEIGHBOURS, Scored, Scores

BATCH = 8
EXAMPLES = 3
SKETCH = 8  # a sketch keeps every so many rows and columns
Parts = Iterable[np.ndarray]  # batches of samples; each is asked for once the one before has been scored


@dataclass(frozen=True)
class Example:
    name: str
    scored: Scored
    maps: dict[str, Tensor]


@dataclass
class Evaluation:
    """`results` is what metrics.json and `zoo eval --json` hold for one data set."""

    results: dict[str, Any]
    examples: list[Example] = field(default_factory=list)
    sketches: dict[Frame, np.ndarray] = field(default_factory=dict)  # of each picture's depth
    before: "Evaluation | None" = None  # of the model that the recipe's `score_before` names


class Tally:
    def __init__(self, scorers: Iterable[Scorer]) -> None:
        self.scorers = list(scorers)
        self.values: dict[str, list[float]] = defaultdict(list)
        self.pictures = 0

    def add(self, scored: Scored) -> dict[str, Tensor]:
        """Score one picture, and return the metrics' maps of it."""
        results = [scores for scorer in self.scorers if (scores := scorer(scored))]
        if wrong := [type(scores).__name__ for scores in results if not isinstance(scores, Scores)]:
            raise ZooError(f"a metric must return zoo.Scores or None, not {wrong[0]}")
        self.pictures += bool(results)
        for scores in results:
            for name, value in scores.values.items():
                self.values[name].append(float(value))
        return {name: value for scores in results for name, value in scores.maps.items()}

    def means(self) -> dict[str, float]:
        return {name: math.fsum(values) / len(values) for name, values in self.values.items()}

    def nested(self) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, mean in self.means().items():
            *groups, last = name.split(".")
            level = results
            for group in groups:
                level = level.setdefault(group, {})
            level[last] = mean
        return results


class TestSet:
    """A data set made ready for scoring under its protocol."""

    __test__ = False

    def __init__(self, data: Located, scorers: Iterable[Scorer], plugins: Plugins) -> None:
        self.data, self.scorers, self.plugins = data, list(scorers), plugins
        self.protocol_name = data.spec.protocol or "full"
        self.protocol: Protocol = plugins.registry.find(self.protocol_name, "protocol").build({})
        self.labelled = data.labelled()
        self.store = Store(data, (), ())
        self.unreadable: set[Frame] = set()

    def open(self) -> None:
        neighbours = set()
        if any(getattr(scorer, "uses_neighbours", False) for scorer in self.scorers):
            existing = self.data.in_sequence()
            neighbours = existing & {f for s in self.store.samples for f in self.store.clip(s, NEIGHBOURS)}
        self.with_neighbours = bool(neighbours)
        listed = set(self.store.samples)
        self.store.open(self.plugins, also=neighbours)
        self.unreadable |= listed - set(self.store.samples)

    def evaluate(
        self,
        predictor: Predictor,
        references: Mapping[str, Tensor] = {},
        motion: MotionModel | None = None,
        parts: Parts | None = None,
    ) -> Evaluation:
        """`references` are fixed depth maps, scored against the labels beside the model."""
        tally, others = Tally(self.scorers), {name: Tally(self.scorers) for name in references}
        shown, examples = {self.store.samples[index] for index in self._typical(EXAMPLES)}, []
        sketches = {}
        for done, (sample, scored) in enumerate(
            self._scored(predictor, motion, parts or in_batches(np.arange(len(self.store)))), 1
        ):
            maps = tally.add(scored)
            sketches[sample] = scored.depth[::SKETCH, ::SKETCH].cpu().numpy().copy()
            for name, depth in references.items() if scored.truth is not None else ():
                others[name].add(Scored(depth.to(predictor.device), self.protocol, scored.truth))
            if sample in shown:
                examples.append(Example(self.name(sample), scored, maps))
            self.plugins.progress(f"Scoring {self.data.name}", done, len(self.store))
        baselines = {name: other.nested() for name, other in others.items() if other.pictures}
        results = self.results(tally) | ({"baselines": baselines} if baselines else {})
        return Evaluation(results, examples, sketches)

    def rehearse(self, predictor: Predictor, motion: MotionModel | None) -> None:
        """Score one picture, so that a faulty metric or label fails before training rather than after."""
        for _, scored in self._scored(predictor, motion, [self._typical(1)]):
            Tally(self.scorers).add(scored)

    def results(self, tally: Tally) -> dict[str, Any]:
        about = {"pictures": tally.pictures, "protocol": self.protocol_name, "data": self.data.describe()}
        return tally.nested() | about | ({"unreadable": len(self.unreadable)} if self.unreadable else {})

    def name(self, sample: Frame) -> str:
        return self.data.clips[sample[0]].name(sample[1])

    def truth(self, sample: Frame, device: torch.device) -> Tensor | None:
        if sample not in self.labelled:
            return None
        try:
            depth = self.data.clips[sample[0]].depth(sample[1])
        except UnreadableFile as error:
            self.plugins.notice(f"{self.data.name}: not scored: {error}")
            self.unreadable.add(sample)
            return None
        return torch.tensor(self.data.cropped(depth), dtype=torch.float32, device=device)

    def _scored(
        self, predictor: Predictor, motion: MotionModel | None, parts: Parts
    ) -> Iterator[tuple[Frame, Scored]]:
        for sample, scored in predictions(self.store, predictor, parts):
            scored = replace(scored, protocol=self.protocol, truth=self.truth(sample, predictor.device))
            if rows := self._neighbours(sample):
                clip = torch.from_numpy(self.store.pictures.array[rows]).to(predictor.device)
                scored = replace(scored, neighbours=clip[1:])
                if motion and scored.intrinsics is not None:
                    learned = motion(clip, scored.intrinsics)
                    # Its translation must be scaled for the focal length as the depth was.
                    learned[:, :3, 3] *= predictor.scale_for(self.store.cameras[sample[0]])
                    scored = replace(scored, motion=learned)
            yield sample, scored

    def _typical(self, count: int) -> np.ndarray:
        """Evenly spaced samples, from those with neighbours if there are any."""
        indices = [i for i, s in enumerate(self.store.samples) if self._neighbours(s)] or range(
            len(self.store)
        )
        return np.array([indices[(2 * k + 1) * len(indices) // (2 * count)] for k in range(count)])

    def _neighbours(self, sample: Frame) -> list[int]:
        rows = [self.store.pictures.rows.get(frame) for frame in self.store.clip(sample, NEIGHBOURS)]
        usable = self.with_neighbours and self.data.clips[sample[0]].stride and None not in rows
        return [row for row in rows if row is not None] if usable else []


def in_batches(chosen: np.ndarray) -> Parts:
    return (chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH))


def predictions(store: Store, predictor: Predictor, parts: Parts) -> Iterator[tuple[Frame, Scored]]:
    """Each sample with its depth, and nothing that comes from a label."""
    for part in parts:
        frames = store.gather(part)["frames"][0].to(predictor.device)
        with torch.no_grad():
            depths = predictor(frames)[:, 0]
        if not depths.isfinite().all():
            raise ZooError(f"the model predicts values that are not finite on {store.data.name}")
        for index, frame, depth in zip(part, frames, depths, strict=True):
            sample = store.samples[index]
            camera = store.cameras[sample[0]]
            intrinsics = None if camera is None else torch.from_numpy(camera.matrix).to(depth.device)
            depth = depth * predictor.scale_for(camera)
            yield sample, Scored(depth, frame=frame, intrinsics=intrinsics, predictor=predictor)
