"""Noticing a model that gives one depth for the whole picture."""

from collections.abc import Iterable

import torch

from zoo.core.data.store import Store
from zoo.core.scoring.predictor import Predictor

FIRST_LOOK = 100  # a new model starts flat, so earlier steps say nothing
LONGEST_GAP = 2000
PICTURES = 4
FLAT = 0.02  # the spread of log-depth; rooms and streets have ten times as much or more


def is_due(done: int) -> bool:
    """At steps 100, 200, 400 and so on, as a collapse mostly comes early."""
    looks, rest = divmod(done, FIRST_LOOK)
    return rest == 0 and (looks.bit_count() == 1 or done % LONGEST_GAP == 0)


@torch.no_grad()
def flat_on(predictor: Predictor, stores: Iterable[Store]) -> list[str]:
    """The names of the data sets on which the prediction is all but constant."""
    flat = []
    for name, store in {store.data.name: store for store in stores}.items():
        depth = predictor(store.gather(store.spread(PICTURES))["frames"][0])
        if depth.clamp(min=1e-6).log().std((1, 2, 3)).median() < FLAT:
            flat.append(name)
    return flat


def describe(names: Iterable[str], when: str) -> str:
    return (
        f"The depth has collapsed to a constant on {', '.join(names)} {when}. Likely causes: video without "
        "parallax, a smoothness or consistency weight that is too large, or too high a rate."
    )
