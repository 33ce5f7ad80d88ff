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
from zoo.core.scoring.tables import describe_results, score_tables
from zoo.core.training.folder import RunFolder

MOST_POINTS = 1000


def render(run: RunFolder, evaluations: Mapping[str, Evaluation]) -> str:
    tests = [
        {
            "name": name,
            "about": describe_results(evaluation.results),
            "notes": evaluation.results["data"].get("notes", []),
            "tables": score_tables(evaluation.results),
            "examples": [(example.name, list(_panels(example))) for example in evaluation.examples],
        }
        for name, evaluation in evaluations.items()
    ]
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        metrics=run.read("metrics.json"),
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


def _panels(example: Example) -> Iterator[tuple[str, str]]:
    scored = example.scored
    depth = scored.depth.cpu().numpy()
    size, (near, far) = (depth.shape[0], depth.shape[1]), depth_range(depth)
    if scored.frame is not None:
        yield "picture", _picture(scored.frame.cpu().numpy())
    yield f"depth, {near:.3g} m (bright) to {far:.3g} m", _picture(colour_depth(depth))
    if scored.truth is not None:
        truth = resize_depth(scored.truth.cpu().numpy(), size)
        near, far = depth_range(truth)
        yield f"label, {near:.3g} m to {far:.3g} m", _picture(colour_depth(truth))
    for name, tensor in example.maps.items():
        values = tensor.cpu().numpy()
        if values.shape != size:  # shrunk like a label, so that the gaps between LiDAR points do not spread
            values = resize_depth(np.nan_to_num(values + 1), size) - 1
            values[values < 0] = np.nan
        high = max(float(np.nanpercentile(values, 98)), 1e-9)
        yield f"{name}, 0 (dark) to {high:.2g}", _picture(colour_values(values, 0, high))


def _picture(pixels: np.ndarray) -> str:
    Image.fromarray(pixels).save(file := io.BytesIO(), format="png")
    return _embedded(file)


def _embedded(file: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
