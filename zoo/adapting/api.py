"""`zoo.adapt`."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from zoo.adapting.budget import choose_lengths
from zoo.adapting.earlier import read_earlier
from zoo.adapting.recipe import Draft
from zoo.adapting.targets import Reading, describe_pitch, name_for, source_of_metres, survey_targets
from zoo.api import PathLike, run
from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, unknown, user_path
from zoo.core.hardware import choose_device
from zoo.core.hooks import hookimpl
from zoo.core.recipe.files import as_tree, parse_overrides
from zoo.core.training.folder import RunFolder
from zoo.plugins.datasets._clips import count_labelled, describe_labels, one_camera
from zoo.plugins.datasets._sequences import Sequences
from zoo.plugins.datasets.scenes import Scenes
from zoo.plugins.loggers._verdict import verdicts

Kind = Literal["street", "rooms", "aerial"]
RECIPE_FILE = "adapt.yaml"
MOST_MINUTES = 100_000


def adapt(
    targets: PathLike | Iterable[PathLike],
    *,
    scenes: Kind,
    camera: PathLike | None = None,
    fov: float | None = None,
    camera_height: float | None = None,
    poses: bool = True,
    ordered: bool | None = None,
    minutes: float | None = None,
    from_model: PathLike | None = None,
    test: PathLike | Iterable[PathLike] = (),
    protocol: str | None = None,
    overrides: Iterable[str] = (),
    write: PathLike | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    device: str = "auto",
    listeners: Iterable[object] = (),
) -> dict[str, Any]:
    """Train a depth model for these videos or folders, from built-in scenes and with no labels.

    Returns the content of metrics.json, with `folder`, `recipe_file`, what was `found` in each target, a
    sentence on `metres`, the `verdicts` on each test set, and the files that `failed` to be read. With
    `write`, the recipe goes to that file, nothing is trained, and there are no scores.
    """
    started, chosen, plugins, listeners = time.monotonic(), choose_device(device), Plugins(), list(listeners)
    for listener in listeners:
        plugins.listen(listener)
    reading = Reading(_absolute(camera) if camera else None, fov, ordered, poses)
    trees = [*parse_overrides(overrides), *([] if seed is None else [as_tree({"seed": seed})])]
    _refuse_mistakes(scenes, reading, camera_height, minutes, write, out)
    plugins.registry.find(protocol or "full", "protocol")
    earlier = read_earlier(_absolute(from_model), plugins.registry) if from_model else None
    extra = {path: _test_set(path, reading) for path in _paths(test)}

    found, failed = survey_targets(_paths(targets), reading, plugins)
    metric, metres = source_of_metres(found, scenes, camera_height)
    lines = [line for target in found for line in target.describe()]
    tests: dict[str, Any] = {}
    for path, (entry, labels) in extra.items():
        tests[name := name_for(path, [*tests, *(target.name for target in found)])] = entry
        lines.append(f"{name}: for scoring only, {labels}")
    draft = Draft(found, scenes, camera_height, metric, chosen.type, earlier, tests, protocol, trees)
    if draft.measures_pitch:
        lines.append(describe_pitch(found))
    for line in (*lines, metres):
        plugins.notice(line)

    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, RECIPE_FILE)
        lengths, plan = choose_lengths(draft, file, minutes, chosen, None if write else started)
        plugins.notice(plan)
        text = draft.text(
            lengths, ["Written by `zoo adapt`. Edit it, and give it to `zoo run`.", metres, plan]
        )
        result = {"found": {t.name: t.findings() for t in found}, "metres": metres, "failed": failed}
        if write:
            return result | {"recipe_file": str(_write_new(user_path(write), text))}
        file.write_text(text, encoding="utf-8")
        metrics = run(file, out=out, device=device, listeners=[*listeners, _Keeper(text)])
    judged = {name: verdict.as_data() for name, verdict in verdicts(metrics).items()}
    return metrics | result | {"recipe_file": str(Path(metrics["folder"], RECIPE_FILE)), "verdicts": judged}


class _Keeper:
    """Puts the recipe, as it was written, into the run's folder once there is one."""

    def __init__(self, text: str) -> None:
        self.text = text

    @hookimpl
    def zoo_log(self, run: RunFolder) -> None:
        if not (run.path / RECIPE_FILE).exists():
            _write_new(run.path / RECIPE_FILE, self.text)


def _refuse_mistakes(
    scenes: Kind,
    reading: Reading,
    camera_height: float | None,
    minutes: float | None,
    write: PathLike | None,
    out: PathLike | None,
) -> None:
    """Those that can be seen before any footage is decoded."""
    if scenes not in get_args(Kind):
        raise ZooError(unknown("kind of scenes", scenes, get_args(Kind)))
    Scenes(scenes, camera_height=camera_height)
    one_camera(reading.camera, reading.fov)
    if minutes is not None and not 0 < minutes <= MOST_MINUTES:
        raise ZooError(f"--minutes must be above 0 and at most {MOST_MINUTES:,}, not {minutes:g}")
    if write and out:
        raise ZooError("--write runs nothing, so give --out to `zoo run` later")
    if write and user_path(write).exists():
        raise ZooError(f"{write} exists already and is never overwritten. Choose another name for --write.")
    if out:
        RunFolder.choose(user_path(out), "")


def _test_set(path: Path, reading: Reading) -> tuple[dict[str, Any], str]:
    """Its entry, and a line on its labels. A folder with no camera of its own takes that of the targets."""
    clips = Sequences(path, 0, poses=False).clips
    if not count_labelled(clips):
        raise ZooError(
            f"--test needs labels, and {path} has no depth/ folder with files named as its pictures"
        )
    borrowed = {} if any(clip.camera for clip in clips) else Reading(reading.camera, reading.fov).options()
    return {"use": "folder", "path": str(path), "sequence": False, **borrowed}, describe_labels(clips)


def _write_new(file: Path, text: str) -> Path:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise ZooError(f"cannot write {file}: {error.strerror}") from error
    return file


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [_absolute(path) for path in ([given] if isinstance(given, str | Path) else given)]


def _absolute(path: PathLike) -> Path:
    return user_path(path).resolve()
