"""Nothing is lost when a run is stopped, killed or starved, and nonsense is not trained on."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from PIL import Image

import zoo
from tests import tiny, trees
from tests.runs import Listener, plugin, same_weights, stored, train
from zoo.core import tensor_file
from zoo.core.training.folder import RunFolder

# A discriminator, a moving average, random augmentations and two stages: every kind of state.
EVERYTHING = """\
optimizer: {groups: {encoder: {use: muon}}}
log_every: 1
checkpoint_minutes: 1e-6
stages:
  first: {schedule: {steps: 2}, losses: {reconstruction: null}}
  second: {schedule: {steps: 4}}
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"), EVERYTHING)


class Sender(Listener):
    def __init__(self, step, *signals):
        super().__init__()
        self.step, self.signals = step, signals

    @zoo.hookimpl
    def zoo_log(self, record):
        for number in self.signals if record["step"] == self.step else ():
            signal.raise_signal(number)


def stopped(folder, listener, *overrides):
    with pytest.raises(KeyboardInterrupt):
        train(folder, EVERYTHING, *overrides, listeners=[listener])
    return RunFolder(folder / "run")


def steps_saved(run):
    return [int(file.stem.split("-")[1]) for file in run.checkpoints()]


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM, signal.SIGTERM]], ids=str)
def test_a_signal_saves_first_and_the_run_resumes_exactly(tmp_path, unbroken, signals):
    listener, handler = Sender(3, *signals), signal.getsignal(signals[0])
    run = stopped(tmp_path, listener, "checkpoint_minutes=60")
    assert steps_saved(run) == [2, 4]
    assert f"zoo run --resume {run.path}" in listener.notices[-1]
    assert signal.getsignal(signals[0]) is handler
    zoo.resume(run.path, device="cpu")
    assert same_weights(run.path, unbroken)


def test_a_second_ctrl_c_stops_at_once(tmp_path):
    run = stopped(tmp_path, Sender(3, signal.SIGINT, signal.SIGINT), "checkpoint_minutes=60")
    assert steps_saved(run) == [2]


def test_old_checkpoints_are_pruned_but_not_the_ends_of_stages(unbroken):
    assert steps_saved(RunFolder(unbroken)) == [2, 5, 6]


def test_a_truncated_checkpoint_yields_to_the_one_before(tmp_path, unbroken):
    run, listener = RunFolder(shutil.copytree(unbroken, tmp_path / "run")), Listener()
    run.model.unlink()
    os.truncate(last := run.checkpoints()[-1], 50_000)
    zoo.resume(run.path, device="cpu", listeners=[listener])
    assert any(last.name in notice for notice in listener.notices)
    assert same_weights(run.path, unbroken)
    assert [record["step"] for record in run.records()] == [1, 2, 3, 4, 5, 6]


def test_a_full_disk_leaves_the_last_good_checkpoint(tmp_path, unbroken, monkeypatch):
    save_file = tensor_file.save_file

    def fill_up(tensors, file, header):
        save_file(tensors, file, header)
        if "00004" in file.name:
            os.truncate(file, 1000)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(zoo.ZooError, match="No space left"):
        patch.setattr(tensor_file, "save_file", fill_up)
        train(tmp_path, EVERYTHING)
    assert sorted(file.name[:13] for file in (tmp_path / "run/checkpoints").iterdir()) == [
        "step-00000002",
        "step-00000003",
    ]
    zoo.resume(tmp_path / "run", device="cpu")
    assert same_weights(tmp_path / "run", unbroken)


def test_two_processes_cannot_write_one_run(unbroken):
    before = sorted(unbroken.rglob("*"))
    with RunFolder(unbroken).locked(), pytest.raises(zoo.ZooError, match="another process is writing"):
        zoo.resume(unbroken, device="cpu")
    assert sorted(unbroken.rglob("*")) == before


def run_with_cache(folder, cache, ready):
    os.environ["ZOO_CACHE"] = str(cache)
    torch.set_num_threads(1)
    ready.set()
    train(folder, EVERYTHING)


def start(folder, cache):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["zoo.api", "timm", "torch._dynamo", "cv2"])
    ready = context.Event()
    process = context.Process(target=run_with_cache, args=(folder, cache, ready))
    process.start()
    assert ready.wait(120)
    return process


@pytest.mark.slow
def test_twenty_kills_at_random_moments_all_resume_to_the_same_weights(tmp_path, unbroken, monkeypatch):
    process, began = start(tmp_path / "timed", tmp_path / "timed cache"), time.monotonic()
    process.join()
    length, draws, kills, resumed = time.monotonic() - began, random.Random(0), 0, 0
    for trial in range(200):
        folder, cache = tmp_path / str(trial), tmp_path / f"cache {trial}"
        process = start(folder, cache)
        # Most moments fall in training, and the others in checking and caching.
        while trial % 4 and process.is_alive() and not (folder / "run").exists():
            time.sleep(0.001)
        time.sleep(draws.uniform(0, length / 2))
        process.kill()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            continue
        monkeypatch.setenv("ZOO_CACHE", str(cache))
        if (folder / "run/recipe.yaml").exists():
            resumed += bool(RunFolder(folder / "run").checkpoints())
            zoo.resume(folder / "run", device="cpu")
        else:
            train(folder, EVERYTHING)
        assert same_weights(folder / "run", unbroken), trial
        assert [record["step"] for record in tiny.log_of(folder / "run")] == [1, 2, 3, 4, 5, 6]
        shutil.rmtree(folder)
        if (kills := kills + 1) == 20:
            break
    assert kills == 20
    assert resumed


@pytest.mark.slow
def test_two_runs_build_one_cache_at_once(tmp_path, unbroken):
    processes = [start(tmp_path / name, tmp_path / "cache") for name in "ab"]
    for process, name in zip(processes, "ab", strict=True):
        process.join()
        assert process.exitcode == 0
        assert same_weights(tmp_path / name / "run", unbroken)


def test_a_folder_left_before_its_recipe_was_written_is_taken_again(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(zoo.ZooError, match="never overwritten"):
        RunFolder.choose(tmp_path, "")  # these could be the user's own
    with RunFolder(tmp_path).locked():
        pass
    assert RunFolder.choose(tmp_path, "").path == tmp_path


def test_the_cache_command_shows_and_clears_only_its_own_files(tmp_path, monkeypatch, command):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    train(tmp_path, "", steps=1)
    own = tmp_path / "cache/frames/holiday.npy"
    own.write_text("mine")
    entries = command.json("cache")["entries"]
    assert len(entries) == 4
    assert entries[0]["name"] in command("cache")
    with FileLock(tmp_path / "cache" / f"{entries[0]['name']}.lock"):  # as while it is being built
        cleared = command.json("cache", "--clear")
    assert cleared["entries"] == entries[:1]
    assert cleared["freed"] == sum(entry["bytes"] for entry in entries[1:])
    assert command.json("cache", "--clear")["bytes"] == 0
    assert own.read_text() == "mine"


def test_a_test_frame_that_was_copied_into_training_is_refused_unless_declared(tmp_path):
    trees.write_folder(tmp_path / "test")
    picture = sorted((tmp_path / "test").rglob("images/*"))[0]
    (tmp_path / "photos").mkdir()
    Image.open(picture).save(tmp_path / "photos/renamed.png")
    data = "data: {targets: {air: {use: folder, path: photos}}, test: {game: {use: folder, path: test}}}\n"
    recipe = tiny.write(tmp_path, data + "losses: {reconstruction: null}\nlearned_motion: null")
    with pytest.raises(
        zoo.ZooError, match=r"1 of the \d+ frames of test game are also in the training data air"
    ):
        zoo.run(recipe, out=tmp_path / "run", device="cpu")
    assert not (tmp_path / "run").exists()
    assert zoo.run(recipe, ["sees_test_frames=true"], out=tmp_path / "run", steps=1)["saw_test_frames"]


def test_running_out_of_memory_names_what_to_lower(tmp_path):
    code = """
def greedy(depth: Tensor) -> Tensor:
    return torch.empty(2**58 if depth.min() > 1 else 1).numel() * depth.mean()
"""
    text = (
        plugin(tmp_path, code, "loss(greedy)")
        + "losses: {greedy: {use: greedy, depth: source.teacher.depth}}"
    )
    with pytest.raises(
        zoo.ZooError, match=r"out of memory. Halve streams.source.batch \(now 2\).*accumulate=2"
    ):
        train(tmp_path, text)


SGD = """\
streams: {source: {augment: []}, target: {augment: []}}
optimizer: {use: sgd, lr: 0.01, momentum: 0}
losses: {adversarial: null}
"""


def test_accumulating_two_batches_equals_one_of_twice_the_size(tmp_path):
    doubled = ["streams.source.batch=4", "streams.target.batch=4"]
    whole = stored(train(tmp_path / "whole", SGD, *doubled, steps=2))
    halves = stored(train(tmp_path / "halves", SGD, "accumulate=2", steps=2))
    single = stored(train(tmp_path / "single", SGD, steps=2))
    torch.testing.assert_close(halves, whole, atol=1e-5, rtol=1e-4)
    assert any(not torch.allclose(single[name], whole[name], atol=1e-4) for name in whole)


SMALL = """\
data:
  size: [32, 32]
  source: {use: scenes, kind: street, clips: 8}
  targets: {clip: {use: scenes, kind: street, look: game, clips: 1, frames: 6}}
streams:
  source: {batch: 2}
  target: {batch: 2}
  nearby: {from: target, offsets: [-1, 1]}
nets:
  encoder: {use: t2net_encoder, width: 4}
  decoder: {use: monodepth, features: encoder, widths: [4, 4, 4, 4, 4], scales: 1}
  pose: {use: pose_regressor, features: encoder, reference: parent.encoder, width: 4}
losses:
  video: {use: min_reprojection, depths: target.decoder.depths, image: target.plain, frames: nearby.plain,
          motion: nearby.pose.motion, intrinsics: target.intrinsics}
optimizer: {use: adam, lr: 3e-3}
schedule: {use: constant, steps: 101}
predict: decoder.depth
"""


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["identical frames", "smoothness", None])
def test_collapse_to_constant_depth_is_reported(tmp_path, fault):
    overrides = {
        "identical frames": ["data.targets.clip={use: folder, path: still}"],
        "smoothness": ["losses.video.smoothness=1"],
        None: ["losses.labels={use: l1, space: log, pred: source.decoder.depth, truth: source.depth}"],
    }[fault]
    (tmp_path / "still").mkdir()
    (tmp_path / "still/camera.yaml").write_text("fov: 60")
    for index in range(100):
        Image.radial_gradient("L").save(tmp_path / f"still/{index}.png")
    Path(tmp_path, "small.yaml").write_text(SMALL)
    listener = Listener()
    metrics = zoo.run(
        tmp_path / "small.yaml", overrides, out=tmp_path / "run", data_root=tmp_path, listeners=[listener]
    )
    assert any("collapsed to a constant on clip by step 100" in n for n in listener.notices) == bool(fault)
    assert metrics.get("collapsed_on") == (["clip"] if fault else None)
    assert metrics["scale"] == ("relative" if fault else "metric")
