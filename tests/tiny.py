"""A recipe that trains in a second, and ways to run it."""

import json
import sys
import textwrap

import torch

from zoo.cli import main
from zoo.core.checked import check_recipe
from zoo.core.graph.dry_run import blank_batches
from zoo.core.recipe.files import parse_overrides
from zoo.core.training.updater import build_step
from zoo.core.training.weights import build_nets

CPU = torch.device("cpu")
CONSISTENCY = [
    "data.size=[32,64]",
    "stages.adapt.streams.source.batch=4",
    "stages.adapt.streams.target.batch=2",
]
CONSISTENCY += [f"nets.{net}={{width: 8, padding: zeros}}" for net in ("encoder", "decoder")]
DATA = """\
size: [32, 64]
max_depth: 80
source: {use: scenes, kind: street, look: day, clips: 8}
targets:
  air: {use: scenes, kind: aerial, clips: 2, frames: 6}
  game: {use: scenes, kind: street, look: game, clips: 2, frames: 6}
test:
  game: {use: scenes, kind: street, look: game, split: test, clips: 2, frames: 3, protocol: full_80m}
"""
NETS = """\
nets:
  encoder: {use: timm, model: test_resnet, pretrained: false}
  teacher: {widths: [4, 4, 8, 8, 8]}
  pose: {width: 8}
"""
CROSSADAPT = f"""\
extends: crossadapt_1to3
data: ./tiny_data.yaml
streams: {{source: {{batch: 2}}, target: {{batch: 2}}}}
{NETS}\
losses: {{adversarial: {{width: 4}}}}
schedule: {{steps: 4}}
log_every: 2
scale: metric
"""


def write(folder, text="", name="mine.yaml", base=CROSSADAPT):
    """A recipe that extends the tiny one with `text`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tiny_data.yaml").write_text(DATA)
    (folder / "tiny.yaml").write_text(base)
    (folder / name).write_text("extends: ./tiny.yaml\n" + textwrap.dedent(text))
    return folder / name


def step_of(recipe, *overrides, stage=-1, device=CPU):
    """The recipe's step with random weights, and made-up batches for it."""
    checked = check_recipe(recipe, parse_overrides(overrides))
    chosen = checked.recipe.stages[stage]
    step = build_step(checked, chosen, build_nets(checked, device), device)
    return step, blank_batches(step.plan, checked.recipe.data.size, device)


def log_of(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]


class Command:
    """`zoo ...` in this process, which saves importing torch each time."""

    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def __call__(self, *arguments, status=0):
        self.capsys.readouterr()
        self.monkeypatch.setattr(sys, "argv", ["zoo", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            code = stop.code
        self.out, self.err = self.capsys.readouterr()
        assert code == status, self.out + self.err
        return self.err if status else self.out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))
