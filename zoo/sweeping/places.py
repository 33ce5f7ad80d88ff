"""Where jobs run. A place does one job at a time, in another process, so that a crash ends only that job."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import torch

from zoo.core.errors import ZooError
from zoo.core.hardware import choose_device
from zoo.sweeping.job import Job

SLURM_JOBS = 32
SLURM_DEFAULTS = {"cluster": "slurm", "cpus_per_task": 8, "timeout_min": 24 * 60}


class Place(Protocol):
    def start(self, job: Job) -> None: ...

    def busy(self) -> bool: ...

    def ending(self) -> str:
        """What is known of a job that ended without a word."""

    def stop(self) -> None:
        """Ask the job to save its work and end."""

    def close(self) -> None:
        """End whatever still runs. The place can be used again."""


class Process:
    """A worker on this machine. It is kept from one job to the next."""

    def __init__(self, device: str, threads: int) -> None:
        self.device, self.threads = device, threads
        self.process: subprocess.Popen[bytes] | None = None
        self.answer: Future[None]

    def start(self, job: Job) -> None:
        job.log.parent.mkdir(exist_ok=True)
        if self.process is None or self.process.poll() is not None:
            self.close()
            with job.log.open("ab") as log:
                self.process = subprocess.Popen(
                    [sys.executable, "-uP", "-m", "zoo.sweeping.worker", self.device],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self.threads)),
                    start_new_session=True,  # Ctrl-C reaches the sweep alone, which passes it on once
                )
        waiter = ThreadPoolExecutor(1)
        self.answer, self.log = waiter.submit(self._ask, self.process, job), job.log
        waiter.shutdown(wait=False)

    @staticmethod
    def _ask(process: "subprocess.Popen[bytes]", job: Job) -> None:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            pickle.dump(job, process.stdin)
            process.stdin.flush()
        if not process.stdout.readline():
            process.wait()

    def busy(self) -> bool:
        return not self.answer.done()

    def ending(self) -> str:
        status = (self.process and self.process.poll()) or 0
        how = (
            f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        )
        memory = ", as when memory runs out" if status == -9 else ""
        return f"the process {how}{memory}. Its output is in {self.log}"

    def stop(self) -> None:
        if self.process:
            self.process.terminate()

    def close(self) -> None:
        if self.process:
            with suppress(BrokenPipeError), self.process:
                self.process.kill()
            self.process = None


class SlurmJob:
    """Each job is submitted apart, once the pretraining that it needs is there."""

    def __init__(self, executor: Any, device: str) -> None:
        self.executor, self.device = executor, device
        self.submitted: Any = None

    def start(self, job: Job) -> None:
        from submitit.core.utils import FailedJobError

        try:
            self.submitted = self.executor.submit(_Requeued(), job, self.device)
        except FailedJobError as error:
            raise ZooError(f"Slurm refused {job.label}: {error}") from error

    def busy(self) -> bool:
        return not self.submitted.done()

    def ending(self) -> str:
        job = self.submitted
        return f"job {job.job_id} ended early in the state {job.state}. Its output is in {job.paths.stderr}"

    def stop(self) -> None:
        self.submitted.cancel(check=False)

    def close(self) -> None:
        if self.submitted and self.busy():
            self.stop()


class _Requeued:
    """submitit calls `checkpoint` at a time limit or preemption. The job then resumes from its folder."""

    def __call__(self, job: Job, device: str) -> None:
        from zoo.sweeping.worker import execute

        execute(job, device)

    def checkpoint(self, job: Job, device: str) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, job, device)


def local_devices(device: str) -> list[str]:
    if device in ("auto", "cuda") and (count := torch.cuda.device_count()):
        return [f"cuda:{index}" for index in range(count)]
    return [str(choose_device(name.strip())) for name in device.split(",")]


def local_places(devices: list[str], jobs: int | None, work: int) -> list[Place]:
    count = max(1, min(jobs or len(devices), work))
    threads = max(1, torch.get_num_threads() // count)
    return [Process(devices[index % len(devices)], threads) for index in range(count)]


def slurm_places(device: str, jobs: int | None, options: Mapping[str, Any], logs: Path) -> list[Place]:
    """`options` are submitit's, with its `cluster` among them."""
    try:
        import submitit
    except ImportError as error:
        raise ZooError("--slurm needs submitit: pip install 'depth-zoo[slurm]'") from error
    options = {**SLURM_DEFAULTS, "gpus_per_node": int(device != "cpu"), **options}
    try:
        executor = submitit.AutoExecutor(logs, cluster=options.pop("cluster"))
        executor.update_parameters(**options)
    except (RuntimeError, ValueError, NameError, AssertionError) as error:
        raise ZooError(f"cannot submit to Slurm: {error}") from error
    return [SlurmJob(executor, device) for _ in range(jobs or SLURM_JOBS)]
