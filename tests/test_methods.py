"""The comparison methods: each objective beside a longhand version, and what their recipes share."""

import itertools

import numpy as np
import pytest
import torch
from torch.nn import functional

import zoo
from tests import tiny
from tests.test_losses import INTRINSICS, close, depths, kornia_warp, motions
from zoo.core.checked import check_recipe
from zoo.core.geometry import apply_warp, rigid
from zoo.core.recipe.files import SHIPPED, shipped_recipes
from zoo.core.recipe.resolved import resolve
from zoo.plugins.losses.adversarial import Adversarial
from zoo.plugins.losses.agreed_labels import agreed_labels
from zoo.plugins.losses.distance_travelled import distance_travelled
from zoo.plugins.losses.min_reprojection import min_reprojection
from zoo.plugins.losses.mmd import mmd
from zoo.plugins.losses.smoothness import smoothness
from zoo.plugins.nets.fourier_style import fourier_style
from zoo.plugins.nets.translator import Translator
from zoo.sweeping.sharing import pretraining_identity

METHODS = [name for name in shipped_recipes() if name.startswith("methods/")]
CPU_PART = SHIPPED.parent / "benchmarks/leaderboard/cpu.yaml"
TINY = """\
data: ./tiny_data.yaml
streams: {source: {batch: 2}, target: {batch: 2}}
nets:
  encoder: {model: test_resnet, pretrained: false}
  decoder: {widths: [4, 4, 8, 8, 8]}
  pose: {pretrained: false}
  translator: {width: 4, blocks: 1}
losses: {adversarial: {width: 4}}
"""


def tiny_method(folder, name):
    return tiny.write(folder, TINY, base=f"extends: [{name}, '{CPU_PART}']")


def roughness(depth, image):
    disparity = 1 / depth / (1 / depth).mean((2, 3), keepdim=True)
    total = 0
    for d, i in ((disparity, image), (disparity.mT, image.mT)):
        edges = (i[..., 1:] - i[..., :-1]).abs().mean(1, keepdim=True)
        total += ((d[..., 1:] - d[..., :-1]).abs() * torch.exp(-edges)).mean()
    return total


def likeness_error(x, y):
    def mean(maps):
        return functional.avg_pool2d(functional.pad(maps, (1, 1, 1, 1), mode="reflect"), 3, 1)

    mx, my = mean(x), mean(y)
    vx, vy, cov = mean(x * x) - mx**2, mean(y * y) - my**2, mean(x * y) - mx * my
    ssim = (2 * mx * my + 1e-4) * (2 * cov + 9e-4) / ((mx**2 + my**2 + 1e-4) * (vx + vy + 9e-4))
    return (0.85 * ((1 - ssim) / 2).clamp(0, 1) + 0.15 * (x - y).abs()).mean(1)


def log_l1(preds, truth, mask=None):
    full = [functional.interpolate(pred, truth.shape[-2:], mode="bilinear") for pred in preds]
    return sum((pred / truth).log().abs()[... if mask is None else mask].mean() for pred in full) / len(full)


@pytest.mark.parametrize("automask", [True, False])
def test_min_reprojection_is_monodepth2s_loss(automask):
    image, frames, motion = torch.rand(2, 3, 12, 16), torch.rand(2, 2, 3, 12, 16), motions(2)
    scales = [depths(2, 1, 12 >> scale, 16 >> scale).requires_grad_() for scale in range(3)]
    expected = 0
    for scale, depth in enumerate(scales):
        full = 1 / functional.interpolate(1 / depth, (12, 16), mode="bilinear")
        candidates = [kornia_warp(frame, full, move) for frame, move in zip(frames, motion, strict=True)]
        candidates += [*frames] * automask
        expected += torch.stack([likeness_error(c, image) for c in candidates]).min(0).values.mean() / 3
        expected += 0.1 / 2**scale * roughness(depth, functional.avg_pool2d(image, 2**scale)) / 3
    value = sum(min_reprojection(scales, image, frames, motion, INTRINSICS, 0.85, automask, 0.1).values())
    close(value, expected)
    close(*(torch.autograd.grad(total, scales) for total in (value, expected)), atol=1e-6, rtol=1e-2)


def test_the_automask_ignores_a_camera_at_rest():
    image, depth = torch.rand(2, 3, 12, 16), depths(2, 1, 12, 16).requires_grad_()
    terms = min_reprojection([depth], image, torch.stack([image, image]), motions(2), INTRINSICS)
    assert not torch.autograd.grad(terms["photometric"], depth)[0].any()


@pytest.mark.parametrize(("space", "expected"), [("linear", (2.5 + 1) / 2), ("log", np.log(2))])
def test_distance_travelled_compares_lengths_and_skips_a_stop(space, expected):
    predicted = torch.tensor([[[3.0, 4, 0], [0, 0, 1], [9, 9, 9]]])
    measured = torch.tensor([[[0.0, 0, 2.5], [-2, 0, 0], [0, 0, 0]]])
    pair = (rigid(torch.eye(3).expand(1, 3, 3, 3), shift) for shift in (predicted, measured))
    assert distance_travelled(*pair, space).item() == pytest.approx(expected)


def test_smoothness_is_edge_aware_and_free_of_scale():
    depth, image = depths(2, 1, 6, 8), torch.rand(2, 3, 6, 8)
    close(smoothness(7 * depth, image), roughness(depth, image))


def adversary(real, **options):
    return Adversarial(zoo.Setup(real.shape[-2:], {"real": [real.shape]}), width=4, **options)


def test_the_least_squares_objective():
    real, fake = torch.randn(2, 3, 16, 16), torch.randn(3, 3, 16, 16)
    loss = adversary(real, objective="least_squares", layers=3, fooling_weight=0.3)
    terms, on_real, on_fake = loss(real, fake), loss.discriminator(real), loss.discriminator(fake)
    assert on_real.shape == (2, 1, 2, 2)
    close(terms["discriminator"], ((on_real - 1) ** 2).mean() + (on_fake**2).mean())
    close(terms["fooling"], 0.3 * ((on_fake - 1) ** 2).mean())


@pytest.mark.parametrize("sees", ["log_depth", "relative_depth"])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_discriminator_of_depth_sees_logarithms_with_the_same_holes_on_both_sides(sees, sparse):
    real, fake = depths(2, 1, 16, 16), depths(3, 1, 16, 16)
    mask = torch.rand(2, 1, 16, 16) < (0.3 if sparse else 1)
    loss, shown = adversary(real, sees=sees), []
    loss.discriminator.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    loss(real * mask, fake, mask if sparse else None)
    for seen, depth, known in zip(shown[0], [*real, *fake], mask[[0, 1, 0, 1, 0]], strict=True):
        logs = depth[known].log()
        close(seen[known], logs - logs.mean() * (sees == "relative_depth"))
        assert not seen[~known].any()


def test_mmd_is_the_sum_over_pairs_of_samples():
    source, target = torch.randn(2, 4, 1, 3).double(), 1 + torch.randn(1, 4, 2, 2).double()
    xs, ys = (list(maps.permute(0, 2, 3, 1).reshape(-1, 4)) for maps in (source, target))
    typical = np.mean([(a - b).square().sum() for a, b in itertools.product(xs + ys, repeat=2)])

    def likeness(first, second):
        triples = itertools.product(first, second, (0.25, 0.5, 1, 2, 4))
        return np.mean([(-(a - b).square().sum() / (typical * s)).exp() for a, b, s in triples])

    expected = likeness(xs, xs) + likeness(ys, ys) - 2 * likeness(xs, ys)
    assert mmd(source, target).item() == pytest.approx(expected)
    assert mmd(source / 100, target / 100).item() == pytest.approx(expected)
    assert mmd(source, source).item() == pytest.approx(0)


def test_mmd_thins_large_maps():
    source, target = torch.randn(2, 2, 4, 12, 12)
    close(mmd(source, target, positions=16), mmd(source[..., ::3, ::3], target[..., ::3, ::3]))


def test_agreed_labels_count_only_where_both_opinions_agree():
    label, second = (depths(2, 1, 8, 12).requires_grad_() for _ in range(2))
    preds = [depths(2, 1, 8, 12).requires_grad_(), depths(2, 1, 4, 6)]
    value = agreed_labels(preds, label, second, tolerance=3)
    close(value, log_l1(preds, label, (label - second).abs() < 3))
    value.backward()
    assert label.grad is None and second.grad is None
    assert agreed_labels(preds, label, label + 0.6) == 0


@pytest.mark.parametrize(("size", "beta"), [((20, 32), 0.1), ((21, 33), 0.15), ((20, 32), 0)])
def test_fourier_style_swaps_a_centred_window_of_amplitudes(size, beta):
    image, style = torch.rand(2, 3, *size), torch.rand(2, 3, *size) ** 3
    own, other = (np.fft.fftshift(np.fft.fft2(x.numpy()), (-2, -1)) for x in (image, style))
    reach = int(min(size) * beta)
    window = (..., *(slice(side // 2 - reach, side // 2 + reach + 1) for side in size))
    amplitude = np.abs(own)
    amplitude[window] = np.abs(other)[window]
    expected = np.fft.ifft2(np.fft.ifftshift(amplitude * np.exp(1j * np.angle(own)), (-2, -1))).real
    close(fourier_style(image, style, beta)["image"], torch.tensor(expected).float().clamp(0, 1))


def test_the_translator_has_t2nets_parameter_count_and_starts_as_the_identity():
    assert sum(parameter.numel() for parameter in Translator().parameters()) == 3_121_220
    image = torch.rand(2, 3, 21, 38)
    close(Translator(width=8, blocks=2)(image)["image"], image, atol=0.03, rtol=0)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_keeps_the_protocol(name):
    own, control = (resolve(check_recipe(recipe).recipe) for recipe in (name, "methods/source_only"))
    assert own["data"] == control["data"]
    assert own["stages"]["pretrain"] == control["stages"]["pretrain"]
    assert all(own["nets"][net] == control["nets"][net] for net in ("encoder", "decoder"))
    adapt, plain = (recipe["stages"]["adapt"] for recipe in (own, control))
    assert (adapt["schedule"], adapt["batchnorm"]) == (plain["schedule"], plain["batchnorm"])
    assert adapt["streams"]["source"] == plain["streams"]["source"]
    assert adapt["optimizer"]["lr"] == plain["optimizer"]["lr"]


@pytest.mark.slow
def test_a_sweep_pretrains_once_for_all_methods(tmp_path):
    identities = {name: pretraining_identity(check_recipe(tiny_method(tmp_path, name))) for name in METHODS}
    assert identities == dict.fromkeys(METHODS, identities["methods/source_only"])


class Adapting:
    """A step of a method's `adapt` stage, with random weights."""

    def __init__(self, folder, name):
        self.step, batches = tiny.step_of(tiny_method(folder, f"methods/{name}"), "precision=fp32", stage=1)
        self.step.eval().progress.fill_(0.5)
        self.values = self.step.run(batches)
        self.terms = self.step.terms(self.values)

    def __getitem__(self, path):
        stream, *net, name = path.split(".")
        return self.values.outputs[stream, *net][name] if net else self.values.streams[stream].field(name)

    def trained_by(self, term):
        self.step.zero_grad()
        self.terms[term].backward(retain_graph=True)
        modules = (*self.step.nets.items(), *self.step.losses.items())
        return {n for n, m in modules if any(p.grad is not None and p.grad.any() for p in m.parameters())}

    def depth_of(self, image, encoder="encoder", decoder="decoder"):
        return self.step.nets[decoder](self.step.nets[encoder](image)["features"])["depths"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reach"),
    [
        ("monodepth2", {"reprojection": "encoder decoder pose"}),
        ("comoda", {"reprojection": "pose", "supervised": "encoder decoder"}),
        (
            "mtkt",
            {
                "supervised": "encoder teacher",
                "adversarial.fooling": "encoder teacher",
                "adversarial.discriminator": "adversarial",
                "distillation": "encoder decoder",
            },
        ),
        (
            "t2net",
            {
                "supervised": "translator encoder decoder",
                "identity": "translator",
                "adversarial.fooling": "translator",
                "feature_adversarial.fooling": "translator encoder",
                "feature_adversarial.discriminator": "feature_adversarial",
                "smoothness": "encoder decoder",
            },
        ),
        ("adadepth", dict.fromkeys(["adversarial.fooling", "feature_adversarial.fooling"], "target_encoder")),
        ("mmd", {"alignment": "encoder"}),
    ],
)
def test_each_term_trains_what_its_paper_says(name, reach, tmp_path):
    method = Adapting(tmp_path, name)
    assert {term: method.trained_by(term) for term in reach} == {t: set(n.split()) for t, n in reach.items()}


def test_t2net_keeps_target_pictures_and_learns_depth_on_translated_ones(tmp_path):
    method = Adapting(tmp_path, "t2net")
    translate, target = method.step.nets["translator"], method["target.image"]
    close(method.terms["identity"], (translate(target)["image"] - target).abs().mean())
    translated = translate(method["source.image"])["image"]
    close(method.terms["supervised"], log_l1(method.depth_of(translated), method["source.depth"]))


def test_adadepth_holds_the_last_stage_to_the_source_encoders(tmp_path):
    method = Adapting(tmp_path, "adadepth")
    fixed, adapted = (method.step.nets[f"{domain}_encoder"] for domain in ("source", "target"))
    gap = fixed(method["target.image"])["features"][-1] - adapted(method["target.image"])["features"][-1]
    close(method.terms["content"], gap.abs().mean())
    assert {name.split(".")[1] for name, p in adapted.named_parameters() if p.requires_grad} == {"layer4"}


def test_fixmatch_follows_the_moved_prediction_for_the_clean_picture(tmp_path):
    method = Adapting(tmp_path, "fixmatch")
    clean, strong = method["target.decoder.depth"], method["view.decoder.depth"]
    assert not clean.requires_grad
    gap = strong.log() - apply_warp(clean.log(), method["view.warp"])[0]
    value = method.step.losses["pseudo_label"](
        anchor=[clean], views=[strong], warp=method["view.warp"], visible=method["view.visible"]
    )
    close(value, gap.abs()[method["view.visible"]].mean())


def test_fda_learns_the_sources_depth_in_the_targets_style(tmp_path):
    method = Adapting(tmp_path, "fda")
    restyled = fourier_style(method["source.image"], method["target.image"], 0.05)["image"]
    close(method["restyled.image"], restyled)
    close(method.terms["supervised"], log_l1(method.depth_of(restyled), method["source.depth"]))


def test_3dpl_asks_a_fixed_model_about_the_target_in_the_sources_style(tmp_path):
    method = Adapting(tmp_path, "pseudo_labels_3dpl")
    restyled = fourier_style(method["target.image"], method["source.image"], 0.05)["image"]
    close(method["restyled.image"], restyled)
    label, second = (
        method.depth_of(image, "fixed_encoder", "fixed_decoder")[0]
        for image in (method["target.image"], restyled)
    )
    expected = log_l1(method["view.decoder.depths"], label, (label - second).abs() < 0.5)
    close(method.terms["pseudo_label"], expected)
    assert method.trained_by("pseudo_label") == {"encoder", "decoder"}
