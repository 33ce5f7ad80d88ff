"""When two runs have the same pretraining, and how a run takes one over.

The run gets the checkpoint that it would have written itself at the end of its first stage, and resumes from
it. So its recipe, steps, training time and weights are those of a run that shared nothing.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from zoo.core.checked import Checked
from zoo.core.recipe.resolved import resolve
from zoo.core.recipe.sections import STAGE_KEYS
from zoo.core.recipe.spec import SOURCE, Use
from zoo.core.scoring.predictor import MODEL_FILE
from zoo.core.tensor_file import read_state
from zoo.core.training.batchnorm import batchnorms
from zoo.core.training.folder import CHECKPOINT, FORMAT, RunFolder
from zoo.core.training.randomness import seed_everything
from zoo.core.training.weights import build_nets, initialise
from zoo.sweeping.job import BORROWED, Job


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def file_digests(files: Iterable[Path]) -> dict[str, str]:
    digests = {}
    for file in files:
        with file.open("rb") as stream:
            digests[str(file)] = hashlib.file_digest(stream, "sha256").hexdigest()[:12]
    return digests


def first_weights(checked: Checked) -> list[Path]:
    """The file behind `init`, which may be trained anew under the same name."""
    init = checked.recipe.init
    return [file for file in (init, init / MODEL_FILE) if file.is_file()] if init else []


def pretrained_nets(checked: Checked) -> list[str]:
    """The nets that the first stage runs, and the copies of them that no stage runs, which follow along."""
    running = checked.plans[checked.recipe.stages[0].name].nets
    ever_run = {name for plan in checked.plans.values() for name in plan.nets}
    copies = [
        n
        for n in checked.findings.net_setups
        if n not in ever_run and checked.recipe.nets[n].copy_of in running
    ]
    return [*running, *copies]


def pretraining_identity(checked: Checked) -> dict[str, Any]:
    """All that decides the weights after the first stage, but for the seed, and nothing that does not."""
    recipe, whole = checked.recipe, resolve(checked.recipe)
    stage, nets = recipe.stages[0], pretrained_nets(checked)
    plan = checked.plans[stage.name]
    resolved = dict(whole["stages"][stage.name] if "stages" in whole else _only_stage(whole))
    resolved["streams"] = {name: resolved["streams"][name] for name in plan.needs}
    groups = {
        n: group for n, group in resolved["optimizer"]["groups"].items() if n in nets or n in stage.losses
    }
    resolved["optimizer"] = resolved["optimizer"] | {"groups": groups}
    data = [name for stream in plan.loaded for name in recipe.data.names(plan.streams[stream])]
    data += [SOURCE, *recipe.data.targets] if stage.select else []
    entries = {SOURCE: whole["data"][SOURCE], **whole["data"]["targets"]}
    origins = {use.component.origin for use in _uses(checked, nets, data)}
    return {
        "stage": {stage.name: resolved},
        "nets": {n: whole["nets"][n] for net in nets for n in (net, recipe.nets[net].copy_of or net)},
        "data": [entries[name] for name in data],
        "camera_of": [entries[name] for name in _read(checked, "depth", "valid")[-1:]],
        "frames": {
            key: value for key, value in whole["data"].items() if key not in (SOURCE, "targets", "test")
        },
        "scale": [recipe.scale, recipe.focal_scaling, bool(_read(checked, "depth", "valid", "motion"))],
        "selects_by": recipe.predict if stage.select else None,
        "scored_before": whole if recipe.score_before == stage.name else None,
        "recalibrates": _recalibrated(checked, nets) if stage.batchnorm == "joint" else [],
        "max_steps": recipe.max_steps,
        "files": file_digests([*first_weights(checked), *(f for f in recipe.plugins if str(f) in origins)]),
        "demo": checked.demo,
    }


def take_over(job: Job, checked: Checked, run: RunFolder) -> None:
    """Write the shared stage's log and last checkpoint into a new run's folder."""
    file = job.pretraining and job.pretraining.stage_end()
    assert job.pretraining and file
    state = read_state(file, CHECKPOINT, FORMAT)
    weights, uncopied = {name: state["weights"][name] for name in job.pretrained_nets}, set[str]()
    if checked.findings.net_setups.keys() - weights.keys():
        seed_everything(checked.recipe.seed)  # the other nets start as they would in a run of its own
        nets = build_nets(checked, torch.device("cpu"))
        uncopied = initialise(checked, nets) - weights.keys()
        weights = {name: net.state_dict() for name, net in nets.items()} | weights
    del state["trainer"]  # the next stage starts its optimisers afresh
    state |= {"weights": weights, "uncopied": sorted(uncopied)}
    run.save_checkpoint(state["step"], state, f"{job.pretraining.stop_after}.{BORROWED}")
    shared = RunFolder(job.pretraining.folder)
    shutil.copyfile(shared.log, run.log)
    if checked.recipe.score_before == job.pretraining.stop_after:
        shutil.copyfile(shared.before, run.before)


def _only_stage(whole: dict[str, Any]) -> dict[str, Any]:
    return {key: whole[key] for key in STAGE_KEYS if key in whole}


def _read(checked: Checked, *fields: str) -> list[str]:
    """The data sets of which any stage reads one of these fields. They decide the model's camera and unit."""
    names = (
        name
        for plan in checked.plans.values()
        for stream in plan.loaded
        if plan.needs[stream].fields.intersection(fields)
        for name in checked.recipe.data.names(plan.streams[stream])
    )
    return list(dict.fromkeys(names))


def _recalibrated(checked: Checked, nets: list[str]) -> list[str]:
    """Statistics are recomputed only in nets that predict."""
    predicting = checked.prediction[0].nets if checked.prediction else []
    return [name for name in nets if name in predicting and batchnorms([checked.findings.nets[name]])]


def _uses(checked: Checked, nets: list[str], data: list[str]) -> list[Use]:
    recipe, stage = checked.recipe, checked.recipe.stages[0]
    specs: list[Any] = [stage.optimizer, *stage.optimizer.groups.values(), stage.schedule, stage.select]
    specs += stage.losses.values()
    specs += [*(recipe.nets[name] for name in nets), *(recipe.data.training[name] for name in data)]
    augmentations = [use for name in checked.plans[stage.name].needs for use in stage.streams[name].augment]
    return [*(spec.use for spec in specs if spec), *augmentations]
