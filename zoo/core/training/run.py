"""One run, from a checked recipe to a finished run folder."""

import time
from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from torch import nn

from zoo.core.camera import Camera
from zoo.core.checked import Checked
from zoo.core.data.feed import Feed
from zoo.core.hardware import convolutions, keep_freed_memory
from zoo.core.recipe.resolved import resolve
from zoo.core.scoring.learned_motion import learned_motion
from zoo.core.scoring.predictor import Predictor, load_weights
from zoo.core.training.data import RunData
from zoo.core.training.folder import RunFolder
from zoo.core.training.meter import Diverged
from zoo.core.training.randomness import random_state, restore_random_state, seed_everything
from zoo.core.training.stage import StageTrainer, build_step, count_steps
from zoo.core.training.weights import build_nets, earlier_camera, initialise, take_copies
from zoo.core.yaml_file import dump_yaml


class Run:
    """Everything that can fail on bad input happens before the folder is made."""

    def __init__(
        self, checked: Checked, folder: RunFolder, device: torch.device, *, resume: bool = False
    ) -> None:
        self.checked, self.recipe, self.plugins = checked, checked.recipe, checked.plugins
        self.folder, self.device = folder, device
        self.data = RunData(checked)
        for note in checked.findings.notes:
            self.plugins.notice(note)
        seed_everything(self.recipe.seed)
        self.nets = nn.ModuleDict(build_nets(checked, device))
        self.checkpoint = folder.last_checkpoint() if resume else None
        self.uncopied = (
            self._restore(self.checkpoint) if self.checkpoint else initialise(checked, dict(self.nets))
        )
        self.data.open()
        self.predictor = self._predictor().eval()
        self.motion = learned_motion(self.recipe, dict(self.nets), device)
        self._rehearse()
        if resume:
            folder.rewind_log(self.checkpoint["step"] if self.checkpoint else 0)
        else:
            about = {"recipe": self.recipe.name, "seed": self.recipe.seed, "demo": checked.demo}
            folder.create(dump_yaml(resolve(self.recipe)), about, device)

    def execute(self) -> dict[str, Any]:
        """Train, save and score. Returns the content of metrics.json."""
        self.started = time.monotonic() - (self.checkpoint["seconds"] if self.checkpoint else 0)
        if self.device.type == "cpu":
            keep_freed_memory()
        first = self.checkpoint["stage"] + self.checkpoint["finished"] if self.checkpoint else 0
        steps = 0
        for index, stage in enumerate(self.recipe.stages):
            if index >= first:
                with convolutions(tf32=stage.precision != "fp32", tuned=True):
                    self._train(index, steps)
            steps += count_steps(self.checked, stage, self.data.supplies[stage.name])
        seconds = time.monotonic() - self.started
        self.nets.eval()
        self.predictor.save(self.folder.model)
        return self._score(steps, seconds)

    def _restore(self, checkpoint: dict[str, Any]) -> set[str]:
        for name, net in self.nets.items():
            load_weights(net, checkpoint["weights"][name], f"{name} in {self.folder.path}")
        return set(checkpoint["uncopied"])

    def _predictor(self) -> Predictor:
        recipe, setups = self.recipe, self.checked.findings.net_setups
        if self.checkpoint:
            camera = self.checkpoint["camera"] and Camera(**self.checkpoint["camera"])
        else:
            camera = self.data.camera() if self.data.labelled else earlier_camera(recipe)
        return Predictor(
            recipe.predict, recipe.nets, dict(self.nets), setups, camera, recipe.focal_scaling, self.device
        )

    def _rehearse(self) -> None:
        """A mistyped score must not surface hours from now."""
        self.nets.eval()
        for selection in filter(None, self.data.selections.values()):
            selection.score(self.predictor, pictures=4)
        for test in self.data.tests.values():
            test.rehearse(self.predictor, self.motion)

    def _train(self, index: int, before: int) -> None:
        stage, nets = self.recipe.stages[index], dict(self.nets)
        seed_everything(self.recipe.seed + (index + 1) * 1_000_003)
        step = build_step(self.checked, stage, nets, self.device)
        take_copies(self.checked, nets, step.plan.nets, self.uncopied)
        feed = Feed(self.data.supplies[stage.name], (self.recipe.seed, index), self.device)
        selection = self.data.selections[stage.name]
        trainer = StageTrainer(self.checked, stage, step, self.nets, feed, self.predictor, selection)
        if self.checkpoint and self.checkpoint["stage"] == index:
            trainer.load_state_dict(self.checkpoint.pop("trainer"))
            restore_random_state(self.checkpoint["random"], self.device)
        save = partial(self._save, index, before, trainer)
        trainer.train(before, self._log, save)
        save()
        self.plugins.hook.zoo_stage_end(run=self.folder, stage=stage.name)

    def _score(self, steps: int, seconds: float) -> dict[str, Any]:
        evaluations = {
            name: test.evaluate(self.predictor, self.data.references(test), self.motion)
            for name, test in self.data.tests.items()
        }
        about, training = self.folder.read("run.json"), self.recipe.data.training
        metrics = {
            **{key: about[key] for key in ("recipe", "seed", "demo")},
            "oracle": self.recipe.oracle,
            "steps": steps,
            "training_seconds": round(seconds, 1),
            "trained_on": {
                name: data.describe() for name, data in self.data.located.items() if name in training
            },
            "test": {name: evaluation.results for name, evaluation in evaluations.items()},
        }
        self.folder.write("metrics.json", metrics)
        self.plugins.hook.zoo_run_end(run=self.folder, evaluations=evaluations)
        return metrics

    def _log(self, record: dict[str, Any]) -> None:
        self.folder.append_log(record)
        self.plugins.hook.zoo_log(run=self.folder, record=record)

    def _save(self, index: int, before: int, trainer: StageTrainer) -> None:
        step = before + trainer.done
        if broken := [name for name, p in trainer.step.named_parameters() if not p.isfinite().all()]:
            raise Diverged(f"{broken[0]} is not finite after step {step}. Earlier checkpoints are kept.")
        finished = trainer.done == trainer.steps
        state = {
            "step": step,
            "stage": index,
            "finished": finished,
            "seconds": time.monotonic() - self.started,
            "camera": self.predictor.camera and asdict(self.predictor.camera),
            "weights": {name: net.state_dict() for name, net in self.nets.items()},
            "uncopied": sorted(self.uncopied),
            "trainer": trainer.state_dict(),
            "random": random_state(self.device),
        }
        self.folder.save_checkpoint(step, state, trainer.stage.name if finished else None)
