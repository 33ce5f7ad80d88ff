"""zoo and third-party packages as users install them, outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests import tiny
from zoo.core.training.folder import RunFolder

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[1]
OFFLINE = ["--no-deps", "--no-build-isolation", "--quiet"]


class Environment:
    """A new virtual environment that borrows this one's libraries, as torch alone is gigabytes."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        venv.create(folder / "venv")
        (site,) = (folder / "venv").glob("lib/python*/site-packages")
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(self, program, *arguments):
        done = subprocess.run(
            [self.bin / program, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, requirement):
        self.run("python", "-m", "pip", "install", "--ignore-installed", *OFFLINE, requirement)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", folder, CHECKOUT], check=True)
    return next(folder.glob("depth_zoo-*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_a_third_party_loss(source, wheel, tmp_path):
    if source == "git" and not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    environment = Environment(tmp_path)
    environment.install(wheel if source == "wheel" else f"git+{CHECKOUT.as_uri()}")
    assert str(tmp_path) in environment.run("python", "-c", "import zoo; print(zoo.__file__)")
    environment.run("zoo", "run", "crossadapt_1to3", "--demo", "--steps", "2", "--out", "demo")
    assert (tmp_path / "demo/report.html").exists()
    for name in ("coral.py", "coral.yaml"):
        shutil.copy(CHECKOUT / "examples" / name, tmp_path)
    environment.run("zoo", "run", "coral.yaml", "data.test=null", "--demo", "--steps", "2", "--out", "coral")
    assert tiny.log_of(tmp_path / "coral")[-1]["coral"] > 0


def test_installed_packages_are_listed_with_their_origin_and_train(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install(wheel)
    environment.install(CHECKOUT / "examples/zoo-laplace")
    environment.run("zoo", "new", "loss", "fresh_loss", "--package")
    environment.install(tmp_path / "fresh_loss")
    origins = {
        row["name"]: row["origin"] for row in json.loads(environment.run("zoo", "list", "plugins", "--json"))
    }
    assert (origins["laplace"], origins["fresh_loss"]) == ("zoo-laplace 1.2.0", "zoo-fresh-loss 0.1.0")
    environment.run("python", "-m", "pytest", "fresh_loss")
    recipe = CHECKOUT / "examples/zoo-laplace/laplace.yaml"
    environment.run("zoo", "run", recipe, "data.test=null", "--demo", "--steps", "2", "--out", "run")
    state = RunFolder(tmp_path / "run").last_checkpoint()["trainer"]
    assert "likelihood.spread.weight" in state["losses"]
    assert any(
        own["exp_avg"].shape == state["losses"]["likelihood.spread.weight"].shape
        for own in state["optimizers"][""]["state"].values()
    )
