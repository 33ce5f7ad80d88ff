import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import zoo
from tests import trees
from zoo.plugins.datasets.kitti import Kitti
from zoo.plugins.datasets.nyu import Nyu
from zoo.plugins.datasets.scenenet import Scenenet
from zoo.plugins.datasets.uavid import Uavid
from zoo.plugins.datasets.vkitti import Vkitti1, Vkitti2

# Each reader, with its folder, its training and held-out splits, and whether it has neighbours.
READERS = {
    "kitti": (Kitti, "kitti", "eigen_train", "eigen_test", True),
    "vkitti1": (Vkitti1, "vkitti1", "train", "test", True),
    "vkitti2": (Vkitti2, "vkitti2", "train", "test", True),
    "china": (partial(Uavid, "china"), "uavid", "train", "test", True),
    "germany": (partial(Uavid, "germany"), "uavid", "train", "test", True),
    "scenenet": (Scenenet, "scenenet", "train", "val", False),
    "nyu": (partial(Nyu, form="labelled"), "nyu", "train", "test", False),
    "nyu_sync": (partial(Nyu, form="sync"), "nyu_depth_v2", "train", "test", False),
    "nyu_h5": (partial(Nyu, form="h5"), "nyudepthv2", "train", "test", False),
}
every_reader = pytest.mark.parametrize("name", READERS)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for name in ("kitti", "vkitti1", "vkitti2", "uavid", "scenenet", "nyu", "nyu_sync", "nyu_h5"):
        getattr(trees, f"write_{name}")(root)
    return root


def find(dataset, root=None):
    return dataset.find(zoo.DataContext(root, (32, 96)))


def names(found, reach=0):
    """Of the samples that have every neighbour within `reach`."""
    return [
        clip.name(frame)
        for clip in found.clips
        for frame in clip.samples
        if all(frame + offset * clip.stride in clip.frames for offset in range(-reach, reach + 1))
    ]


@every_reader
def test_splits_are_usable_and_apart(root, name):
    reader, _, train, test, is_video = READERS[name]
    training, held_out = find(reader(split=train), root), find(reader(split=test), root)
    assert len(set(names(training, reach=2))) >= 12
    assert names(held_out, reach=1)
    assert not set(names(training)) & set(names(held_out))
    for clip in (*training.clips, *held_out.clips):
        assert (clip.stride > 0) == is_video
        image = next(clip.images(clip.samples))
        assert (image.dtype, image.shape[2]) == (np.uint8, 3)
        assert image.shape[1] / image.shape[0] == pytest.approx(
            clip.camera.width / clip.camera.height, rel=0.02
        )
        assert all(file.is_file() for file in clip.image_files(clip.samples[0]))
        for frame in clip.labelled[:1]:
            assert (clip.depth(frame).dtype, clip.depth(frame).shape) == (np.float32, image.shape[:2])


@every_reader
def test_it_is_found_by_path_and_inside_a_wrapper(root, tmp_path, name):
    reader, folder, *_ = READERS[name]
    expected = names(find(reader(), root))
    assert names(find(reader(path=root / folder))) == expected
    (tmp_path / folder.upper()).symlink_to(root / folder)
    assert names(find(reader(), tmp_path)) == expected
    assert names(find(reader(path=tmp_path))) == expected


@every_reader
def test_missing_data_says_where_it_was_sought_and_where_to_get_it(tmp_path, name):
    reader = READERS[name][0]
    with pytest.raises(zoo.MissingData, match=f"Sought in: {tmp_path}.*\n.*https://"):
        find(reader(), tmp_path)
    with pytest.raises(zoo.MissingData, match="no data root"):
        find(reader())
    with pytest.raises(zoo.MissingData, match="absent"):
        find(reader(path=tmp_path / "absent"))


@every_reader
def test_stand_ins_keep_their_look_and_hold_out_other_scenes(name):
    training, held_out = (READERS[name][0]().stand_in(held_out) for held_out in (False, True))
    assert (training["use"], training["split"], held_out["split"]) == ("scenes", "train", "test")
    assert training["look"] == held_out["look"]


def test_importing_the_readers_loads_no_decoder():
    modules = ", ".join(
        f"zoo.plugins.datasets.{m}" for m in ("folder", "kitti", "nyu", "scenenet", "uavid", "vkitti")
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"PIL", "av", "h5py", "scipy", "yaml", "pydantic"}.intersection(loaded.split())


@pytest.mark.parametrize("reader", [Vkitti1, Vkitti2])
def test_virtual_depth_is_centimetres_and_the_sky_is_too_far(root, reader):
    depth = find(reader(), root).clips[0].depth(0)
    assert np.isposinf(depth[:4]).all()
    assert np.allclose(depth[4:], trees.slope(trees.STREET, 4, 60)[4:], atol=0.01)


def test_virtual_variations(root):
    assert not any("fog" in name for name in names(find(Vkitti1(), root)))
    assert find(Vkitti2(variations=["fog"]), root).notes[0].startswith("6 of the 1,787 frames")
    with pytest.raises(zoo.MissingData, match="rain"):
        find(Vkitti2(variations=["rain"]), root)


def test_virtual_archives_may_be_unpacked_apart(root, tmp_path):
    for part, other in (("rgb", "depth"), ("depth", "rgb")):
        shutil.copytree(
            root / "vkitti2", tmp_path / f"vkitti_2.0.3_{part}", ignore=shutil.ignore_patterns(other)
        )
    assert find(Vkitti2(), tmp_path).notes == find(Vkitti2(), root).notes


def test_uavid_spacing_and_camera(tmp_path):
    trees.write_video(tmp_path / "seq2/images.mp4", [trees.picture(0, (18, 32))] * 170)
    (clip,) = find(Uavid("china"), tmp_path).clips
    assert (clip.stride, clip.samples[1], clip.name(4)) == (20, 4, "seq2/images/000004")
    assert clip.camera.fx / clip.camera.width == pytest.approx(0.6399)
    camera = trees.save(tmp_path / "lens.yaml", "fov: 90")
    (clip,) = find(Uavid("germany", sequences=[2], stride=6, every=3, camera=camera), tmp_path).clips
    assert (clip.stride, clip.samples[1], clip.camera.fov) == (6, 3, pytest.approx(90))


def test_uavid_is_seen_from_the_air(tmp_path):
    trees.write_uavid(tmp_path)
    assert find(Uavid("china"), tmp_path).from_the_air


def test_uavid_stills_are_not_enough(tmp_path):
    trees.save(tmp_path / "uavid_train/seq2/Images/000000.png", trees.picture(0, trees.AERIAL))
    with pytest.raises(zoo.MissingData, match="videos are needed"):
        find(Uavid("china"), tmp_path)


def test_scenenet_rays_become_a_flat_wall(tmp_path):
    v, u = np.indices((240, 320))
    rays = 3 * np.sqrt(1 + ((u + 0.5 - 160) / 277.128) ** 2 + ((v + 0.5 - 120) / 289.706) ** 2)
    trees.save(tmp_path / "train/0/7/photo/25.jpg", trees.picture(0, (240, 320)))
    trees.save(tmp_path / "train/0/7/depth/25.png", trees.stored(rays, 1000))
    assert np.allclose(find(Scenenet(), tmp_path).clips[0].depth(25), 3, atol=1e-3)


@pytest.mark.parametrize("rule", [{"median_depth": (1, 4)}, {"max_beyond_cap": 0.1}])
def test_scenenet_filter_drops_deep_rooms_and_spreads_its_count(root, rule):
    found = find(Scenenet(count=6, **rule), root)
    assert [name.split("/")[2] for name in names(found)] == list("000111")
    assert names(found) == names(find(Scenenet(count=6, **rule), root))
    assert names(found) != names(find(Scenenet(count=6, seed=1, **rule), root))


def test_scenenet_filter_that_keeps_nothing_says_so(root):
    with pytest.raises(zoo.ZooError, match="a median depth of 50 to 60 m"):
        find(Scenenet(median_depth=(50, 60)), root)


def test_nyu_labelled_counts_from_one_and_is_transposed(root):
    found = find(Nyu(root / "nyu/nyu_depth_v2_labeled.mat", split="test", depth="raw"))
    (clip,) = found.clips
    assert clip.samples == [0, 5, 10, 15]
    assert np.array_equal(next(clip.images([5])), trees.picture(0, trees.ROOM, 5))
    assert (clip.depth(5)[0, 0], find(Nyu(split="test"), root).clips[0].depth(5)[0, 0]) == (0, 5)
    assert "raw" in found.notes[1]


def test_nyu_test_rooms_stay_out_of_training_when_filed_together(root, tmp_path):
    for scene in ("sync/kitchen_0001a", "official_splits/test/bathroom"):
        shutil.copytree(root / "nyu_depth_v2" / scene, tmp_path / "nyu" / scene.split("/")[-1])
    rooms = [{name.split("/")[0] for name in names(find(Nyu(split=s), tmp_path))} for s in ("train", "test")]
    assert rooms == [{"kitchen_0001a"}, {"bathroom"}]


def test_nyu_subset_follows_its_seed(root):
    first, again, other = (names(find(Nyu(count=5, seed=seed), root)) for seed in (0, 0, 1))
    assert len(first) == 5
    assert first == again != other


def test_nyu_names_what_it_lacks(root, tmp_path, monkeypatch):
    shutil.copy(root / "nyu/nyu_depth_v2_labeled.mat", tmp_path)
    with pytest.raises(zoo.MissingData, match=r"splits\.mat was not found"):
        find(Nyu(), tmp_path)
    trees.save(tmp_path / "splits.mat", "<html>Not found</html>")
    with pytest.raises(zoo.ZooError, match="expected trainNdxs"):
        find(Nyu(), tmp_path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(zoo.ZooError, match=r"depth-zoo\[nyu\]"):
        find(Nyu(), tmp_path)


def test_real_nyu_sync(samples):
    (clip,) = find(Nyu(samples / "nyu_sync")).clips
    assert clip.labelled == [0, 50, 100]
    assert 1 < np.median(clip.depth(0)) < 6
