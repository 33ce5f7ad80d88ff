"""One run, from a checked recipe to a finished run folder."""

import time
from functools import partial
from typing import Any

import torch
from torch import Tensor

from zoo.core.checked import Checked
from zoo.core.data.feed import Feed
from zoo.core.hardware import keep_freed_memory
from zoo.core.recipe.resolved import resolve
from zoo.core.scoring.learned_motion import learned_motion
from zoo.core.scoring.predictor import Predictor, load_weights
from zoo.core.training.data import RunData
from zoo.core.training.folder import RunFolder
from zoo.core.training.meter import Diverged
from zoo.core.training.stage import StageTrainer, build_step, count_steps
from zoo.core.training.weights import build_nets, initialise
from zoo.core.yaml_file import dump_yaml


class Run:
    """Everything that can fail on bad input happens before the folder is made."""

    def __init__(
        self, checked: Checked, folder: RunFolder, device: torch.device, *, resume: bool = False
    ) -> None:
        self.checked, self.recipe, self.plugins = checked, checked.recipe, checked.plugins
        self.folder, self.device = folder, device
        self.data = RunData(checked)
        setups = checked.findings.net_setups
        for note in checked.notes:
            self.plugins.notice(note)
        torch.manual_seed(self.recipe.seed)
        self.nets = build_nets(checked, device)
        self.checkpoint = folder.last_checkpoint() if resume else None
        if self.checkpoint:
            for name, net in self.nets.items():
                load_weights(net, self.checkpoint["nets"][name], f"{name} in {folder.path}")
        self.uncopied = (
            set(self.checkpoint["uncopied"]) if self.checkpoint else initialise(checked, self.nets)
        )
        self.data.open()
        self.predictor = Predictor(
            self.recipe.predict,
            self.recipe.nets,
            self.nets,
            setups,
            self.data.camera(),
            self.recipe.focal_scaling,
        )
        for selection in filter(None, self.data.selections.values()):
            selection.score(
                self.predictor.eval(), pictures=4
            )  # a mistyped score must not surface hours later
        if resume:
            folder.rewind_log(self.checkpoint["step"] if self.checkpoint else 0)
        else:
            about = {"recipe": self.recipe.name, "seed": self.recipe.seed, "demo": checked.demo}
            folder.create(dump_yaml(resolve(self.recipe)), about, device)

    def execute(self) -> dict[str, Any]:
        """Train, save and score. Returns the content of metrics.json."""
        self.started = time.monotonic() - (self.checkpoint["seconds"] if self.checkpoint else 0)
        steps = 0
        if self.device.type == "cpu":
            keep_freed_memory()
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True):
            for index, stage in enumerate(self.recipe.stages):
                if not self.checkpoint or index >= self.checkpoint["stage"] + self.checkpoint["finished"]:
                    self._train(index, steps)
                steps += count_steps(self.checked, stage, self.data.supplies[stage.name])
        seconds = time.monotonic() - self.started
        for net in self.nets.values():
            net.eval()
        self.predictor.save(self.folder.model)
        motion = learned_motion(self.recipe, self.nets, self.device)
        evaluations = {
            name: test.evaluate(self.predictor, self.data.references(test), motion)
            for name, test in self.data.tests.items()
        }
        about = self.folder.read("run.json")
        metrics = {
            **{key: about[key] for key in ("recipe", "seed", "demo")},
            "oracle": self.recipe.oracle,
            "steps": steps,
            "training_seconds": round(seconds, 1),
            "trained_on": {
                n: d.describe() for n, d in self.data.located.items() if n in self.recipe.data.training
            },
            "test": {name: evaluation.results for name, evaluation in evaluations.items()},
        }
        self.folder.write("metrics.json", metrics)
        self.plugins.hook.zoo_run_end(run=self.folder, evaluations=evaluations)
        return metrics

    def _train(self, index: int, before: int) -> None:
        stage, seed = self.recipe.stages[index], (self.recipe.seed, index)
        torch.manual_seed(self.recipe.seed + (index + 1) * 1_000_003)
        step = build_step(self.checked, stage, self.nets, self.device)
        for name in self.uncopied & set(step.nets):
            original = self.recipe.nets[name].copy_of or ""
            load_weights(self.nets[name], self.nets[original].state_dict(), f"{original}, copied to {name},")
            self.uncopied.remove(name)
        feed = Feed(self.data.supplies[stage.name], seed, self.device)
        trainer = StageTrainer(
            self.checked, stage, step, feed, self.predictor, self.data.selections[stage.name]
        )
        if self.checkpoint and self.checkpoint["stage"] == index:
            trainer.load_state_dict(self.checkpoint.pop("trainer"))
            torch.set_rng_state(self.checkpoint["random"]["cpu"])
            if self.device.type == "cuda" and "cuda" in self.checkpoint["random"]:
                torch.cuda.set_rng_state(self.checkpoint["random"]["cuda"])
        save = partial(self._save, index, before, trainer)
        trainer.train(before, self._log, save)
        save()
        self.plugins.hook.zoo_stage_end(run=self.folder, stage=stage.name)

    def _log(self, record: dict[str, Any]) -> None:
        self.folder.append_log(record)
        self.plugins.hook.zoo_log(run=self.folder, record=record)

    def _save(self, index: int, before: int, trainer: StageTrainer) -> None:
        step = before + trainer.done
        if broken := [name for name, p in trainer.step.named_parameters() if not p.isfinite().all()]:
            raise Diverged(f"{broken[0]} is not finite after step {step}. Earlier checkpoints are kept.")
        random: dict[str, Tensor] = {"cpu": torch.get_rng_state()}
        random |= {"cuda": torch.cuda.get_rng_state()} if self.device.type == "cuda" else {}
        finished = trainer.done == trainer.steps
        state = {
            "step": step,
            "stage": index,
            "finished": finished,
            "seconds": time.monotonic() - self.started,
            "nets": {name: net.state_dict() for name, net in self.nets.items()},
            "uncopied": sorted(self.uncopied),
            "trainer": trainer.state_dict(),
            "random": random,
        }
        self.folder.save_checkpoint(step, state)
