"""One run, from a checked recipe to a finished run folder."""

import copy
import time
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any

from torch import nn

from zoo.core.camera import Camera
from zoo.core.checked import Checked
from zoo.core.data.feed import Feed
from zoo.core.errors import Interrupted, ZooError
from zoo.core.hardware import convolutions, keep_freed_memory
from zoo.core.recipe.resolved import resolve
from zoo.core.recipe.spec import Stage
from zoo.core.scoring.learned_motion import learned_motion
from zoo.core.scoring.predictor import Predictor, load_predictor, load_weights
from zoo.core.training.data import RunData
from zoo.core.training.folder import RunFolder
from zoo.core.training.meter import Diverged
from zoo.core.training.online import Online
from zoo.core.training.randomness import random_state, restore_random_state, seed_everything
from zoo.core.training.results import evaluate_tests, summarise
from zoo.core.training.stage import StageTrainer, count_steps
from zoo.core.training.stopping import deferred_signals
from zoo.core.training.team import Team
from zoo.core.training.updater import Updater, build_step
from zoo.core.training.weights import build_nets, earlier_scale, initialise, take_copies
from zoo.core.yaml_file import dump_yaml


def start_run(checked: Checked, folder: RunFolder, team: Team) -> dict[str, Any]:
    """Everything that can fail on bad input happens before the folder is made."""
    run, recipe = Run(checked, team, team.size), checked.recipe
    run.data.refuse_seen_tests()
    with folder.locked() if team.is_first else nullcontext():
        if team.is_first:
            about = {"recipe": recipe.name, "seed": recipe.seed, "demo": checked.demo, "processes": team.size}
            folder.create(dump_yaml(resolve(recipe)), about, team.device)
        return run.execute(folder)


def resume_run(checked: Checked, folder: RunFolder, team: Team) -> dict[str, Any]:
    processes = folder.read("run.json").get("processes", 1)
    if processes % team.size:
        raise ZooError(
            f"{folder.path} was started with {processes} process(es). It resumes with as many, or with a "
            f"number that divides them, not with {team.size}."
        )
    with folder.locked() if team.is_first else nullcontext():
        checkpoint = folder.last_checkpoint(checked.plugins.notice) if team.is_first else None
        run = Run(checked, team, processes, team.gather(checkpoint)[0])
        if team.is_first:
            folder.rewind_log(checkpoint["step"] if checkpoint else 0)
        return run.execute(folder)


class Run:
    """Each step takes the batches of `processes` processes, which a smaller team shares among itself."""

    def __init__(
        self, checked: Checked, team: Team, processes: int, checkpoint: dict[str, Any] | None = None
    ) -> None:
        self.checked, self.recipe, self.plugins = checked, checked.recipe, checked.plugins
        self.team, self.device, self.processes, self.checkpoint = team, team.device, processes, checkpoint
        self.data = RunData(checked)
        last = self.recipe.stages[-1]
        self.online = Online(checked, last, self.data, self.device) if last.online else None
        for note in checked.findings.notes:
            self.plugins.notice(note)
        seed_everything(self.recipe.seed)
        self.nets = nn.ModuleDict(build_nets(checked, self.device))
        self.uncopied = self._restore(checkpoint) if checkpoint else initialise(checked, dict(self.nets))
        self.data.open()
        self.predictor = self._predictor().eval()
        if self.predictor.camera and self.recipe.focal_scaling:
            for store in (*self.data.trained_on, *(self.online.stores.values() if self.online else ())):
                store.see_through(self.predictor.camera)
        self.motion = learned_motion(self.recipe, dict(self.nets), self.device)
        if team.is_first:
            self._rehearse()

    def execute(self, folder: RunFolder) -> dict[str, Any]:
        """Train, save and score. Returns the content of metrics.json, or nothing in a helping process."""
        self.folder = folder
        self.started = time.monotonic() - (self.checkpoint["seconds"] if self.checkpoint else 0)
        if self.device.type == "cpu":
            keep_freed_memory()
        first = self.checkpoint["stage"] + self.checkpoint["finished"] if self.checkpoint else 0
        steps = 0
        for index, stage in enumerate(self.recipe.stages):
            if index >= first:
                with convolutions(tf32=stage.precision != "fp32", tuned=True):
                    self._train(index, steps)
            steps += count_steps(self.checked, stage, self.data.supplies[stage.name], self._shards(stage))
        if not self.team.is_first:
            return {}
        seconds = time.monotonic() - self.started
        self.nets.eval()
        self.predictor.save(folder.model)
        return self._score(steps, seconds)

    def updater(self, index: int) -> tuple[Updater, Feed]:
        """What takes the steps of a stage, and what gives it their batches."""
        stage, nets, seed = self.recipe.stages[index], dict(self.nets), self.recipe.seed
        seed_everything(seed + (index + 1) * 1_000_003)
        step, shards = build_step(self.checked, stage, nets, self.device), self._shards(stage)
        own = range(self.team.rank, shards, self.team.size)
        feed = Feed(self.data.supplies[stage.name], (seed, index), self.device, shards, own)
        take_copies(self.checked, nets, step.plan.nets, self.uncopied)
        updater = Updater(self.checked, stage, step, nets, next(feed.batches(range(1))))
        if not self.team.is_first:  # each process draws augmentations of its own
            seed_everything(seed + (index + 1) * 1_000_003 + self.team.rank * 7_919_007)
        return updater, feed

    def _shards(self, stage: Stage) -> int:
        return self.processes * stage.accumulate

    def _restore(self, checkpoint: dict[str, Any]) -> set[str]:
        for name, net in self.nets.items():
            load_weights(net, checkpoint["weights"][name], f"{name} in the checkpoint")
        return set(checkpoint["uncopied"])

    def _predictor(self) -> Predictor:
        recipe, setups = self.recipe, self.checked.findings.net_setups
        if self.checkpoint:
            camera = self.checkpoint["camera"] and Camera(**self.checkpoint["camera"])
            metric = self.checkpoint.get("unit", "metres") == "metres"
        else:
            camera, metric = (self.data.camera(), True) if self.data.labelled else earlier_scale(recipe)
            metric = self.data.gives_metres(metric) if recipe.scale == "auto" else recipe.scale == "metric"
        nets, scaling = dict(self.nets), recipe.focal_scaling
        return Predictor(
            recipe.predict, recipe.nets, nets, setups, camera, scaling, self.device, metric=metric
        )

    def _rehearse(self) -> None:
        """A mistyped score must not surface hours from now."""
        self.nets.eval()
        for selection in filter(None, self.data.selections.values()):
            selection.score(self.predictor, pictures=4)
        for test in self.data.tests.values():
            test.rehearse(self.predictor, self.motion)

    def _train(self, index: int, before: int) -> None:
        stage = self.recipe.stages[index]
        resumed = self.checkpoint if self.checkpoint and self.checkpoint["stage"] == index else None
        take_copies(self.checked, dict(self.nets), self.checked.plans[stage.name].nets, self.uncopied)
        if stage.name == self.recipe.score_before and not resumed and self.team.is_first:
            self._keep_earlier_model(from_init=index == 0)
        if stage.online:
            return
        updater, feed = self.updater(index)
        selection = self.data.selections[stage.name]
        trainer = StageTrainer(updater, self.nets, feed, self.predictor, selection, self.team)
        if resumed:
            trainer.load_state_dict(resumed.pop("trainer"))
            states = [resumed["random"], *resumed.get("random_of_others", [])]
            restore_random_state(states[self.team.rank % len(states)], self.device)
        save = partial(self._save, index, before, trainer)
        with deferred_signals() as stop:
            trainer.train(before, self._log, save, stop)
            save()
            (signal,) = self.team.greatest(stop.signal)
        if trainer.done == trainer.steps and self.team.is_first:
            self.plugins.hook.zoo_stage_end(run=self.folder, stage=stage.name)
        if signal:
            path = self.folder.path
            self.plugins.notice(f"Saved step {before + trainer.done}. Go on with: zoo run --resume {path}")
            raise Interrupted

    def _keep_earlier_model(self, from_init: bool) -> None:
        earlier = copy.copy(self.predictor)
        if from_init and self.recipe.init:
            earlier.camera, earlier.metric = earlier_scale(self.recipe)
        earlier.save(self.folder.before)

    def _score(self, steps: int, seconds: float) -> dict[str, Any]:
        folder, registry = self.folder, self.plugins.registry
        earlier = load_predictor(folder.before, registry, self.device) if self.recipe.score_before else None
        evaluations = evaluate_tests(self.data, self.predictor, self.nets, self.motion, self.online, earlier)
        about, seen = (
            folder.read("run.json"),
            [*self.data.seen_tests, *(self.online.stores if self.online else ())],
        )
        metrics = {
            **{key: about[key] for key in ("recipe", "seed", "demo")},
            "steps": steps,
            "training_seconds": round(seconds, 1),
            **summarise(self.data, self.predictor, evaluations, seen, steps),
        }
        folder.write("metrics.json", metrics)
        self.plugins.hook.zoo_run_end(run=folder, evaluations=evaluations)
        return metrics

    def _log(self, record: dict[str, Any]) -> None:
        self.folder.append_log(record)
        self.plugins.hook.zoo_log(run=self.folder, record=record)

    def _save(self, index: int, before: int, trainer: StageTrainer) -> None:
        step = before + trainer.done
        if broken := [name for name, p in trainer.step.named_parameters() if not p.isfinite().all()]:
            raise Diverged(f"{broken[0]} is not finite after step {step}. Earlier checkpoints are kept.")
        own, *others = self.team.gather(random_state(self.device))
        if not self.team.is_first:
            return
        finished = trainer.done == trainer.steps
        state = {
            "step": step,
            "stage": index,
            "finished": finished,
            "seconds": time.monotonic() - self.started,
            "camera": self.predictor.camera and asdict(self.predictor.camera),
            "unit": "metres" if self.predictor.metric else "relative",
            "weights": {name: net.state_dict() for name, net in self.nets.items()},
            "uncopied": sorted(self.uncopied),
            "trainer": trainer.state_dict(),
            "random": own,
            "random_of_others": others,
        }
        self.folder.save_checkpoint(step, state, trainer.stage.name if finished else None)
