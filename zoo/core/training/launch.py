"""Starting one process for each device of this machine, through torchrun."""

import logging
import os
import signal
from collections.abc import Sequence

import torch

from zoo.core.errors import Interrupted, ZooError
from zoo.core.hardware import choose_device


def launch(arguments: Sequence[str], processes: int, device: str) -> None:
    """Run `zoo ARGUMENTS` in each process, and wait for all."""
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    if choose_device(device).type == "cuda" and processes > torch.cuda.device_count():
        raise ZooError(f"--devices {processes} needs as many GPUs, and there are {torch.cuda.device_count()}")
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", "--module", "zoo"]
    handlers, environment = {s: signal.getsignal(s) for s in signal.valid_signals()}, dict(os.environ)
    os.environ["OMP_NUM_THREADS"] = str(max(1, torch.get_num_threads() // processes))
    logging.disable(logging.ERROR)  # the workers print their own messages, and torchrun's would bury them
    try:
        torchrun.run(torchrun.parse_args([*options, *arguments]))
    except SignalException:
        raise Interrupted from None
    except ChildFailedError as error:
        rank, failure = min(error.failures.items(), key=lambda item: item[1].exitcode != -signal.SIGKILL)
        cause = f"was killed by {failure.signal_name()}" if failure.exitcode < 0 else "failed, as shown above"
        raise ZooError(f"process {rank} of the run {cause}. Its checkpoints are kept.") from None
    finally:
        logging.disable(logging.NOTSET)
        os.environ.clear()
        os.environ.update(environment)
        for number, handler in handlers.items():
            if handler is not None and handler != signal.getsignal(number):
                signal.signal(number, handler)
