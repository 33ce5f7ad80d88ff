"""The calibration files of OpenCV, ROS and COLMAP, translated into the keys of `camera.yaml`."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import TypeAdapter, ValidationError

from zoo.core.errors import Problem, Where, ZooError, unknown
from zoo.core.yaml_file import MAX_NESTING, Tree, parse_yaml, read_limited

# What the tools, their samples and their tutorials call each thing: in lower case, without underscores.
_NAMES = {
    "matrix": ("cameramatrix", "k", "mtx", "intrinsicmatrix"),
    "distortion": (
        "distortioncoefficients",
        "distcoeffs",
        "distcoeff",
        "distcoefs",
        "dist",
        "d",
        "distortion",
    ),
    "distortion_model": ("distortionmodel",),
    "fisheye": ("fisheyemodel",),
    "width": ("imagewidth", "width"),
    "height": ("imageheight", "height"),
    "size": ("imagesize", "cameraresolution"),
    "depth_scale": ("depthscale",),
}
# For each model: its number of focal lengths, its number of coefficients, and whether it is a fisheye.
_COLMAP_MODELS = {
    "SIMPLE_PINHOLE": (1, 0, False),
    "PINHOLE": (2, 0, False),
    "SIMPLE_RADIAL": (1, 1, False),
    "RADIAL": (1, 2, False),
    "OPENCV": (2, 4, False),
    "FULL_OPENCV": (2, 8, False),
    "SIMPLE_RADIAL_FISHEYE": (1, 1, True),
    "RADIAL_FISHEYE": (1, 2, True),
    "OPENCV_FISHEYE": (2, 4, True),
}
_COLMAP_LINE = re.compile(r"^[ \t]*\d+[ \t]+[A-Z][A-Z_]+[ \t]+\d", re.MULTILINE)
_FIRST_KEY = re.compile(r"^\w+:", re.MULTILINE)
_ABOUT_DISTORTION = re.compile(r"(?<!un)dist(?!ance)|^k1$", re.IGNORECASE)
_SAME_FOCAL = 0.02  # COLMAP may fit one camera anew for each picture


def read_calibration(file: Path) -> Tree:
    """The format is told from the content. Values are not checked yet."""
    text = _read_text(file)
    if _COLMAP_LINE.search(text):
        return _from_colmap(text, file)
    if text.lstrip().startswith(("%YAML:", "<")) or "opencv-matrix" in text:
        tree = _opencv_storage(text, file)
    elif text.lstrip().startswith("{"):  # JSON may be indented with tabs
        tree = parse_yaml(text.expandtabs(), file)
    else:  # an echoed ROS topic ends each message with ---
        start = found.start() if (found := _FIRST_KEY.search(text)) else 0
        tree = parse_yaml(text[:start] + text[start:].partition("\n---")[0], file)
    if not isinstance(tree, Tree):
        expected = "lines of the form `key: value`, or an OpenCV, ROS or COLMAP calibration"
        raise _error(Where(file, 1), "", f"expected {expected}")
    keys = {
        meaning: key
        for meaning, names in _NAMES.items()
        for key in tree
        if key.lower().replace("_", "") in names
    }
    return _from_matrix(tree, keys) if "matrix" in keys else tree


def numbers(tree: Tree, key: str) -> list[float]:
    """A list, a nested list or a matrix with `data`, flattened."""
    written = tree[key]
    try:
        values = np.array(written["data"] if isinstance(written, Mapping) else written, dtype=float).ravel()
        if np.isfinite(values).all():
            return values.tolist()
    except (KeyError, TypeError, ValueError):
        pass
    raise _error(tree.where(key), key, f"expected a list of plain numbers, not {written!r:.80}")


def _read_text(file: Path) -> str:
    content = read_limited(file)
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        advice = "Export the model as text." if file.suffix == ".bin" else "Save it as UTF-8."
        raise ZooError(f"{file} is not UTF-8 text. {advice}") from error
    return "\n".join(text.splitlines()) + "\n"


def _opencv_storage(text: str, file: Path) -> Tree:
    def plain(node: cv2.FileNode, nesting: int = 1) -> Any:
        if nesting > MAX_NESTING:
            raise _error(Where(file, 1), "", f"nested deeper than {MAX_NESTING} levels")
        if node.isMap():
            return {key: plain(node.getNode(key), nesting + 1) for key in node.keys()}  # noqa: SIM118
        if node.isSeq():
            return [plain(node.at(index), nesting + 1) for index in range(node.size())]
        return node.string() if node.isString() else None if node.isNone() else node.real()

    storage, tree = cv2.FileStorage(), Tree(Where(file, 1))
    header = "" if text.lstrip().startswith(("%", "<", "{")) else "%YAML:1.0\n"
    try:
        storage.open(header + text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        for key in storage.root().keys():  # noqa: SIM118
            found = re.search(rf"\b{re.escape(key)}\b", text)
            line = text.count("\n", 0, found.start() if found else 0) + 1
            if key in tree:
                raise _error(Where(file, line), key, "is repeated")
            tree.put(key, plain(storage.getNode(key)), Where(file, line))
    except cv2.error as error:
        raise ZooError(f"OpenCV cannot read {file}: {str(error).split('error: ')[-1].strip()}") from error
    return tree


def _from_matrix(tree: Tree, keys: Mapping[str, str]) -> Tree:
    translated, matrix, where = Tree(tree.start), numbers(tree, keys["matrix"]), tree.where(keys["matrix"])
    if len(matrix) != 9 or matrix[6:] != [0, 0, 1]:
        raise _error(where, keys["matrix"], "expected fx 0 cx, 0 fy cy, 0 0 1, written row by row")
    for name, index in (("fx", 0), ("fy", 4), ("cx", 2), ("cy", 5)):
        translated.put(name, matrix[index], where)
    if "size" in keys:
        for name, side in zip(("width", "height"), numbers(tree, keys["size"]), strict=False):
            translated.put(name, side, tree.where(keys["size"]))
    if "fisheye" in keys:
        model = "fisheye" if _flag(tree, keys["fisheye"]) else "plumb_bob"
        translated.put("distortion_model", model, tree.where(keys["fisheye"]))
    # Other keys are passed over, which must not turn a distorted lens into a pinhole.
    for key in filter(_ABOUT_DISTORTION.search, tree) if "distortion" not in keys else ():
        if key not in keys.values():
            raise _error(tree.where(key), key, "is not read. Write distortion: [k1, k2, p1, p2, k3].")
    for name in ("width", "height", "distortion", "distortion_model", "depth_scale"):
        if name in keys and tree[keys[name]] != "":
            translated.put(name, tree[keys[name]], tree.where(keys[name]))
    return translated


def _flag(tree: Tree, key: str) -> bool:
    try:
        return TypeAdapter(bool).validate_python(tree[key])
    except ValidationError:
        raise _error(tree.where(key), key, f"expected 0 or 1, not {tree[key]!r:.80}") from None


def _from_colmap(text: str, file: Path) -> Tree:
    lines = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
    cameras = [_colmap_camera(fields, Where(file, number)) for number, fields in lines if fields]
    middle = sorted(cameras, key=lambda camera: camera["fx"])[len(cameras) // 2]
    for camera in cameras:
        alike = all(camera[key] == middle[key] for key in ("width", "height", "distortion_model"))
        if not alike or not math.isclose(camera["fx"], middle["fx"], rel_tol=_SAME_FOCAL):
            message = f"the file holds {len(cameras)} cameras that differ. Keep the one for these pictures."
            raise _error(camera.start, "", message)
    return middle


def _colmap_camera(fields: list[str], where: Where) -> Tree:
    model = "".join(fields[1:2])
    if model not in _COLMAP_MODELS:
        raise _error(where, "", unknown("supported camera model", model, _COLMAP_MODELS))
    focals, coefficients, fisheye = _COLMAP_MODELS[model]
    try:
        width, height, *values = map(float, fields[2:])
        if len(values) != focals + 2 + coefficients:
            raise ValueError(f"found {len(values)}")
    except ValueError as error:
        expected = f"a width, a height and {focals + 2 + coefficients} numbers"
        raise _error(where, model, f"expected {expected} ({error})") from None
    cx, cy, *distortion = values[focals:]
    tree = Tree(where)
    tree.update(width=width, height=height, fx=values[0], fy=values[focals - 1])
    tree.update(cx=cx - 0.5, cy=cy - 0.5)  # COLMAP's first pixel has its centre at 0.5
    tree["distortion"] = distortion + [0.0] * (4 - coefficients)
    tree["distortion_model"] = "fisheye" if fisheye else "plumb_bob"
    return tree


def _error(where: Where, key: str, message: str) -> ZooError:
    return ZooError(str(Problem(where, key, message)))
