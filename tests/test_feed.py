"""The cache, and the batches drawn from it."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock, Timeout
from PIL import Image

import zoo
from tests import corridor, tiny, trees
from zoo.core.data.feed import Feed, Supply
from zoo.core.data.located import locate_all
from zoo.core.data.overlap import shared_frames
from zoo.core.data.store import Store
from zoo.core.discovery import Plugins
from zoo.core.geometry import reconstruct
from zoo.core.recipe.files import as_tree
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.recipe.spec import Origin
from zoo.plugins.datasets import scenes
from zoo.plugins.datasets._clips import PictureClip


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


def test_a_file_replaced_with_its_size_and_date_kept_is_decoded_again(tmp_path):
    entry, file = {"use": "folder", "path": str(tmp_path)}, tmp_path / "1.bmp"
    for grey in (1, 9):
        Image.new("RGB", (32, 16), (grey,) * 3).save(file)
        os.utime(file, (1, 1))
        assert numbers_in(store_of(entry).gather(np.array([0]))) == [[grey]]


def test_a_changed_scale_or_lens_is_decoded_again(tmp_path):
    entry = {"use": "folder", "path": str(trees.write_folder(tmp_path, frames=1))}
    first, clean = store_of(entry, ["depth"]), (tmp_path / "camera.yaml").read_text()
    trees.save(tmp_path / "camera.yaml", clean.replace("256", "512"))
    assert store_of(entry, ["depth"]).labels.farthest == pytest.approx(first.labels.farthest / 2, 1e-3)
    pictures = [first.pictures.array]
    for k1 in (-0.1, -0.2):
        trees.save(tmp_path / "camera.yaml", f"{clean}distortion: [{k1}, 0, 0, 0, 0]")
        pictures.append(store_of(entry).pictures.array)
    assert len(np.unique(pictures, axis=0)) == 3


def test_an_interrupted_build_is_never_taken_for_whole(tmp_path, monkeypatch):
    def interrupted(clip, frames):
        yield next(images(clip, frames))
        raise KeyboardInterrupt

    entry, images = numbered(tmp_path, [1, 2, 3]), PictureClip.images
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PictureClip, "images", interrupted)
        store_of(entry)
    assert numbers_in(store_of(entry).gather(np.arange(3))) == [[1, 2, 3]]


@pytest.mark.parametrize(("suffix", "length"), [(".json", 0), (".npy", 0), (".npy", 500)])
def test_an_entry_that_was_cut_short_is_built_again(tmp_path, suffix, length):
    entry = numbered(tmp_path, [1, 2])
    os.truncate(Path(store_of(entry).pictures.array.filename).with_suffix(suffix), length)
    assert numbers_in(store_of(entry).gather(np.arange(2))) == [[1, 2]]


def test_an_entry_is_locked_while_it_is_built(tmp_path, monkeypatch):
    def images(clip, frames):
        (lock,) = (tmp_path / "cache/frames").glob("*.lock")
        with pytest.raises(Timeout):
            FileLock(lock, timeout=0).acquire()
        return [np.full((16, 32, 3), 7, np.uint8)]

    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(PictureClip, "images", images)
    assert numbers_in(store_of(numbered(tmp_path, [1])).gather(np.array([0]))) == [[7]]


@pytest.mark.parametrize("reader", ["folder", "footage"])
def test_a_large_sideways_jpeg_is_cached_upright(tmp_path, monkeypatch, reader):
    monkeypatch.setattr("zoo.plugins.datasets._footage.survey.COPY_PIXELS", 2000)
    upright, exif = np.kron(trees.picture(0, (16, 32)), np.ones((8, 8, 1), np.uint8)), Image.Exif()
    exif[0x0112] = 6
    trees.save(tmp_path / "a.JPG", np.rot90(upright).copy(), exif=exif, quality=95)
    store = store_of({"use": reader, "path": str(tmp_path), "fov": 70})
    assert np.abs(store.pictures.array[0].astype(int) - upright[::8, ::8]).mean() < 8


def test_each_sample_has_its_own_cameras_intrinsics(tmp_path):
    for name, focal, centre in (("a", 60, 31.5), ("b", 40, 19.5)):
        numbered(tmp_path / name, [focal])
        camera = f"width: 64\nheight: 32\nfx: {focal}\nfy: {focal}\ncx: {centre}\ncy: 15.5"
        trees.save(tmp_path / name / "camera.yaml", camera)
    loaded = store_of({"use": "folder", "path": str(tmp_path)}, ["intrinsics"]).gather(np.array([1, 0]))
    assert numbers_in(loaded) == [[40, 60]]
    assert loaded["intrinsics"][:, 0].tolist() == [[20, 0, 9.5], [30, 0, 15.5]]


def test_labels_with_no_valid_pixel_at_all_are_refused(tmp_path):
    entry = numbered(tmp_path, [1])
    np.save(trees.save(tmp_path / "depth/1.npy", b""), np.full((16, 32), np.nan))
    with pytest.raises(zoo.ZooError, match="no valid pixel"):
        store_of(entry, ["depth"])


def test_a_test_frame_is_found_in_training_through_another_reader_or_fit(tmp_path):
    video = trees.write_video(tmp_path / "a/clip.mp4", [corridor.view(p)[0] for p in corridor.walk(30)])
    footage = {"use": "footage", "path": str(tmp_path), "fov": 70}
    training, whole = store_of(footage), store_of({"use": "folder", "path": str(video)})
    assert shared_frames(whole, [training]).startswith(f"{len(training.pictures.rows)} of the 30 frames")
    cropped = store_of({"use": "folder", "path": str(tmp_path), "fit": "crop"})
    assert shared_frames(whole, [cropped]).startswith("30 of the 30 frames")
    assert shared_frames(store_of(footage | {"part": "held_out"}), [training]) is None


def test_a_feed_that_starts_late_reads_no_earlier_batch(tmp_path, monkeypatch):
    store, read = store_of(numbered(tmp_path, range(6))), []
    monkeypatch.setattr(store, "gather", lambda chosen, pinned: read.append(chosen) or {})
    list(Feed({"source": Supply([store], batch=2)}, [0], tiny.CPU).batches(range(30_000, 30_003)))
    assert sorted(np.ravel(read)) == list(range(6))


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
    [
        (["intrinsics"], [], "camera.yaml.*`fov` or `camera`"),
        (["depth"], [], "has a depth label"),
        ([], [-2, 2], "needs video"),
    ],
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
