import json
import shutil

import numpy as np
import pytest
import yaml

import zoo
from tests import corridor
from tests.corridor import pose, walk
from tests.trees import save
from zoo.adapting import budget
from zoo.adapting.recipe import size_for
from zoo.core.checked import check_recipe
from zoo.core.scoring.evaluate import Evaluation
from zoo.core.training.results import reshaped_share
from zoo.plugins.datasets.scenes import Scenes
from zoo.plugins.loggers._verdict import conclusion, verdicts

SMALL = ["data.size=[42,70]", "data.source.clips=4", "streams.source.batch=2"]
SHORT = ["stages.adapt.schedule.steps=2", "data.source.clips=4"]
TINY = [*SMALL, *SHORT, "stages.pretrain.schedule.steps=2"]
SHIPPED = {"pretrain": 1900, "adapt": 1500}


def settings(overrides):
    return [word for override in overrides for word in ("--set", override)]


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    root = tmp_path_factory.mktemp("footage")
    corridor.write(root / "hall", walk(40), depth=True, poses=True)
    corridor.write(root / "source", walk(40), [1] * 40, zoo.Camera.from_fov(90, 160, 96))
    corridor.write(root / "été #1", [pose()] * 12, list(range(2, 14)))
    corridor.write(root / "labelled", walk(2), [20, 21], depth=True)
    return root


@pytest.fixture
def written(command, tmp_path):
    def write(*arguments, status=0):
        file = tmp_path / f"{len(list(tmp_path.glob('*.yaml')))}.yaml"
        command("adapt", *arguments, "--device", "cpu", "--write", file, status=status)
        return yaml.safe_load(file.read_text()), file

    return write


@pytest.mark.slow
def test_several_targets_are_several_domains_each_with_its_method(footage, written, command):
    targets = [footage / name for name in ("hall", "source", "été #1")]
    recipe, file = written(
        *targets, "--scenes", "rooms", "--camera-height", 1.5, "--seed", 3, *settings(TINY)
    )
    assert recipe["extends"] == [f"adapt/{n}" for n in ("base", "rooms", "cpu", "photos", "video", "tracked")]
    streams = {name: stream["data"] for name, stream in recipe["stages"]["adapt"]["streams"].items()}
    assert streams == {"photos": ["été_1"], "video": ["source_2"], "tracked": ["hall"]}
    assert (recipe["scale"], recipe["seed"]) == ("metric", 3)
    for line in ("hall: 40 of 40 frames usable (100%)", "90.0 degrees", "12 unordered", "height of 1.5 m"):
        assert line in command.err
    assert "labels, about 2.8" in command.err
    source = check_recipe(file).recipe.data.source.use.build().find(zoo.DataContext(None, (42, 70)))
    assert [round(clip.camera.fov) for clip in source.clips] == [70, 90, 70, 90]


def test_street_video_without_poses_is_held_to_the_cameras_height(footage, written):
    def losses(*options):
        _, file = written(footage / "hall", "--scenes", "street", *options, *settings(TINY))
        return check_recipe(file).recipe.stages[-1].losses

    assert losses("--no-poses", "--camera-height", 1.2)["height"].use.options["metres"] == 1.2
    assert "height" not in losses()
    lower = losses("--no-poses", "--set", "data.source.camera_height=1.0")
    assert lower["height"].use.options["metres"] == 1.0
    assert "height" not in losses("--no-poses", "--camera-height=1", "--set=stages.adapt.losses.height=null")


@pytest.mark.parametrize(("pitch", "step"), [(-4, 1), (12, -1)])
def test_streets_are_rendered_at_the_pitch_that_the_footage_shows(pitch, step, written, command, tmp_path):
    scenes = Scenes("street", "day", clips=1, frames=40, fov=70, pitch=(pitch, pitch))
    (clip,) = scenes.find(zoo.DataContext(None, (135, 240))).clips
    for frame, picture in enumerate(list(clip.images(range(40)))[::step]):
        save(tmp_path / f"drive/{frame}.bmp", picture)
    recipe, _ = written(tmp_path / "drive", "--scenes", "street", "--fov", 70, *settings(TINY))
    assert recipe["data"]["source"]["pitch"] == pytest.approx([pitch, pitch], abs=0.5)
    assert recipe["stages"]["adapt"]["losses"]["height"]["pitch"] == recipe["data"]["source"]["pitch"]
    assert f"degrees {'up' if pitch < 0 else 'down'}, as the direction of travel shows" in command.err


@pytest.mark.parametrize("pitch", [-4, 9])
def test_a_pitch_that_is_hard_to_tell_becomes_a_range_that_holds_it(pitch, written, tmp_path):
    target = corridor.write(tmp_path / "wall", [pose(0.2 * (n - 15), pitch=pitch) for n in range(30)])
    least, most = written(target, "--scenes", "street", *settings(TINY))[0]["data"]["source"]["pitch"]
    assert least < pitch < most


def test_a_given_pitch_stands_and_photos_do_not_loosen_the_road(footage, written, command):
    def pitches(*more):
        recipe, _ = written(footage / "hall", "--scenes", "street", "--no-poses", *more, *settings(TINY))
        return recipe["data"]["source"]["pitch"], recipe["stages"]["adapt"]["losses"]["height"]["pitch"]

    assert pitches("--set", "data.source.pitch=[10,15]") == ([10, 15], [10, 15])
    assert "camera tipped" not in command.err
    assert pitches(footage / "été #1")[1] == pitches()[1]


def test_no_pitch_is_read_into_photos_or_a_sideways_view(footage, written, command, tmp_path):
    side = corridor.write(tmp_path / "side", [pose(8, side=0.1 * (n - 15)) for n in range(30)])
    recipe, _ = written(side, footage / "été #1", "--scenes", "street", *settings(TINY))
    assert recipe["data"]["source"]["pitch"] == [-5, 5]
    assert "no steady direction of travel shows in side, été_1" in command.err


def test_an_earlier_model_goes_on_and_is_compared(footage, finished, command, tmp_path):
    target, out = shutil.copytree(footage / "hall", tmp_path / "hall"), tmp_path / "run"
    save(target / "images/7.bmp", b"")
    for frame in range(30):  # training would fail on these
        save(target / f"depth/{frame}.png", b"")
    more = ["--no-poses", "--from", finished, "--test", footage / "labelled", "--protocol", "full_80m"]
    command("adapt", target, "--scenes", "aerial", *more, *settings(SHORT), "--out", out, status=1)
    assert "7.bmp" in command.err.splitlines()[-1]
    assert "Depth is relative" in command.out
    assert "aligned AbsRel went from" in command.out
    assert "photometric error (proxy)" in command.out
    assert list(check_recipe(out / "adapt.yaml").plans) == ["adapt"]
    picture = corridor.view(pose())[0]
    earlier, before, after = (zoo.load(m) for m in (finished, out / "before.safetensors", out))
    assert (earlier.predict(picture) == before.predict(picture)).all()
    assert (after.size, after.metric) == (earlier.size, False)
    page = (out / "report.html").read_text()
    ranges = [
        [part.split('"')[0] for part in page.split(f'alt="{when}, ')[1:]] for when in ("before", "after")
    ]
    assert ranges[0] == ranges[1] != []
    assert "Depth is relative" in page
    assert json.loads((out / "metrics.json").read_text())["reshaped"] == {"hall": 0, "labelled": 0}


def test_the_tether_holds_to_a_model_that_no_longer_trains(footage, finished, written):
    def backbones(*more):
        _, file = written(footage / "hall", "--scenes", "street", *more)
        return [name for name in check_recipe(file).plans["adapt"].nets if "encoder" in name]

    assert sorted(backbones("--from", finished, *settings(SHORT))) == ["earlier_encoder", "encoder"]
    assert backbones("--from", finished, *settings([*SHORT, "nets.encoder.trainable=[]"])) == ["encoder"]


def test_a_run_that_reshapes_depth_is_doubted(footage, finished, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.core.training.results.RESHAPED", 1.00001)  # as two steps change little
    metrics = zoo.adapt(
        footage / "source", scenes="rooms", from_model=finished, overrides=SHORT, out=tmp_path
    )
    assert metrics["reshaped"]["source_2"] > 0.1
    assert metrics["verdicts"]["source_2"]["outcome"] in ("doubtful", "worse")


@pytest.mark.parametrize(("deleted", "kept"), [("data.test", True), ("score_before", False)])
def test_the_earlier_model_is_named_only_if_it_was_kept(deleted, kept, footage, finished, command, tmp_path):
    more = ["--from", finished, *settings([*SHORT, f"{deleted}=null"]), "--out", tmp_path]
    said = command("adapt", footage / "hall", "--scenes", "rooms", *more)
    unchecked = ["adaptation is unchecked" in text for text in (said, (tmp_path / "report.html").read_text())]
    assert [*unchecked, (tmp_path / "before.safetensors").exists(), "abs_rel" not in said] == [kept] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scenes", "room"], 'Did you mean "rooms"'),
        (["--fov", "0.78"], "5 to 160 degrees"),
        (["--fov", "70", "--camera", "camera.yaml"], "not both"),
        (["--camera-height", "165"], "0.1 to 3 m"),
        (["--minutes", "nan"], "--minutes must be"),
        (["--from", "nowhere"], "there is no model"),
        (["--protocol", "nyu_eigen"], "Did you mean"),
        (["--test", "source"], "--test needs labels"),
        (["--out", "source"], "never overwritten"),
        (["--write", "hall/camera.yaml"], "never overwritten"),
        (["nowhere.mp4"], "was not found"),
        (["hall/images/0.bmp"], "is one picture"),
    ],
)
def test_mistakes_are_refused_with_their_cause(footage, command, monkeypatch, arguments, message):
    monkeypatch.chdir(footage)
    assert message in command("adapt", "hall", "--scenes", "rooms", *arguments, status=2)


def test_a_broken_target_is_named_and_the_rest_go_on(footage, finished, written, command, tmp_path):
    broken = save(tmp_path / "broken.mp4", b"")
    recipe, _ = written(
        broken, footage / "hall", "--scenes", "rooms", "--from", finished, *settings(SHORT), status=1
    )
    assert (list(recipe["data"]["targets"]), "broken.mp4" in command.err) == (["hall"], True)
    assert "broken.mp4" in command("adapt", broken, "--scenes", "rooms", status=2)


def test_the_budget_is_measured(footage, finished, written, command):
    recipe, _ = written(footage / "hall", "--scenes", "rooms", "--from", finished, "--minutes", 600)
    assert recipe["stages"]["adapt"]["schedule"]["steps"] > budget.FEWEST_STEPS
    assert "about 600 minutes" in command.err


def test_lengths_fill_the_budget_in_the_shipped_ratio():
    costs = budget.Costs({"pretrain": 0.5, "adapt": 1.5}, clip=0.05, other=60, source_batch=4)
    lengths = budget.fit(30, costs, SHIPPED, {})
    assert 1797 < costs.seconds(lengths) <= 1800
    assert lengths.steps["pretrain"] / lengths.steps["adapt"] == pytest.approx(19 / 15, abs=0.01)
    given = budget.fit(30, costs, SHIPPED, {"pretrain": 10}, clips=100)
    assert (given.clips, given.steps) == (100, {"pretrain": 10, "adapt": 1153})
    with pytest.raises(zoo.ZooError, match="take about 3"):
        budget.fit(1, costs, SHIPPED, {})


@pytest.mark.parametrize(("shape", "size"), [((1242, 375), (98, 322)), ((1080, 1920), (224, 126))])
def test_the_size_is_whole_patches_in_the_shape_of_the_camera(shape, size):
    assert size_for([zoo.Camera.from_fov(60, *shape)], 160) == size


def test_labels_outrank_proxies_and_a_worse_model_is_called_worse(tmp_path):
    def scores(truth, proxy):
        photometric = {"photometric": {"l1_p": proxy, "l1_n": proxy}}
        labelled = {"abs_rel": truth, "aligned": {"abs_rel": 0.1}, **photometric}
        return {"labelled": labelled, "video": photometric, "photos": {"uncertainty": {"flip": proxy}}}

    metrics = {"scale": "metric", "before": scores(0.2, 0.05), "test": scores(0.3, 0.04)}
    judged = verdicts(metrics)
    assert judged["labelled"].sentence == "Adaptation made the model worse: AbsRel went from 0.200 to 0.300."
    assert [(v.outcome, v.as_data()["proxy"]) for v in judged.values()][1:] == [("better", True)] * 2
    assert "weak proxy" in judged["photos"].sentence
    assert conclusion(judged, tmp_path).endswith(f"is {tmp_path / 'before.safetensors'}.")
    assert "worse on labelled." in conclusion(judged, tmp_path)
    assert verdicts(metrics | {"scale": "relative"})["labelled"].outcome == "same"

    reshaped = verdicts(metrics | {"reshaped": {"labelled": 0.3, "video": 0.3, "photos": 0.05}})
    assert [verdict.outcome for verdict in reshaped.values()] == ["worse", "doubtful", "better"]
    assert reshaped["video"].sentence.startswith("Adaptation may have ruined the model: 30% of pixels")
    assert "may have made things worse on video." in conclusion({"video": reshaped["video"]}, tmp_path)


def test_a_change_of_scale_is_not_a_change_of_shape():
    before = np.linspace(2, 60, 40).reshape(4, 10)
    after = 3 * before * np.array([0.4, 1, 1, 1.9])[:, None]
    earlier, later = (Evaluation({}, sketches={(0, 0): depth}) for depth in (before, after))
    assert reshaped_share(earlier, later) == 0.25
    after[0, 0] = -1
    assert reshaped_share(earlier, later) == 0.25
