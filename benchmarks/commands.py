"""Time the commands other than training, each beside its floor in the same run.

    python benchmarks/commands.py [--model MODEL] [--frames 200] [--size 1242x375] [--only video] [--json]

The pictures, labels and video are made up. The default model is a ResNet-18 at 640x192. A command that is
over in seconds runs as a new process, and its floor is importing its libraries. The others run in this
process, loading the model included, and their floor is the slower of decoding and the network alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

import zoo
from zoo.core.data.cache import cached
from zoo.core.data.depth_file import read_depth
from zoo.core.data.located import locate_all
from zoo.core.data.pictures import read_picture, resize_picture
from zoo.core.data.video import Video
from zoo.core.discovery import Plugins
from zoo.core.hardware import describe_device
from zoo.core.predicting.files import BATCH_SIZES
from zoo.core.predicting.previews import side_by_side, video_writer
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.scoring.choosing import choose_test_sets

LIBRARIES = "import torch, timm, numpy, cv2, av, PIL.Image, pydantic, safetensors, typer, yaml"
RECIPE = """\
data: {size: [192, 640], source: {use: folder, path: ./data}}
streams: {source: {batch: 2}}
nets:
  encoder: {use: timm, model: resnet18, pretrained: false}
  decoder: {use: monodepth, features: encoder}
losses:
  supervised: {use: l1, pred: source.decoder.depth, truth: source.depth, mask: source.valid}
optimizer: {use: adam, lr: 1e-4}
schedule: {use: constant, steps: 1}
predict: decoder.depth
"""
Timing = tuple[float, dict[str, float]]  # a command's seconds, and those of each of its floors


def write_data(folder: Path, frames: int, width: int, height: int) -> None:
    """A texture with detail at every scale, sliding past, so that it decodes no faster than a photograph."""
    random = np.random.default_rng(0)
    layers = [
        random.integers(0, 256, (height // cell, width // cell, 3), np.uint8) for cell in (64, 16, 4, 1)
    ]
    texture = np.average([resize_picture(x, (height, width)) for x in layers], 0, (8, 4, 2, 1)).astype(
        np.uint8
    )
    depth = np.tile(np.geomspace(80, 3, height)[:, None] * 256, width) * (
        random.random((height, width)) < 0.2
    )
    for name in ("data/images", "data/depth"):
        (folder / name).mkdir(parents=True)
    (folder / "data/camera.yaml").write_text("fov: 80\ndepth_scale: 256\n")
    Image.fromarray(depth.astype(np.uint16)).save(folder / "label.png")
    with video_writer(folder / "clip.mp4", 30, "") as add:
        for number in range(frames):
            picture = np.roll(texture, 3 * number, axis=1)
            Image.fromarray(picture).save(folder / f"data/images/{number:06d}.jpg", quality=92)
            (folder / f"data/depth/{number:06d}.png").hardlink_to(folder / "label.png")
            add(side_by_side([picture[: height // 2 * 2, : width // 2 * 2]]))


class Commands:
    def __init__(self, folder: Path, model: Path | None, device: str, repeats: int) -> None:
        self.folder, self.data, self.device, self.repeats = folder, folder / "data", device, repeats
        self.pictures, self.labels = (sorted((self.data / name).iterdir()) for name in ("images", "depth"))
        self.model = model or folder / "run"
        os.environ["ZOO_CACHE"] = str(folder / "cache")
        if model is None:
            (folder / "recipe.yaml").write_text(RECIPE)
            zoo.run(folder / "recipe.yaml", out=self.model, device=device)
        self.predictor = zoo.load(self.model, device=device)

    def picture(self) -> Timing:
        arguments = self.model, self.pictures[0], "--out", self.folder / "one", "--device", self.device
        return self._process("-m", "zoo", "predict", *arguments), {"importing": self._importing}

    def pictures_in_a_folder(self) -> Timing:
        floors = {"decoding": self._decoding(read_picture, self.pictures), "network": self._network}
        return self._predicting(self.data), floors

    def video(self) -> Timing:
        decoding = self._seconds(lambda _: deque(Video(self.folder / "clip.mp4"), 0))
        return self._predicting(self.folder / "clip.mp4"), {"decoding": decoding, "network": self._network}

    def evaluate(self) -> Timing:
        """From an empty cache."""
        decoding = self._decoding(read_picture, self.pictures)
        decoding += self._decoding(partial(read_depth, scale=256), self.labels)
        seconds = self._seconds(lambda _: zoo.evaluate(self.model, data=self.data, device=self.device))
        return seconds, {"decoding": decoding, "network": self._network}

    def check(self) -> Timing:
        return self._process("-m", "zoo", "check", "crossadapt_1to3"), {"importing": self._importing}

    def cache(self) -> Timing:
        checker = RecipeChecker(Plugins().registry)
        specs, _ = choose_test_sets(str(self.data), None, checker, keep_root=False)
        (data,) = locate_all(specs, zoo.DataContext(checker.root, self.predictor.size)).values()
        frames = list(data.samples())
        seconds = self._seconds(lambda _: cached(data, frames, labels=False, on_progress=lambda *_: None))
        return seconds, {"decoding": self._decoding(read_picture, self.pictures)}

    @cached_property
    def _importing(self) -> float:
        return self._process("-c", f"{LIBRARIES}, os; os._exit(0)")

    @cached_property
    def _network(self) -> float:
        frames = torch.zeros(1, *self.predictor.size, 3, dtype=torch.uint8).repeat(
            len(self.pictures), 1, 1, 1
        )
        batches = frames.split(BATCH_SIZES[self.predictor.device.type])
        with torch.no_grad():
            self.predictor(batches[0]).cpu()
            return self._seconds(lambda _: deque((self.predictor(batch).cpu() for batch in batches), 0))

    def _decoding(self, read: Callable[[Path], object], files: Iterable[Path]) -> float:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return self._seconds(lambda _: deque(pool.map(lambda file: read(file) is None, files), 0))

    def _predicting(self, given: Path) -> float:
        return self._seconds(lambda out: zoo.predict(self.model, given, out, device=self.device))

    def _process(self, *arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return self._seconds(lambda _: subprocess.run(command, check=True, capture_output=True))

    def _seconds(self, work: Callable[[Path], object]) -> float:
        """The best of the repeats. Each has an empty folder, which is also its cache."""
        times = []
        for _ in range(self.repeats):
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                os.environ["ZOO_CACHE"], start = scratch, time.perf_counter()
                work(Path(scratch))
                times.append(time.perf_counter() - start)
        return min(times)


CASES = {
    "picture": Commands.picture,
    "folder": Commands.pictures_in_a_folder,
    "video": Commands.video,
    "eval": Commands.evaluate,
    "check": Commands.check,
    "cache": Commands.cache,
}


def compared(seconds: float, floors: dict[str, float]) -> dict[str, Any]:
    floor = max(floors.values())
    return {"seconds": seconds, "floors": floors, "ratio": seconds / floor, "excess": seconds - floor}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--size", default="1242x375", help="of the pictures and the video")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder), options.frames, *map(int, options.size.split("x")))
        commands = Commands(Path(folder), options.model, options.device, options.repeats)
        results = {name: compared(*CASES[name](commands)) for name in options.only}
    hardware = describe_device(commands.predictor.device)
    if options.json:
        print(json.dumps({"hardware": hardware, "frames": options.frames, "size": options.size, **results}))
        return
    print(f"{hardware}; {options.frames} frames of {options.size}")
    for name, result in results.items():
        floors = ", ".join(f"{floor} {seconds:.2f} s" for floor, seconds in result["floors"].items())
        print(name.ljust(8) + "{seconds:7.2f} s {ratio:6.2f}x {excess:+7.2f} s ".format(**result), floors)


if __name__ == "__main__":
    main()
