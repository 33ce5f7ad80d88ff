"""Handing jobs to places, each once its pretraining is there, and going on past those that fail."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from zoo.core.discovery import Plugins
from zoo.sweeping.folder import FAILURE, failure, record_failure
from zoo.sweeping.job import Job
from zoo.sweeping.places import Place

SECONDS_BETWEEN_LOOKS = 0.1


def remaining(runs: Sequence[Job]) -> list[Job]:
    """The unfinished runs, each after the pretraining that it still needs."""
    jobs = {}
    for run in runs:
        if run.state() != "finished":
            if run.pretraining and run.pretraining.state() != "finished" and not run.own_checkpoints():
                jobs[run.pretraining.folder] = run.pretraining
            jobs[run.folder] = run
    return list(jobs.values())


class Scheduler:
    def __init__(self, jobs: Sequence[Job], places: Sequence[Place], plugins: Plugins) -> None:
        self.waiting, self.places, self.plugins = list(jobs), places, plugins
        self.running: dict[Place, tuple[Job, float]] = {}
        self.total = len(jobs)

    def run(self) -> None:
        with _terminating_interrupts():
            try:
                while self.waiting or self.running:
                    self._start()
                    time.sleep(SECONDS_BETWEEN_LOOKS)
                    self._collect()
            except KeyboardInterrupt:
                self._stop()
                raise
            finally:
                for place in self.places:
                    place.close()

    def _start(self) -> None:
        for place in self.places:
            if place not in self.running and (job := self._next()):
                self.waiting.remove(job)
                (job.folder / FAILURE).unlink(missing_ok=True)
                self.plugins.notice(f"{job.label}: {'resumed' if job.own_checkpoints() else 'started'}")
                place.start(job)
                self.running[place] = job, time.monotonic()

    def _next(self) -> Job | None:
        unfinished = {job.folder for job in (*self.waiting, *(job for job, _ in self.running.values()))}
        ready = (j for j in self.waiting if not (j.pretraining and j.pretraining.folder in unfinished))
        return next(ready, None)

    def _collect(self) -> None:
        for place in [place for place in self.running if not place.busy()]:
            job, started = self.running.pop(place)
            if job.state() == "finished":
                self.plugins.notice(
                    f"{job.label}: finished in {timedelta(seconds=round(time.monotonic() - started))}"
                )
            else:
                self._fail(job, failure(job.folder) or place.ending())
                place.close()  # after an error on a GPU, the process may be unfit for another run
        self.plugins.progress("Sweep", self.total - len(self.waiting) - len(self.running), self.total)

    def _fail(self, job: Job, message: str) -> None:
        record_failure(job.folder, message)
        self.plugins.notice(f"{job.label}: failed: {message}")
        for run in list(self.waiting):
            if run.pretraining and run.pretraining.folder == job.folder and not run.own_checkpoints():
                self.waiting.remove(run)
                record_failure(run.folder, f"its pretraining failed: {message}")

    def _stop(self) -> None:
        self.plugins.notice("Stopping once the runs have saved their work. Ctrl-C again stops at once.")
        for place in self.running:
            place.stop()
        while any(place.busy() for place in self.running):
            time.sleep(SECONDS_BETWEEN_LOOKS)


@contextmanager
def _terminating_interrupts() -> Iterator[None]:
    """SIGTERM stops a sweep as Ctrl-C does, or its workers would be left running."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
