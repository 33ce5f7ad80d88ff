"""Keys that change which weights a step uses, and what a run says of its model."""

import numpy as np
import pytest
import torch

import zoo
from tests import tiny
from tests.runs import plugin, stored, train
from zoo.benchmarking.plain import decoded_batches, make_plain
from zoo.core.checked import check_named
from zoo.core.scoring.predictor import place
from zoo.core.training.run import Run
from zoo.core.training.team import Team

TEACHERS = """\
nets: {own: {copy_of: teacher, per_target: true}}
losses: {own: {use: l1, pred: source.own.depths, truth: source.depth}}
"""
TRAVELLED = """\
losses:
  far: {use: distance_travelled, motion: nearby.pose.motion, true_motion: nearby.motion}
"""


def updater_of(recipe, *overrides):
    return Run(check_named(recipe, ["data.test=null", *overrides]), Team(tiny.CPU), 1).updater(0)


def moved_by_each_step(updater, feed, modules, steps):
    for index, batches in enumerate(feed.batches(range(steps))):
        before = [next(module.parameters()).clone() for module in modules]
        updater([batches], index, steps)
        yield [not torch.equal(next(m.parameters()), old) for m, old in zip(modules, before, strict=True)]


def test_each_target_trains_its_own_copy_of_a_net_and_a_loss(tmp_path):
    updater, feed = updater_of(tiny.write(tmp_path, TEACHERS), "losses.adversarial.per_target=true")
    step = updater.step
    for copy in step.nets["own"]:
        torch.testing.assert_close(copy.state_dict(), step.nets["teacher"].state_dict())
    moved = moved_by_each_step(updater, feed, [*step.nets["own"], *step.losses["adversarial"]], 3)
    assert list(moved) == [[True, False] * 2, [False, True] * 2, [True, False] * 2]


def test_a_group_with_every_steps_that_seldom(tmp_path):
    updater, feed = updater_of(tiny.write(tmp_path), "optimizer.groups.adversarial.every=3")
    modules = [updater.step.losses["adversarial"], updater.step.nets["teacher"]]
    assert list(moved_by_each_step(updater, feed, modules, 4)) == [[n % 3 == 0, True] for n in range(4)]


def test_a_stream_may_take_some_of_the_targets(tmp_path):
    _, feed = updater_of(tiny.write(tmp_path), "streams.target.data=[game]")
    assert [store.data.name for store in feed.supplies["target"].stores] == ["game"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["predict=own.depth"], "a model serves any picture"),
        (["streams.target.data=[game]"], "takes all targets in turn"),
        (["streams.target.data=[gmae]"], 'Did you mean "game"'),
        (["score_before=adapt"], 'no stage "adapt"'),
        (["online=target"], "needs `batch: 1`"),
        (["online=source", "streams.source.batch=1"], "whose labels no loss may read"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(tmp_path, overrides, message):
    with pytest.raises(zoo.RecipeError, match=message):
        zoo.check(tiny.write(tmp_path, TEACHERS), overrides)


def test_an_online_stage_scores_before_it_learns_and_starts_each_video_afresh(tmp_path):
    code = """
class Depths:
    seen = []
    def __call__(self, scored):
        if scored.frame is not None:
            self.seen.append(scored.depth.clone())
            torch.save(self.seen, __file__ + ".pt")
"""
    stages = "stages: {train: {}, online: {online: target, streams: {target: {batch: 1}}}}\n"
    text = plugin(tmp_path, code, "metric(Depths)") + "metrics: {depths: depths}\n"
    text += "losses: {reconstruction: {further_frames: null}}\n"
    seen, results = {}, {}
    for name, more in ("plain", ""), ("online", stages):
        recipe = tiny.write(tmp_path, text + more)
        results[name] = zoo.run(recipe, ["data.test.game.frames=4"], out=tmp_path / name, device="cpu")
        seen[name] = torch.load(tmp_path / "mine.py.pt")[-8:]
    # A video's first frame has no earlier neighbour, so the first update follows its second.
    same = [torch.allclose(a, b, rtol=1e-5, atol=0) for a, b in zip(*seen.values(), strict=True)]
    assert same == [True, True, False, False] * 2
    assert [run["saw_test_frames"] for run in results.values()] == [False, True]
    torch.testing.assert_close(*(zoo.load(tmp_path / name).state_dict() for name in seen), rtol=0, atol=0)


def test_the_model_before_a_stage_is_kept_and_scored(tmp_path):
    recipe = tiny.write(tmp_path, "stages: {first: {}, second: {}}\nscore_before: second")
    both = zoo.run(recipe, out=tmp_path / "both", steps=2)
    first = zoo.run(recipe, ["stages.second=null", "score_before=null"], out=tmp_path / "first", steps=2)
    assert both["before"]["game"]["abs_rel"] == pytest.approx(first["test"]["game"]["abs_rel"], rel=1e-6)
    assert both["before"]["game"]["abs_rel"] != both["test"]["game"]["abs_rel"]


def test_a_relative_model_stays_relative_until_it_meets_labels(tmp_path):
    run = train(tmp_path / "first", "scale: relative", steps=1)
    assert not zoo.load(run).metric
    renamed = next((run / "checkpoints").iterdir()).rename(tmp_path / "kept.safetensors")
    unlabelled = "losses: {supervised: null, adversarial: null, imitation: {teacher: target.teacher.depths, "
    unlabelled += "student: target.student.depths}}\nscale: auto\n"
    on_streets = f"init={renamed}", "data.targets.air=null"
    assert not zoo.load(train(tmp_path / "second", unlabelled, *on_streets, steps=1)).metric
    assert zoo.load(train(tmp_path / "third", "scale: auto", *on_streets, steps=1)).metric


@pytest.mark.parametrize(
    ("text", "metric"), [("", False), ("data: {source: {kind: aerial}}", True), (TRAVELLED, True)]
)
def test_views_from_the_air_get_metres_only_from_the_air(tmp_path, text, metric):
    assert zoo.load(train(tmp_path, text, "scale=auto", steps=1)).metric == metric


def test_labels_and_distances_through_another_lens_are_brought_to_the_models_own(tmp_path):
    text = "losses: {far: {use: distance_travelled, motion: nearby.pose.motion, true_motion: nearby.motion}, "
    text += "high: {use: road_height, depth: target.teacher.depth, intrinsics: target.intrinsics, "
    text += "depth_factor: target.depth_factor}}"
    lenses = [zoo.Camera.from_fov(fov, 64, 32) for fov in (60, 100)]
    cameras = ", ".join(str(vars(lens)).replace("'", "") for lens in lenses)
    overrides = [f"data.source.camera=[{cameras}]", "data.targets.air.fov=60"]
    ratio = lenses[1].focal / lenses[0].focal  # the model's own is the wider one
    values = {}
    for scaling in ("true", "false"):
        updater, feed = updater_of(tiny.write(tmp_path, text), *overrides, f"focal_scaling={scaling}")
        batches = feed.gather(0) | {"source": feed.supplies["source"].stores[0].gather(np.arange(2))}
        torch.manual_seed(0)
        streams = updater.step.run(batches).streams
        values[scaling] = streams["source"].field("depth"), streams["nearby"].field("motion")[..., :3, 3]
        factor = ratio if scaling == "true" else 1
        assert streams["target"].field("depth_factor").tolist() == pytest.approx([factor] * 2)
    (depth, shift), (true_depth, true_shift) = values.values()
    torch.testing.assert_close(depth, true_depth * torch.tensor([ratio, 1]).view(2, 1, 1, 1))
    torch.testing.assert_close(shift, true_shift * ratio)


@pytest.mark.slow
def test_bench_times_both_sides_and_writes_a_trace(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command.json("bench", tiny.write(tmp_path), "--steps=2", "--profile", "--device=cpu")
    assert result["speedup"] == pytest.approx(result["baseline"]["step_ms"] / result["step_ms"], abs=0.01)
    assert result["images_per_second"] == pytest.approx(4000 / result["step_ms"], abs=0.1)
    assert "aten::convolution" in (tmp_path / "trace.json").read_text()


def test_the_baseline_decodes_the_same_batches_and_takes_the_same_step(tmp_path):
    results = []
    for plain in (False, True):
        updater, feed = updater_of(tiny.write(tmp_path), "precision=fp32")
        if plain:
            make_plain(updater.step)
        else:  # a GPU's layout
            updater.step.memory_format = torch.channels_last
            place(updater.step, torch.device("cpu"))
        batches = next(decoded_batches(feed, range(1)) if plain else feed.batches(range(1)))
        torch.manual_seed(0)
        total, terms = updater.step(batches)
        total.backward()
        results.append((batches, terms, {name: p.grad for name, p in updater.step.named_parameters()}))
    torch.testing.assert_close(*results, check_stride=False, atol=1e-4, rtol=1e-3)


def test_a_copy_takes_its_originals_weights_from_init_though_no_stage_runs_the_original(finished, tmp_path):
    text = "nets: {renamed: {copy_of: encoder, frozen: true}, teacher: {features: renamed}}\n"
    text += "losses: {adversarial: null, distillation: null, imitation: null, reconstruction: null}\n"
    run = train(tmp_path, text + "learned_motion: null", "predict=teacher.depth", f"init={finished}", steps=1)
    assert torch.equal(
        stored(run)["renamed.body.conv1.0.weight"], stored(finished)["encoder.body.conv1.0.weight"]
    )
