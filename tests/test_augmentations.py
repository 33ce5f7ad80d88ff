from functools import partial

import numpy as np
import pytest
import torch
from matplotlib.colors import rgb_to_hsv
from PIL import Image, ImageEnhance, ImageOps
from torch.nn.functional import interpolate
from torchvision.transforms import functional as vision

import zoo
from zoo.core.geometry import apply_warp, reconstruct, rigid, rotation_of, transform_pixels
from zoo.plugins.augmentations.blur import blur
from zoo.plugins.augmentations.colour_jitter import colour_jitter
from zoo.plugins.augmentations.cutmix import cutmix
from zoo.plugins.augmentations.cutout import cutout
from zoo.plugins.augmentations.flip import flip
from zoo.plugins.augmentations.noise import noise
from zoo.plugins.augmentations.randaugment import SETS, randaugment
from zoo.plugins.augmentations.rotate import rotate

HEIGHT, WIDTH = 37, 53
RECOLOURING = [colour_jitter, blur, noise, cutout, partial(randaugment, operations="colour", n=3)]
MOVING = [flip, partial(rotate, degrees=20), partial(randaugment, operations="geometric", n=2, cutout=0)]


@pytest.fixture
def highest_draws(monkeypatch):
    """Two samples draw the top of every range, and win every coin."""
    monkeypatch.setattr(
        zoo.Batch, "uniform", lambda self, low=0, high=0: torch.full((2, 1, 1, 1), float(high))
    )


def pictures(count, low=0.1, high=0.95):
    """Eight-bit pictures with both broad shapes and fine grain."""
    broad = interpolate(torch.rand(count, 3, 4, 5), (HEIGHT, WIDTH), mode="bilinear")
    return ((low + (high - low) * (0.8 * broad + 0.2 * torch.rand_like(broad))) * 255).round() / 255


def labelled(image):
    """A batch whose depth is 10 m plus the sample's index, with holes."""
    count = image.shape[1]
    valid = torch.rand(count, 1, HEIGHT, WIDTH) < 0.5
    return zoo.Batch.of(
        image, plain=image, depth=valid * (10.0 + torch.arange(count).view(-1, 1, 1, 1)), valid=valid
    )


def copies(count, frames=1):
    return labelled(pictures(1).expand(frames, count, -1, -1, -1))


def slanted_wall(count):
    """Two exact views of a textured plane, through a camera with its principal point at 30% of the width."""
    intrinsics = torch.tensor([[50.0, 0, 0.3 * WIDTH], [0, 45, 0.6 * HEIGHT], [0, 0, 1]])
    motion = torch.stack(
        [torch.eye(4), rigid(rotation_of(torch.tensor([0.02, 0.08, 0.05])), torch.tensor([0.5, 0.1, -0.4]))]
    )
    normal, rays = torch.tensor([0.3, 0.2, 1.0]), transform_pixels(intrinsics.inverse(), HEIGHT, WIDTH)
    frames, depths = [], []
    for pose in motion.inverse():
        directions = rays.movedim(0, -1) @ pose[:3, :3].T
        depth = (5 - pose[:3, 3] @ normal) / (directions @ normal)
        frames.append(0.5 + 0.5 * (pose[:3, 3] + depth[..., None] * directions).movedim(-1, 0).sin())
        depths.append(depth)
    return zoo.Batch.of(
        torch.stack(frames)[:, None].expand(-1, count, -1, -1, -1),
        depth=depths[0].expand(count, 1, -1, -1),
        intrinsics=intrinsics.expand(count, 3, 3),
        motion=motion[:, None].expand(-1, count, 4, 4),
    )


@pytest.mark.parametrize(("augment", "limit"), [*zip(MOVING, [0.001, 0.002, 0.015], strict=True)])
def test_true_depth_and_motion_still_rebuild_the_frame(augment, limit):
    moved = augment(slanted_wall(8), probability=1)
    frame = torch.cat([moved.image[1], moved.visible], 1)
    rebuilt, seen = reconstruct(frame, moved.depth, moved.motion[1], moved.intrinsics)
    mask = (seen & moved.visible & (rebuilt[:, 3:] > 0.999))[:, 0]
    assert mask.float().mean() > 0.4
    assert (rebuilt[:, :3] - moved.image[0]).abs().mean(1)[mask].mean() < limit
    assert (moved.image[1] - moved.image[0]).abs().mean(1)[mask].mean() > 0.1


@pytest.mark.parametrize("augment", MOVING)
def test_labels_follow_the_published_warp_and_never_blend(augment):
    batch = copies(8)
    moved = augment(batch, probability=1)
    depth, inside = apply_warp(batch.depth, moved.warp, "nearest")
    assert torch.equal(moved.depth, depth * inside)
    assert torch.equal(moved.visible, inside)
    assert torch.equal(moved.valid, moved.depth >= 10)
    assert torch.equal(moved.plain, moved.image)


@pytest.mark.parametrize("augment", RECOLOURING)
def test_recolouring_is_drawn_for_each_clip_and_touches_only_the_image(augment):
    batch = copies(4, frames=3)
    result = augment(batch, probability=1)
    assert torch.equal(result.image[0], result.image[1]) and torch.equal(result.image[0], result.image[2])
    assert len(result.image[0].unique(dim=0)) == 4
    assert result.image.min() >= 0 and result.image.max() <= 1
    assert all(getattr(result, name) is getattr(batch, name) for name in ("plain", "depth", "valid", "warp"))


@pytest.mark.parametrize("augment", [flip, rotate, colour_jitter, blur, noise, cutout, cutmix, MOVING[-1]])
def test_probability_zero_changes_nothing(augment):
    batch = labelled(torch.rand(1, 3, 3, HEIGHT, WIDTH))
    torch.testing.assert_close(augment(batch, probability=0).image, batch.image)


@pytest.mark.parametrize("augment", [flip, rotate, colour_jitter, blur, noise, cutout, cutmix, randaugment])
def test_one_graph_that_reads_no_values(augment):
    batch = labelled(pictures(2)[None])
    results = []
    for run in (augment, torch.compile(augment, fullgraph=True, backend="eager")):
        torch.manual_seed(1)
        results.append(run(batch).image)
    assert torch.equal(*results)
    assert augment(zoo.Batch.of(batch.image.to("meta"))).image.shape == batch.image.shape


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
def test_jitter_is_close_to_torchvision(name, highest_draws):
    image = pictures(2, 0.2, 0.7)
    options = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0, name: 0.1}
    expected = getattr(vision, f"adjust_{name}")(image, 1.1)
    error = (colour_jitter(zoo.Batch.of(image[None]), **options).image[0] - expected).abs().mean()
    assert error < 0.01 * (image - expected).abs().mean()


def test_jitter_turns_the_hue_as_hsv_does(highest_draws):
    image = 0.3 + 0.4 * torch.rand(2, 3, 8, 8)
    turned = colour_jitter(zoo.Batch.of(image[None]), brightness=0, contrast=0, saturation=0, hue=0.1).image[
        0
    ]
    before, after = (rgb_to_hsv(x.movedim(1, -1).numpy())[..., 0] for x in (image, turned))
    assert (after - before) % 1 * 360 == pytest.approx(36, abs=2.3)


def test_blur_is_gaussian(highest_draws):
    image = pictures(2)
    difference = blur(zoo.Batch.of(image[None]), sigma=1).image[0] - vision.gaussian_blur(image, 7, 1.0)
    assert difference[..., 3:-3, 3:-3].abs().max() < 1e-5


def test_unmasked_corners_are_valid_labels_of_zero_metres():
    turned = rotate(copies(4), degrees=20, probability=1, mask_corners=False)
    corners = ~turned.visible
    assert corners.any() and turned.valid[corners].all() and not turned.depth[corners].any()
    assert torch.equal(turned.valid[~corners], turned.depth[~corners] > 0)


def test_cutout_paints_exactly_what_it_hides():
    batch = copies(32)
    erased = cutout(batch, side=8)
    assert torch.equal(erased.image, torch.where(erased.visible, batch.image, 127 / 255))
    areas = (~erased.visible).sum((1, 2, 3))
    assert areas.max() == 64 and areas.min() >= 16


@pytest.mark.parametrize("box", ["beta", "half"])
def test_cutmix_pastes_one_box_of_one_other_sample_into_every_field(box):
    own = torch.arange(6).view(-1, 1, 1, 1)
    batch = labelled((own / 8).expand(1, -1, 3, HEIGHT, WIDTH))
    mixed = cutmix(batch, alpha=5, box=box)
    owner = (mixed.image[0, :, :1] * 8).long()
    assert all(len(sample.unique()) == 2 for sample in owner)
    assert torch.equal(mixed.plain, mixed.image)
    assert torch.equal(mixed.depth, batch.depth.gather(0, owner))
    assert torch.equal(mixed.valid, batch.valid.gather(0, owner))
    if box == "half":
        assert (owner != own).float().mean((1, 2, 3)).tolist() == pytest.approx([0.5] * 6, abs=0.02)


@pytest.mark.parametrize("alpha", [0.5, 4])
def test_cutmix_areas_follow_the_beta_distribution(alpha):
    count = 2000
    own = torch.arange(count).view(1, -1, 1, 1, 1) / count
    areas = (
        (cutmix(zoo.Batch.of(own.expand(-1, -1, 3, 24, 24)), alpha).image != own).float().mean((0, 2, 3, 4))
    )
    random = np.random.default_rng(0)
    reach, centre = np.sqrt(random.beta(alpha, alpha, 50_000)) / 2, random.random((2, 50_000))
    expected = ((centre + reach).clip(max=1) - (centre - reach).clip(min=0)).prod(0)
    assert [areas.mean(), areas.std()] == pytest.approx([expected.mean(), expected.std()], abs=0.015)


@pytest.mark.parametrize(
    ("augment", "batch", "message"),
    [
        (cutmix, (2, 3), "geometry"),
        (cutmix, (1, 1), "batch of 2"),
        (partial(flip, probability=50), (1, 1), "probability"),
        (partial(colour_jitter, hue=0.9), (1, 1), "hue"),
        (partial(blur, sigma=0), (1, 1), "sigma"),
        (partial(randaugment, m=30), (1, 1), "`m`"),
        (partial(randaugment, operations=[]), (1, 1), "empty"),
    ],
)
def test_refusals(augment, batch, message):
    with pytest.raises(zoo.ZooError, match=message):
        augment(copies(*batch))


def enhance(kind):
    return lambda picture, level: kind(picture).enhance(0.05 + 0.09 * abs(level))


def affine(picture, *coefficients):
    return picture.transform(picture.size, Image.Transform.AFFINE, coefficients)


PILLOW = {
    "auto_contrast": lambda picture, level: ImageOps.autocontrast(picture),
    "brightness": enhance(ImageEnhance.Brightness),
    "colour": enhance(ImageEnhance.Color),
    "contrast": enhance(ImageEnhance.Contrast),
    "equalize": lambda picture, level: ImageOps.equalize(picture),
    "identity": lambda picture, level: picture,
    "posterize": lambda picture, level: ImageOps.posterize(picture, 4 + int(0.4 * abs(level))),
    "rotate": lambda picture, level: picture.rotate(3 * level),
    "sharpness": enhance(ImageEnhance.Sharpness),
    "shear_x": lambda picture, level: affine(picture, 1, 0.03 * level, 0, 0, 1, 0),
    "shear_y": lambda picture, level: affine(picture, 1, 0, 0, 0.03 * level, 1, 0),
    "solarize": lambda picture, level: ImageOps.solarize(picture, 256 - int(25.6 * abs(level))),
    "translate_x": lambda picture, level: affine(picture, 1, 0, int(0.03 * level * WIDTH), 0, 1, 0),
    "translate_y": lambda picture, level: affine(picture, 1, 0, 0, 0, 1, int(0.03 * level * HEIGHT)),
}
# In eight-bit steps. Pillow rounds twice where it blends.
TOLERANCE = {"auto_contrast": 1, "brightness": 1, "contrast": 1, "colour": 1.5, "sharpness": 1.5}


def matches_pillow(name, level, before, after):
    picture = Image.fromarray((before * 255).round().byte().permute(1, 2, 0).numpy())
    expected = torch.from_numpy(np.array(PILLOW[name](picture, level))).permute(2, 0, 1)
    # A position halfway between two pixels may round either way.
    ties = 0.03 if name == "rotate" else 0
    return ((after * 255 - expected).abs() > TOLERANCE.get(name, 0) + 0.01).float().mean() <= ties


@pytest.mark.parametrize("name", SETS["all"])
@pytest.mark.parametrize("level", [1, 3, 6, 10])
def test_operation_matches_pillow(name, level):
    image = torch.cat([pictures(5), torch.full((1, 3, HEIGHT, WIDTH), 100 / 255)])
    result = randaugment(
        zoo.Batch.of(image[None]), m=level, operations=[name], probability=1, random_level=False, cutout=0
    )
    for before, after in zip(image, result.image[0], strict=True):
        assert matches_pillow(name, level, before, after) or matches_pillow(name, -level, before, after)


def test_each_sample_gets_one_operation_of_its_own():
    batch = copies(100)
    result = randaugment(batch, m=6, probability=1, random_level=False, cutout=0)
    found = [
        {
            name
            for name in PILLOW
            for level in (6, -6)
            if matches_pillow(name, level, batch.image[0, 0], after)
        }
        for after in result.image[0].unique(dim=0)
    ]
    assert all(len(names) == 1 for names in found)
    assert set().union(*found) == set(PILLOW)


def test_default_levels_run_from_one_to_six_either_way_half_the_time():
    batch = zoo.Batch.of(torch.zeros(1, 1000, 3, 4, 4))
    levels = (randaugment(batch, operations=["shear_x"]).warp[:, 0, 1] / 0.03).round()
    assert levels.unique().tolist() == list(range(-6, 7))
    assert (levels == 0).float().mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("first", [False, True])
def test_the_square_stays_grey_only_when_it_comes_last(first):
    result = randaugment(copies(8), operations=["brightness"], probability=1, cutout_first=first)
    assert (~result.visible).sum((1, 2, 3)).max() == 17 * 17
    assert (result.image[0, :, :1][~result.visible] == 127 / 255).all() != first
