import shutil

import numpy as np
import pytest

import zoo
from tests.trees import KITTI_TEST, KITTI_TRAIN, LIDAR_BEHIND, STREET, save, slope, write_kitti
from zoo.plugins.datasets._eigen_splits import eigen_split
from zoo.plugins.datasets._kitti_lists import read_list
from zoo.plugins.datasets.kitti import Kitti

DRIVE = f"2011_09_26/{KITTI_TRAIN}"
LEFT, RIGHT = (f"{DRIVE}/image_0{camera}/data/0000000007" for camera in (2, 3))


def find(root, **options):
    return Kitti(**options).find(zoo.DataContext(root, (32, 96)))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_kitti(tmp_path_factory.mktemp("data")).parent


@pytest.fixture
def date(root, tmp_path):
    """A copy of the date folder, to damage."""
    return shutil.copytree(root / "kitti/2011_09_26", tmp_path / "KITTI_raw/2011_09_26")


def test_split_sizes_and_separation():
    train, val, test = (eigen_split(f"eigen_{part}") for part in ("train", "val", "test"))
    assert [sum(map(len, split.values())) for split in (train, val, test)] == [22_600, 888, 697]
    assert not train.keys() & test.keys()
    assert not any(train[drive] & val[drive] for drive in train)


@pytest.mark.parametrize(
    ("split", "file"),
    [
        ("eigen_train", "kitti_eigen/eigen_train_files.txt"),
        ("eigen_val", "kitti_eigen/eigen_val_files.txt"),
        ("eigen_test", "kitti_eigen/eigen_test_files.txt"),
        ("eigen_test", "kitti_monodepth2/eigen/test_files.txt"),
    ],
)
def test_splits_equal_the_published_lists(samples, split, file):
    expected = {(drive, 2): frames for drive, frames in eigen_split(split).items()}
    assert read_list(samples / "splits" / file, 2) == expected


def test_a_partial_download_says_how_much_it_has(root):
    found = find(root)
    (clip,) = found.clips
    assert set(clip.frames) - set(clip.samples) == {26}
    assert found.notes == [
        "28 of the 22,600 frames of eigen_train, 28 with depth",
        "depth: projected LiDAR, camera z",
    ]
    assert find(root, split="eigen_val").clips[0].samples == [26]
    assert KITTI_TEST in find(root, split="eigen_test").clips[0].name(0)


@pytest.mark.parametrize(("distance", "offset"), [("camera_z", 0), ("lidar_forward", LIDAR_BEHIND)])
def test_a_scan_projects_onto_the_pixels_that_it_came_from(root, distance, offset):
    depth = find(root, distance=distance).clips[0].depth(0)
    assert np.allclose(depth[::2], slope(STREET, 4, 40)[::2] + offset)
    assert not depth[1::2].any()


def test_the_nearest_return_wins_and_a_cut_scan_is_named(date):
    scans = date / KITTI_TRAIN / "velodyne_points/data"
    points = np.array([[forward + LIDAR_BEHIND, 0, 0, 0] for forward in (9, 5, 7, -3, np.nan)], dtype="<f4")
    save(scans / "0000000000.bin", points.tobytes())
    save(scans / "0000000001.bin", points.tobytes()[:-3])
    (clip,) = find(date.parent).clips
    assert clip.depth(0)[18, 61] == clip.depth(0).sum() == 5
    with pytest.raises(zoo.ZooError, match=r"0000000001\.bin: it is cut short"):
        clip.depth(1)


def test_annotated_depth_is_found_beside_the_raw_data(root):
    found = find(None, path=root / "kitti", labels="annotated")
    assert found.clips[0].labelled == list(range(5, 29))
    assert np.allclose(found.clips[0].depth(5), slope(STREET, 4, 40), atol=1 / 256)
    assert "annotated" in found.notes[1]


def test_poses_are_the_cameras(root):
    (clip,) = find(root).clips
    assert np.allclose((np.linalg.inv(clip.pose(2)) @ clip.pose(5))[:3, 3], [0, 0, 3], atol=1e-4)


def test_pictures_alone_are_an_unlabelled_target(date, tmp_path):
    for file in date.glob("calib*"):
        file.unlink()
    found = find(tmp_path)
    assert (len(found.clips[0].samples), found.clips[0].labelled, found.clips[0].camera) == (28, [], None)
    assert "calib_cam_to_cam.txt" in found.notes[-1]
    with pytest.raises(zoo.MissingData, match="annotated"):
        find(tmp_path, labels="annotated")


def test_each_archive_may_be_unpacked_into_its_own_folder(date, tmp_path):
    shutil.move(date / KITTI_TRAIN, date.parent / KITTI_TRAIN / date.name / KITTI_TRAIN)
    shutil.move(date, date.parent / "2011_09_26_calib" / date.name)
    (clip,) = find(tmp_path).clips
    assert (clip.name(7), len(clip.labelled)) == (LEFT, 29)


def test_an_absent_split_names_a_drive_to_get(date):
    shutil.rmtree(date / KITTI_TEST)
    with pytest.raises(zoo.MissingData, match="no picture of eigen_test, such as 2011_09_26_drive_0002"):
        find(None, path=date, split="eigen_test")


def test_damaged_calibration_gives_file_and_line(date):
    save(date / "calib_velo_to_cam.txt", "R: 0 -1 0 0 0 -1 1 0 0\nT: 0 0\n")
    with pytest.raises(zoo.ZooError, match=r"calib_velo_to_cam\.txt:2 T: expected 3 numbers"):
        find(date.parent)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"./data/kitti_data/{LEFT}.png", LEFT),
        (f"\ufeff{LEFT}.jpg {RIGHT}.jpg\r\n", LEFT),
        (f"{DRIVE} 7 r", RIGHT),
        (f'"{DRIVE}","7","r"\n,,\n', RIGHT),
        (f"{DRIVE}\t0000000007\tl", LEFT),
        (f"{LEFT}.png {RIGHT}.png 2011_09_26 {DRIVE}/velodyne_points/data/0000000007.bin", LEFT),
        (f"{RIGHT}.png {KITTI_TRAIN}/proj_depth/groundtruth/image_03/0000000007.png 721.5377", RIGHT),
        (f"{LEFT}.png None 721.5377".replace("/", "\\"), LEFT),
    ],
)
def test_list_formats(root, tmp_path, line, name):
    (clip,) = find(root, list=save(tmp_path / "list.txt", line)).clips
    assert [clip.name(frame) for frame in clip.samples] == [name]


def test_a_wrong_list_line_is_named(root, tmp_path):
    with pytest.raises(zoo.ZooError, match=r"list\.txt:2 does not name one KITTI frame"):
        find(root, list=save(tmp_path / "list.txt", f"{DRIVE} 7 l\n{DRIVE} seven"))


def test_real_lidar_agrees_with_the_annotated_depth(samples):
    (clip,) = find(samples).clips
    lidar, annotated = clip.depth(5), find(samples, labels="annotated").clips[0].depth(5)
    both = (lidar > 0) & (annotated > 0)
    assert both.sum() > 5000
    assert np.median(np.abs(lidar[both] / annotated[both] - 1)) < 0.01
    assert np.allclose((np.linalg.inv(clip.pose(0)) @ clip.pose(1))[:3, 3], [0, 0, 1.35], atol=0.12)
