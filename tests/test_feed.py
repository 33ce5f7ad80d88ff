"""The cache, and the batches drawn from it."""

import os

import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from tests import tiny
from zoo.core.data.feed import Feed, Supply
from zoo.core.data.located import locate_all
from zoo.core.data.store import Store
from zoo.core.discovery import Plugins
from zoo.core.geometry import reconstruct
from zoo.core.recipe.files import as_tree
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.recipe.spec import Origin
from zoo.plugins.datasets import scenes


def store_of(entry, fields=(), offsets=(), size=(16, 32), listener=None):
    plugins = Plugins()
    plugins.listen(listener or object())
    spec = RecipeChecker(plugins.registry).dataset(Origin(as_tree(entry), "data"))
    store = Store(locate_all({"data": spec}, zoo.DataContext(None, size))["data"], fields, offsets)
    store.open(plugins)
    return store


def numbered(folder, numbers):
    """Folder data whose pictures are filled with their own number."""
    (folder / "images").mkdir(parents=True)
    for number in numbers:
        Image.new("RGB", (32, 16), (number,) * 3).save(folder / f"images/{number}.png")
    return {"use": "folder", "path": str(folder)}


def numbers_in(loaded):
    return loaded["frames"][..., 0, 0, 0].tolist()


def test_frames_are_decoded_once(monkeypatch):
    entry = {"use": "scenes", "clips": 2, "seed": 41}
    first = store_of(entry)
    monkeypatch.setattr(type(first.data.clips[0]), "images", None)
    assert np.array_equal(store_of(entry).pictures.array, first.pictures.array)
    monkeypatch.setattr(scenes.Scenes, "version", 99)
    with pytest.raises(TypeError, match="not callable"):
        store_of(entry)


def test_a_changed_file_is_decoded_again(tmp_path):
    entry = numbered(tmp_path, [1])
    store_of(entry)
    Image.new("RGB", (32, 16), (9, 9, 9)).save(tmp_path / "images/1.png")
    os.utime(tmp_path / "images/1.png", (1, 1))
    assert numbers_in(store_of(entry).gather(np.array([0]))) == [[9]]


def test_neighbours_bridge_neither_a_gap_nor_a_damaged_file(tmp_path):
    class Listener:
        @zoo.hookimpl
        def zoo_notice(self, message):
            notices.append(message)

    entry, notices = numbered(tmp_path, [*range(1, 8), 9, 10, 11]), []
    (tmp_path / "images/5.png").write_bytes((tmp_path / "images/5.png").read_bytes()[:50])
    for _ in ("built", "cached"):
        store = store_of(entry, offsets=[-1, 1], listener=Listener())
        assert numbers_in(store.gather(np.arange(len(store)))) == [[2, 3, 10], [1, 2, 9], [3, 4, 11]]
        assert "dropped 3 samples" in notices[-1] and "5.png" in notices.pop()


@pytest.mark.parametrize(
    ("fields", "offsets", "message"),
    [(["intrinsics"], [], "camera.yaml"), (["depth"], [], "has a depth label"), ([], [-2, 2], "needs video")],
)
def test_data_that_cannot_serve_the_recipe_says_why(tmp_path, fields, offsets, message):
    with pytest.raises(zoo.ZooError, match=message):
        store_of(numbered(tmp_path, [1, 2, 3]), fields, offsets)


def test_a_full_disk_is_noticed_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 100}))
    with pytest.raises(zoo.ZooError, match="GB is free"):
        store_of(numbered(tmp_path, [1]))


def test_targets_take_turns_and_each_epoch_sees_every_sample_once(tmp_path):
    stores = [store_of(numbered(tmp_path / str(n), range(n, n + 6))) for n in (10, 50)]
    feed = Feed({"target": Supply(stores, batch=2)}, [0], tiny.CPU)
    drawn = [numbers_in(batches["target"])[0] for batches in feed.batches(range(12))]
    assert sorted(np.ravel(drawn[0:6:2])) == list(range(10, 16))
    assert sorted(np.ravel(drawn[7:12:2])) == list(range(50, 56))
    assert drawn[:6] != drawn[6:]
    assert numbers_in(feed.gather(9)["target"])[0] == drawn[9]


@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_a_warp_with_true_depth_and_pose_reproduces_the_frame(tmp_path, fit):
    clip = scenes.Scenes(kind="rooms", clips=1, frames=5).find(zoo.DataContext(None, (120, 160))).clips[0]
    (tmp_path / "images").mkdir(), (tmp_path / "depth").mkdir()
    for frame, picture in zip(clip.frames, clip.images(clip.frames), strict=True):
        Image.fromarray(picture).save(tmp_path / f"images/{frame}.png")
        np.save(tmp_path / f"depth/{frame}.npy", clip.depth(frame))
    np.savetxt(tmp_path / "poses.txt", [clip.pose(frame)[:3].ravel() for frame in clip.frames])
    (tmp_path / "camera.yaml").write_text("".join(f"{k}: {v}\n" for k, v in vars(clip.camera).items()))
    entry = {"use": "folder", "path": str(tmp_path), "fit": fit}
    loaded = store_of(entry, ["depth", "intrinsics", "motion"], [-2, 2], (48, 112)).gather(np.array([0]))
    frames = loaded["frames"].movedim(-1, 2) / 255
    rebuilt, inside = reconstruct(
        frames[1:], loaded["depth"][:, None], loaded["motion"][1:], loaded["intrinsics"]
    )
    warped, unwarped = (
        (other - frames[0]).abs().mean(2, keepdim=True)[inside].mean() for other in (rebuilt, frames[1:])
    )
    assert warped < 0.012 and warped < unwarped / 3


def test_the_sky_is_supervised_as_far(tmp_path):
    store = store_of({"use": "scenes", "clips": 4}, ["depth"])
    step, batches = tiny.step_of(tiny.write(tmp_path), "data.size=[16,32]", "streams.source.augment=[]")
    loaded = store.gather(np.array([0, 1]))
    source = step.run(batches | {"source": loaded}).streams["source"]
    sky = loaded["depth"].isinf()[:, None]
    assert sky.any() and source.field("valid")[sky].all()
    assert torch.all(source.field("depth")[sky] == store.labels.farthest) and store.labels.farthest > 80
