"""Schedules and optimisers."""

import pytest
import torch
from torch import nn

import zoo
from tests import tiny
from zoo.plugins.optimizers.adam import adam
from zoo.plugins.schedules import decays


@pytest.mark.parametrize(
    ("schedule", "options", "expected"),
    [
        (decays.constant, {}, [1, 1, 1, 1]),
        (decays.step_decay, {"drop_at": [10, 15]}, [1, 1, 0.1, 0.01]),
        (decays.linear_decay, {"hold": 8}, [1, 1, 10 / 12, 5 / 12]),
        (decays.cosine, {}, [1, 0.853553, 0.5, 0.146447]),
        (decays.polynomial, {"power": 2}, [1, 0.5625, 0.25, 0.0625]),
    ],
)
def test_factors_at_each_quarter_of_20_epochs(schedule, options, expected):
    assert [schedule(zoo.Progress(k / 4, 20), **options) for k in range(4)] == pytest.approx(
        expected, rel=1e-5
    )


def test_epochs_warm_up_and_drops_in_a_run(tmp_path):
    text = "schedule: {use: step_decay, epochs: 2, drop_at: [1.5], warmup: 0.25}\n"
    text += "optimizer: {lr: 0.001}\nlog_every: 1"
    zoo.run(tiny.write(tmp_path, text), ["data.test=null"], out=tmp_path / "run")
    rates = [1000 * record["lr"] for record in tiny.log_of(tmp_path / "run")]
    assert rates == pytest.approx([0.5, 1, 1, 1, 1, 1, 0.1, 0.1])


def test_adam_without_resetting_equals_never_clearing_the_gradients():
    ours, theirs = nn.Parameter(torch.ones(5)), nn.Parameter(torch.ones(5))
    summing, plain = adam([ours], lr=0.1, reset_gradients=False), torch.optim.Adam([theirs], lr=0.1)
    for target in torch.randn(6, 5):
        for weights, optimizer in ((ours, summing), (theirs, plain)):
            (weights - target).square().sum().backward()
            optimizer.step()
        summing.zero_grad()
    torch.testing.assert_close(ours, theirs)


def test_the_authors_rate_needs_fp32():
    """After a hundred steps at 4e-8, nearly every fp32 weight has moved, but few of their bf16 roundings."""
    weights = nn.Parameter(start := 0.03 * torch.randn(10_000))
    start, optimizer = start.clone(), adam([weights], lr=4e-8)
    for _ in range(100):
        weights.grad = torch.ones_like(weights)
        optimizer.step()
    assert (weights != start).float().mean() > 0.99
    assert (weights.bfloat16() != start.bfloat16()).float().mean() < 0.25
    step, _ = tiny.step_of("consistency_vkitti_kitti", *tiny.CONSISTENCY, "precision=bf16")
    assert not step.bf16
