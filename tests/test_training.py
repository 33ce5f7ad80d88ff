"""Whole runs of a tiny recipe."""

import json
import re

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import zoo
from tests import tiny, trees
from tests.runs import Listener, plugin, same_weights, train
from zoo.core.training.folder import RunFolder

SELECT = "select: {use: gradient_uncertainty, score: uncertainty.gradient, checks: 3, pictures: 2}\n"


def test_the_run_folder_is_complete(finished):
    names = {
        "recipe.yaml",
        "metrics.json",
        "log.jsonl",
        "model.safetensors",
        "checkpoints",
        "report.html",
        ".zoo-lock",
        "run.json",
    }
    assert {path.name for path in finished.iterdir()} == names
    log = tiny.log_of(finished)
    assert [record["step"] for record in log] == [1, 2, 4]
    assert {"supervised", "adversarial", "adversarial.fooling", "distillation", "reconstruction"} <= log[
        0
    ].keys()
    scores = json.loads((finished / "metrics.json").read_text())["test"]["game"]
    assert (scores["protocol"], scores["data"]["use"], scores["pictures"]) == ("full_80m", "scenes", 6)
    assert scores["photometric"].keys() >= {"l1_p", "s_n", "no_warp", "constant_depth", "learned_pose"}
    assert scores["baselines"].keys() == {"own_mean_map", "source_mean_map"}
    assert {key.split(".")[1] for key in load_file(finished / "model.safetensors")} == {"encoder", "student"}


def test_the_report_is_self_contained_and_shows_each_kind_of_picture(finished):
    page = (finished / "report.html").read_text()
    assert all(source.startswith("data:image/") for source in re.findall(r'(?:src|href)="([^"]*)"', page))
    for caption in ("picture", "depth,", "uncertainty,", "aligned error,", "supervised"):
        assert f"<figcaption>{caption}" in page


def test_a_users_text_stays_text_in_the_report(tmp_path):
    trees.write_folder(tmp_path / "<i>&")
    zoo.run(
        tiny.write(tmp_path, "data: {test: {game: {use: folder, path: <i>&}}}", "<b>.yaml"),
        out=tmp_path / "run",
    )
    page = (tmp_path / "run/report.html").read_text()
    assert "<i>" not in page and "<b>" not in page and "&lt;i&gt;&amp;" in page


def test_the_resolved_recipe_gives_the_same_model_and_another_seed_does_not(finished, tmp_path):
    for seed in (None, 1):
        zoo.run(
            finished / "recipe.yaml", ["data.test=null"], out=tmp_path / str(seed), seed=seed, device="cpu"
        )
    assert same_weights(finished, tmp_path / "None")
    assert not same_weights(finished, tmp_path / "1")


def test_logging_gradient_norms_does_not_change_training(finished, tmp_path):
    run = train(tmp_path, "log_gradients: true")
    assert same_weights(finished, run)
    assert tiny.log_of(run)[-1]["gradient"]["reconstruction"].keys() == {"encoder", "teacher", "pose"}


@pytest.mark.parametrize("stop_at", [4, 8])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, stop_at):
    text = (
        "checkpoint_minutes: 1e-9\noptimizer: {reset_gradients: false, groups: {adversarial: {use: sgd}}}\n"
    )
    text += "stages:\n  first: {losses: {adversarial: null}}\n"
    text += f"  second:\n    schedule: {{steps: 6}}\n    {SELECT}"
    whole = train(tmp_path / "whole", text)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", text, listeners=[Listener(stop_at)])
    zoo.resume(tmp_path / "broken/run", device="cpu")
    assert same_weights(whole, tmp_path / "broken/run")
    logs = [[(r["step"], r["loss"]) for r in tiny.log_of(run)] for run in (whole, tmp_path / "broken/run")]
    assert logs[0] == logs[1]


def test_target_labels_change_neither_training_nor_selection(tmp_path):
    text = SELECT + "data: {targets: {air: {use: folder, path: mine}}}"
    for name in ("clean", "scrambled"):
        trees.write_folder(tmp_path / name / "mine")
    labels = list((tmp_path / "scrambled/mine").rglob("depth/*.png"))
    for label in labels:
        Image.fromarray(
            np.random.default_rng(0).integers(1, 60000, Image.open(label).size[::-1], np.uint16)
        ).save(label)
    assert labels
    assert same_weights(train(tmp_path / "clean", text), train(tmp_path / "scrambled", text))


def test_selection_keeps_the_checkpoint_with_the_lowest_score(tmp_path):
    run = train(tmp_path, SELECT, "schedule.steps=6", "optimizer.lr=0.003", "select.source_guard=1000")
    scores = [r["selection"]["uncertainty.gradient"] for r in tiny.log_of(run) if "selection" in r]
    assert len(scores) == 3 and min(scores) < scores[-1]
    again = train(tmp_path / "again", SELECT, f"init={run}", "optimizer.lr=0", "nets.student.follow=null")
    assert tiny.log_of(again)[-1]["selection"]["uncertainty.gradient"] == pytest.approx(min(scores))


def test_selection_by_labels_needs_an_oracle(tmp_path):
    text = "select: {use: depth_errors, score: abs_rel, checks: 1, pictures: 2}\n"
    with pytest.raises(zoo.ZooError, match="oracle"):
        train(tmp_path / "honest", text)
    assert not (tmp_path / "honest/run").exists()
    assert tiny.log_of(train(tmp_path / "oracle", text + "oracle: true"))[-1]["selection"]["abs_rel"] > 0


def test_a_term_that_turns_nan_stops_the_run_and_is_named(tmp_path):
    code = "def bomb(x: Tensor, progress: Tensor): return x.mean() * 0 + (0.45 - progress).sqrt()"
    text = (
        plugin(tmp_path, code, "loss(bomb)")
        + "losses: {bomb: {use: bomb, x: source.teacher.depth, progress: run.progress}}"
    )
    with pytest.raises(zoo.ZooError, match='"bomb" became nan at step 5'):
        train(tmp_path, text, "schedule.steps=8", "checkpoint_minutes=1e-9")
    assert RunFolder(tmp_path / "run").last_checkpoint()["step"] == 4


@pytest.mark.parametrize(
    ("body", "habit"),
    [
        ("return x.mean() / x.max().item()", "reads a tensor's value"),
        ("return x[x > 0].mean()", "makes a shape that depends on values"),
        ("self.mean = self.mean + x.detach().mean(); return x.mean()", "replaces its tensor mean"),
    ],
)
def test_a_loss_that_cannot_be_captured_trains_and_says_so_in_one_line(tmp_path, body, habit):
    code = "class Odd(nn.Module):\n    def __init__(self): super().__init__(); self.mean = torch.zeros(())\n"
    text = plugin(tmp_path, code + f"    def forward(self, x: Tensor): {body}", "loss(Odd)")
    run = train(
        tmp_path,
        text + "losses: {odd: {use: odd, x: target.teacher.depth}}",
        listeners=[listener := Listener()],
    )
    assert tiny.log_of(run)[-1]["odd"] > 0
    (notice,) = listener.notices
    assert notice.startswith(f"odd {habit}") and "CUDA graph" in notice and "\n" not in notice


def test_the_dry_run_leaves_no_empty_tensors_in_a_plugins_globals(tmp_path):
    code = """KEPT = []
def same(x: Tensor):
    KEPT.append(torch.ones(1, 1, 1, 1, device=x.device))
    return (torch.conv2d(x, KEPT[0]) / x).mean()"""
    run = train(
        tmp_path,
        plugin(tmp_path, code, "loss(same)") + "losses: {same: {use: same, x: source.teacher.depth}}",
    )
    assert tiny.log_of(run)[-1]["same"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "def own(x: Tensor, y: Tensor):\n    y /= 80\n    return (x - y).mean()",
            "changes its input `y` in place",
        ),
        ("def own(x, y): return (x - y).mean()", "`x` must be annotated `Tensor`"),
        ("def own(x: 'Missing', y: Tensor): return y.mean()", "annotation of `x` must be importable"),
        ("def own(x: Missing, y: Tensor): return y.mean()", "annotation of `x` must be importable"),
        ("def own(x: Tensor, y: Tensor): return y.mean()", "trains nothing"),
    ],
)
def test_a_faulty_loss_is_refused(tmp_path, code, message):
    text = (
        plugin(tmp_path, code, "loss(own)")
        + "losses: {own: {use: own, x: source.teacher.depth, y: source.depth}}"
    )
    with pytest.raises(zoo.RecipeError, match=message):
        train(tmp_path, text)


@pytest.mark.parametrize(
    "head",
    [
        "def own(x: 'Tensor | None') -> 'Unknown'",
        "def own(x: Tensor) -> Unknown",
        "type Depth = Tensor\ndef own(x: Depth)",
        "type Depth = Tensor\ndef own(x: Depth | None)",
    ],
)
def test_a_plugin_may_postpone_annotations_and_import_its_neighbours(tmp_path, head):
    (tmp_path / "beside_mine.py").write_text("HALF = 0.5")
    code = f"from beside_mine import HALF\n{head}: return 0 * x.mean() + HALF"
    run = train(
        tmp_path, plugin(tmp_path, code, "loss(own)") + "losses: {own: {use: own, x: source.teacher.depth}}"
    )
    assert tiny.log_of(run)[-1]["own"] == 0.5


def test_a_faulty_metric_or_motion_fails_before_training(tmp_path):
    text = plugin(tmp_path, "def own(scored): return {'a': 1}", "metric(own)") + "metrics: {own: own}"
    for mistake, message in (
        (text, "must return zoo.Scores"),
        ("learned_motion: nearby.pose.moton", '"motion"'),
    ):
        with pytest.raises(zoo.ZooError, match=message):
            zoo.run(tiny.write(tmp_path, mistake), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_moving_average_that_only_predicts_follows_its_original(tmp_path):
    run = train(tmp_path, "nets: {mean: {copy_of: teacher, follow: 1, frozen: true}}\npredict: mean.depth")
    weights = RunFolder(run).last_checkpoint()["weights"]
    torch.testing.assert_close(weights["mean"], weights["teacher"])


def test_the_end_of_a_stage_is_kept_and_adapting_from_it_keeps_its_camera(tmp_path):
    run = train(tmp_path, "checkpoint_minutes: 1e-9\nlog_every: 1\nstages: {first: {}, second: {}}")
    kept = RunFolder(run).checkpoints()
    assert [file.stem for file in kept] == ["step-00000004-first", "step-00000007", "step-00000008-second"]
    later = train(tmp_path / "later", "losses: {supervised: null}", f"init={kept[0]}", "data.size=[32,128]")
    assert zoo.load(later).camera == zoo.load(run).camera.resized(128, 32)


def test_a_loss_may_own_lazy_parameters_and_update_itself_after_each_step(tmp_path):
    code = (
        "class Own(nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__(); self.mix = nn.LazyConv2d(1, 1)\n"
        "        self.register_buffer('count', torch.zeros(()))\n"
        "    def forward(self, x: Tensor): return self.mix(x).square().mean()\n"
        "    def after_step(self): self.count += 1\n"
    )
    run = train(
        tmp_path, plugin(tmp_path, code, "loss(Own)") + "losses: {own: {use: own, x: target.teacher.hidden}}"
    )
    state = RunFolder(run).last_checkpoint()["trainer"]["losses"]
    assert (state["own.count"], state["own.mix.weight"].shape) == (4, (1, 4, 1, 1))
    (tmp_path / "mine.py").unlink()
    assert zoo.load(run).predict(np.zeros((9, 9, 3), np.uint8)).shape == (9, 9)


def test_the_student_starts_as_the_teacher_and_frozen_nets_stay_put(finished, tmp_path):
    assert tiny.log_of(finished)[0]["imitation"] < 1e-5
    run = train(tmp_path, "nets: {encoder: {frozen: true}}", f"init={finished}")
    before, after = (RunFolder(folder).last_checkpoint()["weights"] for folder in (finished, run))
    torch.testing.assert_close(after["encoder"], before["encoder"], rtol=0, atol=0)
    assert not torch.equal(after["teacher"]["heads.0.conv.weight"], before["teacher"]["heads.0.conv.weight"])


def test_batchnorm_statistics_come_from_the_source_and_every_target(tmp_path):
    def means(name, *overrides):
        run = train(tmp_path / name, "batchnorm: joint", "optimizer.lr=0", "schedule.steps=1", *overrides)
        return torch.cat(
            [v for k, v in sorted(load_file(run / "model.safetensors").items()) if "running_mean" in k]
        )

    # One step sees only the first target, so a change to the second can arrive only by recalibration.
    assert not torch.allclose(means("a"), means("b", "data.targets.game.look=dusk"), atol=1e-3)


def test_unreachable_pretrained_weights_stop_the_run(tmp_path):
    with pytest.raises(zoo.ZooError, match="nowhere"):
        train(tmp_path, "nets: {encoder: {pretrained: true, weights: nowhere.safetensors}}")
    assert not (tmp_path / "run").exists()


class PeakMemory(TorchDispatchMode):
    """The most bytes that tensors made under it hold at once, sampled at each convolution."""

    def __init__(self):
        super().__init__()
        self.live, self.peak = {}, 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and not tensor.is_meta:
                self.live[StorageWeakRef(tensor.untyped_storage())] = tensor.untyped_storage().nbytes()
        if function is torch.ops.aten.convolution_backward.default:
            self.live = {storage: size for storage, size in self.live.items() if not storage.expired()}
            self.peak = max(self.peak, sum(self.live.values()))
        return result


def test_training_memory_does_not_grow_with_the_number_of_targets(tmp_path):
    def peak(name, *overrides):
        with PeakMemory() as memory:
            train(tmp_path / name, "schedule: {steps: 6}", *overrides)
        return memory.peak

    more = [f"data.targets.t{n}={{use: scenes, clips: 1, frames: 6, seed: {n}}}" for n in range(4)]
    two, six, doubled = peak("two"), peak("six", *more), peak("doubled", "streams.target.batch=4")
    assert six < 1.02 * two
    assert doubled > 1.2 * two  # so the measure would have noticed
