import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn

import zoo
from zoo.core.graph.step import _split
from zoo.plugins._layers import Conv, LogDepthHead, aligned_convolution, double, elu, expanded
from zoo.plugins.backbones.t2net import T2NetEncoder
from zoo.plugins.backbones.timm import Timm
from zoo.plugins.decoders.monodepth import Monodepth
from zoo.plugins.decoders.smp import Dpt, Fpn, Segformer, Unet, Upernet
from zoo.plugins.decoders.t2net import T2NetDecoder

SIZE = (37, 53)
SMALL = {
    Monodepth: {"widths": (4, 4, 8, 8, 8)},
    T2NetDecoder: {"width": 2},
    Unet: {"width": 2},
    Fpn: {"width": 32},
    Segformer: {"width": 8},
    Upernet: {"width": 8},
    Dpt: {"width": 8},
}
LAYOUTS = {
    "five levels": [(4, 19, 27), (4, 10, 14), (6, 5, 7), (8, 3, 4), (8, 2, 2)],
    "four levels, rounded down": [(4, 9, 13), (6, 4, 6), (8, 2, 3), (8, 1, 1)],
    "down to stride 16": [(4, 19, 27), (4, 10, 14), (6, 5, 7), (8, 3, 4)],
    "plain transformer": [(8, 3, 4)] * 4,
}


def setup_for(size, **inputs):
    shapes = {name: [x.shape for x in (v if isinstance(v, list) else [v])] for name, v in inputs.items()}
    return zoo.Setup(size, shapes)


def over(layout, decoder, count=2):
    features = [torch.randn(count, *shape, requires_grad=True) for shape in LAYOUTS[layout]]
    return features, decoder(setup_for(SIZE, features=features), **SMALL[decoder])


def untrained(*modules):
    return [name for m in modules for name, p in m.named_parameters() if p.requires_grad and p.grad is None]


def count_parameters(*modules):
    return sum(p.numel() for module in modules for p in module.parameters())


@pytest.mark.parametrize("decoder", SMALL)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_decoder_trains_over_every_kind_of_backbone(decoder, layout):
    features, net = over(layout, decoder)
    probed = []
    net.get_submodule(net.probe).register_forward_hook(lambda module, inputs, output: probed.append(output))
    result = net(features)
    sum(depth.mean() for depth in result["depths"]).backward()

    assert result["depth"] is result["depths"][0]
    assert result["depth"].shape == (2, 1, *SIZE) and (result["depth"] > 0).all()
    assert not untrained(net) and features[-1].grad.any()
    assert [13 <= output.shape[-1] <= 16 for output in probed] == [True]


@pytest.mark.parametrize("decoder", SMALL)
def test_decoders_compile_whole_and_give_fp32_depth_under_autocast(decoder):
    features, net = over("four levels, rounded down", decoder, count=1)
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        depth = torch.compile(net, fullgraph=True, backend="eager")(features)["depth"]
    torch.compiler.reset()
    assert depth.dtype == torch.float32
    assert not torch.equal(depth, depth.bfloat16().float())


def test_monodepth_has_the_published_size():
    shapes = [(1, c, 96 >> i, 320 >> i) for i, c in enumerate((64, 64, 128, 256, 512))]
    with torch.device("meta"):
        decoder = Monodepth(zoo.Setup((192, 640), {"features": shapes}))
    assert count_parameters(decoder) == 3_152_724
    assert decoder.get_submodule(decoder.probe).weight.shape[:2] == (32, 64)


def test_log_depth_starts_where_asked_and_never_overflows():
    head = LogDepthHead(16, initial_depth=3.0)
    hidden = torch.randn(2, 16, 8, 8)
    assert head(hidden).median().item() == pytest.approx(3, rel=0.1)
    extreme = head(1e6 * hidden)
    extreme.square().mean().backward()
    assert (extreme > 0).all() and head.conv.weight.grad.isfinite().all()


@pytest.mark.parametrize("conv", [(3, 8, 7), (33, 1, 3, "reflect"), (9, 16, 3, "zeros", 2, False)])
def test_channel_alignment_changes_no_result(conv):
    conv = Conv(*conv)
    x = torch.randn(2, conv.in_channels, 9, 9)
    torch.testing.assert_close(aligned_convolution(conv, x), conv(x))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_the_cpus_elu_is_pytorchs(dtype):
    x = (
        torch.cat([3 * torch.randn(500), torch.tensor([0, -1e-3, 1e-3, -200, 200])])
        .to(dtype)
        .requires_grad_()
    )
    ours, theirs = elu(x), nn.functional.elu(x)
    torch.testing.assert_close(ours, theirs)
    slopes = [torch.autograd.grad(y.sum(), x)[0] for y in (ours, theirs)]
    torch.testing.assert_close(*slopes, rtol=0, atol=torch.finfo(dtype).eps)


def test_doubling_is_nearest_neighbour():
    x = torch.randn(2, 3, 4, 5)
    assert torch.equal(double(x, (7, 10)), expanded(x)[..., :7, :])  # the CPU's form and CUDA's


@pytest.mark.parametrize(("shared", "expected"), [(True, 54_564_676), (False, 54_564_677)])
def test_t2net_has_the_authors_size(shared, expected):
    shapes = [(1, 64 << i, 96 >> i, 320 >> i) for i in range(4)]
    inputs = {"features": shapes, "slope": [(1, 1)]} if shared else {"features": shapes}
    with torch.device("meta"):
        nets = nn.ModuleList([T2NetEncoder(), T2NetDecoder(zoo.Setup((192, 640), inputs))])
    assert count_parameters(nets) == expected
    assert len(list(nets.parameters())) == 78 + (not shared)


def test_an_unread_stream_leaves_the_gradient_channels_last():
    joined = torch.randn(5, 4, 3, 2).contiguous(memory_format=torch.channels_last).requires_grad_()
    read, unread = _split(joined, [2, 3])
    assert torch.equal(read, joined[:2]) and torch.equal(unread, joined[2:])
    (gradient,) = torch.autograd.grad(read.square().sum(), joined)
    assert gradient.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(gradient, torch.cat([2 * read, 0 * unread]))


def test_t2net_decoder_trains_the_encoders_slope():
    encoder = T2NetEncoder(width=2, padding="reflect")
    encoded = encoder(torch.rand(2, 3, 96, 112))
    assert encoded["features"][-1].shape == (2, 16, 6, 7)
    decoder = T2NetDecoder(setup_for((96, 112), **encoded), width=2, padding="reflect", max_depth=8)
    depths = decoder([x.detach() for x in encoded["features"]], encoded["slope"])["depths"]
    depths[0].mean().backward()
    assert encoder.slope.grad != 0 and not untrained(decoder)
    assert [depth.shape[-1] for depth in depths] == [112, 56, 28, 14]
    assert all(depth.min() > 0 and depth.max() <= 8 for depth in depths)


def test_t2net_explains_a_size_too_small_to_reflect():
    with pytest.raises(zoo.ZooError, match="above 80"):
        T2NetDecoder(zoo.Setup((48, 160)), padding="reflect")


@pytest.mark.parametrize(
    ("model", "strides"),
    [
        ("resnet10t", [2, 4, 8, 16, 32]),
        ("test_convnext", [4, 8, 16, 32]),
        ("swin_tiny_patch4_window7_224", [4, 8, 16, 32]),
        ("vit_small_patch14_dinov2.lvd142m", [16] * 4),
    ],
)
def test_timm_families_give_channel_first_maps_and_use_every_parameter(model, strides):
    with torch.device("meta"):
        backbone = Timm(zoo.Setup((72, 150)), model)
        features = backbone(torch.empty(2, 3, 72, 150))["features"]
    sum(x.sum() for x in features).backward()
    setup = setup_for((72, 150), features=features)
    assert setup.strides("features") == strides
    assert setup.channels("features") == backbone.body.feature_info.channels()
    assert not untrained(backbone)


@pytest.mark.parametrize("model", ["test_resnet", "test_vit"])
def test_timm_compiles_whole(model):
    backbone, image = Timm(zoo.Setup(SIZE), model), torch.rand(2, 3, *SIZE)
    torch.testing.assert_close(
        torch.compile(backbone, fullgraph=True, backend="eager")(image), backbone(image)
    )


def test_local_weights_reproduce_the_model_with_its_own_normalisation(tmp_path):
    original = timm.create_model("test_resnet").eval()
    save_file(original.state_dict(), tmp_path / "model.safetensors")
    backbone = Timm(zoo.Setup(SIZE), "test_resnet", weights=tmp_path / "model.safetensors").eval()
    backbone.load_pretrained()
    image = torch.rand(1, 3, *SIZE)
    mean, std = (torch.tensor(original.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))
    torch.testing.assert_close(
        backbone(image)["features"][-1], original.forward_features((image - mean) / std)
    )


def test_position_embeddings_are_resampled_to_the_image(tmp_path):
    original = timm.create_model("test_vit")
    nn.init.constant_(original.pos_embed, 0.5)
    torch.save(original.state_dict(), tmp_path / "model.pth")
    backbone = Timm(zoo.Setup(SIZE), "test_vit", weights=tmp_path / "model.pth")
    backbone.load_pretrained()
    torch.testing.assert_close(backbone.body.model.pos_embed, torch.full((1, 1 + 2 * 3, 64), 0.5))


@pytest.mark.parametrize(
    "name", ["missing.safetensors", "broken.pth", "other.safetensors", "empty.safetensors"]
)
def test_unusable_weights_never_mean_a_random_start(name, tmp_path):
    (tmp_path / "broken.pth").write_text("not weights")
    save_file({"stranger.weight": torch.ones(2, 2)}, tmp_path / "other.safetensors")
    save_file({}, tmp_path / "empty.safetensors")
    with pytest.raises(zoo.ZooError, match=name):
        Timm(zoo.Setup(SIZE), "test_resnet", weights=tmp_path / name).load_pretrained()


def test_an_unreachable_hub_lists_the_ways_out(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("offline")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    Timm(zoo.Setup(SIZE), "test_resnet", pretrained=False).load_pretrained()
    with pytest.raises(zoo.ZooError, match=r"(?s)offline.*`weights:`.*`pretrained: false`"):
        Timm(zoo.Setup(SIZE), "test_resnet").load_pretrained()


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("resnt18.tv_in1k", '"resnet18"'), ("resnet18.tv_1k", '"resnet18.tv_in1k"'), ("?", "list_models")],
)
def test_a_mistyped_model_gets_a_suggestion(typed, hint):
    with pytest.raises(zoo.ZooError, match=hint):
        Timm(zoo.Setup(SIZE), typed)
