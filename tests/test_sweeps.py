"""Sweeps: the file, shared pretraining, failures, stopping and Slurm."""

import json
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import replace
from pathlib import Path

import pytest

import zoo
from tests import tiny
from tests.runs import same_weights
from tests.test_docs import blocks
from zoo.core.graph.verdict import examine
from zoo.core.recipe.demo import for_device
from zoo.core.recipe.resolved import resolve
from zoo.plugins.datasets import _stand_ins
from zoo.sweeping.file import read_sweep, shipped_sweeps
from zoo.sweeping.folder import holding
from zoo.sweeping.sharing import digest
from zoo.sweeping.worker import execute

ROOT = Path(__file__).parents[1]
BENCHMARKS = [
    "leaderboard/scenes",
    "leaderboard/kitti",
    "crossadapt/scenes",
    "crossadapt/video",
    "consistency/rooms",
]
TWO_STAGES = """\
data: ./tiny_data.yaml
streams: {source: {batch: 2, augment: [flip]}, target: {batch: 2}}
nets:
  encoder: {use: timm, model: test_resnet, pretrained: false}
  decoder: {use: monodepth, features: encoder, widths: [4, 4, 8, 8, 8]}
losses:
  supervised: {use: l1, pred: source.decoder.depths, truth: source.depth, mask: source.valid}
optimizer: {use: adam, lr: 1e-3}
batchnorm: running
predict: decoder.depth
stages:
  pretrain: {schedule: {use: constant, steps: 3}}
  adapt: {schedule: {use: constant, steps: 2}}
"""
# A copy made after pretraining, a net that pretraining never runs, and an average that no stage runs.
COPIES = """\
  copies:
    set: &copies
      nets.student: {copy_of: decoder}
      nets.other: {use: monodepth, features: encoder, widths: [4, 4, 8, 8, 8]}
      stages.adapt.losses.taught:
        {use: depth_distillation, teacher: target.other.depths, student: target.student.depths}
      stages.adapt.losses.other: {use: l1, pred: source.other.depths, truth: source.depth, mask: source.valid}
      predict: student.depth
  average:
    set: {nets.mean: {copy_of: decoder, frozen: true, follow: 0.5}, predict: mean.depth}
"""
TROUBLE = """\
import os
import zoo

@zoo.hookimpl
def zoo_log(run, record):
    if "crash" in run.path.parent.name:
        os.kill(os.getpid(), 9)
    if "raise" in run.path.parent.name or (record["stage"] == "pretrain" and record["lr"] > 1):
        raise RuntimeError("no luck")
"""


def write(folder, text, name="study.yaml"):
    tiny.write(folder, base=TWO_STAGES)
    (folder / name).write_text(textwrap.dedent(text))
    return folder / name


def by_row(result, key):
    return {run["row"]: run[key] for run in result["runs"]}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    rows = f"  plain: {{}}\n  before: {{set: {{stages.adapt: null}}}}\n{COPIES}"
    file = write(folder, f"recipe: ./tiny.yaml\nseeds: [5]\nrows:\n{rows}")
    return file, zoo.sweep(file, out=folder / "out", device="cpu")


@pytest.mark.slow
@pytest.mark.parametrize("index", range(4), ids=["plain", "before", "copies", "average"])
def test_a_run_comes_out_as_it_would_alone(swept, index, tmp_path):
    run = swept[1]["runs"][index]
    assert run["state"] == "finished", run["error"]
    alone = zoo.run(Path(run["folder"], "recipe.yaml"), out=tmp_path, device="cpu")
    assert same_weights(Path(run["folder"]), tmp_path)
    shared = json.loads(Path(run["folder"], "metrics.json").read_text())
    assert [shared[key] for key in ("test", "steps", "seed")] == [alone["test"], alone["steps"], 5]
    assert [r["loss"] for r in tiny.log_of(Path(run["folder"]))] == [r["loss"] for r in tiny.log_of(tmp_path)]


@pytest.mark.slow
def test_a_pretraining_is_trained_once_and_never_scored(swept):
    shared = by_row(swept[1], "pretraining")
    assert shared["plain"] == shared["before"] == shared["copies"] != shared["average"]
    assert {record["stage"] for record in tiny.log_of(Path(shared["plain"]))} == {"pretrain"}
    assert not Path(shared["plain"], "metrics.json").exists()


@pytest.mark.slow
def test_finished_runs_are_skipped_and_changed_ones_refused(swept, command):
    file, out = swept[0], Path(swept[1]["folder"])
    stamps = {path: path.stat().st_mtime_ns for path in out.glob("*/*/*")}
    assert "4 finished" in command("sweep", file, "log_every=7", "--out", out, "--device", "cpu")
    message = command("sweep", file, "optimizer.lr=0.5", "--out", out, status=2)
    assert "plain/seed-5 was run with other settings: stages.pretrain.optimizer.lr" in message
    with holding(out):
        assert "another `zoo sweep`" in command("sweep", file, "--out", out, "--device", "cpu", status=2)
    assert "not a sweep's folder" in command("sweep", file, "--out", file.parent, status=2)
    assert stamps == {path: path.stat().st_mtime_ns for path in out.glob("*/*/*")}
    assert [row.name for row in zoo.table(out).sections[0].rows[:4]] == [
        "plain",
        "before",
        "copies",
        "average",
    ]


def test_what_decides_sharing(tmp_path):
    text = """\
        recipe: ./tiny.yaml
        seeds: 2
        rows:
          base: {}
          later rate: {set: {stages.adapt.optimizer.lr: 0.1}}
          unused target: {set: {data.targets.air.clips: 3, streams.target.batch: 4}}
          rate: {set: {stages.pretrain.optimizer.lr: 0.1}}
          source: {set: {data.source.clips: 9}}
          size: {set: {data.size: [32, 96]}}
          net: {set: {nets.decoder.initial_depth: 3}}
          one stage: {set: {stages.pretrain: null}}
        """
    runs = zoo.sweep(write(tmp_path, text), out=tmp_path / "out", dry_run=True)["runs"]
    shared = [run["pretraining"] for run in runs]
    assert shared[0] == shared[1] == shared[2] and len(set(shared[2:7])) == 5 and shared[7] is None
    assert shared[0] != shared[8]
    assert not (tmp_path / "out").exists()
    file = write(tmp_path, "extends: ./study.yaml\npretraining: once\nrows: null\n", "once.yaml")
    first, second = zoo.sweep(file, out=tmp_path / "out", dry_run=True)["runs"]
    assert first["pretraining"] == second["pretraining"] is not None


def test_grids_and_overrides_stack_in_order(tmp_path):
    text = """\
        recipe: ./tiny.yaml
        set: {log_every: 1}
        grid: {optimizer.lr: [1e-4, 1e-3]}
        rows:
          ../a: {set: {log_every: 2}, grid: {precision: [fp32]}}
        """
    file = write(tmp_path, text)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    first, second = read_sweep(file).rows
    assert (second.name, second.folder) == ("../a, lr=0.001, precision=fp32", "a_lr_0_001_precision_fp32")
    assert first.overrides == [
        {"log_every": 1},
        {"log_every": 2},
        {"optimizer": {"lr": 1e-4}},
        {"precision": "fp32"},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 3", 'study.yaml:2 seed: no key "seed". Did you mean "seeds"?'),
        ("seeds: 0", "study.yaml:2 seeds: expected a count"),
        ("set: {seed: 1}", "study.yaml:2 seed: seeds are set by `seeds`"),
        ("rows:\n  a: source_onyl", "study.yaml:3 recipe: there is no file"),
        ("rows:\n  A b: {}\n  a/b: {}", "study.yaml:4 a/b: would share the folder a_b"),
        ("rows:\n  a: {}\n  b:\n    set: {optimizer.lrr: 1}", "study.yaml:5 stages.pretrain.optimizer.lrr"),
        ("grid: {optimizer.lr: 3}", "study.yaml:2 optimizer.lr: expected a list"),
        ("grid:\n" + "".join(f"  k{i}: [1, 2, 3, 4]\n" for i in range(30)), "at most 1,000 rows"),
        (
            "published: {source: x, columns: [d1], scores: {game: {a: [1, 2]}}}",
            "study.yaml:2 a: expected 1 numbers",
        ),
        ("extends: ./study.yaml", "goes in a circle"),
        ("set: {data.source: {use: kitti}}", "--data-root"),
    ],
)
def test_mistakes_stop_a_sweep_before_it_starts(text, message, tmp_path, command):
    file = write(tmp_path, f"recipe: ./tiny.yaml\n{text}\n")
    assert message in command("sweep", file, "--out", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


def test_a_file_cannot_hold_the_pretrainings(tmp_path, command):
    file = write(tmp_path, "recipe: ./tiny.yaml\n")
    message = command("sweep", file, "--out", tmp_path / "out", "--pretrainings", file, status=2)
    assert f"cannot make the folder {file}" in message and not (tmp_path / "out").exists()


def test_the_manuals_new_loss_shares_the_pretraining_of_its_rivals(tmp_path):
    zoo.new("loss", "my_loss", tmp_path)
    for text in blocks("docs/sweeps.md", "yaml"):
        (tmp_path / text.split()[1]).write_text(text)
    shared = by_row(
        zoo.sweep(tmp_path / "paper.yaml", demo=True, out=tmp_path / "out", dry_run=True), "pretraining"
    )
    assert shared["Mine"] == shared["Source only"] == shared["FixMatch, weight=0.5"] is not None


@pytest.mark.slow
def test_a_sweep_goes_on_past_failures_and_retries_them(tmp_path, command):
    (tmp_path / "trouble.py").write_text(TROUBLE)
    text = """\
        recipe: ./tiny.yaml
        set: {plugins: [./trouble.py]}
        rows:
          crash: {}
          raise: {}
          early: {set: {stages.pretrain.optimizer.lr: 2}}
          leak: {set: {data.test.game: {split: train, clips: 8, look: day, frames: null}}}
          fine: {}
        """
    arguments = ["sweep", write(tmp_path, text), "--out", tmp_path / "out", "--device", "cpu"]
    command(*arguments, "--jobs", "2", "--json", status=1)
    errors = by_row(json.loads(command.out), "error")
    assert "as when memory runs out" in errors["crash"] and "sees_test_frames" in errors["leak"]
    assert (errors["raise"], errors["fine"]) == ("RuntimeError: no luck", None)
    assert errors["early"] == "its pretraining failed: RuntimeError: no luck"
    assert "Traceback" in (tmp_path / "out/_logs/raise-seed-0.txt").read_text()
    assert "raise, seed 0 failed: RuntimeError: no luck" in command("table", tmp_path / "out")
    (tmp_path / "trouble.py").write_text(TROUBLE.replace('"raise"', '"nothing"'))
    assert "fine/seed-0 was run with other settings: the content of" in command(*arguments, status=2)
    shutil.rmtree(tmp_path / "out/fine")
    assert "1 finished" in command(*arguments, "--row", "raise")


@pytest.mark.slow
def test_ctrl_c_saves_the_run_and_the_same_command_continues_it(tmp_path):
    file = write(tmp_path, "recipe: ./tiny.yaml\nset: {stages.adapt.schedule.steps: 150}\n")
    run, arguments = tmp_path / "out/study/seed-0", [file, "--out", tmp_path / "out", "--device", "cpu"]
    with subprocess.Popen(
        [sys.executable, "-m", "zoo", "sweep", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as sweep:
        while sweep.poll() is None and not (
            (run / "log.jsonl").exists() and "adapt" in (run / "log.jsonl").read_text()
        ):
            time.sleep(0.01)
        sweep.send_signal(signal.SIGINT)
        said = sweep.communicate()[1]
    assert sweep.returncode == 130 and "Traceback" not in said
    assert by_row(zoo.sweep(file, out=tmp_path / "out", dry_run=True), "state") == {"study": "unfinished"}
    assert len(list((run / "checkpoints").glob("step-*"))) == 2
    zoo.sweep(file, out=tmp_path / "out", device="cpu")
    zoo.run(run / "recipe.yaml", out=tmp_path / "alone", device="cpu")
    assert same_weights(run, tmp_path / "alone")


@pytest.mark.slow
def test_submitit_runs_the_pretraining_and_then_each_seed(tmp_path, command):
    file = write(tmp_path, "recipe: ./tiny.yaml\nseeds: 2\npretraining: once\nslurm: {timeout_min: 10}\n")
    arguments = [
        "sweep",
        file,
        "--out",
        tmp_path / "out",
        "--device",
        "cpu",
        "--slurm",
        "--slurm-option",
        "cluster=local",
    ]
    assert "cannot submit" in command(*arguments, "--slurm-option", "slurm_partitoin=gpu", status=2)
    assert "2 finished" in command(*arguments, "--jobs", "1")
    assert len(list((tmp_path / "out/_logs").glob("*_result.pkl"))) == 3
    assert "All seeds share one pretraining" in command("table", tmp_path / "out")


def test_the_papers_tables_are_shipped_and_quote_their_figures(command):
    names = [f"consistency_table{n}" for n in (*range(1, 9), 10, 11)] + [
        "crossadapt_table1",
        "crossadapt_table2",
    ]
    assert [row["name"] for row in command.json("list", "sweeps")] == names
    assert all(read_sweep(name).table["published"]["scores"] for name in names)
    assert (
        read_sweep("consistency_table2").table["published"]["scores"]["kitti_50m"]["Consistency"]["abs_rel"]
        == 0.161
    )


class Thrifty:
    """A place for jobs in this process. Rows that sweeps have in common are examined and run once."""

    def __init__(self):
        self.folders, self.findings = {}, {}

    def examine(self, recipe, *plans):
        if (key := digest(resolve(recipe))) not in self.findings:
            self.findings[key] = examine(recipe, *plans)
        return self.findings[key]

    def start(self, job):
        first = self.folders.setdefault(digest([job.recipe, job.stop_after]), job.folder)
        execute(job, "cpu") if first == job.folder else shutil.copytree(first, job.folder)

    def busy(self):
        return False

    def close(self):
        pass


@pytest.fixture(scope="module")
def thrifty():
    return Thrifty()


@pytest.fixture
def least_demo(thrifty, monkeypatch):
    """The fewest and smallest pictures, and no report."""
    monkeypatch.setattr("zoo.sweeping.api.local_places", lambda *_: [thrifty])
    monkeypatch.setattr("zoo.core.checked.examine", thrifty.examine)
    smaller = replace(for_device("cpu"), pixels=32 * 64)
    monkeypatch.setattr("zoo.core.recipe.demo.for_device", lambda _: smaller)
    monkeypatch.setattr("zoo.plugins.loggers._page.render", lambda *_: "")
    monkeypatch.setitem(_stand_ins._HELD_OUT, "clips", 1)
    for scenes in _stand_ins._SCENES.values():
        monkeypatch.setitem(scenes, "clips", 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_sweeps())
def test_every_shipped_sweep_runs_as_a_demo(name, least_demo, tmp_path):
    shared = tmp_path.with_name("pretrainings")
    result = zoo.sweep(name, demo=True, steps=1, seeds=1, out=tmp_path, pretrainings=shared, device="cpu")
    assert [run["error"] for run in result["runs"] if run["state"] != "finished"] == []
    for section in zoo.table(tmp_path).sections:
        assert {"run", "quoted"} <= {row.kind for row in section.rows if row.cells}


@pytest.mark.slow
@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_is_sound_and_has_one_pretraining_at_most(name, tmp_path):
    runs = zoo.sweep(ROOT / "benchmarks" / name, out=tmp_path, dry_run=True)["runs"]
    assert len({run["pretraining"] for run in runs}) == 1
