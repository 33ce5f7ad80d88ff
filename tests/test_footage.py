import numpy as np
import pytest
import torch

import zoo
from tests import corridor
from tests.corridor import pose, view, walk
from tests.trees import save, write_video
from zoo.core.data.video import Video
from zoo.core.geometry import reconstruct
from zoo.plugins.datasets._footage.choosing import hold_out
from zoo.plugins.datasets._footage.survey import Survey
from zoo.plugins.datasets._sequences import Sequences
from zoo.plugins.datasets.folder import Folder
from zoo.plugins.datasets.footage import Footage

CONTEXT = zoo.DataContext(None, (48, 80))


def survey(path, ordered=None, **options):
    return Survey(Sequences(path, 1, **options), ordered)


def originals(clip, frames):
    return [int(clip.name(frame).rpartition("/")[2]) for frame in frames]


def test_hovering_turning_travel_and_a_cut(tmp_path):
    tremble = np.random.default_rng(0).normal(size=(25, 2))
    hovering = [pose(-6, -50 + 0.3 * turn, 0.002 * slip) for turn, slip in tremble]
    turning = [pose(-6, yaw) for yaw in range(-50, 0, 2)]
    travel = [pose(-6 + 0.2 * step) for step in range(1, 41)]
    pictures = [view(place, seed=frame >= 70)[0] for frame, place in enumerate(hovering + turning + travel)]
    found = survey(write_video(tmp_path / "flight.mp4", pictures), fov=70)
    (take,) = found.takes
    samples = {frame for chain in take.chains for frame in chain[1:-1]}
    assert take.cuts == 1
    assert min(samples) >= 49
    assert len(samples) >= 30
    assert all(chain[-1] < 70 or chain[0] >= 70 for chain in take.chains)
    assert len(take.usable) / found.frames == pytest.approx(40 / 90, abs=0.06)


def test_slow_video_is_thinned_and_the_phases_between_are_kept(tmp_path):
    found = survey(corridor.write(tmp_path, walk(60, step=0.025)))
    assert 4 <= found.spacing <= 12
    assert len(found.takes[0].usable) >= 55
    (clip,) = found.parts["train"]
    for sample in clip.samples:
        earlier, own, later = originals(clip, [sample - 1, sample, sample + 1])
        assert min(own - earlier, later - own) >= 2


def test_flying_over_flat_ground_is_not_taken_for_a_turn(tmp_path):
    found = survey(corridor.write(tmp_path, [pose(0.05 * frame, 90, -0.5) for frame in range(40)]))
    assert len(found.takes[0].usable) >= 35
    assert found.moving


def test_only_the_held_out_part_has_labels_and_a_gap_parts_them(tmp_path):
    corridor.write(tmp_path, walk(50), depth=True, poses=True)
    (train,), (held,) = (Footage(tmp_path, part).find(CONTEXT).clips for part in ("train", "held_out"))
    assert min(originals(held, held.frames)) - max(originals(train, train.frames)) > 2
    assert (train.labelled, len(held.labelled)) == ([], 5)
    (frame,) = originals(held, held.samples[:1])
    assert np.allclose(held.depth(held.samples[0]), view(walk(50)[frame])[1], atol=1e-3)
    assert np.allclose(held.pose(held.samples[0]), walk(50)[frame])
    save(tmp_path / "poses.txt", "not poses")
    assert Footage(tmp_path, poses=False).find(CONTEXT).clips[0].pose(1) is None


def test_a_long_sequence_is_held_out_in_several_stretches():
    train, held = hold_out(range(20_000), shortest=28)
    assert (len(held), np.count_nonzero(np.diff(held) > 1)) == (2000, 4)
    assert np.abs(np.subtract.outer(train[::7], held)).min() > 50


def test_numbered_photos_are_unordered_unless_the_user_says_otherwise(tmp_path):
    corridor.write(tmp_path, [pose()] * 20, seeds=list(range(20)))
    assert [(take.ordered, len(take.usable)) for take in survey(tmp_path).still] == [(False, 20)]
    assert [clip.stride for clip in Footage(tmp_path).find(CONTEXT).clips] == [0]
    assert survey(tmp_path, ordered=True).takes[0].chains == [list(range(20))]
    assert survey(corridor.write(tmp_path / "walk", walk(12)), ordered=False).moving == []


def test_a_frozen_video_has_no_neighbours_and_nothing_to_hold_out(tmp_path):
    found = survey(corridor.write(tmp_path, [pose()] * 20))
    assert ([take.ordered for take in found.still], found.parts["held_out"]) == ([True], [])


def test_damaged_and_misshapen_files_are_named_and_never_bridged(tmp_path):
    folder = corridor.write(tmp_path / "café au lait", walk(24))
    save(folder / "images/10.bmp", (folder / "images/10.bmp").read_bytes()[:900])
    save(folder / "images/23.bmp", np.rot90(view(pose())[0]).copy())
    for junk in (".DS_Store", "._3.bmp"):
        save(folder / "images" / junk, b"junk")
    found = survey(folder)
    assert [("10.bmp" in line, "another shape" in line) for line in found.unreadable] == [(1, 0), (0, 1)]
    assert found.takes[0].chains == [list(range(10)), list(range(11, 23))]


def test_a_video_is_upright_shrunk_and_decoded_once(tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.plugins.datasets._footage.survey.COPY_PIXELS", 80 * 48)
    upright = [view(place)[0] for place in walk(10)]
    file = write_video(tmp_path / "a.mp4", [np.rot90(p, -1).copy() for p in upright], rotation=90)
    first = survey(file, fov=70).takes[0].reel.picture(4)
    assert np.abs(first - upright[4].reshape(48, 2, 80, 2, 3).mean((1, 3))).mean() < 12
    with monkeypatch.context() as patch:
        patch.delattr(Video, "shrunk")
        assert np.array_equal(survey(file, fov=60).takes[0].reel.picture(4), first)
    write_video(file, upright[:5])
    assert survey(file, fov=70).takes[0].reel.frames == list(range(5))


def test_no_camera_is_invented(tmp_path):
    (corridor.write(tmp_path, walk(2)) / "camera.yaml").unlink()
    with pytest.raises(zoo.ZooError, match=r"(?s)--fov.*--camera.*camera\.yaml"):
        Footage(tmp_path).find(CONTEXT)


@pytest.mark.parametrize("reader", [Folder, Footage])
def test_true_depth_and_pose_explain_two_cameras_one_distorted_and_one_off_centre(tmp_path, reader):
    cameras = {"barrel": (corridor.CAMERA, (-0.2, 0.03, 0, 0))}
    cameras["shifted"] = zoo.Camera(160, 96, 90, 90, 48, 47.5), (0, 0, 0, 0)
    for name, (camera, distortion) in cameras.items():
        corridor.write(tmp_path / name, walk(12, 0.3), None, camera, distortion, depth=True, poses=True)
    clips = reader(tmp_path).find(CONTEXT).clips
    assert [round(clip.camera.cx) for clip in clips] == [80, 48]
    for clip in clips:
        own, other = (torch.from_numpy(p).movedim(2, 0)[None] / 255 for p in clip.images([1, 2]))
        motion = torch.from_numpy(np.linalg.inv(clip.pose(2)) @ clip.pose(1)).float()[None]
        depth, matrix = torch.from_numpy(clip.depth(1))[None, None], torch.from_numpy(clip.camera.matrix)
        rebuilt, inside = reconstruct(other, depth, motion, matrix[None])
        assert ((rebuilt - own).abs() * inside).mean() < 0.15 * (other - own).abs().mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "spacing", "share"),
    [("kitti_video", 1, 0.95), ("kitchen_video", 7, 0.8), ("dashcam", 4, 0.9), ("nyu_train", 0, 1)],
)
def test_real_footage(samples, name, spacing, share):
    found = survey(samples / name, fov=60 if name == "dashcam" else None)
    (take,) = found.takes
    assert (found.spacing, take.cuts) == (pytest.approx(spacing, rel=0.3), 0)
    assert len(take.usable) >= share * found.frames
