from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import cv2
import numpy as np
import pytest
import torch

import zoo
from zoo.plugins.datasets._scenes import texture
from zoo.plugins.datasets._scenes.clip import _plan, _world
from zoo.plugins.datasets._scenes.raster import NOTHING, rasterise
from zoo.plugins.datasets.scenes import Scenes

SMALL = (64, 192)
every_kind = pytest.mark.parametrize("kind", ["street", "rooms", "aerial"])


def clips_of(size=SMALL, clips=1, **options):
    return Scenes(clips=clips, **options).find(zoo.DataContext(None, size)).clips


def picture(clip, frame=0):
    return next(clip.images([frame]))


def world_points(clip, frame=0):
    """`[N, 3]` for every pixel that is not sky."""
    depth, pose = clip.depth(frame), clip.pose(frame)
    y, x = np.nonzero(np.isfinite(depth))
    rays = np.stack([x, y, np.ones_like(x)], -1) @ np.linalg.inv(clip.camera.matrix).T
    return rays * depth[y, x, None] @ pose[:3, :3].T + pose[:3, 3]


def warp_errors(clip):
    """Frame 1's error against frame 0: warped by the true depth, by 0.8 and 1.25 times it, and as it is."""
    first, second = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 for image in clip.images([0, 1]))
    depth = torch.from_numpy(clip.depth(0)).clamp(max=1e4)[None, None]
    motion = torch.from_numpy(np.linalg.inv(clip.pose(1)) @ clip.pose(0))[None]
    intrinsics = torch.from_numpy(clip.camera.matrix)[None]
    warps = [zoo.geometry.reconstruct(second, depth * scale, motion, intrinsics) for scale in (1, 0.8, 1.25)]
    views, seen = [view for view, _ in warps] + [second], warps[1][1]
    return [(view - first).abs().mean(1, keepdim=True)[seen].mean().item() for view in views]


@every_kind
def test_frames_follow_the_dataset_interface(kind):
    clip = clips_of(kind=kind, look="day", clips=13, frames=4)[12]
    image, depth, rotation = picture(clip, 3), clip.depth(3), clip.pose(3)[:3, :3]
    assert (image.shape, image.dtype) == ((*SMALL, 3), np.uint8)
    assert (depth.shape, depth.dtype) == (SMALL, np.float32)
    assert (clip.camera.height, clip.camera.width) == SMALL
    assert (depth > 0.1).all()
    assert np.isinf(depth).any() == (kind == "street")
    assert np.allclose(rotation @ rotation.T, np.eye(3)) and np.linalg.det(rotation) > 0
    assert list(clip.samples) == list(clip.labelled) == [0, 1, 2, 3]
    assert clip.name(3) == f"{kind}_day_00012/000003"


@every_kind
def test_a_frame_does_not_depend_on_clip_count_order_or_threads(kind):
    expected = [picture(clip, 2) for clip in clips_of(kind=kind, clips=2, frames=3)]
    _plan.cache_clear()
    _world.cache_clear()
    clips = clips_of(kind=kind, clips=5, frames=3)
    with ThreadPoolExecutor(3) as pool:
        again = list(pool.map(lambda index: list(clips[index].images([1, 2]))[1], [1, 1, 0]))
    assert np.array_equal(again, [expected[1], expected[1], expected[0]])


@every_kind
def test_splits_seeds_looks_and_clips_share_no_world(kind):
    others = [{"split": "test"}, {"seed": 1}, {"look": "day"}, {"look": "dusk"}]
    clips = [*clips_of(kind=kind, clips=2), *(clips_of(kind=kind, **options)[0] for options in others)]
    for one, other in combinations([clip.depth(0) for clip in clips], 2):
        assert np.isclose(1 / one, 1 / other, rtol=1e-4)[np.isfinite(one)].mean() < 0.05


@pytest.mark.parametrize(
    ("kind", "height"), [("street", 1.65), ("street", 0.6), ("rooms", 1.0), ("aerial", 70)]
)
def test_the_ground_lies_one_camera_height_down(kind, height):
    clips = clips_of(kind=kind, camera_height=height, clips=3)
    assert [clip.pose(0)[2, 3] for clip in clips] == pytest.approx([height] * 3)
    levels = np.concatenate([world_points(clip)[:, 2] for clip in clips])
    assert levels.min() > -0.025
    assert (np.abs(levels) < 1e-3).mean() > 0.03


def test_rooms_are_closed_and_of_ordinary_size():
    for clip in clips_of(kind="rooms", fov=120, size=(48, 48), clips=20):
        points = world_points(clip)
        assert len(points) == 48 * 48
        assert 2.3 < points[:, 2].max() < 3.3


@pytest.mark.parametrize(
    ("kind", "least", "most"), [("street", 0.5, 1.11), ("rooms", 0.02, 0.07), ("aerial", 1, 2.6)]
)
def test_the_camera_moves_at_a_natural_pace(kind, least, most):
    for clip in clips_of(kind=kind, clips=5, frames=30):
        steps = np.linalg.norm(np.diff([clip.pose(frame)[:3, 3] for frame in clip.frames], axis=0), axis=1)
        assert least < steps.min() <= steps.max() < most


@every_kind
@pytest.mark.parametrize("size", [(48, 160), (128, 416)])
def test_a_warp_with_true_depth_and_pose_reproduces_the_frame(kind, size):
    clips = clips_of(size, 4, kind=kind, frames=2)
    warped, too_near, too_far, unwarped = np.mean([warp_errors(clip) for clip in clips], 0)
    assert warped < 0.025  # what is left lies at occlusions and at edges that resampling softens
    assert warped < 0.5 * unwarped
    assert warped < min(too_near, too_far)


@every_kind
def test_a_small_frame_looks_like_a_large_one_shrunk(kind):
    small, large = (picture(clips_of(size, kind=kind)[0]) for size in [(48, 160), (192, 640)])
    shrunk = cv2.resize(large, (160, 48), interpolation=cv2.INTER_AREA)
    assert np.abs(small.astype(float) - shrunk).mean() < 7


def test_looks_differ_as_their_names_say():
    saturation, brightness = {}, {}
    for look in "day", "overcast", "dusk", "game":
        pictures = np.vstack([picture(clip) for clip in clips_of((32, 96), 6, look=look)])
        _, saturation[look], brightness[look] = cv2.cvtColor(pictures, cv2.COLOR_RGB2HSV).mean((0, 1))
    assert saturation["overcast"] < 0.6 * saturation["day"] < 0.6 * saturation["game"]
    assert brightness["dusk"] < 0.7 * brightness["day"]


def test_the_camera_is_the_one_asked_for():
    camera = zoo.Camera(800, 600, 500, 510, 390, 310)
    assert clips_of(camera=camera)[0].camera == camera.resized(192, 64)
    assert clips_of(fov=90)[0].camera == zoo.Camera.from_fov(90, 192, 64)


@pytest.mark.parametrize(("held_out", "budget"), [(False, 600), (True, 60)])
@pytest.mark.parametrize("frames", [1, 12, 5000])
def test_a_stand_in_is_the_same_domain_but_smaller(held_out, budget, frames):
    camera = zoo.Camera.from_fov(70, 640, 480)
    entry = Scenes("aerial", "dusk", clips=9000, frames=frames, camera=camera).stand_in(held_out)
    assert (entry["use"], entry["kind"], entry["look"]) == ("scenes", "aerial", "dusk")
    assert zoo.Camera(**entry["camera"]) == camera
    assert budget / 2 < entry["clips"] * entry["frames"] <= budget


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clips": 0}, "at least 1"),
        ({"frames": -1}, "at least 1"),
        ({"fov": 200}, "field of view"),
        ({"fov": 60, "camera": zoo.Camera.from_fov(60, 64, 48)}, "not both"),
        ({"camera": zoo.Camera(64, 48, 0, 50, 32, 24)}, "must be positive"),
        ({"kind": "rooms", "layout": "city"}, "not rooms"),
        ({"kind": "aerial", "camera_height": 1.5}, "camera_height"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(zoo.ZooError, match=message):
        Scenes(**options)


def test_faces_that_share_an_edge_leave_no_gap_and_the_nearer_hides_the_farther():
    def quad(left, right, depth):
        return np.array([(left, 5.5, 1), (right, 5.5, 1), (right, 0.5, 1), (left, 0.5, 1)]) * depth

    faces, nearness = rasterise(np.array([quad(4.5, 6.5, 1), quad(0.5, 3, 4), quad(3, 8.5, 4)]).T, 7, 10)
    assert faces[3].tolist() == [NOTHING, 1, 1, 2, 2, 0, 0, 2, 2, NOTHING]
    assert nearness[3, 4:6] == pytest.approx([1 / 4, 1])
    assert (faces[[0, 6]] == NOTHING).all()


def test_textures_fade_to_their_mean_as_the_footprint_grows():
    position = np.random.default_rng(0).uniform(-900, 900, (2, 3000)).astype(np.float32)
    sharp, blurred = (texture.noise(position, np.full_like(position, size)).std(1) for size in (1, 400))
    assert (sharp > 0.7).all() and (blurred < 0.1).all()
    assert texture.grid(position, np.full_like(position, 3), np.full_like(position, 0.5)) == pytest.approx(
        0.25, 1e-3
    )
