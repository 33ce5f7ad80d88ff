"""What the manual prints does what it says."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from tests import corridor, trees
from zoo.core.checked import check_recipe
from zoo.core.recipe.files import parse_overrides
from zoo.core.recipe.resolved import resolve

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
ABLATIONS = re.findall(r"^\| \d.*?\| `(stages\.[^`]*)` \|", (ROOT / "docs/methods.md").read_text(), re.M)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    for block in blocks("CONTRIBUTING.md", "(?:python|yaml)"):
        (tmp_path / block.split()[1]).write_text(block)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        ["sh", "-ec", *blocks("CONTRIBUTING.md", "sh")], cwd=tmp_path, env=os.environ | path, check=True
    )
    assert "spread" in next(tmp_path.glob("runs/*/log.jsonl")).read_text()


@pytest.mark.slow
def test_the_readme(tmp_path, command, monkeypatch):
    """Each command as printed, with more arguments that make it short."""
    monkeypatch.chdir(tmp_path)
    for folder in ("recipes", "benchmarks"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    trees.write_video(tmp_path / "drive.mp4", [corridor.view(place)[0] for place in corridor.walk(40)])
    for write in (trees.write_kitti, trees.write_vkitti2, trees.write_uavid):
        write(tmp_path / "data")
    tiny = "data.size=[32,64] data.source.clips=8 --steps 2"
    shorter = {
        "zoo adapt": "--set data.size=[42,70] --set data.source.clips=4 "
        "--set stages.pretrain.schedule.steps=2 --set stages.adapt.schedule.steps=2",
        "zoo run recipes/": "--steps 1 data.size=[32,64]",
        "zoo run crossadapt": f"{tiny} metrics.photometric=null",
        "zoo sweep": f"{tiny} --seeds 1 --row FDA",
        "make": "--dry-run --no-print-directory",
    }
    printed = {}
    for line in "".join(blocks("README.md", "sh")).splitlines():
        more = next((more for start, more in shorter.items() if line.startswith(start)), "")
        program, *arguments = *shlex.split(line, comments=True), *more.split()
        if program == "make":
            planned = subprocess.check_output([program, *arguments], cwd=ROOT, text=True)
            program, *arguments = shlex.split(planned.splitlines()[-1])
            arguments += ["--steps", "2", "--out", "demo"]
        if program.endswith("zoo"):
            printed[arguments[0]] = command(*arguments)
    made = "demo/report.html", "predictions/drive.preview.mp4", "depth.onnx", "my_loss.py"
    assert [name for name in made if not (tmp_path / name).exists()] == []
    assert re.search(r"FDA.* & .*\d\.\d", printed["table"])


def test_the_recipes_on_the_recipe_page_are_sound(tmp_path):
    whole, extension = blocks("docs/recipes.md", "yaml")
    for text, losses in ((whole, 2), (extension, 4)):
        (tmp_path / "page.yaml").write_text(text)
        assert len(zoo.check(tmp_path / "page.yaml")["stages"]["train"]["losses"]) == losses


@pytest.mark.parametrize("overrides", ABLATIONS)
def test_each_ablation_is_sound_and_changes_the_recipe(overrides):
    base, changed = (
        check_recipe("consistency_vkitti_kitti", parse_overrides(o)) for o in ([], shlex.split(overrides))
    )
    assert changed.findings.problems == []
    assert resolve(changed.recipe) != resolve(base.recipe)


def test_the_ablation_table_is_found():
    assert len(ABLATIONS) >= 15


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]*)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
