"""The fast paths give what the plain one does."""

import pytest
import torch

import zoo
from tests import tiny
from tests.runs import plugin
from zoo.core.checked import check_recipe
from zoo.core.training.run import Run
from zoo.core.training.team import Team

DEVICES = [
    pytest.param("cpu", marks=pytest.mark.slow),
    pytest.param(
        "cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
    ),
]
NO_DRAWS = "streams: {source: {augment: []}, target: {augment: []}}\nlog_every: 1\nschedule: {steps: 6}\n"


@pytest.mark.parametrize("device", DEVICES)
def test_a_compiled_run_follows_the_plain_loss_curve(device, tmp_path, command):
    curves = []
    for setting in ("false", "true"):
        recipe = tiny.write(tmp_path, NO_DRAWS + f"compile: {setting}\nprecision: fp32")
        command("run", recipe, "--device", device, "--out", tmp_path / setting)
        assert "cannot be compiled" not in command.err
        curves.append([record["loss"] for record in tiny.log_of(tmp_path / setting)])
    assert curves[1] == pytest.approx(curves[0], rel=0.02)


@pytest.mark.parametrize("device", ["cpu", DEVICES[1]])
def test_bf16_follows_the_fp32_loss_curve(device, tmp_path):
    curves = []
    for precision in ("fp32", "bf16"):
        zoo.run(
            tiny.write(tmp_path, NO_DRAWS),
            [f"precision={precision}"],
            device=device,
            out=tmp_path / precision,
        )
        curves.append([record["loss"] for record in tiny.log_of(tmp_path / precision)])
    assert curves[1] != curves[0]
    assert curves[1] == pytest.approx(curves[0], rel=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_a_short_fast_run_reaches_the_plain_runs_score(device, tmp_path):
    recipe = tiny.write(
        tmp_path, "schedule: {steps: 120}\noptimizer: {lr: 2e-3}\ndata: {source: {clips: 64}}"
    )
    ways = {
        "start": ["max_steps=1"],
        "plain": ["precision=fp32", "compile=false"],
        "fast": ["precision=bf16", f"compile={device == 'cuda'}"],
    }
    start, plain, fast = (
        zoo.run(recipe, overrides, device=device, out=tmp_path / name)["test"]["game"]["aligned"]["abs_rel"]
        for name, overrides in ways.items()
    )
    assert plain < 0.75 * start
    assert fast == pytest.approx(plain, rel=0.15)


@pytest.mark.parametrize(
    ("code", "registration", "text", "repeatable"),
    [
        ("def own(x: Tensor): return x.mean()", "loss(own)", "", True),
        (
            "def own(x: Tensor): return x.mean()",
            "loss(own)",
            "losses: {own: {use: own, x: source.teacher.depth}}",
            False,
        ),
        ("def own(batch): return batch", "augmentation(own)", "streams: {source: {augment: [own]}}", False),
        (
            "def own(parameters, lr=1.0): return torch.optim.SGD(parameters, lr)",
            "optimizer(own)",
            "optimizer: {groups: {pose: {use: own}}}",
            False,
        ),
    ],
)
def test_a_stage_with_a_users_plugin_is_never_recorded(tmp_path, code, registration, text, repeatable):
    checked = check_recipe(tiny.write(tmp_path, plugin(tmp_path, code, registration) + text))
    updater, _ = Run(checked, Team(tiny.CPU), 1).updater(0)
    assert updater.is_repeatable() == repeatable


def test_a_frozen_net_never_enters_training_mode(tmp_path, monkeypatch):
    checked = check_recipe(tiny.write(tmp_path, "nets: {encoder: {frozen: true}}"))
    updater, _ = Run(checked, Team(tiny.CPU), 1).updater(0)
    modes = []
    monkeypatch.setattr(updater.step.nets["encoder"], "train", modes.append)
    updater.train_mode()
    assert modes == [False]
