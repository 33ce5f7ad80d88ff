"""Factors on the learning rate. The core adds `warmup`, a fraction of the stage, to any of them."""

import math

import zoo
from zoo.plugins._ranges import require_positive


def constant(progress: zoo.Progress) -> float:
    """The same rate throughout."""
    return 1.0


def step_decay(progress: zoo.Progress, drop_at: list[float], factor: float = 0.1) -> float:
    """Multiply the rate by `factor` at each of `drop_at`: epochs if the schedule gives any, else steps."""
    require_positive(factor=factor)
    return factor ** sum(progress.position >= point - 1e-9 for point in drop_at)


def linear_decay(progress: zoo.Progress, hold: float = 0.0) -> float:
    """Keep the rate for `hold` epochs (steps, if the schedule gives no epochs), then lower it to zero."""
    if progress.position <= hold:
        return 1.0
    return (progress.length - progress.position) / (progress.length - hold)


def cosine(progress: zoo.Progress, floor: float = 0.0) -> float:
    """Half a cosine, from the full rate down to `floor` times it."""
    return floor + (1 - floor) * (1 + math.cos(math.pi * progress.fraction)) / 2


def polynomial(progress: zoo.Progress, power: float = 0.9) -> float:
    """(1 - progress) to the `power`."""
    require_positive(power=power)
    return (1 - progress.fraction) ** power


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.schedule(constant)
    registry.schedule(step_decay)
    registry.schedule(linear_decay)
    registry.schedule(cosine)
    registry.schedule(polynomial)
