"""Faults that users report against depth tools, where they cut across the other test files."""

import math

import pytest
import torch

import zoo
from tests.runs import Listener, plugin, train
from zoo.core.data.feed import Feed
from zoo.plugins.losses.pairwise_sum import pairwise_sum
from zoo.plugins.losses.scale_invariant import gradient_matching, scale_invariant
from zoo.plugins.losses.supervised import l1, l2


@pytest.mark.parametrize("loss", [l1, l2, pairwise_sum, scale_invariant, gradient_matching])
@pytest.mark.parametrize("hole", [0, math.nan, math.inf])
@pytest.mark.parametrize("known", [0, 1, 96])
@pytest.mark.parametrize("predicted", [5.0, 7.0])
def test_few_labels_or_a_perfect_prediction_give_finite_gradients(loss, hole, known, predicted):
    mask = (torch.arange(96) < known).view(8, 12).expand(2, 1, 8, 12)
    pred = torch.full((2, 1, 8, 12), predicted, requires_grad=True)
    value = loss(pred if loss is gradient_matching else [pred], torch.where(mask, 5.0, hole), mask)
    value.backward()
    assert value.isfinite() and pred.grad.isfinite().all() and not pred.grad[~mask].any()


def test_a_nan_is_dated_to_its_step_though_terms_are_read_only_at_log_lines(tmp_path):
    class Counter:
        @zoo.hookimpl
        def zoo_progress(self, task, done):
            steps.extend([done] if task.startswith("Stage") else [])

    code = "def bomb(x: Tensor, progress: Tensor): return x.mean() * 0 + (0.3 - progress).sqrt()"
    loss = "losses: {bomb: {use: bomb, x: source.teacher.depth, progress: run.progress}}"
    text, steps = plugin(tmp_path, code, "loss(bomb)") + loss, []
    with pytest.raises(zoo.ZooError, match='"bomb" became nan at step 4'):
        train(tmp_path, text, "schedule.steps=8", "log_every=6", listeners=[Counter()])
    assert steps[-1] == 6


def test_resuming_does_not_replay_earlier_batches(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "checkpoint_minutes: 1e-9\nbatchnorm: running", listeners=[Listener(stop_at=4)])
    steps, gather = [], Feed.gather
    monkeypatch.setattr(
        Feed, "gather", lambda feed, step, *rest: steps.append(step) or gather(feed, step, *rest)
    )
    zoo.resume(tmp_path / "run", device="cpu")
    assert steps == [0, 2, 3]  # every stage takes batch 0 as its example
