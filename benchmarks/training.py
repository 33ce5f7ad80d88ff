"""Run `zoo bench` on the recipes that have speed targets, and on unusual shapes of run.

    python benchmarks/training.py [--only monodepth2 ...] [--json]

The data are made-up 1242x375 JPEG files with 16-bit labels. A GPU runs the papers' 640x192 and their batches.
A CPU runs a quarter of the pixels and a third of the batch.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import torch
from commands import write_data

import zoo

ON_GPU = torch.cuda.is_available()
LINE = "{step_ms:9.1f} ms {waiting_share:6.1%} waiting {peak_memory_gb:6.2f} GB {start_up_seconds:5.1f} s"
FILES = "{use: folder, path: ./data}"


def batches(size: int, *streams: str) -> list[str]:
    return [f"{stream}.batch={size}" for stream in streams]


def cases(folder: Path) -> dict[str, tuple[str, list[str]]]:
    def data(targets: int) -> str:
        file, named = folder / f"{targets}.yaml", ", ".join(f"t{n}: {FILES}" for n in range(targets))
        size = [192, 640] if ON_GPU else [96, 320]
        file.write_text(f"size: {size}\nmax_depth: 80\nsource: {FILES}\ntargets: {{{named}}}\n")
        return f"data={file}"

    both, usual = ("streams.source", "streams.target"), 12 if ON_GPU else 4
    smaller = ["data.size=[96,128]", *batches(4, "stages.adapt.streams.source")]
    smaller += batches(1, "stages.adapt.streams.target")
    listed = {
        "monodepth2": ("monodepth2", [data(1), *batches(usual, "streams.target")]),
        "crossadapt": ("crossadapt_1to3", [data(3), *batches(usual, *both)]),
        "consistency": (
            "consistency_vkitti_kitti",
            [data(1), "stages.adapt.precision=auto", *smaller * (not ON_GPU)],
        ),
        "vit": (
            "adapt_vkitti_kitti",
            [data(1), *batches(usual // 2, "streams.video", "stages.adapt.streams.source")],
        ),
        "ten_targets": ("crossadapt_1to3", [data(10), *batches(usual, *both)]),
        "batch_2": ("crossadapt_1to3", [data(3), *batches(2, *both)]),
        "batch_64": (
            "crossadapt_1to3",
            [data(3), *batches(64, *both), *["data.size=[32,96]"] * (not ON_GPU)],
        ),
    }
    # These files make an epoch so short that `auto` would not compile. Random weights need no download.
    common = ["compile=true"] * ON_GPU
    for recipe, overrides in listed.values():
        pretrained = {"monodepth2": ["encoder", "pose"], "consistency_vkitti_kitti": []}.get(
            recipe, ["encoder"]
        )
        overrides += [
            *common * (recipe != "adapt_vkitti_kitti"),
            *(f"nets.{net}.pretrained=false" for net in pretrained),
        ]
    return listed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ZOO_CACHE"] = scratch
        write_data(Path(scratch), 400 if ON_GPU else 70, 1242, 375)
        for name, (recipe, overrides) in cases(Path(scratch)).items():
            if options.only and name not in options.only:
                continue
            if ON_GPU:  # start-up is that of a second run, which finds the compiler's cache
                zoo.bench(recipe, overrides, steps=1)
            result = zoo.bench(recipe, overrides, steps=options.steps)
            ours, plain = LINE.format(**result), LINE.format(**result["baseline"])
            text = f"{name:12}{result['speedup']:5.2f}x {ours} | {plain}"
            print(json.dumps({"case": name, **result}) if options.json else text, flush=True)


if __name__ == "__main__":
    main()
