"""The comparison figure: the same test pictures through each row's model, in one colour range."""

import math
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from zoo.core.camera import Camera
from zoo.core.colours import DEPTH_PALETTE, colour_depth, depth_range
from zoo.core.data.dataset import DataContext
from zoo.core.data.located import locate_all
from zoo.core.data.pictures import resize_depth, resize_picture
from zoo.core.discovery import Plugins
from zoo.core.errors import RecipeError, ZooError
from zoo.core.hardware import choose_device
from zoo.core.recipe.sections import RecipeChecker, default_root
from zoo.core.recipe.spec import Origin
from zoo.core.registry import Registry
from zoo.core.scoring.predictor import load_predictor
from zoo.tables.formats import one_line
from zoo.tables.runs import FinishedRun, Group

PICTURES, PANEL_INCHES, SUFFIXES = 4, 2.6, (".png", ".jpg", ".jpeg", ".pdf", ".svg")


@dataclass(frozen=True)
class Sample:
    test: str
    picture: np.ndarray
    truth: np.ndarray | None
    camera: Camera | None


def draw(
    groups: Sequence[Group],
    tests: Sequence[str],
    file: Path,
    *,
    align: bool,
    root: Path | None,
    device: str,
    plugins: Sequence[Path],
) -> None:
    """Each row shows its first seed, and the pictures are evenly spaced: nothing is chosen by its score."""
    if file.suffix.lower() not in SUFFIXES:
        raise ZooError(f"the figure's name must end in one of {', '.join(SUFFIXES)}")
    registry, runs = Plugins(plugins).registry, {group.name: group.runs[0] for group in groups if group.runs}
    largest = max(runs.values(), key=lambda run: math.prod(run.size))  # so that no model sees a blur
    samples = list(_samples(largest, tests, registry, root))
    depths = {}
    for name, run in runs.items():
        model = load_predictor(run.folder, registry, choose_device(device))
        depths[name] = [model.predict(sample.picture, sample.camera) for sample in samples]
    figure = compose(samples, depths, [name for name, run in runs.items() if run.relative], align=align)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, dpi=150)
    except OSError as error:
        raise ZooError(f"cannot write {file}: {error.strerror}") from error


def compose(
    samples: Sequence[Sample],
    depths: Mapping[str, list[np.ndarray]],
    relative: Collection[str] = (),
    *,
    align: bool = False,
) -> Figure:
    """The `relative` rows, or with `align` all, are scaled to the label, or else to the first metric row."""
    anchor = min(depths, key=lambda name: name in relative)
    scales = [own if s.truth is None else s.truth for s, own in zip(samples, depths[anchor], strict=True)]
    in_metres = anchor not in relative or all(sample.truth is not None for sample in samples)
    rows: list[tuple[str, Sequence[np.ndarray | None]]] = [
        (f"{name} (aligned)", list(map(_aligned, maps, scales)))
        if align or name in relative
        else (name, maps)
        for name, maps in depths.items()
    ]
    if any(sample.truth is not None for sample in samples):
        rows.insert(0, ("Label", [sample.truth for sample in samples]))
    limits = depth_range(np.concatenate([m.ravel() for _, maps in rows for m in maps if m is not None]))
    panels = [("Picture", [sample.picture for sample in samples])]
    panels += [(name, [m if m is None else colour_depth(m, limits) for m in maps]) for name, maps in rows]  # type: ignore[misc]
    height, width = samples[0].picture.shape[:2]
    inches = (PANEL_INCHES * len(samples) + 1.8, PANEL_INCHES * height / width * len(panels) + 1.2)
    figure = Figure(inches, layout="constrained")
    grid = figure.subplots(len(panels), len(samples), squeeze=False)
    for (name, pictures), row in zip(panels, grid, strict=True):
        for picture, axes in zip(pictures, row, strict=True):
            axes.set(xticks=[], yticks=[], frame_on=False)
            if picture is not None:
                axes.imshow(picture)
        label = textwrap.fill(one_line(name), 24, max_lines=3)
        row[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9, parse_math=False)
    for sample, axes in zip(samples, grid[0], strict=True):
        axes.set_title(sample.test, fontsize=9, parse_math=False)
    scale = ScalarMappable(LogNorm(*limits), colormaps[DEPTH_PALETTE].reversed())
    unit = "Depth (m)" if in_metres else "Relative depth"
    bar = figure.colorbar(scale, ax=grid, location="bottom", shrink=0.6, aspect=50, pad=0.01, label=unit)
    bar.set_ticks(LogLocator(subs=(1, 2, 5)))
    bar.ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return figure


def _samples(
    run: FinishedRun, tests: Sequence[str], registry: Registry, root: Path | None
) -> Iterator[Sample]:
    data = run.recipe["data"]
    checker = RecipeChecker(registry, root or (Path(data["root"]) if "root" in data else default_root()))
    origins = dict(checker.named(Origin(data, "data"), "test"))
    specs = {test: spec for test in tests if (spec := checker.dataset(origins[test], held_out=True))}
    if checker.problems:
        raise RecipeError(checker.problems)
    size, count = run.size, math.ceil(PICTURES / len(tests))
    for test, located in locate_all(specs, DataContext(checker.root, size)).items():
        labelled = located.labelled()
        frames = [frame for frame in located.samples() if frame in labelled] or list(located.samples())
        for index, frame in dict.fromkeys(
            frames[(2 * k + 1) * len(frames) // (2 * count)] for k in range(count)
        ):
            clip = located.clips[index]
            picture = resize_picture(located.cropped(next(clip.images([frame]))), size)
            truth = (
                resize_depth(located.cropped(clip.depth(frame)), size) if (index, frame) in labelled else None
            )
            yield Sample(test, picture, truth, located.camera(clip))


def _aligned(depth: np.ndarray, reference: np.ndarray) -> np.ndarray:
    known = np.isfinite(reference) & (reference > 0)
    return depth * np.median(reference[known]) / np.median(depth[known]) if known.any() else depth
