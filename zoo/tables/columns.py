"""A table's columns: where each score is in a run's results, its heading, and which way is better."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from zoo.core.errors import ZooError

DEFAULT = ["abs_rel", "rmse", "d1", "aligned.abs_rel", "aligned.d1"]
WITHOUT_LABELS = ["photometric.l1_p", "photometric.l1_n", "photometric.s_p", "photometric.s_n"]
_METRIC_ERRORS = {"abs_rel": "AbsRel", "sq_rel": "SqRel", "rmse": "RMSE", "rmse_log": "RMSE log"}
_METRIC_ACCURACIES = {"d1": "δ1", "d2": "δ2", "d3": "δ3"}
_ERRORS = _METRIC_ERRORS | {"l1_p": "l1(p)", "l1_n": "l1(n)", "s_p": "S(p)", "s_n": "S(n)"}
_NOT_SCORES = ("data", "pictures", "baselines")


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    best: Literal["min", "max"] | None

    @classmethod
    def parse(cls, text: str) -> Self:
        """`aligned.abs_rel`, or `my.score:max` for one whose direction is not known here."""
        key, _, best = text.strip().partition(":")
        *groups, last = key.split(".")
        best = best or ("min" if last in _ERRORS else "max" if last in _METRIC_ACCURACIES else "")
        if best not in ("min", "max", ""):
            raise ZooError(f'the column "{text}" may end in :min or :max, to say which is best')
        heading = "Scale needed" if key == "aligned.scale" else key
        if name := (_ERRORS | _METRIC_ACCURACIES).get(last):
            heading = " ".join(
                [*(g.replace("_", " ").capitalize() for g in groups if g != "photometric"), name]
            )
        return cls(key, heading, "min" if best == "min" else "max" if best else None)

    @property
    def needs_metres(self) -> bool:
        return self.key in _METRIC_ERRORS | _METRIC_ACCURACIES


def flattened(results: Mapping[str, Any]) -> dict[str, float]:
    """A test set's scores by their dotted keys."""
    return dict(_scores({name: value for name, value in results.items() if name not in _NOT_SCORES}, ""))


def baselines(results: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """What is scored without a model, by name, under the keys of the model's own scores."""
    maps, photometric = results.get("baselines", {}), results.get("photometric", {})
    found = {
        "Source's mean depth map": maps.get("source_mean_map", {}),
        "Test set's own mean depth map": maps.get("own_mean_map", {}),
        "Constant depth": {"photometric": photometric.get("constant_depth", {})},
        "No warp": {"photometric": photometric.get("no_warp", {})},
    }
    return {name: scores for name, nested in found.items() if (scores := flattened(nested))}


def _scores(results: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in results.items():
        if isinstance(value, Mapping):
            yield from _scores(value, f"{prefix}{name}.")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield prefix + name, value
