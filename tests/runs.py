"""What the tests of whole runs share."""

import torch
from safetensors.torch import load_file

import zoo
from tests import tiny
from zoo.core.training.folder import RunFolder


def train(folder, text="", *overrides, **settings):
    zoo.run(
        tiny.write(folder, text), ["data.test=null", *overrides], out=folder / "run", device="cpu", **settings
    )
    return folder / "run"


def same_weights(first, second):
    a, b = (load_file(run / "model.safetensors") for run in (first, second))
    return a.keys() == b.keys() and all(torch.equal(a[key], b[key]) for key in a)


def plugin(folder, code, registration):
    folder.mkdir(exist_ok=True)
    head = "import torch, zoo\nfrom torch import Tensor, nn\n"
    (folder / "mine.py").write_text(
        f"{head}{code}\n@zoo.hookimpl\ndef zoo_register(registry): registry.{registration}\n"
    )
    return "plugins: [mine.py]\n"


class Listener:
    def __init__(self, stop_at=None):
        self.notices, self.stop_at = [], stop_at

    @zoo.hookimpl
    def zoo_notice(self, message):
        self.notices.append(message)

    @zoo.hookimpl
    def zoo_log(self, record):
        if record["step"] == self.stop_at:
            raise KeyboardInterrupt


def stored(run):
    """The last checkpoint's weights, by net and name."""
    weights = RunFolder(run).last_checkpoint()["weights"]
    return {f"{net}.{name}": value for net, state in weights.items() for name, value in state.items()}
