"""Discovery, `zoo new`, and the contract checks, with every built-in enrolled through the registry."""

import runpy
import sys

import pytest
import torch
from torch import Tensor, nn

import zoo
import zoo.testing
from tests import tiny, trees
from zoo.core.discovery import Plugins
from zoo.core.registry import KINDS

BUILT_IN = [component for component in Plugins().registry if component.origin.startswith("depth-zoo ")]


def a_pair(count):
    return {"reference": torch.rand(count, 3, *zoo.testing.inputs.SIZE)}


# Only what a signature cannot say: required options, small sizes for speed, and stated limits.
ARGUMENTS = {
    "timm": {"options": {"model": "test_resnet", "pretrained": False}},
    "t2net_encoder": {"options": {"width": 8}},
    "t2net_decoder": {"options": {"width": 8}},
    "pose_net": {"options": {"model": "test_resnet", "pretrained": False, "width": 8}, "inputs": a_pair},
    "direct_alignment": {"inputs": a_pair},
    "translator": {"options": {"width": 4, "blocks": 1}},
    "pairwise_sum": {"smallest_batch": 2},
    "cutmix": {"smallest_batch": 2, "clips": False},
    "step_decay": {"options": {"drop_at": [15]}},
    "uavid": {"options": {"region": "china"}},
    "scenes": {"options": {"clips": 2, "frames": 3}},
}


@pytest.mark.parametrize("component", BUILT_IN, ids=lambda component: f"{component.kind} {component.name}")
def test_every_built_in_keeps_its_contract(component, tmp_path, request):
    arguments = dict(ARGUMENTS.get(component.name, {}))
    if component.kind == "metric":
        arguments["predictor"] = zoo.load(request.getfixturevalue("finished"), device="cpu")
    if component.kind == "dataset" and component.name != "scenes":
        layout = "folder" if component.name == "footage" else component.name
        getattr(trees, f"write_{layout}")(tmp_path)
        arguments |= {"options": {"path": tmp_path}} if layout == "folder" else {"root": tmp_path}
    getattr(zoo.testing, f"check_{component.kind}")(component.target, **arguments)


def divides_by_the_mask(pred: Tensor, mask: Tensor):
    return (pred * mask).sum() / mask.sum()


def takes_a_root(source: Tensor, target: Tensor):
    return (source - target).square().sum().sqrt()


def needs_two(source: Tensor):
    return source.mean((1, 2, 3)).var()


def reads_a_value(source: Tensor):
    return source.mean() if source.mean().item() > 0 else source.sum()


def returns_a_map(source: Tensor):
    return source


class Forgetful(nn.Module):
    def __init__(self):
        super().__init__()
        self.centre = torch.randn(())

    def forward(self, source: Tensor):
        return (source - self.centre).square().mean()


class Idle(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

    def forward(self, source: Tensor):
        return source.mean()


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize(
    ("check", "plugin", "promise"),
    [
        ("loss", divides_by_the_mask, "mask is empty"),
        ("loss", takes_a_root, "inputs are equal"),
        ("loss", needs_two, "batch of 1"),
        ("loss", reads_a_value, "compiles"),
        ("loss", returns_a_map, "scalar"),
        ("loss", Forgetful, "restores"),
        ("loss", Idle, "No gradient reaches weight"),
        ("net", returns_a_map, "dict of named outputs"),
        ("augmentation", lambda batch: batch.replace(image=torch.rand_like(batch.image)), "came to differ"),
        (
            "augmentation",
            lambda batch: batch.replace(depth=(batch.depth + batch.depth.roll(1, -1)) / 2),
            "blended",
        ),
        ("schedule", lambda progress: 0.5 - progress.fraction, "0 or more"),
        ("optimizer", lambda parameters: torch.optim.SGD(parameters, 0.1, maximize=True), "lowers the loss"),
        ("metric", lambda scored: zoo.Scores({"x": scored.truth.min().item()}), "depth alone"),
        ("protocol", lambda: zoo.Protocol(min_depth=-1), "counts 0"),
    ],
)
def test_a_broken_promise_is_caught(check, plugin, promise):
    with pytest.raises(AssertionError, match=promise):
        getattr(zoo.testing, f"check_{check}")(plugin)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_passes_its_own_tests_and_trains(kind, tmp_path, monkeypatch, command):
    name = f"my_{kind}"
    files = command.json("new", kind, name, "--out", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    tests = [test for key, test in runpy.run_path(files["test"]).items() if key.startswith("test_")]
    del sys.modules[name]
    assert [test() for test in tests] == [None, None]
    (tmp_path / "tiny_data.yaml").write_text(tiny.DATA)
    small = ["data=" + str(tmp_path / "tiny_data.yaml")] * (kind != "dataset") + ["data.test=null"] * (
        kind == "dataset"
    )
    small += ["nets.encoder={model: test_resnet, pretrained: false}"] * (kind != "backbone")
    assert zoo.run(files["recipe"], small, demo=True, steps=1, out=tmp_path / "run")["steps"] == 1


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("los", "x", 'Did you mean "loss"'),
        ("loss", "My-Loss", "lower-case"),
        ("loss", "l1", "already"),
        ("loss", "json", "would hide"),
        ("loss", "kept", "overwritten"),
    ],
)
def test_new_refuses(kind, name, message, tmp_path, command):
    (tmp_path / "kept.yaml").write_text("mine")
    assert message in command("new", kind, name, "--out", tmp_path, status=2)
    assert [file.name for file in tmp_path.iterdir()] == ["kept.yaml"]


def install(folder, monkeypatch, name, code):
    info = folder / f"{name}-3.1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 3.1\n")
    (info / "entry_points.txt").write_text(f"[zoo]\n{name} = {name}\n")
    (folder / f"{name}.py").write_text(code)
    monkeypatch.syspath_prepend(folder)


def test_a_broken_plugin_is_listed_and_blocks_only_its_own_recipes(tmp_path, monkeypatch, command):
    install(tmp_path / "site", monkeypatch, "shaky", "import not_installed")
    assert "No module named 'not_installed'" in command("list", "plugins")
    command("check", tiny.write(tmp_path))
    assert "shaky 3.1 failed to load" in command(
        "check", tiny.write(tmp_path), "losses.supervised.use=own", status=2
    )


def test_a_name_clash_names_both_owners_and_blocks_only_that_name(tmp_path, monkeypatch, command):
    code = "import zoo\n@zoo.hookimpl\ndef zoo_register(registry): registry.loss(lambda: 0, 'l1')"
    install(tmp_path / "site", monkeypatch, "rival", code)
    command("check", tiny.write(tmp_path))
    message = command("check", tiny.write(tmp_path), "losses.supervised.use=l1", status=2)
    assert "rival 3.1" in message and "depth-zoo" in message
