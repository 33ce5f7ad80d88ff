"""Ctrl-C and SIGTERM, held back until the run has been saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class StopRequest:
    signal: int = 0


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """A second Ctrl-C stops at once. A second SIGTERM does not: Slurm and torchrun each send one."""
    request = StopRequest()

    def note(number: int, frame: object) -> None:
        if request.signal and number == signal.SIGINT:
            raise KeyboardInterrupt
        request.signal = number

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
