"""Metrics, model files, `zoo eval` and `zoo predict`."""

import json
import math
import re

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from tests import trees
from zoo.core.geometry import reconstruct
from zoo.core.scoring.predictor import KIND
from zoo.core.tensor_file import read_state, write_state
from zoo.core.training.folder import RunFolder
from zoo.plugins._pose_fit import fit_motion
from zoo.plugins.datasets.scenes import Scenes
from zoo.plugins.metrics.depth_errors import depth_errors
from zoo.plugins.metrics.gradient_uncertainty import gradient_uncertainty
from zoo.plugins.metrics.photometric import Photometric

ERRORS = ["abs_rel", "sq_rel", "rmse", "rmse_log", "d1", "d2", "d3"]


def picture(file, height=37, width=53):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)).save(file)
    return file


def test_the_seven_errors_worked_by_hand():
    truth, pred = torch.tensor([[2.0, 10, 40, 0, 90, math.inf]]), torch.tensor([[2.2, 7, 500, 5, 5, 5]])
    values = depth_errors(zoo.Scored(pred, zoo.Protocol(max_depth=80), truth)).values
    logs = math.log(1.1) ** 2 + math.log(0.7) ** 2 + math.log(2) ** 2
    expected = [
        1.4 / 3,
        (0.02 + 0.9 + 40) / 3,
        math.sqrt(1609.04 / 3),
        math.sqrt(logs / 3),
        1 / 3,
        2 / 3,
        2 / 3,
    ]
    assert [values[name] for name in ERRORS] == pytest.approx(expected)


@pytest.fixture(scope="module", params=["street", "aerial", "rooms"])
def clip(request):
    """A frame with its neighbours, true depth and true motion."""
    clip = (
        Scenes(kind=request.param, look="day", clips=1, frames=3)
        .find(zoo.DataContext(None, (64, 160)))
        .clips[0]
    )
    frames = torch.from_numpy(np.stack(list(clip.images([0, 1, 2]))))
    motion = torch.tensor(np.stack([np.linalg.inv(clip.pose(k)) @ clip.pose(1) for k in (0, 2)])).float()
    depth, intrinsics = torch.tensor(clip.depth(1)).clamp(max=500), torch.from_numpy(clip.camera.matrix)
    return zoo.Scored(depth, frame=frames[1], neighbours=frames[::2], intrinsics=intrinsics, motion=motion)


def test_the_fitted_pose_is_the_true_one(clip):
    image, frames = (pictures.movedim(-1, -3) / 255 for pictures in (clip.frame, clip.neighbours))
    fitted = fit_motion(
        image.expand_as(frames), frames, clip.depth.expand(2, 1, -1, -1), clip.intrinsics.expand(2, 3, 3)
    )
    assert (fitted - clip.motion)[:, :3, 3].norm() < 0.15 * clip.motion[:, :3, 3].norm()


def test_photometric_scores_prefer_true_depth_at_any_scale(clip):
    values = Photometric()(clip).values
    scaled = Photometric()(zoo.Scored(**vars(clip) | {"depth": 8 * clip.depth})).values
    for name in ("l1_p", "l1_n", "s_p", "s_n"):
        model, wall, unwarped = (
            values[f"photometric.{v}{name}"] for v in ("", "constant_depth.", "no_warp.")
        )
        assert model < wall < unwarped
        assert scaled[f"photometric.{name}"] == pytest.approx(model, rel=1e-3)
    image, frames = (pictures.movedim(-1, -3) / 255 for pictures in (clip.frame, clip.neighbours))
    rebuilt = reconstruct(frames, clip.depth[None], clip.motion, clip.intrinsics)[0]
    assert values["photometric.learned_pose.l1_p"] == pytest.approx((rebuilt[0] - image).abs().mean().item())
    assert values["photometric.no_warp.l1_n"] == pytest.approx((frames[1] - image).abs().mean().item())


def test_gradient_uncertainty_equals_its_longhand(finished):
    model, frame, kept = (
        zoo.load(finished, device="cpu"),
        torch.randint(256, (32, 64, 3), dtype=torch.uint8),
        [],
    )
    scores = gradient_uncertainty(
        zoo.Scored(torch.ones(32, 64), frame=frame, predictor=model), space="linear"
    )
    mirrored = model(frame.flip(1)[None]).flip(3).detach()
    model.decoder.get_submodule(model.decoder.probe).register_forward_hook(
        lambda _, __, output: kept.append(output)
    )
    (gradient,) = torch.autograd.grad((model(frame[None]) - mirrored).square().mean(), kept[0])
    assert gradient.shape[-2:] == (8, 16)
    assert scores.values["uncertainty.gradient"] == pytest.approx(gradient.abs().mean(1).sum().item())
    assert [float(end) for end in scores.maps["gradient uncertainty"].aminmax()] == pytest.approx([0, 1])


def test_the_saved_model_scores_what_the_run_reported(finished, command):
    again = command.json("eval", finished / "model.safetensors", "--data", finished / "recipe.yaml")
    reported = RunFolder(finished).read("metrics.json")["test"]["game"]
    assert [again[name] for name in ERRORS] == pytest.approx([reported[name] for name in ERRORS])


def test_eval_takes_the_test_sets_of_a_recipe_or_a_data_file(finished, command):
    scores = [
        command.json("eval", finished, "--data", finished.parent / f) for f in ("mine.yaml", "tiny_data.yaml")
    ]
    assert scores[0] == scores[1] and scores[0]["pictures"] == 6
    assert "UAVid was not found" in command("eval", finished, "--data", "crossadapt_1to3", status=2)


@pytest.mark.parametrize("given", ["mine", "mine/images", "."])
def test_predictions_score_as_the_model_does(finished, tmp_path, command, given):
    data = tmp_path / "data/mine"
    trees.write_folder(data)
    command("predict", finished, tmp_path / "data" / given, "--out", tmp_path / "out")
    assert len(list((tmp_path / "out").rglob("*.npy"))) == len(list((data / "images").iterdir()))
    saved = command.json("eval", "--predictions", tmp_path / "out", "--data", data)
    direct = command.json("eval", finished, "--data", data)
    assert [saved[name] for name in ERRORS] == pytest.approx([direct[name] for name in ERRORS], rel=1e-4)


def test_twice_the_truth_is_wrong_by_one_and_right_once_aligned(tmp_path, command):
    for name in ("a", "b"):
        picture(tmp_path / f"data/images/{name}.png")
        truth = np.random.default_rng(0).uniform(1, 30, (37, 53)).astype(np.float32)
        for folder, depth in (("data/depth", truth), ("out/images", 2 * truth)):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            np.save(tmp_path / folder / name, depth)
    arguments = [
        "eval",
        "--predictions",
        tmp_path / "out",
        "--data",
        tmp_path / "data",
        "--protocol",
        "kitti_eigen_80m",
    ]
    scores = command.json(*arguments)
    assert (scores["abs_rel"], scores["aligned"]["abs_rel"]) == pytest.approx((1, 0), abs=1e-6)
    assert (scores["protocol"], scores["pictures"]) == ("kitti_eigen_80m", 2)
    assert re.search(r"(?s)model\W+1\.000.*model, aligned\W+0\s", command(*arguments))
    (tmp_path / "data/depth/a.npy").write_text("damaged")
    assert "a.npy" in command(*arguments, "--json", status=1)
    assert json.loads(command.out)["pictures"] == 1
    np.save(tmp_path / "out/images/b", truth * np.nan)
    assert "NaN" in command(*arguments, status=2)
    (tmp_path / "out/images/b.npy").unlink()
    assert "1 of 2 labelled pictures have no prediction" in command(*arguments, status=2)


def test_predict_writes_each_picture_at_its_own_size_and_names_the_unreadable(finished, tmp_path, command):
    sizes = {"a.b": (37, 53), "deep/é x": (200, 90)}
    for name, size in sizes.items():
        picture(tmp_path / f"in/{name}.JPG", *size)
    (tmp_path / "in/broken.png").write_text("no")
    assert "broken.png" in command(
        "predict", finished, tmp_path / "in", "--out", tmp_path / "out", "--uncertainty", status=1
    )
    for name, size in sizes.items():
        depth, uncertainty = (
            np.load(tmp_path / f"out/{name}{suffix}.npy") for suffix in ("", ".uncertainty")
        )
        assert (depth.shape, depth.dtype, uncertainty.shape) == (size, np.float32, size)
        assert depth.min() > 0 and 0 <= uncertainty.min() < uncertainty.max() <= 1
        assert Image.open(tmp_path / f"out/{name}.preview.png").size == size[::-1]


def test_predict_overwrites_nothing_but_its_own_output(finished, tmp_path, command):
    file = picture(tmp_path / "a.png")
    original = file.read_bytes()
    for _ in range(2):
        assert len(zoo.predict(finished, [tmp_path], tmp_path).written) == 1
    assert file.read_bytes() == original
    (tmp_path / "depth").mkdir()
    np.save(tmp_path / "depth/a.npy", np.ones(1))
    assert "not an earlier prediction" in command(
        "predict", finished, file, "--out", tmp_path / "depth", status=2
    )
    assert "both be written" in command(
        "predict", finished, file, picture(tmp_path / "a.jpg"), "--out", tmp_path / "x", status=2
    )


def test_metres_follow_the_focal_length(finished, tmp_path):
    file = picture(tmp_path / "a.png")
    narrow, wide = (
        np.load(zoo.predict(finished, [file], tmp_path / "out", fov=fov).written[0]) for fov in (60, 100)
    )
    assert narrow / wide == pytest.approx(math.tan(math.radians(50)) / math.tan(math.radians(30)), rel=1e-5)


def test_a_damaged_foreign_or_newer_model_file_is_refused(finished, tmp_path):
    write_state(tmp_path / "newer", KIND, 2, read_state(finished / "model.safetensors", KIND, 1))
    (tmp_path / "cut").write_bytes((finished / "model.safetensors").read_bytes()[:-100])
    write_state(tmp_path / "hollow", KIND, 1, {})
    cases = {tmp_path / "newer": "Upgrade zoo", tmp_path / "cut": "cannot read", tmp_path: "no model"}
    cases[tmp_path / "hollow"] = "it lacks predict"
    for file, message in (cases | {next((finished / "checkpoints").iterdir()): "not a zoo model"}).items():
        with pytest.raises(zoo.ZooError, match=message):
            zoo.load(file)


def test_eval_counts_what_it_cannot_read_and_says_so_in_its_status(finished, tmp_path, command):
    trees.write_folder(tmp_path, frames=4)
    for name in ("images/000001.png", "depth/000002.png"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:60])
    message = command("eval", finished, "--data", tmp_path, "--json", status=1)
    assert "000001.png" in message and "000002.png" in message
    assert {key: json.loads(command.out)[key] for key in ("pictures", "unreadable")} == {
        "pictures": 2,
        "unreadable": 2,
    }
