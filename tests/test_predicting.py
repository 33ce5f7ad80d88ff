"""`zoo.load` and `zoo predict`: what goes in, what comes out, and what is refused."""

import json
import math
import shutil
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import torch
from PIL import Image

import zoo
from tests import tiny, trees
from tests.trees import picture, save, write_video
from zoo.core.colours import colour_depth
from zoo.core.data import camera_file
from zoo.core.data.depth_file import read_depth
from zoo.core.data.pictures import picture_size, resize_picture
from zoo.core.predicting.stages import in_background, in_threads
from zoo.core.scoring.predictor import Predictor

OFF_CENTRE = "width: 640\nheight: 480\nfx: 500\nfy: 460\ncx: 192\ncy: 270\n"
BARREL = "width: 160\nheight: 120\nfx: 130\nfy: 130\ncx: 76\ncy: 62\ndistortion: [-0.3, 0.08, 0, 0, 0]\n"


@pytest.fixture(scope="module")
def model(finished):
    return zoo.load(finished, device="cpu")


@pytest.fixture(scope="module")
def relative(finished, tmp_path_factory):
    predictor, file = zoo.load(finished, device="cpu"), tmp_path_factory.mktemp("relative") / "m.safetensors"
    predictor.metric = False
    predictor.save(file)
    return file


@pytest.fixture
def network(monkeypatch):
    """Puts a function of `[B, H, W, 3]` frames in place of the nets, and drops the focal-length rule."""

    def replace(function):
        monkeypatch.setattr(Predictor, "forward", lambda _, frames: function(frames.float())[:, None])
        monkeypatch.setattr(Predictor, "scale_for", lambda *_: 1.0)

    return replace


def brightness(frames):
    return 1 + frames[..., 0] / 10


def greys(levels, size=(32, 48)):
    return [np.full((*size, 3), level, np.uint8) for level in levels]


def read_cloud(file):
    header, _, body = file.read_bytes().partition(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert f"element vertex {len(vertices)}\n" in header.decode()
    return header.decode(), vertices["xyz"], vertices["rgb"]


def frames_of(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]


def test_every_form_of_a_picture_gives_the_same_depth(model, tmp_path):
    pixels = picture(0, (37, 53))
    file, planes = save(tmp_path / "a.png", pixels), torch.from_numpy(pixels).permute(2, 0, 1)
    expected = model.predict(pixels)
    assert (expected.shape, expected.dtype) == ((37, 53), np.float32) and expected.std() > 0
    arrays = [file, str(file), Image.open(file), Image.open(file).convert("RGBA"), pixels / 255]
    arrays += [pixels.astype(np.uint16) * 257, np.dstack([pixels, pixels[..., 0]]), planes.numpy()]
    for given in arrays:
        assert np.array_equal(model(given), expected) and np.array_equal(model.predict(given), expected)
    for given in (planes, planes / 255, torch.from_numpy(pixels), (planes / 255).requires_grad_()):
        assert torch.equal(model(given), torch.from_numpy(expected))
    assert model(torch.stack([planes / 255] * 2)).numpy() == pytest.approx(
        np.stack([expected[None]] * 2), 1e-5
    )
    assert np.array_equal(model(pixels[..., 0]), model(pixels[..., [0, 0, 0]]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.full((9, 9, 3), 200.0), "0..1"),
        (np.full((9, 9, 3), np.nan), "0..1"),
        (np.zeros((9, 9, 3), np.int64), "uint8"),
        (np.zeros((9, 9, 9), np.uint8), "shape"),
        (np.zeros((0, 9, 3), np.uint8), "shape"),
        (None, "expected a path"),
        ("nowhere.jpg", "cannot read nowhere.jpg"),
    ],
)
def test_what_is_no_picture_is_refused(model, given, message):
    with pytest.raises(zoo.ZooError, match=message):
        model(given)


def test_every_way_to_give_a_camera_agrees(model, tmp_path):
    pixels, file = picture(0, (48, 64)), save(tmp_path / "camera.yaml", "fov: 60")
    expected = model(pixels, fov=60)
    assert expected / model(pixels, fov=100) == pytest.approx(math.tan(math.radians(50)) * math.sqrt(3), 1e-5)
    assert model(pixels, file) == pytest.approx(expected)
    assert model(pixels, zoo.Camera.from_fov(60, 1280, 960)) == pytest.approx(expected, 1e-5)
    assert model(save(tmp_path / "below/a.png", pixels)) == pytest.approx(expected)


@pytest.mark.parametrize("focal", [0.78, 18, -500])
def test_a_focal_length_that_is_not_in_pixels_is_refused(finished, model, tmp_path, command, focal):
    file = save(tmp_path / "a.png", picture(0, (48, 64)))
    with pytest.raises(zoo.ZooError, match="field of view"):
        model(file, zoo.Camera(640, 480, focal, focal, 320, 240))
    save(tmp_path / "camera.yaml", OFF_CENTRE.replace("500", str(focal)))
    assert "fx" in command("predict", finished, file, "--out", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


def test_a_model_predicts_without_the_plugin_of_its_loss(tmp_path, command):
    plugin = Path(shutil.copy(Path(__file__).parents[1] / "examples/coral.py", tmp_path))
    loss = "{use: coral, source: source.teacher.hidden, target: target.teacher.hidden}"
    recipe = tiny.write(tmp_path, f"plugins: [./coral.py]\nlosses: {{coral: {loss}}}\n")
    zoo.run(recipe, ["data.test=null"], out=tmp_path / "run", steps=1, device="cpu")
    plugin.unlink()
    command("predict", tmp_path / "run", save(tmp_path / "a.png", picture(0, (32, 48))), "--out", tmp_path)
    assert np.load(tmp_path / "a.npy").min() > 0


def test_loading_draws_no_random_weights(finished):
    before = torch.get_rng_state()
    zoo.load(finished, device="cpu")
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("size", [(37, 53), (375, 1242), (1000, 390)])
def test_resizing_is_pillows_bicubic(size):
    pixels = picture(0, size)
    expected = Image.fromarray(pixels).resize((64, 32), Image.Resampling.BICUBIC)
    assert np.abs(resize_picture(pixels, (32, 64)).astype(int) - expected).mean() < 0.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_sideways_picture_is_upright_everywhere(model, tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = save(tmp_path / f"a.{suffix}", np.rot90(picture(0, (32, 48))).copy(), exif=exif)
    assert picture_size(file) == model(file).shape == model(Image.open(file)).shape == (32, 48)


def test_a_mixed_folder_is_predicted_in_order_as_single_pictures_are(finished, model, tmp_path, command):
    modes = {"f2.JPG": "CMYK", "f3.png": "LA", "f9.png": "P", "f10.png": "I;16", "é 1.png": "RGBA"}
    for index, (name, mode) in enumerate(modes.items()):
        pixels = picture(index, [(37, 53), (120, 40)][index % 2])
        Image.fromarray(pixels).convert("L").convert(mode).save(tmp_path / name)
    save(tmp_path / "f4.jpg", (tmp_path / "f2.JPG").read_bytes()[:-200])
    for name in ("._f2.jpg", ".DS_Store", "f5.mp4"):
        save(tmp_path / name, "no")
    command("predict", finished, tmp_path, "--out", tmp_path / "out", "--batch", 3, "--json", status=1)
    result = json.loads(command.out)
    assert result["written"] == [str((tmp_path / "out" / name).with_suffix(".npy")) for name in modes]
    assert len(result["failed"]) == 2 and "f4.jpg" in command.err and "f5.mp4" in command.err
    for name, file in zip(modes, result["written"], strict=True):
        assert np.load(file) == pytest.approx(model(tmp_path / name), 1e-5)


def test_a_camera_file_is_read_once_and_its_field_of_view_shown(finished, tmp_path, command, monkeypatch):
    for index in range(6):
        save(tmp_path / f"in/{index % 3}/{index}.png", picture(index, (48, 64)))
    save(tmp_path / "in/camera.yaml", OFF_CENTRE)
    reads, read = [], camera_file.read_calibration
    monkeypatch.setattr(camera_file, "read_calibration", lambda file: reads.append(file) or read(file))
    command("predict", finished, tmp_path / "in", "--out", tmp_path / "out")
    assert len(reads) == 1 and "65 degrees" in command.err


@pytest.mark.parametrize(("options", "stored"), [([], 70 * 256), (["--png-scale", 1000], 65535)])
def test_70_metres_never_wrap_in_a_png(finished, tmp_path, command, network, options, stored):
    network(lambda frames: torch.where(frames[..., 0] > 0, 70, 1e-5))
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[0] = 255
    command("predict", finished, save(tmp_path / "a.png", pixels), "--out", tmp_path, "--png", *options)
    with Image.open(tmp_path / "a.depth.png") as png:
        assert png.text["unit"] == "metres" and np.asarray(png)[:2, 0].tolist() == [stored, 1]
        scale = float(png.text["depth_scale"])
    assert read_depth(tmp_path / "a.depth.png", scale)[0, 0] == pytest.approx(min(70, 65535 / scale))
    assert ("--png-scale" in command.err) == (stored == 65535)


def test_a_preview_has_a_scale_bar_and_is_otherwise_the_depth(finished, tmp_path, network):
    network(brightness)
    zoo.predict(finished, save(tmp_path / "a.png", picture(0, (120, 200))), tmp_path, colour_range=(2, 20))
    with Image.open(tmp_path / "a.preview.png") as preview:
        assert preview.text == {"unit": "metres", "near": "2", "far": "20"}
        pixels = np.asarray(preview)
    assert np.array_equal(pixels[:90], colour_depth(np.load(tmp_path / "a.npy"), (2, 20))[:90])
    ends = colour_depth(np.array([[2.0, 20.0]]), (2, 20))[0]
    assert np.abs(pixels[-20, [5, 134]].astype(int) - ends).max() <= 2


def box(camera):
    """Depth inside a room 3 m wide and 2 m high that ends 4 m away."""
    x = (np.arange(camera.width) - camera.cx) / camera.fx
    y = (np.arange(camera.height)[:, None] - camera.cy) / camera.fy
    depth = 1 / np.maximum(np.maximum(np.maximum(x / 2, -x / 1), np.abs(y) / 1), 1 / 4)
    return torch.tensor(depth, dtype=torch.float32)


@pytest.mark.parametrize("calibration", [OFF_CENTRE, BARREL])
def test_a_box_has_flat_faces_right_angles_and_its_true_size(finished, tmp_path, network, calibration):
    lens = camera_file.read_lens(save(tmp_path / "camera.yaml", calibration))
    network(lambda _: box(lens.camera.resized(64, 32))[None])
    pixels = picture(0, (240, 320))
    zoo.predict(finished, save(tmp_path / "a.png", pixels), tmp_path, ply=True)
    header, points, colours = read_cloud(tmp_path / "a.ply")
    assert "comment unit metres" in header and np.array_equal(colours, lens.undistort(pixels).reshape(-1, 3))
    faces = [(0, -1), (0, 2), (1, -1), (1, 1), (2, 4)]
    distances = np.stack([np.abs(points[:, axis] - place) for axis, place in faces])
    assert np.percentile(distances.min(0), 90) < 0.01
    assert ((distances < 0.005).sum(1) > 500).all()


def test_depth_lies_on_the_pixels_of_a_distorted_picture(finished, model, tmp_path, network, command):
    seen = []
    network(lambda frames: seen.append(frames) or brightness(frames))
    pixels = np.tile((np.arange(160) * 1.5).astype(np.uint8)[None, :, None], (120, 1, 3))
    data, truth = tmp_path / "data", 1 + pixels[..., 0] / np.float32(10)
    lens = camera_file.read_lens(save(data / "camera.yaml", BARREL))
    file = save(data / "images/a.png", pixels)
    depth = np.load(zoo.predict(finished, data, tmp_path / "out").written[0])
    assert np.array_equal(seen[0][0], resize_picture(lens.undistort(pixels), model.size))
    assert np.array_equal(depth > 0, lens.covered((120, 160))) and np.array_equal(model(file), depth)
    assert np.abs(depth - truth)[depth > 0].mean() < 0.05
    (data / "depth").mkdir()
    np.save(data / "depth/a.npy", truth)
    assert command.json("eval", "--predictions", tmp_path / "out", "--data", data)["rmse_log"] < 0.02


def test_a_point_cloud_never_gets_an_invented_camera(finished, tmp_path, command):
    file = save(tmp_path / "a.png", picture(0, (32, 48)))
    assert "--fov" in command("predict", finished, file, "--out", tmp_path / "out", "--ply", status=2)
    assert not (tmp_path / "out").exists()


def test_every_output_of_a_relative_model_says_so(relative, finished, tmp_path, command):
    data, out = trees.write_folder(tmp_path / "data", frames=1), tmp_path / "out"
    clip = write_video(tmp_path / "clip.mp4", greys([0, 90]))
    arguments = [data, clip, "--out", out, "--png", "--ply", "--fov", 70]
    assert not zoo.load(relative).metric and "relative depth" in command("predict", relative, *arguments)
    assert command.json("predict", relative, *arguments)["unit"] == "relative"
    for record in ("images/000000.depth.json", "clip.video.json"):
        assert json.loads((out / record).read_text())["unit"] == "relative"
    for png in ("images/000000.depth.png", "images/000000.preview.png", "clip/000001.depth.png"):
        assert Image.open(out / png).text["unit"] == "relative"
    assert "comment unit relative" in read_cloud(out / "clip/000001.ply")[0]
    with av.open(out / "clip.preview.mp4") as video:
        assert "unit: relative" in video.metadata["comment"]
    command("eval", "--predictions", out, "--data", data)
    assert "relative depth" in command.err
    assert "another --out" in command("predict", finished, *arguments, status=2)


def test_a_video_plays_in_a_browser_with_one_colour_range(finished, tmp_path, network):
    network(brightness)
    levels, times = np.linspace(10, 250, 11).astype(int), [n + n * n // 5 for n in range(11)]
    clip = write_video(tmp_path / "é 12:30.mp4", greys(levels, (34, 50)), rotation=90, times=times)
    result = zoo.predict(finished, clip, tmp_path)
    assert result.written == [tmp_path / f"é 12:30/{number:06d}.npy" for number in range(11)]
    depths = np.stack([np.load(file) for file in result.written])
    assert depths.shape == (11, 50, 34) and depths[:, 0, 0] == pytest.approx(1 + levels / 10, abs=0.3)
    (file,) = result.videos
    assert file.read_bytes().index(b"moov") < file.read_bytes().index(b"mdat")
    with av.open(file) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width % 2, codec.height % 2) == ("h264", "yuv420p", 0, 0)
    shown = np.stack(frames_of(file))
    assert np.abs(shown[:, 20, 20, 0] - levels).max() <= 4
    expected = colour_depth(depths[:, 0, :1], (depths.min(), depths.max()))[:, 0]
    assert np.abs(shown[:, 20, -20] - expected).max() <= 6
    assert zoo.predict(finished, tmp_path, tmp_path).frames == 11  # its own output is no input


def test_a_videos_saved_depth_scores_as_the_model_does(finished, tmp_path, command):
    data = tmp_path / "data"
    write_video(data / "clip.mp4", [picture(number, (32, 48)) for number in range(6)])
    save(data / "camera.yaml", "fov: 80\ndepth_scale: 256")
    save(data / "depth/000004.png", trees.stored(trees.slope((32, 48), 4, 40), 256))
    result = zoo.predict(finished, data, tmp_path / "out", uncertainty=True)
    assert result.frames == 6 and np.load(tmp_path / "out/clip/000005.uncertainty.npy").shape == (32, 48)
    assert frames_of(result.videos[0])[0].shape[1] == 3 * 320
    saved = command.json("eval", "--predictions", tmp_path / "out", "--data", data)
    assert saved["abs_rel"] == pytest.approx(command.json("eval", finished, "--data", data)["abs_rel"], 1e-4)


def test_a_video_that_is_cut_short_gives_what_it_has(finished, tmp_path, command, network):
    network(brightness)
    whole = write_video(tmp_path / "whole.mp4", [picture(n, (32, 48), seed=n) for n in range(30)])
    (streamable,) = zoo.predict(finished, whole, tmp_path, npy=False).videos
    assert not (tmp_path / "whole").exists()
    cut = save(tmp_path / "cut.mp4", streamable.read_bytes()[: streamable.stat().st_size // 2])
    assert "cut.mp4" in command("predict", finished, cut, "--out", tmp_path, status=1)
    assert 0 < len(frames_of(tmp_path / "cut.preview.mp4")) == len(list(tmp_path.glob("cut/*.npy"))) < 30


def test_memory_does_not_grow_with_a_videos_length(finished, tmp_path, network):
    network(brightness)
    clip = write_video(tmp_path / "a.mp4", greys(range(250), (120, 160)))
    tracemalloc.start()
    try:
        zoo.predict(finished, clip, tmp_path, preview=False, batch=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 250 * 120 * 160 * 3 / 3


def test_stages_keep_order_and_stay_only_a_little_ahead():
    drawn = []
    numbers = (drawn.append(number) or number for number in range(100))
    doubled = in_threads(lambda number: 2 * number, in_background(numbers, ahead=2), threads=3, ahead=4)
    for number, result in enumerate(doubled):
        assert result == 2 * number and len(drawn) <= number + 7
    assert len(drawn) == 100


def test_a_full_disk_is_found_before_any_work(finished, tmp_path, command, monkeypatch):
    clip = write_video(tmp_path / "a.mp4", greys(range(5), (480, 640)))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 480 * 640 * 3))
    assert "--no-npy" in command("predict", finished, clip, "--out", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()
    command("predict", finished, clip, "--out", tmp_path / "out", "--no-npy", "--png")


@pytest.mark.parametrize("theirs", ["a.npy", "a.ply", "a.depth.png", "a.depth.json", "b/000001.npy"])
def test_someone_elses_file_is_never_replaced(finished, tmp_path, command, theirs):
    save(tmp_path / "in/a.png", picture(0, (32, 48)))
    write_video(tmp_path / "in/b.mp4", greys([0, 9]))
    arguments = ["predict", finished, tmp_path / "in", "--out", tmp_path / "out", "--fov", 70]
    command(*arguments, "--no-npy")
    file = save(tmp_path / "out" / theirs, "theirs")
    assert theirs in command(*arguments, "--png", "--ply", status=2)
    assert file.read_text() == "theirs"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--no-npy", "--no-preview"], "nothing to write"),
        (["--png-scale", 0], "positive"),
        (["--colour-range", 9, 3], "NEAR < FAR"),
        (["--batch", 0], "at least 1"),
        (["--fov", 0.78], "field of view"),
        (["--fov", 70, "--camera", "camera.yaml"], "not both"),
        (["--camera", "nowhere.yaml"], "nowhere.yaml"),
        (["--out", "a.png/below"], "is a file"),
        (["clips"], "both be written"),
    ],
)
def test_mistakes_are_named(finished, tmp_path, command, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.png", picture(0, (32, 48)))
    write_video(tmp_path / "clips/b.mp4", greys([0]))
    save(tmp_path / "clips/b/000000.png", picture(0, (32, 48)))
    assert message in command("predict", finished, "a.png", "--out", "out", *options, status=2)
