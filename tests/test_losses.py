"""Each loss beside a longhand version of its equations."""

import itertools
import math

import kornia
import pytest
import torch
from torch.nn import functional

import zoo
from tests import tiny
from zoo.core.geometry import reconstruct, rigid, rotation_of
from zoo.plugins._photometric import ssim
from zoo.plugins.losses.adversarial import Adversarial
from zoo.plugins.losses.consistency import consistency
from zoo.plugins.losses.distillation import depth_distillation, distillation
from zoo.plugins.losses.pairwise_sum import pairwise_sum
from zoo.plugins.losses.supervised import l1, l2
from zoo.plugins.losses.uncertainty_reconstruction import uncertainty_reconstruction
from zoo.plugins.nets.pose_regressor import PoseRegressor

close = torch.testing.assert_close
INTRINSICS = torch.tensor([[20.0, 0, 6.3], [0, 24, 5.1], [0, 0, 1]]).repeat(2, 1, 1)


def depths(*shape):
    return 2 + 20 * torch.rand(*shape)


def motions(count):
    return rigid(rotation_of(0.02 * torch.randn(count, 2, 3)), 0.3 * torch.randn(count, 2, 3))


def kornia_warp(frame, depth, motion):
    """Eq. 7 of CrossAdapt."""
    points = kornia.geometry.depth_to_3d_v2(depth[:, 0], INTRINSICS)
    moved = kornia.geometry.transform_points(motion[:, None], points)
    pixels = kornia.geometry.project_points(moved, INTRINSICS[:, None, None])
    grid = kornia.geometry.normalize_pixel_coordinates(pixels, *depth.shape[-2:])
    return functional.grid_sample(frame, grid, padding_mode="border", align_corners=True)


@pytest.mark.parametrize(("loss", "power"), [(l2, 2), (l1, 1)], ids=["crossadapt eq 1", "consistency eq 9"])
@pytest.mark.parametrize("space", ["linear", "log"])
def test_supervised(loss, power, space):
    truth, mask = depths(2, 1, 8, 12), torch.rand(2, 1, 8, 12) < 0.3
    preds = [depths(2, 1, 8, 12), depths(2, 1, 4, 6)]
    expected = 0
    for pred in preds:
        p, y = functional.interpolate(pred, (8, 12), mode="bilinear")[mask], truth[mask]
        expected += ((p / y).log() if space == "log" else (p - y) / 80).abs().pow(power).mean() / 2
    close(loss(preds, truth * mask, mask, space, unit=80), expected)


@pytest.mark.parametrize("loss", [l1, l2, pairwise_sum])
@pytest.mark.parametrize("space", ["linear", "log"])
@pytest.mark.parametrize("resized", ["predictions", "labels"])
@pytest.mark.parametrize("hole", [0, math.nan, math.inf])
def test_holes_in_labels_never_count(loss, space, resized, hole):
    truth = torch.full((2, 1, 8, 12), 5.0)
    truth[..., 3:6, 2:7] = hole
    pred = torch.full((2, 1, 4, 6), 5.0, requires_grad=True)
    value = loss([pred], truth, truth != 0, space, resized=resized)
    value.backward()
    assert value < 1e-5
    assert pred.grad.isfinite().all()


def test_pairwise_sum_is_eq_4_to_7():
    pred, truth, mask = depths(6, 1, 8, 12), depths(6, 1, 8, 12), torch.rand(6, 1, 8, 12) < 0.8
    gaps = [((truth[i] + truth[i + 3]) - (pred[i] + pred[i + 3]))[mask[i] & mask[i + 3]] for i in range(3)]
    close(pairwise_sum([pred], truth, mask), torch.cat(gaps).abs().mean())
    with pytest.raises(zoo.ZooError, match="must be even"):
        pairwise_sum([pred[:5]], truth[:5])


@pytest.mark.parametrize("detach", [False, True])
def test_consistency_is_eq_2_and_3(detach):
    anchor, views = depths(3, 1, 8, 12).requires_grad_(), depths(2, 3, 1, 8, 12).requires_grad_()
    value = consistency([anchor], [views], detach=detach)
    close(value, (anchor - views[0]).abs().mean() + (anchor - views[1]).abs().mean())
    value.backward()
    assert (anchor.grad is None) == detach


def test_aligned_consistency_forgives_a_moved_view_and_its_fill():
    anchor = depths(2, 1, 16, 24)
    shift = torch.tensor([[1.0, 0, 4], [0, 1, -2], [0, 0, 1]]).repeat(2, 1, 1)
    view = zoo.Batch.of(torch.rand(1, 2, 3, 16, 24), depth=anchor).moved(shift)
    moved = view.depth.where(view.visible, 77)
    scales = [[maps, functional.avg_pool2d(maps, 2)] for maps in (anchor, moved)]
    arguments = scales[0], [maps[None] for maps in scales[1]]
    assert consistency(*arguments, view.warp[None], view.visible[None]) < 1e-4
    assert consistency(*arguments) > 1


def test_consistency_with_slack_counts_only_what_exceeds_it():
    anchor, views = torch.ones(1, 1, 1, 4), torch.tensor([0.1, -0.1, 0.5, -0.9]).exp().view(1, 1, 1, 4)
    assert consistency([anchor], [views], space="log", slack=0.2).item() == pytest.approx((0.3 + 0.7) / 4)


def test_centred_consistency_exerts_no_pull_on_any_pictures_scale():
    anchor, shape = 1 + torch.rand(3, 1, 6, 8), 1 + torch.rand(2, 3, 1, 6, 8)
    visible, scale = torch.rand(2, 3, 1, 6, 8) > 0.3, (1 + torch.rand(2, 3, 1, 1, 1)).requires_grad_()
    options = {"visible": visible, "space": "log", "centred": True}
    assert consistency([anchor], [torch.where(visible, scale * anchor, 50)], **options) < 1e-6
    value = consistency([anchor], [scale * shape], **options)
    assert value > 0.1 and torch.autograd.grad(value, scale)[0].abs().max() < 1e-6


def authors_step(*overrides, recipe="consistency_vkitti_kitti"):
    step, batches = tiny.step_of(recipe, *tiny.CONSISTENCY, *overrides)
    torch.manual_seed(1)
    total = step(batches)[0]
    torch.manual_seed(1)
    return total, step.run(batches)


def test_the_authors_total_is_twice_the_source_plus_consistency_in_tanh_units():
    total, values = authors_step()

    def outputs(stream):
        bottleneck = values.outputs[stream, "encoder"]["features"][-1]
        return [depth / 40 - 1 for depth in values.outputs[stream, "decoder"]["depths"]] + [bottleneck]

    def distance(a, b):
        return 10 * (a - b).abs().mean()

    source = 0
    for pred in outputs("source")[:3]:
        label = values.streams["source"].field("depth") / 40 - 1
        label = functional.interpolate(label, pred.shape[-2:], mode="bilinear", align_corners=True)
        source += distance(pred[:2] + pred[2:], label[:2] + label[2:])
    target = sum(
        distance(a, v[k]) for a, v in zip(outputs("target"), outputs("views"), strict=True) for k in (0, 1)
    )
    close(total, 2 * source + target)


def test_the_printed_total_is_eq_8():
    total, values = authors_step(recipe="consistency_vkitti_kitti_as_printed")
    p, clean, views = (values.outputs[stream, "decoder"]["depth"] for stream in ("source", "target", "views"))
    y = values.streams["source"].field("depth")
    known = values.streams["source"].field("valid")
    source = (y[:2] + y[2:] - p[:2] - p[2:])[known[:2] & known[2:]].abs().mean()
    close(total, (source + (clean - views[0]).abs().mean() + (clean - views[1]).abs().mean()) / 2)


@pytest.mark.parametrize("fooled", ["target", "both"])
def test_adversarial_is_eq_2_to_4(fooled):
    real, fake = torch.randn(2, 5, 32, 64), torch.randn(3, 5, 32, 64)
    loss = Adversarial(
        zoo.Setup((32, 64), {"real": [real.shape]}), fooling_weight=0.7, fooled=fooled, width=4
    )

    def entropy(maps, label):
        chance = loss.discriminator(maps).sigmoid()
        return functional.binary_cross_entropy(chance, torch.full_like(chance, label))

    terms = loss(real, fake)
    close(terms["discriminator"], entropy(real, 1) + entropy(fake, 0))
    close(terms["fooling"], 0.7 * entropy(fake if fooled == "target" else torch.cat([real, fake]), 1))


def test_the_discriminator_is_mtkts():
    with torch.device("meta"):
        loss = Adversarial(zoo.Setup((192, 640), {"real": [(1, 16, 192, 640)]}))
        assert loss.discriminator(torch.empty(1, 16, 192, 640)).shape == (1, 1, 6, 20)
    assert sum(parameter.numel() for parameter in loss.parameters()) == 2_778_049


def test_distillation_is_eq_5():
    teacher, student = torch.randn(2, 2, 16, 3, 4)
    each = [torch.distributions.Categorical(logits=maps.movedim(1, -1)) for maps in (teacher, student)]
    close(distillation(teacher, student), torch.distributions.kl_divergence(*each).mean() / 16)


def test_depth_distillation_is_the_mean_log_ratio():
    teacher = [depths(2, 1, 4, 4), depths(2, 1, 2, 2)]
    close(depth_distillation(teacher, [teacher[0] * 2, teacher[1] / 8]), torch.tensor(2 * math.log(2)))


@pytest.mark.parametrize("own_motion", [True, False])
def test_uncertainty_reconstruction_is_eq_6_to_11_with_u_detached(own_motion):
    depth, image, frames = (
        depths(2, 1, 10, 14).requires_grad_(),
        torch.rand(2, 3, 10, 14),
        torch.rand(4, 2, 3, 10, 14),
    )
    near = motions(2)
    further = motions(2) if own_motion else near @ near
    errors = [
        (image - kornia_warp(f, depth, m)).abs().mean(1)
        for f, m in zip(frames, [*near, *further], strict=True)
    ]
    reconstruction = errors[0] + errors[1]
    uncertainty = (sum(errors) / 4).detach().clamp(min=1 / 255)
    d = 1 / depth / (1 / depth).mean((2, 3), keepdim=True)
    smoothness = sum(
        ((d[a] - d[b]).abs() * torch.exp(-(image[a] - image[b]).abs().mean(1, keepdim=True))).mean()
        for a, b in [
            ((..., slice(1, None)), (..., slice(-1))),
            ((..., slice(1, None), slice(None)), (..., slice(-1), slice(None))),
        ]
    )
    expected = (0.05 * reconstruction / uncertainty + reconstruction).mean() + 0.2 * smoothness
    terms = uncertainty_reconstruction(
        depth, image, frames[:2], near, INTRINSICS, frames[2:], further if own_motion else None, 0.05, 0.2
    )
    close(sum(terms.values()), expected)
    close(
        *(torch.autograd.grad(value, depth)[0] for value in (sum(terms.values()), expected)),
        atol=1e-6,
        rtol=1e-3,
    )


def test_the_warp_and_the_rotation_agree_with_kornia():
    frame, depth, motion, turn = (
        torch.rand(2, 3, 10, 14),
        depths(2, 1, 10, 14),
        motions(1)[0],
        torch.randn(5, 3),
    )
    close(
        reconstruct(frame, depth, motion, INTRINSICS)[0], kornia_warp(frame, depth, motion), atol=1e-4, rtol=0
    )
    close(rotation_of(turn), kornia.geometry.axis_angle_to_rotation_matrix(turn), atol=1e-4, rtol=0)


def test_ssim_is_that_of_3x3_windows():
    x, y = torch.rand(2, 1, 3, 5, 6).double()
    result, (x, y) = ssim(x, y), (functional.pad(t, (1, 1, 1, 1), mode="reflect")[0] for t in (x, y))
    for row, column in itertools.product(range(5), range(6)):
        a, b = (t[:, row : row + 3, column : column + 3].flatten(1) for t in (x, y))
        ma, mb, covariance = a.mean(1), b.mean(1), (a * b).mean(1) - a.mean(1) * b.mean(1)
        spread = a.var(1, correction=0) + b.var(1, correction=0)
        each = (2 * ma * mb + 1e-4) * (2 * covariance + 9e-4) / ((ma**2 + mb**2 + 1e-4) * (spread + 9e-4))
        close(result[0, 0, row, column], each.mean())


def test_the_pose_of_a_pair_is_inverted_when_it_is_seen_backwards():
    first, second = torch.randn(2, 3, 8, 2, 4)
    pose = PoseRegressor(zoo.Setup((64, 128), {"features": [first.shape]}), width=8, scale=1)
    onward, back = pose([second], [first], torch.ones(3)), pose([first], [second], -torch.ones(3))
    assert (onward["motion"] - torch.eye(4)).abs().max() > 0.01
    close(onward["motion"] @ back["motion"], torch.eye(4).expand(3, 4, 4))
