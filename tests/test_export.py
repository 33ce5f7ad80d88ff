"""`zoo export`: the same depth through onnxruntime, from picture to output."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import zoo
from tests import tiny
from tests.trees import save
from zoo.core.data.pictures import resize_picture
from zoo.core.predicting import export, onnx_graphs
from zoo.core.predicting.parity import resized_by_graph, trial_picture
from zoo.core.scoring.predictor import Predictor

EXAMPLE = Path(__file__).parents[1] / "examples/run_onnx.py"
WITHOUT_TORCH = "import runpy, sys; sys.modules.update(torch=None, zoo=None); runpy.run_path(sys.argv.pop(1))"


@pytest.fixture(scope="module")
def model(finished):
    return zoo.load(finished, device="cpu")


@pytest.fixture(scope="module")
def network(model):
    return export._network(model).SerializeToString()


@pytest.fixture
def traced(network, monkeypatch):
    """Tracing the nets is the slow part, and is the same for every camera."""
    monkeypatch.setattr(export, "_network", lambda _: export.onnx.load_from_string(network))


def depth_of(file, picture):
    return onnxruntime.InferenceSession(file).run(["depth"], {"image": picture})[0]


def metadata_of(file):
    return onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map


@pytest.mark.parametrize("camera", [None, "fov: 60"])
def test_any_picture_gives_the_same_metres(finished, model, tmp_path, command, traced, camera):
    file, camera = tmp_path / "out/m.onnx", camera and save(tmp_path / "camera.yaml", camera)
    result = command.json("export", finished, "--out", file, *(["--camera", camera] if camera else []))
    assert result["unit"] == metadata_of(file)["unit"] == "metres" and list(file.parent.iterdir()) == [file]
    assert json.loads(metadata_of(file)["camera"]) == (camera and {"fov": 60})
    assert str(Path(zoo.__file__).parent).encode() not in file.read_bytes()
    for size in [(1, 1), (32, 64), (37, 53), (375, 1242), (1001, 203)]:
        picture = trial_picture(size)
        np.testing.assert_allclose(depth_of(file, picture), model(picture, camera), rtol=2e-4)


def test_the_graph_resizes_as_the_product_does():
    sizes = [(32, 64), (53, 37), (375, 1242), *np.random.default_rng(0).integers(1, 700, (40, 2)).tolist()]
    pictures = [trial_picture(size) for size in sizes]
    for size, picture, fitted in zip(sizes, pictures, resized_by_graph(pictures, (32, 64)), strict=True):
        difference = np.abs(fitted.astype(int) - resize_picture(picture, (32, 64)))
        assert difference.max() <= 2 and difference.mean() < 0.02, size


def test_a_calibration_is_built_in_and_the_example_needs_no_torch(finished, model, tmp_path, traced):
    camera, file = zoo.Camera(160, 90, 200, 190, 50, 40), tmp_path / "m.onnx"
    for _ in range(2):  # an earlier export may be replaced
        zoo.export(finished, file, camera=camera)
    photo = save(tmp_path / "a.png", trial_picture((180, 320)))
    subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, EXAMPLE, file, photo, tmp_path / "a.npy"], check=True
    )
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), model(photo, camera), rtol=2e-4)


def test_a_relative_model_says_so(finished, tmp_path, command, traced):
    predictor = zoo.load(finished, device="cpu")
    predictor.metric = False
    predictor.save(tmp_path / "model.safetensors")
    assert "relative depth" in command("export", tmp_path, "--out", tmp_path / "m.onnx")
    assert metadata_of(tmp_path / "m.onnx")["unit"] == "relative"


@pytest.mark.parametrize("factor", [1.0005, float("nan")])
def test_a_file_that_disagrees_is_not_left(finished, tmp_path, command, traced, monkeypatch, factor):
    forward = Predictor.forward
    monkeypatch.setattr(Predictor, "forward", lambda *arguments: factor * forward(*arguments))
    assert "was not written" in command("export", finished, "--out", tmp_path / "m.onnx", status=2)
    assert list(tmp_path.iterdir()) == []


def test_a_model_that_feels_the_rounding_of_pixels_is_exported(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "forward", lambda _, frames: 1 + 1.0 * (frames[:, None, :, :, 0] % 2))
    assert zoo.export(finished, tmp_path / "m.onnx")["parity"]["max_relative_error"] > 0.02


def test_a_graph_that_resizes_differently_is_refused(finished, tmp_path, command, traced, monkeypatch):
    monkeypatch.setattr(onnx_graphs, "_BICUBIC", 'mode = "linear"')
    assert "resizes pictures differently" in command(
        "export", finished, "--out", tmp_path / "m.onnx", status=2
    )
    assert list(tmp_path.iterdir()) == []


def test_mistakes_are_named(finished, tmp_path, command, monkeypatch):
    theirs = save(tmp_path / "theirs.onnx", "theirs")
    assert "not an earlier export" in command("export", finished, "--out", theirs, status=2)
    assert ".onnx" in command("export", finished, "--out", finished / "model.safetensors", status=2)
    bent = "width: 160\nheight: 120\nfx: 130\nfy: 130\ncx: 76\ncy: 62\ndistortion: [-0.3, 0, 0, 0, 0]\n"
    arguments = ["export", finished, "--out", tmp_path / "m.onnx"]
    assert "distortion" in command(*arguments, "--camera", save(tmp_path / "bent.yaml", bent), status=2)
    monkeypatch.delitem(sys.modules, export.__name__)
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert "depth-zoo[onnx]" in command(*arguments, status=2)


@pytest.mark.slow
def test_a_patch_14_transformer_with_the_fusion_decoder(tmp_path):
    recipe = """\
    data: ./tiny_data.yaml
    streams: {source: {batch: 2}}
    nets:
      encoder: {use: timm, model: vit_small_patch14_dinov2, pretrained: false}
      decoder: {use: fusion, features: encoder, widths: [8, 8, 8, 8]}
    losses:
      supervised: {use: l1, pred: source.decoder.depth, truth: source.depth, mask: source.valid}
    optimizer: {use: adam, lr: 1e-4}
    schedule: {use: constant, steps: 1}
    predict: decoder.depth
    """
    zoo.run(tiny.write(tmp_path, base=recipe), out=tmp_path / "run", device="cpu")
    zoo.export(tmp_path / "run", tmp_path / "m.onnx")
    picture = trial_picture((37, 53))
    expected = zoo.load(tmp_path / "run", device="cpu")(torch.from_numpy(picture))
    np.testing.assert_allclose(depth_of(tmp_path / "m.onnx", picture), expected, rtol=1e-3)
