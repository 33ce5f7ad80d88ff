import os
from pathlib import Path

import pytest
import torch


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
