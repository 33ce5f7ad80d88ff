"""Laws that hold for any input, tried on seeded random ones."""

import copy
import random

import pytest
import torch

import zoo
from zoo.core import geometry as g
from zoo.core.recipe.files import as_tree, merge
from zoo.core.yaml_file import dump_yaml, parse_yaml
from zoo.plugins.augmentations.flip import flip
from zoo.plugins.augmentations.randaugment import randaugment
from zoo.plugins.augmentations.rotate import rotate
from zoo.plugins.metrics.depth_errors import depth_errors

close = torch.testing.assert_close


@pytest.fixture(params=range(12))
def draw(request):
    torch.manual_seed(request.param)
    return random.Random(request.param)


def any_camera(draw):
    width, height = draw.randint(24, 70), draw.randint(24, 70)
    fx, fy, cx, cy = (draw.uniform(*span) for span in [(0.6, 2)] * 2 + [(0.3, 0.7)] * 2)
    return zoo.Camera(width, height, fx * width, fy * width, cx * width, cy * height)


def pixel_positions(camera):
    return g.transform_pixels(torch.eye(3), camera.height, camera.width)


def test_motions_are_rigid_and_undone_by_their_inverses(draw):
    motion = g.rigid(g.rotation_of(torch.randn(5, 3) * 10 ** draw.uniform(-6, 0.5)), 10 * torch.randn(5, 3))
    close(torch.linalg.det(motion), torch.ones(5))
    close(g.compose(motion, g.invert_rigid(motion)), torch.eye(4).expand(5, 4, 4), atol=1e-4, rtol=0)


def test_normal_equations_are_solved_whatever_the_scale_of_each_unknown(draw):
    count = draw.randint(1, 6)
    scales = 10 ** (6 * torch.rand(5, count, 1) - 2)
    jacobian, errors = scales * torch.randn(5, count, 40), torch.randn(5, 40, 1)
    expected = torch.linalg.lstsq(jacobian.mT.double(), errors.double()).solution.float()
    close(scales * g.solve_normal(jacobian @ jacobian.mT, jacobian @ errors), scales * expected)


def test_a_warp_reads_where_the_point_projects_whatever_the_unit_of_length(draw):
    camera = any_camera(draw)
    matrix, pixels = torch.from_numpy(camera.matrix), pixel_positions(camera)
    depth = 2 + 8 * torch.rand(1, 1, camera.height, camera.width)
    rotation, shift, unit = (
        g.rotation_of(0.05 * torch.randn(3)),
        0.2 * torch.randn(3),
        10 ** draw.uniform(-1, 2),
    )
    seen = matrix @ (rotation @ (matrix.inverse() @ pixels.flatten(1) * depth.flatten()) + shift[:, None])
    expected = (seen[:2] / seen[2]).view_as(pixels[:2])
    read = g.reconstruct(pixels[None, :2], depth * unit, g.rigid(rotation, shift * unit)[None], matrix[None])[
        0
    ]
    within = (expected > 0).all(0) & (expected[0] < camera.width - 1) & (expected[1] < camera.height - 1)
    assert within.float().mean() > 0.3
    close(read[0][:, within], expected[:, within], atol=1e-3, rtol=0)


def test_resizing_a_camera_keeps_its_view(draw):
    camera, other = any_camera(draw), any_camera(draw)
    resized = camera.resized(other.width, other.height)
    assert resized.fov == pytest.approx(camera.fov)
    assert vars(resized.resized(camera.width, camera.height)) == pytest.approx(vars(camera))


def test_any_chain_of_augmentations_keeps_picture_label_and_warp_together(draw):
    camera = any_camera(draw)
    x, y, _ = pixel_positions(camera)
    image = torch.stack([x / 100, y / 100, x * 0]).expand(1, 4, -1, -1, -1)
    depth, valid = (1 + x + 100 * y).expand(4, 1, -1, -1), torch.rand(4, 1, *x.shape) < 0.8
    batch = zoo.Batch.of(image, plain=image, depth=depth * valid, valid=valid)
    for augment in draw.choices([flip, rotate, randaugment], k=2):
        batch = augment(batch)
    origin = g.transform_pixels(g.invert_affine(batch.warp), camera.height, camera.width)[:, :2]
    labelled = torch.cat([(batch.depth - 1) % 100, (batch.depth - 1) // 100], 1)
    known = batch.valid.expand_as(origin)
    assert known.float().mean() > 0.3
    assert (batch.depth[batch.valid] % 1 == 0).all() and (batch.depth[batch.valid] > 0).all()
    assert (labelled - origin)[known].abs().max() < 1.3  # two roundings to the nearest pixel
    assert (100 * batch.plain[0, :, :2] - origin)[known].abs().median() < 0.6


def test_depth_errors_obey_their_scaling_laws(draw):
    truth = (1 + 9 * torch.rand(21, 31)) * (torch.rand(21, 31) < 0.7)
    depth, factor = 1 + 9 * torch.rand(21, 31), draw.uniform(0.2, 5)
    plain, scaled, both, mirrored = (
        depth_errors(zoo.Scored(d, truth=t)).values
        for d, t in [
            (depth, truth),
            (depth * factor, truth),
            (depth * factor, truth * factor),
            (depth.flip(1), truth.flip(1)),
        ]
    )
    assert mirrored == pytest.approx(plain, rel=1e-4)
    assert scaled["aligned.abs_rel"] == pytest.approx(plain["aligned.abs_rel"], rel=1e-4)
    assert both["abs_rel"] == pytest.approx(plain["abs_rel"], rel=1e-4)
    assert both["rmse"] == pytest.approx(plain["rmse"] * factor, rel=1e-4)
    assert 0 < plain["d1"] <= plain["d2"] <= plain["d3"] <= 1


LEAVES = [1, 0.5, 1e-8, True, "off", "0010", "2011_09_26", "1e-4", "null", "a: b", "é #", [1, "2"], []]


def any_recipe(draw, depth=3):
    """A key's initial says whether it holds a mapping, as in a real recipe."""
    keys = draw.sample(["a", "b", "c", *(["m", "n"] if depth else [])], draw.randint(1, 3))
    return {key: any_recipe(draw, depth - 1) if key in "mn" else draw.choice(LEAVES) for key in keys}


def test_merging_is_associative_and_changes_neither_side(draw):
    plain = [any_recipe(draw) for _ in range(3)]
    a, b, c = map(as_tree, copy.deepcopy(plain))
    assert merge(merge(a, b), c) == merge(a, merge(b, c))
    assert merge(a, a) == merge(a, as_tree({})) == a
    assert merge(merge(a, b), b) == merge(a, b)
    assert merge(a, as_tree(dict.fromkeys(a))) == {}
    assert [a, b, c] == plain


def test_a_written_recipe_reads_back_the_same(draw):
    recipe = any_recipe(draw)
    assert parse_yaml(dump_yaml(recipe)) == recipe


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("a: " + "[" * 5000 + "]" * 5000, "nest"),
        (BOMB, "100,000"),
        ("a: &a [*a]", "nest"),
        (f"a: &a {'x' * 2000}\nseed: [{'*a, ' * 600}]", "1,000,000 characters"),
    ],
    ids=["size", "nesting", "aliases", "an alias of itself", "aliases of a long text"],
)
def test_a_recipe_past_a_limit_is_refused(tmp_path, text, limit):
    (tmp_path / "big.yaml").write_text(text)
    with pytest.raises(zoo.ZooError, match=limit):
        zoo.check(tmp_path / "big.yaml")
