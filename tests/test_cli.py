"""The commands, as users type them."""

import contextlib
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tests import tiny
from zoo.cli import app

EXAMPLES = Path(__file__).parents[1] / "examples"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "zoo", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}


def test_help_imports_no_torch_and_listing_no_other_heavy_library():
    assert not imported_by("--help") & {"torch", "numpy"}
    listing = imported_by("list", "plugins")
    assert "torch" in listing
    assert not listing & {
        "timm",
        "torchvision",
        "cv2",
        "av",
        "matplotlib",
        "PIL",
        "scipy",
        "h5py",
    }


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_help_has_an_example_and_a_summary_that_fits_its_line(command, name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert f"Example: zoo {name}" in command(name, "--help")
    (summary,) = (line for line in command("--help").splitlines() if line.startswith(f"  {name} "))
    assert not summary.endswith("...")


def test_listings(command):
    plugins = {(row["kind"], row["name"]): row for row in command.json("list", "plugins")}
    assert plugins["loss", "adversarial"]["origin"].startswith("depth-zoo ")
    assert all(row["summary"] and kind != "broken" for (kind, _), row in plugins.items())
    assert "crossadapt_1to3" in command("list", "recipes")
    assert all(name in command("list", "datasets") for name in ("uavid", "kitti_eigen_80m", "scenes_1to3"))


def test_show_gives_the_docstring_inputs_and_options(command):
    (shown,) = command.json("show", "adversarial")
    assert list(shown["inputs"]) == ["real", "fake", "mask"]
    assert shown["options"]["fooled"] == {
        "type": "Literal['target', 'both']",
        "required": False,
        "default": "target",
    }
    assert "`[B, C, H, W]`" in command("show", "adversarial")
    assert "predict: student.depth" in command("show", "crossadapt_1to3")
    assert 'Did you mean "adversarial"?' in command("show", "adverserial", status=2)


def test_check_prints_the_plan_and_every_shape(command):
    text = " ".join(command("check", "crossadapt_1to3").split())
    assert "call encoder on source + target + nearby" in text
    assert "nearby.pose.motion [2, 12, 4, 4]" in text


def test_missing_data_is_all_named_at_once_with_the_ways_out(command, tmp_path):
    message = command("run", "crossadapt_1to3", "--data-root", tmp_path, "--out", tmp_path / "run", status=2)
    for expected in ("KITTI", "UAVid", "Virtual KITTI 2", str(tmp_path / "kitti"), "https://", "--demo"):
        assert expected in message
    assert not (tmp_path / "run").exists()


def test_an_existing_run_is_never_overwritten(command, finished, tmp_path):
    before = {file: file.stat().st_mtime_ns for file in finished.rglob("*")}
    assert "--resume" in command("run", tiny.write(tmp_path), "--out", finished, status=2)
    assert {file: file.stat().st_mtime_ns for file in finished.rglob("*")} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "name a RECIPE"),
        (["run", "crossadapt_1to4"], 'Did you mean "crossadapt_1to'),
        (["run", "source_only", "seed"], "key=value"),
        (["run", "source_only", "--device", "gpu"], "Choose from: cpu"),
        (["run", "--resume", "nowhere"], "not a whole run folder"),
        (["eval", "--data", "scenes"], "either a MODEL or --predictions"),
        (["eval", "nowhere", "--data", "scenes"], "no model"),
        (["predict", "nowhere", "nothing.jpg", "--out", "x"], "no file or folder"),
    ],
)
def test_mistakes_exit_with_2_and_a_message(command, arguments, message):
    assert message in command(*arguments, status=2)


def test_a_run_prints_plain_progress_to_a_pipe_and_json_apart_from_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    metrics = command.json("run", tiny.write(tmp_path), "--steps", "2", "--seed", "5")
    assert (metrics["steps"], metrics["seed"], Path(metrics["folder"]).parent) == (2, 5, Path("runs"))
    assert "images/s" in command.err and "supervised" in command.err and "\x1b" not in command.err


def test_a_terminal_gets_a_live_display(tmp_path):
    reader, writer = pty.openpty()
    arguments = [
        sys.executable,
        "-m",
        "zoo",
        "run",
        tiny.write(tmp_path),
        "schedule.steps=30",
        "--out",
        tmp_path / "run",
    ]
    process = subprocess.Popen(arguments, stdout=writer, stderr=writer, env=os.environ | {"TERM": "xterm"})
    os.close(writer)
    screen = b""
    with os.fdopen(reader, "rb", buffering=0) as terminal, contextlib.suppress(OSError):  # how Linux ends it
        while chunk := terminal.read(4096):
            screen += chunk
    assert process.wait() == 0, screen
    assert all(text in screen for text in (b"\x1b[", b"images/s", b"Stage train", b"abs_rel"))


def test_the_example_loss_trains(command, tmp_path):
    (tmp_path / "tiny_data.yaml").write_text(tiny.DATA)
    (tmp_path / "small.yaml").write_text(
        f"extends: {EXAMPLES / 'coral.yaml'}\ndata: ./tiny_data.yaml\n{tiny.NETS}"
    )
    command("run", tmp_path / "small.yaml", "--demo", "--steps", "2", "--out", tmp_path / "run")
    record = tiny.log_of(tmp_path / "run")[-1]
    assert record["coral"] > 0 and "adversarial" not in record
    assert "This was a demo" in command.out


def test_a_command_ends_with_its_own_message(tmp_path):
    recipe = tiny.write(tmp_path, "losses: {supervised: {pred: source.teacher.nothing}}")
    ended = subprocess.run([sys.executable, "-m", "zoo", "check", recipe], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "nothing" in ended.stderr.splitlines()[-1]
