"""The plugins behind `zoo adapt`, against longhand versions and known geometry."""

import math

import numpy as np
import pytest
import torch

import zoo
from zoo.plugins.augmentations.patch_mask import patch_mask
from zoo.plugins.backbones.timm import Timm
from zoo.plugins.datasets.scenes import Scenes
from zoo.plugins.losses.distance_travelled import distance_travelled
from zoo.plugins.losses.min_reprojection import min_reprojection
from zoo.plugins.losses.road_height import road_height
from zoo.plugins.losses.scale_invariant import gradient_matching, scale_invariant
from zoo.plugins.nets.direct_alignment import direct_alignment
from zoo.plugins.optimizers.muon import Muon


def labelled():
    pred, truth = 1 + 9 * torch.rand(2, 3, 1, 6, 7)
    mask = torch.rand(3, 1, 6, 7) < 0.8
    mask[2] = False
    return pred, truth, mask


def test_the_scale_invariant_error_longhand():
    pred, truth, mask = labelled()
    errors = [(pred[i] / truth[i]).log()[mask[i]] for i in (0, 1)]
    expected = sum(math.sqrt((e**2).mean() - 0.5 * e.mean() ** 2) for e in errors) / 2
    assert scale_invariant([pred], truth, mask).item() == pytest.approx(expected, rel=1e-5)
    assert scale_invariant([3 * truth], truth, mask, invariance=1).item() < 2e-3


def test_gradient_matching_longhand():
    pred, truth, mask = labelled()
    error, expected = (pred / truth).log(), 0
    for gap in (1, 2):
        for down, across in (gap, 0), (0, gap):
            slopes = [
                abs(error[b, 0, y + down, x + across] - error[b, 0, y, x])
                for b in range(3)
                for y in range(0, 6 - down, gap)
                for x in range(0, 7 - across, gap)
                if mask[b, 0, y, x] and mask[b, 0, y + down, x + across]
            ]
            expected += float(sum(slopes)) / len(slopes) / 2
    assert gradient_matching(pred, truth, mask, scales=2).item() == pytest.approx(expected, rel=1e-5)


def road(height, pitch=0.0, fov=80):
    """The depth of a plane below a camera that tips down by `pitch` degrees, and the other inputs."""
    camera = zoo.Camera.from_fov(fov, 192, 64)
    down = (torch.arange(64.0)[:, None].expand(1, 1, 64, 192) - camera.cy) / camera.fy
    inverse = (down * math.cos(math.radians(pitch)) + math.sin(math.radians(pitch))) / height
    return 1 / inverse.clamp(min=1 / 80), torch.from_numpy(camera.matrix)[None], torch.ones(1)


@pytest.mark.parametrize(("height", "pitch"), [(1.2, 0), (2.0, 3), (1.0, -2)])
def test_the_road_gives_the_height_and_pulls_on_the_scale(height, pitch):
    depth, *camera = road(height, pitch)
    log_scale = torch.zeros((), requires_grad=True)
    loss = road_height(depth * log_scale.exp(), *camera, 1.5)
    assert loss.item() == pytest.approx(abs(math.log(height / 1.5)), abs=1e-3)
    assert torch.autograd.grad(loss, log_scale)[0] == pytest.approx(math.copysign(1, height - 1.5))
    assert road_height(depth / 2, camera[0], camera[1] / 2, 1.5).item() == pytest.approx(
        loss.item(), abs=1e-3
    )
    depth[..., 50:56, 90:100] /= 2  # something in the lane
    assert road_height(depth, *camera, 1.5).item() == pytest.approx(loss.item(), abs=0.03)


def test_a_picture_that_shows_no_road_has_no_height():
    depth, *camera = road(2.0)
    assert road_height(torch.full_like(depth, 2), *camera) == 0
    assert road_height(*road(2.0, fov=20)) == 0


@pytest.mark.parametrize("rows", range(2, 24, 3))
def test_a_bonnet_is_never_taken_for_the_road(rows):
    depth, *camera = road(1.3)
    depth[..., -rows:, :] = road(0.35)[0][..., -rows:, :]
    assert road_height(depth, *camera, 1.3) < 0.08


@pytest.mark.parametrize("pitch", [-6, 0, 20])
def test_a_road_that_rises_is_pulled_level_and_a_level_one_is_left(pitch):
    level, *camera = road(1.5, pitch)
    assert road_height(level, *camera, 1.5, (pitch, pitch)) < 3e-3
    rising = road(1.5, pitch + 2.5)[0].requires_grad_()
    assert road_height(rising, *camera, 1.5, (pitch - 1, pitch + 3)) < 3e-3
    loss = road_height(rising, *camera, 1.5, (pitch, pitch))
    assert loss.item() == pytest.approx(9 * math.radians(2), abs=0.005)
    stepped = rising * (-0.2 * torch.autograd.grad(loss, rising)[0] * rising).exp()
    assert road_height(stepped, *camera, 1.5, (pitch, pitch)) < loss - 0.005


@pytest.mark.parametrize("pitch", [-4, 3, 12, 20])
def test_the_road_is_found_anywhere_in_a_wide_range_of_pitch(pitch):
    depth, *camera = road(1.5, pitch)
    assert road_height(1.25 * depth, *camera, 1.5, (-4, 20)).item() == pytest.approx(math.log(1.25), abs=3e-3)


def test_the_roads_gradient_is_finite_however_little_of_the_lane_is_seen():
    for fov in range(20, 70):
        depth, *camera = road(1.5, fov=fov)
        depths = torch.cat([depth, torch.full_like(depth, 2), torch.full_like(depth, 77)]).requires_grad_()
        (gradient,) = torch.autograd.grad(road_height(depths, *camera, 1.5, (1, 1)), depths)
        assert (gradient * depths).abs().max() < 1, fov


def test_patches_are_hidden_whole_and_stay_visible_to_losses():
    batch = patch_mask(zoo.Batch.of(torch.ones(1, 50, 3, 30, 42)), side=7, share=0.3)
    hidden = batch.image[0, :, 0] < 1
    assert hidden.float().mean() == pytest.approx(0.3, abs=0.04)
    assert torch.equal(hidden[:, :28:7, ::7], hidden[:, 6::7, 6::7])
    assert batch.visible.all()


def test_fitted_motion_is_true_and_only_the_distance_pulls_on_the_scale():
    (clip,) = Scenes("street", "day", clips=1, frames=2).find(zoo.DataContext(None, (64, 192))).clips
    image, neighbour = torch.from_numpy(np.stack(list(clip.images([0, 1])))).movedim(-1, 1)[:, None] / 255
    true = torch.from_numpy(np.linalg.inv(clip.pose(1)) @ clip.pose(0)).float()[None]
    intrinsics, log_scale = torch.from_numpy(clip.camera.matrix)[None], torch.tensor(0.5, requires_grad=True)
    depth = torch.from_numpy(clip.depth(0)).clamp(max=200)[None, None] * log_scale.exp()
    motion = direct_alignment(neighbour, image, depth, intrinsics)["motion"]
    torch.testing.assert_close(motion[:, :3, 3] / math.exp(0.5), true[:, :3, 3], atol=0.06, rtol=0)
    photometric = min_reprojection([depth], image, neighbour[None], motion[None], intrinsics)["photometric"]
    assert abs(torch.autograd.grad(photometric, log_scale, retain_graph=True)[0]) < 1e-5
    assert torch.autograd.grad(distance_travelled(motion, true), log_scale)[0] == pytest.approx(1, rel=1e-4)


def motorway(travelled):
    """Plain asphalt under a fixed sheen, a verge with texture, and a car that keeps pace."""
    camera = zoo.Camera.from_fov(70, 294, 168)
    rows, columns = torch.meshgrid(torch.arange(168.0), torch.arange(294.0), indexing="ij")
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    ground, bank = 1.5 / y.clamp(min=1e-3), 12 / x.clamp(min=1e-3)
    on_bank = (bank < ground) & (bank < 80) & (y * bank > -6)
    depth = torch.where(on_bank, bank, ground.clamp(max=80))
    along, up = depth + travelled, y * depth
    leaves = sum((rate * along + 2 * up * math.cos(9 * rate)).sin() for rate in (0.3, 0.5, 0.8, 1.1))
    grey = torch.where(on_bank, 0.3 + 0.06 * leaves, torch.where(y > 0, 0.3 + 0.4 * y + 0.1 * x, 0.7 + y / 2))
    grey[((x * depth).abs() - 1.8).abs() < 0.1 * (y > 0.03)] = 0.9
    grey[85:115, 30:80], depth[85:115, 30:80] = 0.9 * ((rows + columns)[85:115, 30:80] % 20 < 10), 10
    return grey.expand(1, 3, -1, -1), depth[None, None], torch.from_numpy(camera.matrix)[None]


@pytest.mark.parametrize("travelled", [-2, 0, 0.5, 3])
def test_an_open_road_is_not_taken_for_standing_still(travelled):
    image, depth, intrinsics = motorway(0)
    motion = direct_alignment(motorway(travelled)[0], image, depth, intrinsics)["motion"]
    assert motion[0, :3, 3].tolist() == pytest.approx([0, 0, -travelled], abs=0.3)


def test_muon_moves_a_matrix_equally_in_all_directions_and_the_rest_as_adamw():
    layer = torch.nn.Conv2d(16, 20, 3).to(memory_format=torch.channels_last)
    start = [parameter.detach().clone() for parameter in layer.parameters()]
    layer.weight.grad = torch.randn_like(layer.weight) * torch.logspace(0, 1.5, 20)[:, None, None, None]
    layer.bias.grad = torch.randn(20)
    left, _, right = torch.linalg.svd(layer.weight.grad.flatten(1), full_matrices=False)
    Muon(layer.parameters(), lr=0.01, weight_decay=0).step()
    lengths = left.T @ (start[0] - layer.weight.detach()).flatten(1) @ right.T / (0.01 * 0.2 * 12)
    assert lengths.diag().min() > 0.6 and lengths.diag().max() < 1.25
    assert (lengths - lengths.diag().diag()).abs().max() < 0.01
    torch.testing.assert_close(start[1] - layer.bias, 0.01 * layer.bias.grad.sign())


def test_only_the_layers_named_trainable_train():
    body = Timm(zoo.Setup((32, 32)), "test_resnet", trainable=["layer[34]"]).body
    assert {name.split(".")[0] for name, p in body.named_parameters() if p.requires_grad} == {
        "layer3",
        "layer4",
    }
    with pytest.raises(zoo.ZooError, match='Did you mean "layer4"'):
        Timm(zoo.Setup((32, 32)), "test_resnet", trainable=["layr4"])


@pytest.mark.parametrize("kind", ["rooms", "street"])
def test_scenes_take_a_range_of_pitch(kind):
    clips = Scenes(kind, clips=20, pitch=(30, 50)).find(zoo.DataContext(None, (32, 32))).clips
    degrees = [math.degrees(math.asin(-clip.pose(0)[2, 2])) for clip in clips]
    assert 28 < min(degrees) < 37 and 43 < max(degrees) < 52
