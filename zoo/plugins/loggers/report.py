"""report.html: curves, scores and example pictures in one self-contained file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import zoo

if TYPE_CHECKING:
    from zoo.core.scoring.evaluate import Evaluation
    from zoo.core.training.folder import RunFolder


@zoo.hookimpl
def zoo_run_end(run: "RunFolder", evaluations: "Mapping[str, Evaluation]") -> None:
    from zoo.plugins.loggers._page import render

    (run.path / "report.html").write_text(render(run, evaluations), encoding="utf-8")
