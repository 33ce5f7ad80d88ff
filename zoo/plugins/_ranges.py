"""Checks on numeric options, whose errors name the option."""

import zoo

LEAST_PITCH, MOST_PITCH = -45, 70  # degrees that a camera on the ground may tip down


def require_within(low: float, high: float, /, **options: float) -> None:
    for name, value in options.items():
        if not low <= value <= high:
            raise zoo.ZooError(f"`{name}` must be between {low} and {high}, not {value}")


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if not value > 0:
            raise zoo.ZooError(f"`{name}` must be above 0, not {value}")
