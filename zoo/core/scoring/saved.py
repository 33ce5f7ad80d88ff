"""Scoring depth maps that anyone saved, in the layout that `zoo predict` writes."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
import torch

from zoo.core.data.dataset import Clip
from zoo.core.errors import UnreadableFile, ZooError
from zoo.core.predicting.layout import DEPTH, RECORD, VIDEO_RECORD
from zoo.core.scoring.evaluate import Evaluation, Tally, TestSet
from zoo.core.scoring.predictor import RELATIVE
from zoo.core.scoring.scored import Scored


def evaluate_saved(test: TestSet, folder: Path) -> Evaluation:
    if not folder.is_dir():
        raise ZooError(f"there is no folder of predictions {folder}")
    samples = [sample for sample in test.store.samples if sample in test.labelled]
    files = _match([test.name(sample) for sample in samples], folder)
    if files and _relative(files):
        test.plugins.notice(f"{folder} holds relative depth, so only the aligned scores mean anything.")
    tally = Tally(test.scorers)
    for done, (sample, file) in enumerate(zip(samples, files, strict=True), 1):
        prediction = torch.from_numpy(
            test.data.cropped(_as_labelled(_read(file), test.data.clips[sample[0]]))
        )
        tally.add(Scored(prediction, test.protocol, test.truth(sample, torch.device("cpu"))))
        test.plugins.progress(f"Scoring {test.data.name}", done, len(samples))
    return Evaluation(test.results(tally))


def _as_labelled(depth: np.ndarray, clip: Clip) -> np.ndarray:
    """Predictions lie on a picture's own pixels, and a clip that has a lens undistorts its labels."""
    lens = getattr(clip, "lens", None)
    if lens is None or not lens.distorts:
        return depth
    # The outermost labels may fall a pixel into the rim that has no prediction.
    return lens.undistort_depth(np.where(depth > 0, depth, cv2.dilate(depth, np.ones((5, 5), np.uint8))))


def _relative(files: list[Path]) -> bool:
    """Whether the record beside the first prediction, if `zoo predict` made it, says so."""
    records = Path(str(files[0]).removesuffix(DEPTH) + RECORD), Path(f"{files[0].parent}{VIDEO_RECORD}")
    for record in records:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(record.read_bytes())["unit"] == RELATIVE
    return False


def _match(names: list[str], folder: Path) -> list[Path]:
    """Predictions may have been made from a folder above or below the data set's own.

    So a file matches a picture when one path ends with the other, provided that nothing else does.
    """
    files = {file.relative_to(folder).as_posix().removesuffix(".npy"): file for file in folder.rglob("*.npy")}
    by_ending: dict[str, list[Path]] = {}
    for name, file in files.items():
        for ending in _endings(name):
            by_ending.setdefault(ending, []).append(file)
    claims = Counter(ending for name in set(names) for ending in _endings(name))

    def find(name: str) -> Path | None:
        own = (files[e] for e in _endings(name) if e in files and (e == name or claims[e] == 1))
        above = by_ending.get(name, [])
        return next(own, above[0] if len(above) == 1 else None)

    found = {name: find(name) for name in names}
    if missing := [name for name in found if found[name] is None]:
        raise ZooError(
            f"{len(missing)} of {len(found)} labelled pictures have no prediction, such as "
            f"{folder / missing[0]}.npy. Scores on a part of the data would not be comparable."
        )
    return [match for name in names if (match := found[name])]


def _endings(name: str) -> list[str]:
    parts = PurePosixPath(name).parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _read(file: Path) -> np.ndarray:
    try:
        depth = np.load(file, allow_pickle=False).squeeze()
    except (OSError, ValueError, EOFError) as error:
        raise UnreadableFile(file, error) from error
    if depth.ndim != 2 or depth.dtype.kind != "f":
        raise UnreadableFile(
            file, f"expected float metres of shape [H, W], not {depth.dtype} {list(depth.shape)}"
        )
    if not np.isfinite(depth).all():
        raise UnreadableFile(file, "it holds NaN or inf, and a prediction must cover every pixel")
    return depth.astype(np.float32)
