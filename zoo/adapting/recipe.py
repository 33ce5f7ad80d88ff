"""The recipe that `zoo adapt` writes: the shipped pieces, and only what is particular to this footage."""

import json
import math
import statistics
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any

from zoo.adapting.earlier import DECODER, ENCODER, Earlier
from zoo.adapting.targets import METHODS, PHOTOS, VIDEO, Target, pitch_range
from zoo.core.camera import Camera
from zoo.core.recipe.files import SHIPPED, as_tree, extend, read_recipe
from zoo.core.yaml_file import Tree, dump_yaml
from zoo.plugins.datasets._clips import count_labelled

PATCH = 14
# Outdoors, much of the error lies in small, far things.
PATCHES = {
    "cpu": {"rooms": 130, "street": 270, "aerial": 270},
    "cuda": {"rooms": 430, "street": 640, "aerial": 640},
}
PRETRAIN, ADAPT = "pretrain", "adapt"


@dataclass(frozen=True)
class Lengths:
    clips: int  # of the source
    steps: dict[str, int]  # by stage


@dataclass(frozen=True)
class Draft:
    targets: Sequence[Target]
    scenes: str
    camera_height: float | None
    metric: bool
    device: str
    earlier: Earlier | None
    tests: Mapping[str, Mapping[str, Any]]
    protocol: str | None
    overrides: Sequence[Tree]

    @property
    def pieces(self) -> list[str]:
        methods = [method for method in METHODS if self._served(method)]
        pieces = ["base", self.scenes, *["cpu"] * (self.device == "cpu"), *methods, *["road"] * self._on_road]
        if self.scenes == "street":
            pieces += [f"{method}_traffic" for method in methods if method != PHOTOS]
        return [f"adapt/{piece}" for piece in pieces]

    @property
    def _on_road(self) -> bool:
        return self.scenes == "street" and bool(self._served(VIDEO))

    def inherited(self) -> Tree:
        return reduce(extend, (read_recipe(SHIPPED / f"{piece}.yaml") for piece in self.pieces))

    def shipped_steps(self) -> dict[str, int]:
        stages = self.inherited()["stages"]
        return {name: stages[name]["schedule"]["steps"] for name in ([ADAPT] if self.earlier else stages)}

    def text(self, lengths: Lengths, comments: Iterable[str] = (), *, overridden: bool = True) -> str:
        overrides, inherited = self.overrides if overridden else (), self.inherited()
        tree = reduce(extend, overrides, as_tree(self._content(lengths)))
        for override in overrides:
            _pass_on_deletions(tree, override, inherited)
        lines = (line for comment in comments for line in textwrap.wrap(_printable(comment), 116))
        return "".join(f"# {line}\n" for line in lines) + dump_yaml(json.loads(json.dumps(tree)))

    def _content(self, lengths: Lengths) -> dict[str, Any]:
        stages: dict[str, Any] = {
            name: {"schedule": {"steps": steps}} for name, steps in lengths.steps.items()
        }
        stages[ADAPT]["streams"] = {m: {"data": self._served(m)} for m in METHODS if self._served(m)}
        if self._on_road:
            stages[ADAPT]["losses"] = {"height": self._above_road()}
        content: dict[str, Any] = {"extends": self.pieces, "data": self._data(lengths.clips)}
        if self.earlier:
            content |= {
                "init": str(self.earlier.file),
                "nets": self.earlier.replacing(self.inherited()["nets"]),
            }
            stages = {PRETRAIN: None, **stages}
        if copies := self._copies(content.get("nets", {})):
            content["nets"] = content.get("nets", {}) | copies
        content["stages"] = stages
        if metrics := self._metrics():
            content["metrics"] = {name: name for name in metrics}
        return content | {"scale": "metric" if self.metric else "relative", "score_before": ADAPT}

    @property
    def measures_pitch(self) -> bool:
        return self.scenes == "street" and "pitch" not in self._source_changes()

    def _source_changes(self) -> dict[Any, Any]:
        changes: dict[Any, Any] = {}
        for override in self.overrides:
            match override:
                case {"data": {"source": {**changed}}}:
                    changes |= changed
        return changes

    def _above_road(self) -> dict[str, Any]:
        """The source's camera height and pitch, which an override may have changed."""
        changes = self._source_changes()
        metres = changes.get("camera_height", self.camera_height)
        options: dict[str, Any] = {"metres": metres} if metres else {}
        if self.measures_pitch:
            options["pitch"] = pitch_range(target for target in self.targets if VIDEO in target.methods)
        match changes.get("pitch"):
            case [int() | float() as least, int() | float() as most]:
                options["pitch"] = least, most
        return options

    def _copies(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """Each copy of the decoder reads its own copy of the backbone, or a frozen backbone itself."""
        inherited = self.inherited()
        nets = reduce(extend, [as_tree({"nets": own}), *self.overrides], inherited).get("nets")
        match nets:
            case {"encoder": {**encoder}, "decoder": {**decoder}}:
                pass
            case _:
                return {}  # checking the recipe will say what is wrong
        paths = {key: str(path).split(".") for key, path in decoder.items()}
        from_encoder = {key: rest for key, (net, *rest) in paths.items() if net == ENCODER}
        is_frozen, copies = encoder.get("trainable") == [], {}
        for name, entry in inherited["nets"].items():
            if entry.get("copy_of") == DECODER:
                twin = ENCODER if is_frozen and "follow" not in entry else entry["features"]
                wiring = {key: ".".join([twin, *rest]) for key, rest in from_encoder.items()}
                if wiring != {"features": entry["features"]}:
                    copies[name] = {"features": None} | wiring
        return copies

    def _data(self, clips: int) -> dict[str, Any]:
        cameras = list(dict.fromkeys(camera for target in self.targets for camera in target.cameras))
        written = [{key: round(value, 2) for key, value in asdict(camera).items()} for camera in cameras]
        source: dict[str, Any] = {"use": "scenes", "kind": self.scenes, "clips": clips}
        source["camera"] = written if len(written) > 1 else written[0]
        if self.camera_height is not None:
            source["camera_height"] = self.camera_height
        if self.measures_pitch:
            source["pitch"] = pitch_range(self.targets)
        held_out = {t.name: t.entry | {"part": "held_out"} for t in self.targets if t.held_out}
        protocol = {"protocol": self.protocol} if self.protocol else {}
        return {
            "size": list(
                self.earlier.size if self.earlier else size_for(cameras, PATCHES[self.device][self.scenes])
            ),
            "source": source,
            "targets": {target.name: target.entry for target in self.targets},
            "test": {name: {**entry, **protocol} for name, entry in {**held_out, **self.tests}.items()},
        }

    def _metrics(self) -> list[str]:
        """Flip disagreement is slow and weak, so it is scored only where nothing else can be."""
        clips = [clip for target in self.targets for clip in target.held_out]
        blind = any(t.methods == [PHOTOS] and not count_labelled(t.held_out) for t in self.targets)
        return ["photometric"] * any(clip.stride for clip in clips) + ["gradient_uncertainty"] * blind

    def _served(self, method: str) -> list[str]:
        return [target.name for target in self.targets if method in target.methods]


def _pass_on_deletions(tree: Tree, override: Tree, inherited: Tree) -> None:
    """A `null` that removed one of this file's keys must stay, to remove the inherited key too."""
    for key, value in override.items():
        if value is None and key in inherited:
            tree.setdefault(key, None)
        elif all(isinstance(own.get(key), Tree) for own in (tree, override, inherited)):
            _pass_on_deletions(tree[key], value, inherited[key])


def size_for(cameras: Sequence[Camera], patches: int) -> tuple[int, int]:
    """Whole patches, about this many, in the cameras' mean shape."""
    aspect = statistics.geometric_mean(camera.width / camera.height for camera in cameras)
    long = max(aspect, 1 / aspect)
    few = max(3, round(math.sqrt(patches / long)))
    sides = PATCH * few, PATCH * round(few * long)
    return sides if aspect >= 1 else (sides[1], sides[0])


def _printable(text: str) -> str:
    """A file's name may hold a line break, which would end a comment."""
    return "".join(character if character.isprintable() else "?" for character in text)
