"""Rendering in worker processes."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from tests.test_feed import store_of
from zoo.core.data import reader

ENDLESS = """\
import signal, torch
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it ignored
from tests.test_feed import store_of
import zoo
class Listener:
    @zoo.hookimpl
    def zoo_progress(self, done):
        if done == 20:
            print("rendering", flush=True)
torch.set_num_threads(3)
store_of({"use": "scenes", "clips": 20_000}, size=(128, 416), listener=Listener())
"""


def test_processes_render_the_same_cache_as_threads(tmp_path, monkeypatch):
    entry = {"use": "scenes", "clips": 6, "frames": 2}
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "threads"))
    threads = store_of(entry, {"depth"})
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "processes"))
    monkeypatch.setattr(reader, "FEWEST_FRAMES", 1)
    monkeypatch.setattr(reader, "_each", None)  # workers import their own, so only they can render
    monkeypatch.setattr(torch, "get_num_threads", lambda: reader.FEWEST_WORKERS)
    processes = store_of(entry, {"depth"})
    assert np.array_equal(processes.pictures.array, threads.pictures.array)
    assert np.array_equal(processes.labels.array, threads.labels.array)


class Fatal:
    """Ends any worker that reads it."""

    computed = True

    def __reduce__(self):
        return os._exit, (1,)

    def depth(self, frame):
        return frame


def test_what_a_worker_cannot_read_is_read_by_its_parent():
    with reader.Reader(reader.FEWEST_WORKERS, reader.FEWEST_FRAMES) as own:
        assert [list(own.read(Fatal(), [3, 4], labels=True)) for _ in range(2)] == [[3, 4], [3, 4]]


def alive_in(group):
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout
    return sum(own == str(group) and state[0] != "Z" for own, state in map(str.split, listed.splitlines()))


@pytest.mark.slow
@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_no_worker_outlives_its_run(send, number):
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, process_group=0) as run:
        try:
            assert run.stdout.readline() == b"rendering\n"
            assert alive_in(run.pid) > reader.FEWEST_WORKERS
            send(run.pid, number)
            deadline = time.monotonic() + 90
            while alive_in(run.pid) and time.monotonic() < deadline:
                time.sleep(0.2)
            assert not alive_in(run.pid)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
