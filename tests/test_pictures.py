from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.trees import picture, save, write_video
from zoo.core.data.depth_file import read_depth
from zoo.core.data.pictures import (
    is_picture,
    natural_key,
    picture_size,
    read_picture,
    resize_depth,
    resize_picture,
)
from zoo.core.data.video import Video
from zoo.core.errors import UnreadableFile


@pytest.mark.parametrize(
    "file", ["1.png", "L.png", "LA.png", "P.png", "RGB.bmp", "RGBA.png", "CMYK.jpg", "RGB.webp", "L.pgm"]
)
def test_every_mode_loads_as_rgb(tmp_path, file):
    grey = 255 if file == "1.png" else 102
    Image.new("RGB", (5, 3), (grey,) * 3).convert(Path(file).stem).save(tmp_path / file)
    loaded = read_picture(tmp_path / file)
    assert (loaded.shape, loaded.dtype) == ((3, 5, 3), np.uint8)
    assert np.allclose(loaded, grey, atol=2)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_grey_does_not_saturate(tmp_path, suffix):
    file = save(tmp_path / f"a.{suffix}", np.array([[0, 32768, 65535]], dtype=np.uint16))
    assert read_picture(file)[0, :, 0].tolist() == [0, 128, 255]


def test_exif_orientation_is_applied(tmp_path):
    upright, exif = picture(0, (32, 48)), Image.Exif()
    exif[0x0112] = 6
    file = save(tmp_path / "a.JPG", np.rot90(upright).copy(), exif=exif, quality=100, subsampling=0)
    assert np.abs(read_picture(file).astype(int) - upright).mean() < 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_a_truncated_picture_is_named(tmp_path, name, share):
    content = save(tmp_path / name, picture(0, (64, 64))).read_bytes()
    with pytest.raises(UnreadableFile, match=name):
        read_picture(save(tmp_path / name, content[: int(len(content) * share)]))


def test_names_are_filtered_and_ordered_naturally():
    names = map(Path, ["f10.jpg", "._f1.jpg", ".DS_Store", "f2.JPG", "1.png", "notes.txt"])
    assert [p.name for p in sorted(filter(is_picture, names), key=natural_key)] == [
        "1.png",
        "f2.JPG",
        "f10.jpg",
    ]


def test_shrinking_a_picture_does_not_alias():
    stripes = np.tile(np.array([0, 255], dtype=np.uint8)[None, :, None], (53, 60, 3))
    small = resize_picture(stripes, (9, 20))
    assert small.shape == (9, 20, 3)
    assert np.allclose(small, 128, atol=8)


def test_shrinking_sparse_depth_keeps_labels_and_blends_nothing():
    depth = np.zeros((8, 8), dtype=np.float32)
    depth[0, 0], depth[7, 7], depth[2, 6], depth[0, 4] = 5, np.inf, 7, 9
    assert resize_depth(depth, (2, 2)).tolist() == [[5, 7], [0, np.inf]]


@pytest.mark.parametrize(("value", "scale"), [(5000, 1000), (1280, 256), (500, 100)])
def test_integer_depth_is_unsigned_and_scaled(tmp_path, value, scale):
    file = save(tmp_path / "a.png", np.array([[0, value, 65535]], dtype=np.uint16))
    assert read_depth(file, scale)[0].tolist() == pytest.approx([0, 5, 65535 / scale])
    with pytest.raises(UnreadableFile, match="needs a depth_scale"):
        read_depth(file)


def test_float_depth_is_metres_whatever_the_scale(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[[np.nan, -1], [70, np.inf]]]))
    depth = read_depth(tmp_path / "a.npy", 1000)
    assert (depth.dtype, depth.tolist()) == (np.float32, [[0, 0], [70, np.inf]])


def test_what_is_not_depth_is_refused(tmp_path):
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    np.save(tmp_path / "colour.npy", np.ones((4, 4, 3)))
    save(tmp_path / "empty.npy", b"")
    save(tmp_path / "preview.png", np.ones((4, 4), dtype=np.uint8))
    for file in tmp_path.iterdir():
        with pytest.raises(UnreadableFile, match=file.name):
            read_depth(file, 1000)


def numbered_frames(count):
    """Each frame spells its number in black and white bars."""
    bits = (np.arange(count)[:, None] >> np.arange(8) & 1).astype(np.uint8)
    return [np.tile(255 * row.repeat(8)[None, :, None], (16, 1, 3)) for row in bits]


def numbers_of(pictures):
    return [int((pixels[8, 4::8, 0] > 127) @ 2 ** np.arange(8)) for pixels in pictures]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "mts"])
def test_chosen_frames_are_exact_after_a_seek(tmp_path, suffix):
    video = Video(write_video(tmp_path / f"é 12:30.{suffix}", numbered_frames(240)))
    assert (video.count, video.size) == (240, (16, 64))
    for frames in ([], [0, 1, 7], [74, 75, 76, 149, 239]):
        assert numbers_of(video.read(frames)) == frames
    with pytest.raises(UnreadableFile, match="ends before frame 240"):
        list(video.read([240]))


def test_a_variable_frame_rate_gives_as_many_frames_out_as_in(tmp_path):
    times = [frame + frame**2 // 50 for frame in range(120)]
    video = Video(write_video(tmp_path / "a.mp4", numbered_frames(120), times=times))
    assert video.count == 120
    assert numbers_of(video) == list(range(120))
    assert numbers_of(video.read([101, 119])) == [101, 119]


def test_frames_hidden_by_trimming_are_not_counted(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", numbered_frames(120), times=range(-10, 110)))
    assert video.count == 110
    assert numbers_of(video.read([0, 109])) == [10, 119]


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_rotated_video_is_upright(tmp_path, rotation):
    upright = picture(0, (32, 48))[..., :1].repeat(3, axis=2)
    sideways = np.rot90(upright, -rotation // 90).copy()
    video = Video(write_video(tmp_path / "a.mp4", [sideways] * 2, rotation=rotation))
    assert video.size == (32, 48)
    assert np.abs(next(iter(video)).astype(int) - upright).mean() < 5


def test_a_file_that_is_no_video_is_named(tmp_path):
    with pytest.raises(UnreadableFile, match=r"a\.mp4"):
        list(Video(save(tmp_path / "a.mp4", "not a video")))


def test_a_video_whose_tags_are_not_utf_8_is_read(tmp_path):
    file = write_video(tmp_path / "a.mp4", [picture(frame, (32, 32)) for frame in range(3)])
    assert b"VideoHandler" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert len(list(Video(file))) == 3


def test_a_file_past_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    file = tmp_path / "a.pgm"
    file.write_bytes(b"P5 9000 9000 65535 ")
    for read in (read_picture, picture_size, read_depth):
        with pytest.raises(UnreadableFile, match="9000x9000 is more than the limit of 80,000,000 pixels"):
            read(file)
    video = Video(write_video(tmp_path / "a.mp4", [picture(0, (32, 48))]))
    monkeypatch.setattr("zoo.core.data.pictures.MAX_PIXELS", 1000)
    with pytest.raises(UnreadableFile, match="48x32 is more than the limit"):
        list(video)
