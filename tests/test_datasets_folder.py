import re

import numpy as np
import pytest
from PIL import Image

import zoo
from tests.trees import STREET, picture, save, slope, stored, write_folder, write_video
from zoo.core.data.camera_file import find_camera, read_camera
from zoo.plugins.datasets.folder import Folder

CAMERA = {"width": 1242, "height": 375, "fx": 721.5, "fy": 721.5, "cx": 372.6, "cy": 172.9}
STILL = "1 0 0 0 0 1 0 0 0 0 1 0"


def find(path, **options):
    return Folder(path, **options).find(zoo.DataContext(None, (32, 96)))


def camera_file(folder, **values):
    return save(folder / "camera.yaml", "".join(f"{k}: {v}\n" for k, v in values.items() if v is not None))


def test_a_sequence_has_pictures_depth_poses_and_a_camera(tmp_path):
    found = find(write_folder(tmp_path / "café au lait"), stride=2)
    (clip,) = found.clips
    assert clip.frames == clip.samples == clip.labelled == list(range(16))
    assert (clip.name(10), clip.stride, clip.camera.fx, clip.pose(10)[0, 3]) == ("images/000010", 2, 72, 1)
    assert np.array_equal(next(clip.images([3])), picture(3, STREET))
    assert np.allclose(clip.depth(3), slope(STREET, 4, 40), atol=1 / 256)
    assert [file.name for file in clip.depth_files(3)] == ["000003.png", "camera.yaml"]
    assert "horizontal field of view: 81 degrees" in found.notes
    assert "16 with depth labels, about 4 to 40 m" in found.notes


def test_a_portrait_picture_does_not_take_a_landscape_camera(tmp_path):
    (clip,) = find(write_folder(tmp_path)).clips
    save(clip.pictures[3], picture(3, STREET[::-1]))
    with pytest.raises(zoo.ZooError, match=r"000003.*another shape than the camera's"):
        list(clip.images([3]))
    save(clip.pictures[0], picture(0, STREET[::-1]))
    assert find(tmp_path, fov=70).clips[0].camera.width == STREET[1]
    (tmp_path / "camera.yaml").unlink()
    assert next(find(tmp_path).clips[0].images([3])).shape[:2] == STREET[::-1]


def test_sequences_inherit_the_camera_and_the_scale_apart(tmp_path):
    for name in ("b10", "b2"):
        (write_folder(tmp_path / name, frames=2) / "camera.yaml").unlink()
    camera_file(tmp_path, fov=90, depth_scale=256)
    camera_file(tmp_path / "b10", depth_scale=512)
    (tmp_path / "circle").symlink_to(tmp_path)
    clips = find(tmp_path, sequence=False).clips
    assert [clip.name(0) for clip in clips] == ["b2/images/000000", "b10/images/000000"]
    assert [(clip.depth(0).max(), round(clip.camera.fx), clip.stride) for clip in clips] == [
        (40, 62, 0),
        (20, 62, 0),
    ]


@pytest.mark.parametrize(
    ("stems", "frames"),
    [
        ("8 9 10 12 13", [0, 1, 2, 4, 5]),
        ("f0 f10 f20 f50 f60", [0, 1, 2, 5, 6]),
        ("1305.9 1305.934 1305.966 1306.0 1306.1", [0, 1, 2, 3, 6]),
        ("cam2_1_993 cam2_2_101 cam2_3_750", [0, 1, 2]),
        ("a1 a2 b3 b4", [0, 1, 10_001, 10_002]),
        ("one three two", [0, 1, 2]),
    ],
)
def test_numbering_follows_the_usual_step_and_keeps_gaps(tmp_path, stems, frames):
    for stem in stems.split():
        save(tmp_path / f"{stem}.JPG", picture(0, (8, 8)))
    save(tmp_path / "._1.jpg", b"")
    (clip,) = find(tmp_path).clips
    assert (clip.frames, [clip.name(frame) for frame in frames], clip.camera) == (frames, stems.split(), None)


def test_a_video_is_a_sequence_and_a_broken_one_is_named(tmp_path):
    video = write_video(tmp_path / "a/clip.mp4", [picture(frame, STREET) for frame in range(3)])
    save(tmp_path / "a/poses.txt", f"{STILL}\n" * 3)
    np.save(save(tmp_path / "a/depth/2.npy", b""), slope(STREET, 1, 2))
    save(tmp_path / "b/broken.mp4", b"")
    found = find(tmp_path)
    (clip,) = found.clips
    assert (clip.name(2), clip.labelled, clip.depth(2).max()) == ("a/clip/000002", [2], 2)
    assert "broken.mp4" in found.notes[-1]
    assert np.array_equal(find(video).clips[0].pose(2), np.eye(4))


def test_a_broken_first_picture_does_not_hide_the_others(tmp_path):
    save(write_folder(tmp_path, frames=3) / "images/000000.png", b"")
    assert find(tmp_path).clips[0].frames == [0, 1, 2]


def test_no_frames_is_an_error_that_says_why(tmp_path):
    with pytest.raises(zoo.MissingData, match="nowhere"):
        find(tmp_path / "nowhere")
    with pytest.raises(zoo.ZooError, match="no pictures or videos"):
        find(tmp_path)
    with pytest.raises(zoo.ZooError, match=r"cannot read .*a\.jpg"):
        find(save(tmp_path / "a.jpg", b"").parent)


def test_integer_depth_needs_a_scale_only_when_it_is_read(tmp_path):
    save(tmp_path / "images/0.png", picture(0, STREET))
    save(tmp_path / "depth/0.png", stored(slope(STREET, 1, 5), 1000))
    (clip,) = find(tmp_path).clips
    with pytest.raises(zoo.ZooError, match="Add depth_scale"):
        clip.depth(0)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff# poses\r\n{STILL}\r\n\r\n{STILL}",
        f"{STILL}\n{STILL}\n".replace(" ", ", "),
        f"{STILL} 0 0 0 1\n" * 2,
        ('"' + STILL.replace(" ", '","') + '"\n') * 2 + ",,,,,,,,,,,\n",
    ],
)
def test_poses_as_people_save_them(tmp_path, text):
    save(write_folder(tmp_path, frames=2) / "poses.txt", text)
    assert np.array_equal(find(tmp_path).clips[0].pose(1), np.eye(4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STILL, "1 rows for 2 frames"),
        (f"{STILL}\n0.1 0 0 0 0 0 0 1", "poses.txt:2 expected the 12 numbers"),
        (f"{STILL}\n1 0 0 0 1 0 0 0 1 5 6 7", "poses.txt:2 is not a rotation"),
        (STILL.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_wrong_poses_are_refused(tmp_path, text, message):
    save(write_folder(tmp_path, frames=2) / "poses.txt", text)
    with pytest.raises(zoo.ZooError, match=message):
        find(tmp_path)


def test_depth_that_was_not_turned_with_its_picture_is_refused(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(tmp_path / "images/0.jpg", picture(0, (24, 32)), exif=exif)
    np.save(label := save(tmp_path / "depth/0.npy", b""), slope((12, 16), 1, 5))
    with pytest.raises(zoo.ZooError, match="is 16x12, but its picture is 24x32 once upright"):
        find(tmp_path).clips[0].depth(0)
    np.save(label, slope((16, 12), 1, 5))
    assert find(tmp_path).clips[0].depth(0).shape == (16, 12)


def test_a_camera_serves_pictures_of_another_size(tmp_path):
    assert find_camera(tmp_path) is None
    assert read_camera(camera_file(tmp_path, **CAMERA), (128, 416)) == zoo.Camera(**CAMERA)
    assert read_camera(camera_file(tmp_path, fov=90), (100, 200)) == zoo.Camera.from_fov(90, 200, 100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"fx": 0.78},
            "camera.yaml:3 fx: 0.78 pixels implies a field of view of 179.9 degrees. If it is a frac",
        ),
        ({"fx": 18}, "millimetres"),
        ({"fx": 90_000}, "calibrated at"),
        ({"fy": -721}, "camera.yaml:4 fy: must be a positive number"),
        ({"fx": "721,5"}, "one plain number"),
        ({"cx": 0.5}, "near 621"),
        ({"cy": None}, "missing cy"),
        ({"fov": 80}, "contradicts fx"),
        ({"fov": 1.4, "fx": None, "fy": None, "cx": None, "cy": None}, "5 to 160 degrees"),
        ({"depthscale": 256}, 'Did you mean "depth_scale"?'),
        ({"width": 375, "height": 1242, "cx": 187}, "swap width with height"),
        ({"height": 700}, "the camera is 1242x700 but the pictures are 1242x375"),
    ],
)
def test_a_wrong_camera_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(zoo.ZooError, match=re.escape(message)):
        read_camera(camera_file(tmp_path, **CAMERA | change), (375, 1242))


def test_real_folders(samples):
    clips = find(samples / "kitti_val").clips
    assert sum(len(clip.labelled) for clip in clips) == 20
    assert clips[-1].name(clips[-1].frames[-1]) == "1242x375/images/000142"
    (kitchen,) = find(samples / "kitchen_video").clips
    assert (len(kitchen.frames), next(kitchen.images([699])).shape) == (700, (480, 640, 3))
