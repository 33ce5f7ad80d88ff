"""The planner and the step that it builds."""

import re
from pathlib import Path

import pytest
import torch

import zoo
from tests import tiny
from zoo.core.geometry import reconstruct
from zoo.core.graph.plan import Call
from zoo.core.training.compiled import CompiledStep


def calls(step):
    return [(call.net, set(call.wiring), call.grad) for call in step.plan.order if isinstance(call, Call)]


def reached(step, term):
    """The nets and losses whose parameters a term moves, and the parameters themselves."""
    names, parameters = zip(*step.named_parameters(), strict=True)
    gradients = torch.autograd.grad(term, parameters, retain_graph=True, allow_unused=True)
    moved = {name for name, g in zip(names, gradients, strict=True) if g is not None and g.any()}
    return {name.split(".")[1] for name in moved}, moved


def test_each_net_is_called_once_on_joined_streams(tmp_path):
    step, _ = tiny.step_of(tiny.write(tmp_path))
    assert sorted(calls(step)) == [
        ("encoder", {"source", "target", "nearby"}, True),
        ("pose", {"nearby"}, True),
        ("student", {"source", "target"}, True),
        ("teacher", {"source", "target"}, True),
    ]


def test_the_consistency_stage_is_one_pass_over_42_images():
    stage = zoo.check("consistency_vkitti_kitti")["stages"]["adapt"]
    assert [line for line in stage["step"] if "encoder" in line] == [
        "call encoder on source + target + views"
    ]
    shapes = [stage["paths"][f"{stream}.image"][:-3] for stream in ("source", "target", "views")]
    assert shapes == [(24,), (6,), (2, 6)]


def test_what_nothing_asks_for_is_left_out(tmp_path):
    step, batches = tiny.step_of(tiny.write(tmp_path, "losses: {reconstruction: null}"))
    assert "pose" not in step.nets
    assert {name: list(value.shape) for name, value in batches["target"].items()} == {
        "frames": [1, 2, 32, 64, 3]
    }


def test_a_stream_without_gradients_gets_a_pass_of_its_own(tmp_path):
    step, batches = tiny.step_of(
        tiny.write(tmp_path, "losses: {reconstruction: {further_motion: further.pose.motion}}")
    )
    assert ("encoder", {"further"}, False) in calls(step)
    outputs = step.run(batches).outputs
    assert outputs["nearby", "pose"]["motion"].requires_grad
    assert not outputs["further", "pose"]["motion"].requires_grad


def test_a_stream_can_be_made_of_a_nets_output(tmp_path):
    (tmp_path / "paint.py").write_text(
        "import zoo\nfrom torch import Tensor\n"
        "def paint(depth: Tensor): return {'image': (1 / depth).expand(-1, 3, -1, -1)}\n"
        "@zoo.hookimpl\ndef zoo_register(registry): registry.net(paint)\n"
    )
    text = """\
        plugins: [paint.py]
        nets: {paint: {use: paint, depth: teacher.depth}}
        streams: {painted: {from: source, image: source.paint.image}}
        losses: {again: {use: l1, pred: painted.teacher.depth, truth: painted.depth}}
    """
    step, batches = tiny.step_of(tiny.write(tmp_path, text))
    assert [streams for net, streams, _ in calls(step) if net == "teacher"] == [
        {"source", "target"},
        {"painted"},
    ]
    values = step.run(batches)
    assert torch.equal(values.streams["painted"].field("image"), values.outputs["source", "paint"]["image"])
    assert torch.equal(values.streams["painted"].field("depth"), values.streams["source"].field("depth"))


def test_joined_streams_get_their_own_outputs_back(tmp_path):
    step, batches = tiny.step_of(tiny.write(tmp_path), "precision=fp32")
    values = step.eval().run(batches)
    for stream, index in (("source", ...), ("target", ...), ("nearby", 0), ("nearby", 1)):
        alone = step.nets["encoder"](values.streams[stream].field("image")[index])["features"][-1]
        torch.testing.assert_close(
            values.outputs[stream, "encoder"]["features"][-1][index], alone, atol=1e-4, rtol=1e-3
        )


def test_each_crossadapt_term_reaches_the_right_parameters_and_together_all(tmp_path):
    step, batches = tiny.step_of(tiny.write(tmp_path))
    with torch.no_grad():  # timm starts each block's last scale at zero, which hides the block at first
        for parameter in step.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    terms = step.terms(step.run(batches))
    owners = {name: reached(step, term)[0] for name, term in terms.items()}
    assert owners["supervised"] == {"encoder", "teacher"}
    assert owners["adversarial.discriminator"] == {"adversarial"}
    assert owners["adversarial.fooling"] == {"encoder", "teacher"}
    assert owners["distillation"] == owners["imitation"] == {"encoder", "student"}
    assert owners["reconstruction.photometric"] == {"encoder", "teacher", "pose"}
    assert owners["reconstruction.smoothness"] == {"encoder", "teacher"}
    assert reached(step, step(batches)[0])[1] == dict(step.named_parameters()).keys()


def test_the_total_is_the_weighted_sum_of_the_losses_that_have_started(tmp_path):
    step, batches = tiny.step_of(tiny.write(tmp_path, "losses: {adversarial: {weight: 7, start: 0.5}}"))
    for progress, weight in ((0.49, 0), (0.5, 7)):
        step.progress.fill_(progress)
        total, terms = step(batches)
        weights = {name: spec.weight for name, spec in step.loss_specs.items()} | {"adversarial": weight}
        torch.testing.assert_close(total.detach(), sum(weights[name] * terms[name] for name in weights))


@pytest.mark.parametrize(
    "method", ["crossadapt", "consistency_vkitti_kitti", "consistency_vkitti_kitti_aligned"]
)
def test_the_step_compiles_as_one_graph(tmp_path, method):
    recipe = [tiny.write(tmp_path)] if method == "crossadapt" else [method, *tiny.CONSISTENCY]
    step, batches = tiny.step_of(*recipe)
    step.bf16, graphs, notices = True, [], []
    compiled = CompiledStep(
        step, notices.append, backend=lambda graph, _: graphs.append(graph) or graph.forward
    )
    for progress in (0.0, 0.5):
        step.progress.fill_(progress)
        torch.manual_seed(0)
        total = compiled(batches)[0]
        total.backward()
    assert (len(graphs), notices) == (1, [])
    # Dynamo can trace these, but each would stall a GPU and could not be replayed.
    assert not re.findall(r"\.item\(|nonzero|\.tolist\(|torch\.tensor\(|new_tensor", graphs[0].code)
    torch.manual_seed(0)
    torch.testing.assert_close(total, step(batches)[0])


@pytest.mark.parametrize("fault", ["branch", "counter"])
def test_a_step_that_cannot_stay_one_graph_gives_the_same_and_says_so(fault):
    class Odd(torch.nn.Module):
        progress, calls = torch.zeros(()), 0

        def forward(self, x):
            if fault == "branch":
                return x * 2 if x.sum() > 0 else x
            return x * 2 if self.calls >= 0 and str(self.calls) else x

    odd, notices = Odd(), []
    compiled = CompiledStep(odd, notices.append, backend="eager")
    for odd.calls in range(12):
        assert compiled(torch.ones(1)) == 2
    (notice,) = notices
    assert "still correct" in notice and "in pieces" in notice


def test_geometry_is_exact_under_bf16():
    frame, depth = torch.rand(1, 3, 8, 1242), torch.full((1, 1, 8, 1242), 9.0)
    intrinsics = torch.from_numpy(zoo.Camera.from_fov(80, 1242, 8).matrix)[None]
    with torch.autocast("cpu", torch.bfloat16):
        rebuilt, inside = reconstruct(frame, depth.bfloat16(), torch.eye(4)[None], intrinsics)
    assert inside.all()
    torch.testing.assert_close(rebuilt, frame, atol=1e-3, rtol=0)


def test_the_core_never_imports_plugins():
    for file in Path(zoo.__file__).with_name("core").rglob("*.py"):
        assert not re.search(r"(from|import) zoo\.plugins", file.read_text()), file
