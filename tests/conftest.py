import os
from pathlib import Path

import pytest
import torch

import zoo
from tests import tiny

torch.set_num_threads(1)  # the tensors are tiny, and waiting threads crawl on a busy machine
# Child processes too: the thread count sets the order of sums, and tests compare weights bit for bit.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache, and never find the user's own data."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("ZOO_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample data."""
    if not os.environ.get("ZOO_SAMPLES"):
        pytest.skip("ZOO_SAMPLES does not name a folder of real samples")
    return Path(os.environ["ZOO_SAMPLES"]).resolve()


@pytest.fixture
def command(capsys, monkeypatch):
    return tiny.Command(capsys, monkeypatch)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, private_cache):
    """The folder of a finished run of tiny CrossAdapt. Tests only read it."""
    folder = tmp_path_factory.mktemp("finished")
    zoo.run(tiny.write(folder), out=folder / "run", device="cpu")
    return folder / "run"
