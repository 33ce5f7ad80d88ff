"""The shipped recipes, on stand-ins, on trees in each data set's own layout, and on real samples."""

import math

import pytest
import torch

import zoo
from tests import tiny, trees
from zoo.core.checked import check_recipe
from zoo.core.recipe.files import SHIPPED, parse_overrides, shipped_recipes

SMALL_CONSISTENCY = [*tiny.CONSISTENCY[1:3], "data.size=[96,128]", "stages.pretrain.streams.source.batch=2"]
SMALL_CONSISTENCY += ["nets.encoder.width=8", "nets.decoder.width=8"]
TINY_ENCODER = "nets.encoder={use: timm, model: test_resnet, pretrained: false}"
METHODS = [name for name in shipped_recipes() if name.startswith("methods/")]
ADAPT_PARTS = [
    "rooms photos",
    "street video road video_traffic",
    "aerial tracked",
    "street photos video tracked cpu tracked_traffic",
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for name in ("kitti", "vkitti1", "vkitti2", "uavid", "scenenet", "nyu"):
        getattr(trees, f"write_{name}")(root)
    return root


def stages_of(run):
    return list(dict.fromkeys(record["stage"] for record in tiny.log_of(run)))


def joined(parts, folder):
    listed = ", ".join(f"adapt/{part}" for part in ["base", *parts.split()])
    (folder / "parts.yaml").write_text(f"extends: [{listed}]")
    return folder / "parts.yaml"


def train_tiny(recipe, folder, *more, steps=2):
    """A few steps a stage, under the recipe's own demo block, with tiny backbones and two tiny targets."""
    folder.mkdir(exist_ok=True)
    (folder / "data.yaml").write_text(tiny.DATA)
    data = [f"data={folder / 'data.yaml'}"]
    overrides = data + [
        f"nets.{name}={{model: test_resnet, pretrained: false}}"
        for name, net in check_recipe(recipe, parse_overrides(data)).recipe.nets.items()
        if "pretrained" in net.use.component.options
    ]
    metrics = zoo.run(recipe, [*overrides, *more], demo=True, steps=steps, out=folder / "run")
    stages = check_recipe(folder / "run/recipe.yaml").recipe.stages
    assert stages_of(folder / "run") == [stage.name for stage in stages if not stage.online]
    assert 0 < metrics["test"]["game"]["aligned"]["abs_rel"] < math.inf


@pytest.mark.parametrize("name", shipped_recipes())
def test_every_recipe_is_sound(name):
    plan = zoo.check(name)
    assert plan["notes"] == []
    assert plan["oracle"] == (
        name in ("ablations/consistency_all_real", "ablations/consistency_oracle_selection")
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped_recipes())
def test_every_recipe_trains(name, tmp_path):
    train_tiny(name, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("parts", ADAPT_PARTS)
def test_the_parts_of_zoo_adapt_train_together(parts, tmp_path):
    train_tiny(joined(parts, tmp_path), tmp_path)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", [*METHODS, "consistency_vkitti_kitti", *ADAPT_PARTS[:3]])
def test_a_replayed_run_follows_the_plain_one(name, tmp_path, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    recipe, curves = joined(name, tmp_path) if name in ADAPT_PARTS else name, []
    for setting in ("false", "replay"):
        train_tiny(recipe, tmp_path / setting, f"compile={setting}", "log_every=1", "precision=fp32", steps=8)
        log = tiny.log_of(tmp_path / setting / "run")
        assert len(replays) >= len(log) / 2 if setting == "replay" else not replays
        curves.append([record["loss"] for record in log])
    assert curves[1] == pytest.approx(curves[0], rel=0.03)


def test_no_part_of_zoo_adapt_goes_untried():
    assert {file.stem for file in SHIPPED.glob("adapt/*.yaml")} == {"base", *" ".join(ADAPT_PARTS).split()}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["crossadapt_1to3", "consistency_vkitti_kitti", "consistency_scenenet_nyu"])
def test_the_papers_data_sets_have_stand_ins(name, tmp_path):
    metrics = zoo.run(
        name, ["metrics.photometric=null"] * ("consistency" not in name), demo=True, steps=2, out=tmp_path
    )
    assert stages_of(tmp_path) == list(zoo.check(tmp_path / "recipe.yaml")["stages"])
    assert metrics["test"]
    assert all(test["data"]["use"] == "scenes" and test["abs_rel"] > 0 for test in metrics["test"].values())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["crossadapt_1to2", "crossadapt_1to3"])
def test_unmodified_crossadapt_runs_on_a_partial_download(name, tree, tmp_path, command):
    metrics = command.json(
        "run", SHIPPED / f"{name}.yaml", "--data-root", tree, "--steps", "3", "--out", tmp_path
    )
    assert "of the 22,600 frames" in command.err
    assert (metrics["steps"], metrics["trained_on"]["source"]["use"]) == (3, "kitti")
    assert all(test["photometric"]["l1_p"] > 0 for test in metrics["test"].values())
    assert name == "crossadapt_1to2" or metrics["test"]["vkitti"]["abs_rel"] > 0


@pytest.mark.parametrize("variant", ["", "_aligned"])
@pytest.mark.parametrize(("benchmark", "test"), [("vkitti_kitti", "kitti_50m"), ("scenenet_nyu", "nyu")])
def test_consistency_runs_both_stages_on_native_layouts(benchmark, test, variant, tree, tmp_path):
    metrics = zoo.run(
        f"consistency_{benchmark}{variant}", SMALL_CONSISTENCY, data_root=tree, steps=2, out=tmp_path
    )
    assert stages_of(tmp_path) == ["pretrain", "adapt"]
    assert metrics["test"][test]["data"]["use"] == benchmark.partition("_")[2]
    assert math.isfinite(metrics["test"][test]["abs_rel"])


def test_consistency_takes_any_backbone():
    plan = zoo.check("consistency_scenenet_nyu", [TINY_ENCODER], demo=True)
    assert (plan["nets"]["encoder"]["use"], plan["nets"]["decoder"]["use"]) == ("timm", "t2net_decoder")


def test_the_recipes_network_has_the_authors_parameter_count():
    assert (
        sum(net["parameters"] for net in zoo.check("consistency_vkitti_kitti")["nets"].values()) == 54_564_676
    )


def test_the_two_papers_mix_in_a_short_recipe(tree, tmp_path):
    file = SHIPPED / "consistency_with_reconstruction.yaml"
    assert len(file.read_text().splitlines()) < 20
    zoo.run(file, SMALL_CONSISTENCY, data_root=tree, steps=2, out=tmp_path)
    assert {"consistency", "reconstruction.photometric"} <= tiny.log_of(tmp_path)[-1].keys()


@pytest.mark.parametrize("decoder", ["unet", "fpn", "segformer", "upernet", "dpt"])
@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit"])
def test_each_smp_decoder_trains(decoder, backbone, tmp_path):
    text = f"nets: {{encoder: {{model: {backbone}}}, teacher: {{use: {decoder}, width: 32}}}}"
    zoo.run(tiny.write(tmp_path, text), ["data.test=null"], steps=2, out=tmp_path / "run")
    first, second = (record["supervised"] for record in tiny.log_of(tmp_path / "run"))
    assert first != second and zoo.load(tmp_path / "run").size == (32, 64)


def test_the_example_adapts_to_real_video(samples, tmp_path):
    small = [
        TINY_ENCODER,
        "data.size=[32,96]",
        "data.source.clips=8",
        "streams={source: {batch: 2}, target: {batch: 2}}",
    ]
    metrics = zoo.run(
        SHIPPED.parent / "examples/streets_to_kitti.yaml", small, data_root=samples, steps=2, out=tmp_path
    )
    assert (metrics["test"]["kitti"]["pictures"], metrics["test"]["kitti"]["protocol"]) == (
        20,
        "kitti_eigen_80m",
    )


def test_the_native_reader_trains_on_real_kitti(samples, tmp_path):
    data = (
        "data: {size: [48, 160], source: {use: kitti}, targets: {air: null, game: {use: kitti}}, test: null}"
    )
    zoo.run(tiny.write(tmp_path, data), ["schedule.steps=30"], data_root=samples, out=tmp_path / "run")
    log = tiny.log_of(tmp_path / "run")
    assert log[-1]["supervised"] < log[0]["supervised"]
