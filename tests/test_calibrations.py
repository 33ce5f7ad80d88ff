import json
import re

import cv2
import numpy as np
import pytest

import zoo
from tests.trees import save
from zoo.core.data.camera_file import read_camera, read_lens
from zoo.core.data.lens import Lens

SIZE = (120, 160)
RAW = zoo.Camera(160, 120, 110, 112, 78.5, 61.5)
MATRIX, TERMS = [110, 0, 78.5, 0, 112, 61.5, 0, 0, 1], [-0.25, 0.0625, 0.001, -0.002, 0.0]
BARREL = Lens(RAW, tuple(TERMS))
FISHEYE = Lens(zoo.Camera(160, 120, 50, 50, 78.5, 61.5), (0.02, -0.01, 0.0, 0.0), fisheye=True)
PINCUSHION = Lens(RAW, (0.2, 0, 0, 0, 0))
OWN = "width: 160\nheight: 120\nfx: 110\nfy: 112\ncx: 78.5\ncy: 61.5\n"
ROS = f"""\
image_width: 160
image_height: 120
camera_name: narrow_stereo
camera_matrix: {{rows: 3, cols: 3, data: {MATRIX}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {TERMS}}}
"""
TOPIC = f"header:\n  seq: 1\nheight: 120\nwidth: 160\nD: {TERMS}\nK: {MATRIX}\nbinning_x: 0\n---\n" * 2
NESTED = json.dumps({"mtx": np.reshape(MATRIX, (3, 3)).tolist(), "dist": [TERMS]}, indent="\t")


@pytest.mark.parametrize("text", [f"{OWN}distortion: {TERMS}", ROS, TOPIC, NESTED])
def test_own_and_ros_files(tmp_path, text):
    assert read_lens(save(tmp_path / "a", "\ufeff" + text.replace("\n", "\r\n")), SIZE) == BARREL


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_files_that_opencv_writes(tmp_path, suffix):
    storage = cv2.FileStorage(str(file := tmp_path / f"a.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 160)
    storage.write("image_height", 120)
    storage.write("camera_matrix", np.reshape(MATRIX, (3, 3)))
    storage.write("distortion_coefficients", np.array([TERMS]).T)
    storage.release()
    assert read_lens(file) == BARREL
    assert read_lens(save(file, "\ufeff" + file.read_text().replace("\n", "\r\n"))) == BARREL
    with pytest.raises(zoo.ZooError, match=file.name):
        read_lens(save(file, file.read_bytes()[:200]))


@pytest.mark.parametrize(
    ("line", "lens"),
    [
        ("PINHOLE 160 120 110 112 79 62", Lens(RAW)),
        ("OPENCV 160 120 110 112 79 62 -0.25 0.0625 0.001 -0.002", Lens(RAW, tuple(TERMS[:4]))),
        ("RADIAL_FISHEYE 160 120 50 79 62 0.02 -0.01", FISHEYE),
    ],
)
def test_colmap_files_have_pixel_centres_at_halves(tmp_path, line, lens):
    assert read_lens(save(tmp_path / "cameras.txt", f"# Camera list\n1 {line}\n2 {line}\n")) == lens


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 PINHOLE 160 120 110 112 79 62\n2 PINHOLE 160 120 150 150 79 62", "2 cameras that differ"),
        ("1 FOV 160 120 110 112 79 62 0.9", 'no supported camera model "FOV"'),
        ("1 PINHOLE 160 120 110 79 62", "a:1 PINHOLE: expected a width, a height and 4 numbers"),
        ("1 SIMPLE_PINHOLE 160 120 0.78 79 62", "If it is a fraction"),
        (f"{OWN}distortion: [0.1, 0.1, 0, 0]", "Add distortion_model"),
        (f"{OWN}distortion: [0.1]", "a:7 distortion: expected k1, k2"),
        (f"{OWN}distortion: [-900, 0, 0, 0, 0]", "fold the picture"),
        (f"{OWN}distortion: strong", "plain numbers"),
        (ROS.replace("plumb_bob", "omni"), 'a:5 distortion_model: no model "omni"'),
        ("K: [110, 0, 0, 0, 112, 0, 78.5, 61.5, 1]", "row by row"),
        ("K: [220, 0, 157, 0, 224, 119, 0, 0, 1]", "missing width, height"),
        ("", "or an OpenCV, ROS or COLMAP calibration"),
        (f"K: {MATRIX}\nlens_distortion: {TERMS}", "a:2 lens_distortion: is not read"),
        (f"K: {MATRIX}\nk1: -0.25", "a:2 k1: is not read"),
        (f"K: {MATRIX}\nfisheye_model: maybe", "expected 0 or 1"),
        (f"%YAML:1.0\nK: {MATRIX}\nK: {MATRIX}", "K: is repeated"),
        ("%YAML:1.0\nK: " + "[" * 900 + "]" * 900, "nested deeper than 32 levels"),
        ("%YAML:1.0\nK: " + "[" * 400_000 + "]" * 400_000, "OpenCV cannot read"),
        ("#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_wrong_calibration_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(zoo.ZooError, match=re.escape(message)):
        read_lens(save(tmp_path / "a", text), SIZE)


def test_distortion_is_never_dropped_silently(tmp_path):
    with pytest.raises(zoo.ZooError, match="has distortion"):
        read_camera(save(tmp_path / "a", ROS))


@pytest.mark.parametrize("lens", [BARREL, PINCUSHION, FISHEYE])
@pytest.mark.parametrize("scale", [1, 2])
def test_undistorting_gives_a_full_pinhole_picture_and_distorting_undoes_it(lens, scale):
    height, width = SIZE[0] * scale, SIZE[1] * scale
    pixels = np.dstack(np.indices((height, width), dtype=np.float32)[::-1])
    raw, view = lens.raw.resized(width, height), lens.camera.resized(width, height)
    rays = np.dstack([(pixels - (view.cx, view.cy)) / (view.fx, view.fy), np.ones((height, width))])
    project = cv2.fisheye.projectPoints if lens.fisheye else cv2.projectPoints
    still, terms = np.zeros(3), np.array(lens.distortion, dtype=float)
    seen = project(rays.reshape(-1, 1, 3), still, still, raw.matrix.astype(float), terms)[0]
    straight = lens.undistort(pixels)
    assert np.abs(straight - seen.reshape(pixels.shape)).max() < 0.55  # so no pixel is border
    covered = lens.covered((height, width))
    back = lens.distort(np.ascontiguousarray(straight[..., 0]), fill=-1)
    assert np.abs(back - pixels[..., 0])[covered].max() < 1
    assert (back[~covered] == -1).all()
    assert covered.mean() > (0.35 if lens.fisheye else 0.85)
    assert lens.camera.fov < 120.01


def test_undistorting_depth_blends_nothing():
    depth = np.random.default_rng(0).choice(np.float32([0, 5, np.inf]), SIZE)
    assert set(BARREL.undistort_depth(depth).flat) == {0, 5, np.inf}


def test_comments_may_stand_above_the_start_of_a_document(tmp_path):
    assert read_lens(save(tmp_path / "a", f"# camera: front\n---\n{OWN}")) == Lens(RAW)


@pytest.mark.parametrize(
    ("written", "fisheye"), [("0", False), ('"0"', False), ("false", False), ("1", True), ('"1"', True)]
)
@pytest.mark.parametrize("header", ["", "%YAML:1.0\n"])
def test_the_fisheye_flag_means_what_it_says(tmp_path, header, written, fisheye):
    text = f"{header}K: {MATRIX}\nD: [0.02, 0, 0, 0, 0]\nfisheye_model: {written}\n"
    assert read_lens(save(tmp_path / "a", text), SIZE).fisheye == fisheye
