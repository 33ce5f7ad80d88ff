"""Doing jobs. As a program it takes one after another, so that torch is imported only once."""

import gc
import os
import pickle
import shutil
import sys
import traceback
from contextlib import suppress

import torch

import zoo
from zoo.core.checked import check_recipe
from zoo.core.errors import ZooError, describe
from zoo.core.hardware import choose_device
from zoo.core.training.data import RunData
from zoo.core.training.folder import RunFolder
from zoo.core.yaml_file import dump_yaml
from zoo.sweeping.folder import record_failure
from zoo.sweeping.job import BORROWED, Job
from zoo.sweeping.sharing import take_over


class _Pretrained(Exception):
    """The shared stage has ended. Nothing after it is trained or scored."""


class _Listener:
    def __init__(self, job: Job) -> None:
        self.job = job

    @zoo.hookimpl
    def zoo_notice(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    @zoo.hookimpl(trylast=True)
    def zoo_stage_end(self, stage: str) -> None:
        if stage == self.job.stop_after:
            raise _Pretrained


def execute(job: Job, device: str) -> None:
    """The outcome is left in the job's folder, where the sweep reads it."""
    try:
        if job.state() != "finished":
            if not job.own_checkpoints():
                _create(job, device)
            with suppress(_Pretrained):
                zoo.resume(job.folder, device=device, listeners=[_Listener(job)])
        if job.own_checkpoints():  # the shared folder keeps the end of the pretraining for all its runs
            for file in (job.folder / "checkpoints").glob(f"*.{BORROWED}.safetensors"):
                file.unlink()
    except Exception as error:
        if not isinstance(error, ZooError):
            traceback.print_exc()
        record_failure(job.folder, describe(error))


def _create(job: Job, device: str) -> None:
    """The folder appears whole, so that a run is never resumed without its pretraining."""
    partial = RunFolder(job.folder.with_name(f".{job.folder.name}.part"))
    shutil.rmtree(partial.path, ignore_errors=True)
    with partial.locked():
        partial.create(dump_yaml(job.recipe), job.about, choose_device(device))
        checked = check_recipe(partial.recipe)
        if not job.stop_after:  # a shared pretraining is never scored
            data = RunData(checked)
            data.open()
            data.refuse_seen_tests()
        if job.pretraining:
            take_over(job, checked, partial)
    with RunFolder(job.folder).locked():  # it holds at most an attempt that reached no checkpoint
        shutil.rmtree(job.folder)
    partial.path.rename(job.folder)


def main(device: str) -> None:
    """Jobs arrive on standard input, and a line on standard output answers each."""
    with os.fdopen(os.dup(0), "rb") as jobs, os.fdopen(os.dup(1), "wb", buffering=0) as answers:
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        while jobs.peek():
            job = pickle.load(jobs)
            with job.log.open("ab") as log:
                for descriptor in (1, 2):
                    os.dup2(log.fileno(), descriptor)
            execute(job, device)
            answers.write(b"\n")
            if "torch._dynamo" in sys.modules:
                torch.compiler.reset()  # old graphs would hold memory and use up the recompile limit
            gc.collect()
            torch.cuda.empty_cache()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        main(sys.argv[1])
