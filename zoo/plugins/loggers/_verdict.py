"""Whether adaptation helped: a model's scores beside those from before, judged by the most trustworthy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from zoo.core.scoring.tables import Table, number
from zoo.core.training.folder import RunFolder

SAME = 0.01  # a smaller relative change counts as none
MOST_RESHAPED = 0.1  # of the pixels. Beyond it, no proxy can vouch for a model
Outcome = Literal["better", "same", "worse", "doubtful"]


@dataclass(frozen=True)
class Score:
    label: str
    keys: tuple[str, ...]  # averaged
    caveat: str = ""  # for a proxy
    in_metres: bool = False
    higher_is_better: bool = False

    def of(self, results: Any) -> float | None:
        values = []
        for key in self.keys:
            value = results
            for part in key.split("."):
                value = value.get(part) if isinstance(value, Mapping) else None
            values.append(value)
        return None if None in values else sum(values) / len(values)


# The most trustworthy first.
SCORES = (
    Score("AbsRel", ("abs_rel",), in_metres=True),
    Score("δ1", ("d1",), in_metres=True, higher_is_better=True),
    Score("RMSE, m", ("rmse",), in_metres=True),
    Score("aligned AbsRel", ("aligned.abs_rel",)),
    Score("aligned δ1", ("aligned.d1",), higher_is_better=True),
    Score(
        "photometric error (proxy)",
        ("photometric.l1_p", "photometric.l1_n"),
        "There are no labels, so this is a proxy. Training lowers it directly, and it is blind to scale.",
    ),
    Score(
        "flip disagreement (weak proxy)",
        ("uncertainty.flip",),
        "With no labels and no motion this is a weak proxy: it can fall while depth gets worse. "
        "Judge by the report's pictures, or score a few labelled ones.",
    ),
)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    score: Score
    before: float
    after: float
    table: Table
    reshaped: float

    @property
    def warns(self) -> bool:
        return self.outcome in ("worse", "doubtful")

    @property
    def sentence(self) -> str:
        verb = "seems to have made" if self.score.caveat else "made"
        effect = "no clear difference" if self.outcome == "same" else f"the model {self.outcome}"
        change = f"{self.score.label} went from {number(self.before)} to {number(self.after)}"
        if self.outcome == "doubtful":
            return (
                f"Adaptation may have ruined the model: {self.reshaped:.0%} of pixels became twice as near "
                f"or as far, against the rest of their picture. The {change}, which cannot vouch for so "
                "large a change. Judge by the report's pictures."
            )
        return f"Adaptation {verb} {effect}: {change}. {self.score.caveat}".rstrip()

    def as_data(self) -> dict[str, Any]:
        about = {"outcome": self.outcome, "score": self.score.label, "proxy": bool(self.score.caveat)}
        return about | {"before": self.before, "after": self.after, "summary": self.sentence}


def verdicts(metrics: Mapping[str, Any]) -> dict[str, Verdict]:
    """For each test set of a run's metrics.json that has a score from before and after."""
    metric, found = metrics.get("scale") != "relative", {}
    for name, earlier in metrics.get("before", {}).items():
        pairs = ((score, score.of(earlier), score.of(metrics["test"][name])) for score in SCORES)
        rows = [
            (s, a, b) for s, a, b in pairs if a is not None and b is not None and (metric or not s.in_metres)
        ]
        if rows:
            cells = [(s.label, [number(a), number(b), _change(a, b), _outcome(s, a, b)]) for s, a, b in rows]
            outcome, reshaped = _outcome(*rows[0]), metrics.get("reshaped", {}).get(name, 0.0)
            if rows[0][0].caveat and outcome != "worse" and reshaped > MOST_RESHAPED:
                outcome = "doubtful"
            found[name] = Verdict(
                outcome, *rows[0], Table(["before", "after", "change", ""], cells), reshaped
            )
    return found


def conclusion(judged: Mapping[str, Verdict], folder: Path) -> str:
    earlier = RunFolder(folder).before
    if not judged:
        return f"Nothing was scored, so adaptation is unchecked. The model from before it is {earlier}."
    if worse := [name for name, verdict in judged.items() if verdict.outcome == "worse"]:
        hedge = ", going by a proxy" * all(bool(judged[name].score.caveat) for name in worse)
        where = ", ".join(worse) + hedge
        return f"Adaptation made things worse on {where}. The model from before it is {earlier}."
    if doubtful := [name for name, verdict in judged.items() if verdict.outcome == "doubtful"]:
        where = ", ".join(doubtful)
        return f"Adaptation may have made things worse on {where}. The model from before it is {earlier}."
    return f"The model from before adaptation is kept as {earlier}."


def _outcome(score: Score, before: float, after: float) -> Outcome:
    if abs(after - before) <= SAME * abs(before):
        return "same"
    return "better" if (after > before) == score.higher_is_better else "worse"


def _change(before: float, after: float) -> str:
    return f"{after / before - 1:+.1%}" if before else ""
