"""Several processes train one run: with --devices, and under torchrun on two nodes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch

import zoo
from tests import tiny
from tests.runs import plugin, same_weights
from zoo.core.checked import check_named
from zoo.core.training.folder import RunFolder
from zoo.core.training.run import Run, resume_run
from zoo.core.training.team import Team

pytestmark = pytest.mark.slow
ZOO, PATIENCE = [sys.executable, "-m", "zoo"], 300
RATE = 0.5
SGD = f"{{use: sgd, lr: {RATE}, momentum: 0, weight_decay: 0}}"
NO_DRAWS = ["streams.source.augment=[]", "streams.target.augment=[]"]
PROBE = """
import os, pathlib, signal

def note(line):
    with open(pathlib.Path(__file__).with_name("notes"), "a") as file:
        file.write(f"{os.environ.get('RANK')} {line}\\n")

class Probe(nn.Module):
    def __init__(self, setup: zoo.Setup, dies_at: int = 0):
        super().__init__()
        self.layer, self.dies_at, self.steps = nn.Conv2d(setup.channels("hidden")[0], 1, 1), dies_at, 0

    def forward(self, hidden: Tensor) -> Tensor:
        return (self.layer(hidden) - 1).square().mean()

    def after_step(self):
        self.steps += 1
        note(f"weight {self.layer.weight.sum().item()}")
        if self.steps == self.dies_at and os.environ["RANK"] == "1":
            os.kill(os.getpid(), signal.SIGKILL)

def counted(scored):
    note(f"scored {scored.frame.sum().item()}") if scored.frame is not None else None
    return zoo.Scores({"one": 1.0})

@zoo.hookimpl
def zoo_log(record):
    note("logged")
"""


def with_probe(folder, text=""):
    plugins = plugin(folder, PROBE, "loss(Probe); registry.metric(counted)")
    return tiny.write(
        folder, plugins + "losses: {probe: {use: probe, hidden: target.teacher.hidden}}\n" + text
    )


def notes(folder, kind):
    lines = [line.split() for line in (folder / "notes").read_text().splitlines()]
    return [(rank, *rest) for rank, word, *rest in lines if word == kind]


def assert_one_step_by_the_mean_gradient(run, recipe, overrides):
    checked = check_named(recipe, overrides, max_steps=1)
    updater, feed = Run(checked, Team(tiny.CPU), processes=2).updater(0)
    trained = {name: p for name, p in updater.step.named_parameters() if p.requires_grad}
    shards = [
        torch.autograd.grad(
            updater.step(feed.gather(0, shard))[0], list(trained.values()), materialize_grads=True
        )
        for shard in (0, 1)
    ]
    saved = RunFolder(run).last_checkpoint()
    weights = {f"nets.{net}.{k}": v for net, state in saved["weights"].items() for k, v in state.items()}
    weights |= {f"losses.{name}": value for name, value in saved["trainer"]["losses"].items()}
    for (name, start), first, second in zip(trained.items(), *shards, strict=True):
        taken = (start.detach() - weights[name]) / RATE
        torch.testing.assert_close(taken, (first + second) / 2, atol=1e-5, rtol=1e-3, msg=name)
    assert any(not torch.allclose(*pair, atol=1e-3) for pair in zip(*shards, strict=True))


def test_two_nodes_average_gradients_and_only_the_first_scores_and_writes(tmp_path):
    recipe = with_probe(tmp_path, "metrics: {counted: counted, photometric: null}\nlearned_motion: null")
    overrides = [*NO_DRAWS, f"optimizer={SGD}", "nets.student.follow=null"]
    overrides += ["data.test.game.clips=7", "data.test.game.frames=1"]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    nodes = []
    for rank in (0, 1):
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--node-rank={rank}"]
        torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "zoo"]
        arguments = [
            "run",
            recipe,
            *overrides,
            "--steps=1",
            "--device=cpu",
            "--json",
            "--out",
            tmp_path / "run",
        ]
        nodes.append(subprocess.Popen([*torchrun, *arguments], stdout=subprocess.PIPE, text=True))
    printed = [node.communicate(timeout=PATIENCE)[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0]
    assert json.loads(printed[0])["test"]["game"]["pictures"] == 7
    assert printed[1] == ""
    assert notes(tmp_path, "logged") == [("0",)]
    assert len(set(notes(tmp_path, "scored")[-7:])) == 7
    assert [rank for rank, _ in notes(tmp_path, "scored")] == ["0"] * 8  # one is the rehearsal
    assert len({weight for _, weight in notes(tmp_path, "weight")}) == 1
    assert_one_step_by_the_mean_gradient(tmp_path / "run", recipe, overrides)


def test_the_consistency_recipe_averages_gradients(tmp_path):
    (tmp_path / "data.yaml").write_text(tiny.DATA)
    overrides = [
        f"data={tmp_path / 'data.yaml'}",
        *tiny.CONSISTENCY,
        "stages.pretrain=null",
        "data.test=null",
    ]
    changes = ["select=null", "streams.source.augment=[]", "streams.target.augment=[]"]
    changes += ["streams.views.augment=[{use: flip, probability: 1}]", f"optimizer={SGD}"]
    overrides += [f"stages.adapt.{change}" for change in changes]
    recipe = "consistency_vkitti_kitti"
    metrics = zoo.run(recipe, overrides, out=tmp_path / "run", steps=1, device="cpu", devices=2)
    assert metrics["steps"] == 1
    assert_one_step_by_the_mean_gradient(tmp_path / "run", recipe, overrides)


def test_a_dead_worker_ends_the_run_and_a_signal_saves_it_and_both_resume(tmp_path):
    text = "schedule: {steps: 24}\nlog_every: 1\ncheckpoint_minutes: 1e-6\ndata: {test: null}\n"
    recipe, run = with_probe(tmp_path, text), tmp_path / "run"
    common = ["--devices=2", "--device=cpu"]
    zoo.run(
        recipe, ["losses.adversarial.per_target=true"], out=tmp_path / "unbroken", device="cpu", devices=2
    )

    changes = ["losses.adversarial.per_target=true", "losses.probe.dies_at=3"]
    died = subprocess.run(
        [*ZOO, "run", recipe, *changes, "--out", run, *common],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert died.returncode == 2
    assert "process 1 of the run was killed by SIGKILL" in died.stderr
    assert "Traceback" not in died.stderr
    resolved = run / "recipe.yaml"
    resolved.write_text(resolved.read_text().replace("dies_at: 3", "dies_at: 0"))

    resumed = subprocess.Popen([*ZOO, "run", "--resume", run, *common], stderr=subprocess.PIPE, text=True)
    while len(RunFolder(run).records()) < 4 and resumed.poll() is None:
        time.sleep(0.01)
    os.kill(resumed.pid, signal.SIGTERM)
    assert "Saved step" in resumed.communicate(timeout=PATIENCE)[1]
    assert resumed.returncode == 130

    with pytest.raises(zoo.ZooError, match="started with 2 process"):
        resume_run(check_named(resolved, []), RunFolder(run), Team(tiny.CPU, size=3))
    zoo.resume(run, device="cpu", devices=2)
    assert same_weights(run, tmp_path / "unbroken")
