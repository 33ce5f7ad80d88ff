"""Tables and figures from run folders, and the TensorBoard logger."""

import csv
import io
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from unittest.mock import Mock

import numpy as np
import pytest
import yaml
from markdown_it import MarkdownIt
from PIL import Image

import zoo
from tests import tiny
from zoo.core.yaml_file import dump_yaml
from zoo.sweeping.folder import record_failure, write_manifest

HOSTILE = r"=1+1 | **b** [red]x[/red] <i>&amp; 5% $_a_$ \input{x}"


def run(
    folder, error, seed=0, name="mine", size=(48, 160), model="resnet18", test=None, recipe=None, **metrics
):
    """A run folder with these scores, and only the keys that the first release wrote."""
    scores = {"abs_rel": error, "d1": 1 - error, "aligned": {"abs_rel": error / 2, "scale": 1.1}}
    scores |= {"pictures": 9, "protocol": "full_80m", "data": {"use": "scenes", "clips": 9}}
    scores |= {"photometric": {"l1_p": error / 10}, "baselines": {"source_mean_map": {"abs_rel": 0.15}}}
    about = {"recipe": name, "seed": seed, "demo": False}
    nets = {
        "decoder": {"use": "monodepth", "features": "encoder"},
        "encoder": {"use": "timm", "model": model},
    }
    nets["decoder"]["note"] = name
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(about))
    own = {"data": {"size": list(size)}, "nets": nets, "predict": "decoder.depth", "seed": seed}
    (folder / "recipe.yaml").write_text(dump_yaml(own | (recipe or {})))
    results = {"oracle": False, "steps": 100, "training_seconds": 60, "test": {"game": scores | (test or {})}}
    (folder / "metrics.json").write_text(json.dumps(about | results | metrics))
    return folder


def rows_of(runs, **options):
    return {row.name: row for row in zoo.table(runs, **options).sections[0].rows}


def texts(page):
    found, parser = [], HTMLParser()
    parser.handle_data = found.append
    parser.feed(page)
    return found


def test_seeds_are_gathered_and_the_best_is_bold(tmp_path, command):
    runs = [run(tmp_path / f"a{seed}", error, seed) for seed, error in enumerate((0.2, 0.3, 0.4))]
    lines = command("table", *runs, runs[0], run(tmp_path / "b", 0.5, name="other"), "--format", "markdown")
    assert "| mine | **0.300** ± 0.100 | **0.700** ± 0.100 | **0.150** ± 0.050 | 3 | 60 s |  |" in lines
    assert "| other | 0.500 | 0.500 | 0.250 | 1 |" in lines
    assert "| Source's mean depth map | 0.150 |" in lines and "protocol full_80m" in lines
    assert "Every run took 100 steps at 160x48 with resnet18." in lines


def test_columns_are_chosen_by_their_keys(tmp_path, command):
    runs = [run(tmp_path / name, error, name=name) for name, error in (("a", 0.2), ("b", 0.4), ("c", 0.3))]
    rows = rows_of(runs, columns=["photometric.l1_p", "aligned.scale", "abs_rel:max", "d1"], rank=True)
    assert [cell.best for cell in rows["a"].cells.values()] == [True, False, False, True]
    assert rows["b"].cells["abs_rel"].best
    assert {k: c.mean for k, c in rows["Spearman with l1(p)"].cells.items()} == {
        "photometric.l1_p": 1,
        "abs_rel": 1,
        "d1": -1,
    }
    assert "--align is for --figure" in command("table", *runs, "--align", status=2)
    assert 'Did you mean "abs_rel"' in command("table", *runs, "--columns", "d1,absrel", status=2)


def test_marked_runs_and_who_competes(tmp_path):
    rows = rows_of(
        [
            run(tmp_path / "a", 0.1, name="a", oracle=True),
            run(tmp_path / "b", 0.2, name="b", scale="relative"),
            run(tmp_path / "c", 0.3, name="c", saw_test_frames=True),
            run(tmp_path / "d", 0.4, name="d", demo=True, collapsed_on=["game"]),
        ]
    )
    assert [rows[name].marks for name in "abcd"] == [
        ["oracle"],
        ["relative scale"],
        ["saw test frames"],
        ["demo", "collapsed"],
    ]
    assert [[n for n in "abcd" if rows[n].cells[key].best] for key in ("abs_rel", "aligned.abs_rel")] == [
        ["c"],
        ["b"],
    ]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"protocol": "kitti_eigen_50m"}, "under kitti_eigen_50m"),
        ({"data": {"use": "scenes", "clips": 9, "look": "dusk"}}, "differ in look"),
        ({"pictures": 8}, "the number of pictures"),
    ],
)
def test_unlike_scores_are_refused(test, message, tmp_path, command):
    assert message in command(
        "table", run(tmp_path / "a", 0.1), run(tmp_path / "b", 0.1, 1, test=test), status=2
    )


def test_unequal_budgets_are_flagged(tmp_path):
    runs = [run(tmp_path / name, 0.2, name=name) for name in "ab"]
    runs.append(run(tmp_path / "c", 0.2, name="c", size=(96, 320), model="vit"))
    runs.append(run(tmp_path / "d", 0.2, name="d", recipe={"init": str(runs[0])}))
    rows = rows_of(runs)
    assert [rows[name].marks for name in "abcd"] == [[], [], ["320x96", "vit"], ["200 steps"]]
    assert any(note.startswith("Unequal budgets: runs took 100 steps") for note in zoo.table(runs).notes)


def test_a_sweep_shows_failed_seeds_and_quoted_figures(tmp_path):
    run(tmp_path / "a/seed-0", 0.3), run(tmp_path / "b/seed-0", 0.4)
    record_failure(tmp_path / "a/seed-1", "the loss is not finite")
    rows = [{"name": n, "runs": [{"seed": s, "folder": f"{n}/seed-{s}"} for s in (0, 1)]} for n in "ab"]
    published = {"source": "a paper", "scores": {"game": {"Theirs": {"abs_rel": 0.1234}}}}
    write_manifest(
        tmp_path, {"title": "", "columns": ["abs_rel"], "tests": [], "published": published, "rows": rows}
    )
    text = zoo.table(tmp_path).render()
    assert "| a | **0.300** | 1 | 60 s | seed 1 failed |" in text and "seed 1 unfinished" in text
    assert "a, seed 1 failed: the loss is not finite" in text
    assert "| Theirs | 0.1234 |  |  | quoted |" in text and "Quoted: from a paper" in text
    assert "Theirs" not in rows_of(tmp_path, published=False)
    misspelt = {"columns": ["abs_rel", "d_1"], "tests": ["gaem"], "published": None}
    write_manifest(tmp_path, {"title": "", **misspelt, "rows": rows})
    assert "also names gaem, d_1, which no run has scored" in zoo.table(tmp_path).render()


@pytest.mark.parametrize("home", ["/home/me/data", "/Users/Ann Lee/data, new"])
def test_captions_are_sentences_with_no_folder_of_this_machine(home, tmp_path):
    notes = ["9 frames, 1/2 with depth", f"skipped: {home}/val/a.png; poses for /mnt/My Disk/b.mp4"]
    data = {"use": "folder", "path": f"{home}/val", "notes": notes}
    runs = [run(tmp_path / n / "run", 0.2, size=(s, s), test={"data": data}) for n, s in (("a", 8), ("b", 9))]
    record_failure(tmp_path / "c/seed-0", f"it crashed. Its output is in {tmp_path}/c.txt")
    table = zoo.table([*runs, tmp_path / "c/seed-0"])
    assert table.sections[0].caption == (
        "game: 9 pictures, protocol full_80m, data: folder (path val). 9 frames, 1/2 with depth. "
        "Skipped: val/a.png; poses for b.mp4."
    )
    assert table.notes[-1] == "c, seed 0 failed: it crashed. Its output is in c.txt."
    assert [row.name for row in table.sections[0].rows[:2]] == ["mine (a/run)", "mine (b/run)"]


def test_names_stay_text(tmp_path, command):
    folder = run(tmp_path / "a", 0.2, name=HOSTILE + "\n\x1b")
    assert HOSTILE in command("table", folder) and "\x1b" not in command.out
    table = zoo.table(folder)
    assert HOSTILE in texts(MarkdownIt("commonmark").enable("table").render(table.render("markdown")))
    assert HOSTILE in map(str.rstrip, texts(table.render("html")))
    first = next(csv.DictReader(io.StringIO(table.render("csv"))))
    assert (first["name"], first["abs_rel"], first["protocol"]) == ("'" + HOSTILE, "0.2", "full_80m")
    assert r"\&amp; 5\% \$\_a\_\$ \textbackslash{}input\{x\} & 0.200" in table.render("latex")
    assert table.render("latex").isascii()
    assert command.json("table", folder)["sections"][0]["rows"][0]["cells"]["abs_rel"]["mean"] == 0.2


def test_what_is_not_a_run_is_named(tmp_path, command):
    assert "neither a run's folder nor a sweep's" in command("table", tmp_path, status=2)
    (run(tmp_path / "a", 0.2) / "metrics.json").write_text("{")
    assert "metrics.json" in command("table", tmp_path / "a", status=2)


def test_a_table_needs_no_torch(tmp_path):
    code = "import sys, zoo, zoo.cli; zoo.table(sys.argv[1]).render(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, run(tmp_path / "a", 0.2)]).returncode == 0


def test_the_figure_has_one_colour_range():
    from zoo.tables.figure import Sample, compose

    ramp = np.linspace(2, 8, 64, dtype=np.float32).reshape(4, 16)
    figure = compose(
        [Sample("game", np.zeros((4, 16, 3), np.uint8), None, None)], {r"$\x$": [ramp], "far": [ramp * 4]}
    )
    near, far = (axes.images[0].get_array().astype(int) for axes in figure.axes[1:3])
    assert (near[-1, -1] == far[0, 0]).all() and near[0, 0].sum() > far[0, 0].sum() > far[-1, -1].sum()
    figure.savefig(io.BytesIO())


def test_without_labels_relative_depth_takes_the_scale_of_a_metric_row():
    from zoo.tables.figure import Sample, compose

    ramp = np.linspace(2, 8, 64, dtype=np.float32).reshape(4, 16)
    samples, depths = (
        [Sample("air", np.zeros((4, 16, 3), np.uint8), None, None)],
        {"a": [ramp * 4], "b": [ramp]},
    )
    *_, a, b, bar = compose(samples, depths, ["a"]).axes
    assert (a.images[0].get_array() == b.images[0].get_array()).all()
    assert (a.get_ylabel(), bar.get_xlabel()) == ("a (aligned)", "Depth (m)") and bar.get_xlim()[1] <= 8
    assert compose(samples, depths, ["a", "b"]).axes[-1].get_xlabel() == "Relative depth"


def test_the_figure_is_at_the_size_of_the_largest_model(finished, tmp_path, monkeypatch):
    from zoo.tables import figure

    small = shutil.copytree(finished, tmp_path / "small")
    recipe = yaml.safe_load((small / "recipe.yaml").read_text())
    recipe["data"]["size"] = [16, 32]
    (small / "recipe.yaml").write_text(dump_yaml(recipe))
    monkeypatch.setattr(figure, "compose", compose := Mock())
    zoo.table([small, finished], figure=tmp_path / "f.png")
    assert {sample.picture.shape for sample in compose.call_args.args[0]} == {(32, 64, 3)}


def test_a_real_run_makes_a_table_and_a_figure(finished, tmp_path, command):
    assert "No warp" in command(
        "table", finished, "--columns", "abs_rel,photometric.l1_p", "--figure", tmp_path / "f.png"
    )
    with Image.open(tmp_path / "f.png") as picture:
        assert np.asarray(picture).std() > 10
    assert "must end in" in command("table", finished, "--figure", tmp_path / "f.txt", status=2)


def test_tensorboard_is_off_until_asked_for(finished, tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert not (finished / "tensorboard").exists()
    monkeypatch.setenv("ZOO_TENSORBOARD", "1")
    metrics = zoo.run(tiny.write(tmp_path), ["metrics.photometric=null"], out=tmp_path / "run", device="cpu")
    events, log = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload(), tiny.log_of(tmp_path / "run")
    assert [(e.step, e.value) for e in events.Scalars("loss")] == [
        (r["step"], pytest.approx(r["loss"])) for r in log
    ]
    assert events.Scalars("test/game/abs_rel")[0].value == pytest.approx(metrics["test"]["game"]["abs_rel"])
