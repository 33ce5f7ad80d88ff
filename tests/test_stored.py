"""Stored files open in every later release, and run no code.

format_1/ is a run of version 0.1.0, less its last checkpoint. Never write it again.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import zoo
from zoo.core.tensor_file import read_state, write_state
from zoo.core.training.folder import RunFolder
from zoo.plugins.backbones.timm import Timm

OLD = Path(__file__).parent / "format_1"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(OLD, tmp_path / "run")


def test_a_model_of_format_1_predicts_what_it_did():
    picture = (np.arange(40 * 60 * 3).reshape(40, 60, 3) * 7 % 256).astype("uint8")
    model = zoo.load(OLD, device="cpu")
    depth = model.predict(picture, zoo.Camera.from_fov(50, 60, 40))
    assert depth[[0, 20, 39], [0, 30, 59]] == pytest.approx([16.66603, 22.36970, 16.15777], rel=1e-4)
    assert model.metric


def test_a_checkpoint_of_format_1_resumes_to_the_model_that_it_led_to(run):
    (run / "model.safetensors").unlink()
    assert zoo.resume(run, device="cpu")["steps"] == 4
    ours, theirs = (load_file(folder / "model.safetensors") for folder in (run, OLD))
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-3)


def test_a_run_of_format_1_starts_another(tmp_path):
    zoo.run(OLD / "recipe.yaml", [f"init={OLD}", "optimizer.lr=1e-12"], steps=1, out=tmp_path / "run")
    weights = read_state(OLD / "checkpoints/step-00000003.safetensors", "zoo checkpoint", 1)["weights"]
    ours = read_state(tmp_path / "run/model.safetensors", "zoo model", 1)["weights"]
    torch.testing.assert_close(ours["decoder"], weights["decoder"])


def test_newer_formats_are_refused_and_left_alone(run):
    for file, kind in (
        (run / "model.safetensors", "zoo model"),
        (*run.glob("checkpoints/*"), "zoo checkpoint"),
    ):
        write_state(file, kind, 99, read_state(file, kind, 1))
    for open_it in (zoo.load, zoo.resume):
        with pytest.raises(zoo.ZooError, match=r"has format 99, .* Upgrade zoo"):
            open_it(run)
    assert (run / "checkpoints/step-00000003.safetensors").exists()
    (run / "run.json").write_text(json.dumps({"format": 98}))
    with pytest.raises(zoo.ZooError, match="has format 98"):
        zoo.resume(run)


def test_a_model_never_imports_what_it_names(run, monkeypatch):
    (run / "stranger.py").write_text("import zoo")
    monkeypatch.syspath_prepend(run)
    state = read_state(run / "model.safetensors", "zoo model", 1)
    state["nets"]["decoder"]["use"] = "stranger.Net"
    write_state(run / "model.safetensors", "zoo model", 1, state | {"plugins": [str(run / "stranger.py")]})
    with pytest.raises(zoo.ZooError, match="Install its nets' plugins"):
        zoo.load(run)
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    assert str(run / "stranger.py") not in files


class Touches:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_a_pickle_is_refused_unopened(tmp_path):
    torch.save(Touches(tmp_path / "touched"), tmp_path / "model.safetensors")
    with pytest.raises(zoo.ZooError, match="cannot read the zoo model"):
        zoo.load(tmp_path)
    with pytest.raises(zoo.ZooError, match="cannot read"):
        zoo.run(OLD / "recipe.yaml", [f"init={tmp_path}"], out=tmp_path / "run")
    assert not (tmp_path / "touched").exists()


def test_a_pickle_is_no_checkpoint_and_no_backbones_weights(run):
    for file in (run / "checkpoints/step-00000004.safetensors", run / "weights.pth"):
        torch.save(Touches(run / "touched"), file)
    notices = []
    assert RunFolder(run).last_checkpoint(notices.append)["step"] == 3 and "00000004" in notices[0]
    with pytest.raises(zoo.ZooError, match="cannot load the weights"):
        Timm(zoo.Setup((32, 32)), "test_resnet", weights=run / "weights.pth").load_pretrained()
    assert not (run / "touched").exists()


@pytest.mark.parametrize("name", ["hf-hub:stranger/net", "local-dir:stranger"])
def test_a_stored_backbone_cannot_name_a_place_to_load_from(name, monkeypatch):
    monkeypatch.delattr("timm.create_model")
    with pytest.raises(zoo.ZooError, match="no timm model"):
        Timm(zoo.Setup((32, 32)), name)
