"""The content of report.html."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from zoo.core.colours import colour_depth, colour_values, depth_range
from zoo.core.data.pictures import resize_depth
from zoo.core.scoring.evaluate import Evaluation, Example
from zoo.core.scoring.tables import score_tables
from zoo.core.training.folder import RunFolder
from zoo.plugins.loggers._verdict import conclusion, verdicts
from zoo.tables.captions import caption

MOST_POINTS = 1000
Panel = tuple[str, str]  # a caption, and a picture as a URL


def render(run: RunFolder, evaluations: Mapping[str, Evaluation]) -> str:
    metrics = run.read("metrics.json")
    judged, unit = verdicts(metrics), "" if metrics.get("scale") == "relative" else " m"
    tests = [
        {
            "name": name,
            "about": caption(evaluation.results),
            "tables": score_tables(evaluation.results),
            "verdict": judged.get(name),
            "examples": list(_examples(evaluation, unit)),
        }
        for name, evaluation in evaluations.items()
    ]
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        metrics=metrics,
        conclusion=conclusion(judged, Path()) if run.before.exists() else "",
        worse=any(verdict.warns for verdict in judged.values()),
        about=run.read("run.json"),
        recipe=run.recipe.read_text(encoding="utf-8"),
        curves=list(_curves(run.records())),
        tests=tests,
    )


def _curves(records: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    names = dict.fromkeys(name for record in records for name, v in record.items() if isinstance(v, float))
    for name in sorted(names, key=lambda name: (name != "loss", name in ("lr", "images_per_second"))):
        figure = Figure(figsize=(3.2, 1.9))
        axes = figure.add_axes((0.2, 0.2, 0.77, 0.72))
        for index, stage in enumerate(dict.fromkeys(record["stage"] for record in records)):
            points = [(r["step"], r[name]) for r in records if r["stage"] == stage and name in r]
            if points := points[:: len(points) // MOST_POINTS + 1]:
                axes.plot(
                    *zip(*points, strict=True), ".-" if len(points) < 30 else "-", c=f"C{index}", lw=1.2
                )
        axes.set_xlabel("step", fontsize=7, labelpad=1)
        axes.tick_params(labelsize=7)
        axes.yaxis.get_offset_text().set_fontsize(7)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(file := io.BytesIO(), format="png", dpi=180)
        yield name, _embedded(file)


def _examples(evaluation: Evaluation, unit: str) -> Iterator[tuple[str, list[Panel]]]:
    before = {example.name: example for example in evaluation.before.examples} if evaluation.before else {}
    for example in evaluation.examples:
        if example.name in before:
            yield example.name, list(_compared(before[example.name], example, unit))
        else:
            yield example.name, list(_panels(example, unit))


def _panels(example: Example, unit: str) -> Iterator[Panel]:
    depth, truth = _depths(example)
    if example.scored.frame is not None:
        yield "picture", _picture(example.scored.frame.cpu().numpy())
    yield _depth_panel("depth", depth, depth_range(depth), unit)
    if truth is not None:
        yield _depth_panel("label", truth, depth_range(truth), " m")
    for name, tensor in example.maps.items():
        values = tensor.cpu().numpy()
        if values.shape != depth.shape:
            # Shrunk like a label, so that the gaps between LiDAR points do not spread.
            values = resize_depth(np.nan_to_num(values + 1), (depth.shape[0], depth.shape[1])) - 1
            values[values < 0] = np.nan
        high = max(float(np.nanpercentile(values, 98)), 1e-9)
        yield f"{name}, 0 (dark) to {high:.2g}", _picture(colour_values(values, 0, high))


def _compared(before: Example, after: Example, unit: str) -> Iterator[Panel]:
    """In one colour range, so that a change of scale shows. Relative depth shares none with a label."""
    (earlier, _), (depth, truth) = _depths(before), _depths(after)
    shared = [earlier, depth, *([truth] if truth is not None and unit else [])]
    limits = depth_range(np.stack(shared))
    if after.scored.frame is not None:
        yield "picture", _picture(after.scored.frame.cpu().numpy())
    yield _depth_panel("before", earlier, limits, unit)
    yield _depth_panel("after", depth, limits, unit)
    if truth is not None:
        yield _depth_panel("label", truth, limits if unit else depth_range(truth), " m")


def _depths(example: Example) -> tuple[np.ndarray, np.ndarray | None]:
    """The prediction, and the label at its size."""
    depth, truth = example.scored.depth.cpu().numpy(), example.scored.truth
    return depth, None if truth is None else resize_depth(
        truth.cpu().numpy(), (depth.shape[0], depth.shape[1])
    )


def _depth_panel(title: str, depth: np.ndarray, limits: tuple[float, float], unit: str) -> Panel:
    label = f"{title}, {limits[0]:.3g}{unit} (bright) to {limits[1]:.3g}{unit or ', relative'}"
    return label, _picture(colour_depth(depth, limits))


def _picture(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), format="png")
    return _embedded(file)


def _embedded(file: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
