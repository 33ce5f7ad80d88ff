"""Reading, merging and checking recipes."""

import pytest

import zoo
from tests import tiny
from zoo.core.checked import check_recipe
from zoo.core.recipe.demo import for_device
from zoo.core.recipe.files import as_tree, merge, parse_overrides, shipped_recipes
from zoo.core.recipe.resolved import resolve
from zoo.core.yaml_file import dump_yaml, parse_yaml


def recipe_of(file, *overrides, demo=False):
    return check_recipe(file, parse_overrides(overrides), for_device("cpu") if demo else None).recipe


def problems(file, *overrides):
    with pytest.raises(zoo.ZooError) as caught:
        zoo.check(file, overrides)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-4", 1e-4),
        ("4E-8", 4e-8),
        ("2011_09_26", "2011_09_26"),
        ("0010", "0010"),
        ("off", "off"),
        ("no", "no"),
        ("1:30", "1:30"),
        ("2011-09-26", "2011-09-26"),
        ("-3", -3),
        ("false", False),
        ("~", None),
    ],
)
def test_values_mean_what_was_typed(text, value):
    read = parse_yaml(f"key: {text}")["key"]
    assert (read, type(read)) == (value, type(value))
    assert parse_yaml(dump_yaml({"key": value, "text": text})) == {"key": value, "text": text}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_is_the_same(tmp_path, encoding):
    file = tiny.write(tmp_path, "optimizer: {lr: 3e-4}  # café\ncompile: off\nseed: 0010\n")
    clean = resolve(recipe_of(file))
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert resolve(recipe_of(file)) == clean
    assert (clean["compile"], clean["seed"]) == (False, 10)


def test_mappings_merge_lists_replace_and_null_deletes():
    base = as_tree({"a": {"b": 1, "c": [1, 2], "d": 3}, "e": 4})
    assert merge(base, as_tree({"a": {"c": [5], "d": None}})) == {"a": {"b": 1, "c": [5]}, "e": 4}
    assert base == {"a": {"b": 1, "c": [1, 2], "d": 3}, "e": 4}


def test_another_plugin_keeps_only_the_keys_that_it_takes(tmp_path):
    stage = recipe_of(tiny.write(tmp_path), "schedule.use=cosine", "losses.supervised.use=l1").stages[0]
    assert (stage.schedule.use.component.name, stage.schedule.use.options) == ("cosine", {})
    assert stage.losses["supervised"].use.inputs["truth"] == "source.depth"


def test_new_epochs_replace_inherited_steps(tmp_path):
    schedule = recipe_of(tiny.write(tmp_path, "schedule: {epochs: 3}")).stages[0].schedule
    assert (schedule.epochs, schedule.steps) == (3, None)


def test_a_data_file_replaces_all_data(tmp_path):
    data = recipe_of(tiny.write(tmp_path), "data=kitti_1to2", "data.size=[96,320]").data
    assert (list(data.targets), list(data.test), data.size) == (
        ["china", "germany"],
        ["china", "germany"],
        (96, 320),
    )


def test_a_data_file_also_replaces_from_within_a_list_of_parents(tmp_path):
    (tmp_path / "part.yaml").write_text("data: scenes_1to3")
    (tmp_path / "mine.yaml").write_text("extends: [crossadapt_1to3, ./part.yaml]")
    assert list(recipe_of(tmp_path / "mine.yaml").data.targets) == ["city", "suburb", "game"]


def test_paths_are_sought_beside_the_recipe_then_in_the_data_root(tmp_path, monkeypatch):
    for folder in ("recipe/near", "root/near", "root/far", "home/mine"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("ZOO_DATA", str(tmp_path / "root"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    entries = "".join(
        f"\n    {n}: {{use: folder, path: {p}}}"
        for n, p in zip("abc", ["near", "far", "~/mine"], strict=True)
    )
    targets = recipe_of(tiny.write(tmp_path / "recipe", f"data:\n  targets:{entries}")).data.targets
    found = [targets[name].use.options["path"].relative_to(tmp_path).as_posix() for name in "abc"]
    assert found == ["recipe/near", "root/far", "home/mine"]


def test_all_errors_come_at_once_with_file_line_and_suggestion(tmp_path):
    file = tiny.write(
        tmp_path,
        """\
        losses:
          distillation: {student: target.studnet.hidden}
          supervised: {use: l3}
          adversarial: {fake: target.teacher.hiden}
          reconstruction: {smoothnes: 1}
          imitaton: null
        streams: {nearby: {augment: [flipp]}}
        """,
    )
    lines = problems(file).splitlines()
    expected = [
        (3, 'losses.distillation.student: no net "studnet". Did you mean "student"?'),
        (4, 'losses.supervised.use: no loss "l3".'),
        (5, 'losses.adversarial.fake: no output of teacher named "hiden". Did you mean "hidden"?'),
        (6, 'Did you mean "smoothness"?'),
        (7, 'nothing to delete: no entry "imitaton". Did you mean "imitation"?'),
        (8, 'Did you mean "flip"?'),
    ]
    for number, text in expected:
        assert any(line.startswith(f"{file}:{number} ") and text in line for line in lines), (text, lines)
    assert len(lines) == len(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", 'mine.yaml:3 "seed" is repeated (first on line 2)'),
        ("losses:\n\tx: 1", "indent with spaces"),
        ("losses:\n  supervised:\n    space:", 'mine.yaml:4 "space" has no value'),
        ("seed:\N{NO-BREAK SPACE}1\nlog_every: 1", "no-break space"),
        ("optimiser: {lr: 1}", 'Did you mean "optimizer"?'),
        ("optimizer: {lr: fast}", "optimizer.lr: cannot be 'fast'"),
        ("optimizer: {lr: -1}", "Invalid learning rate"),
        ("optimizer: {groups: {encodr: {lr: 1}}}", 'Did you mean "encoder"?'),
        ("streams: {source: {batch: 0}}", "streams.source.batch: cannot be 0"),
        ("streams: {nearby: {from: nearby}}", "depends on itself"),
        ("streams: {nearby: {offsets: [0, 1]}}", "other than 0"),
        ("nets: {teacher: {features: student}}", "depends on itself"),
        ("nets: {teacher: {features: source.encoder}}", 'name no stream. Write "encoder"'),
        ("nets: {teacher: {padding: reflct}}", 'Did you mean "reflect"'),
        ("nets: {encoder: {model: resnet81}}", "resnet18"),
        ("nets: {student: {widths: [8, 8, 8, 8, 8]}}", "same shapes"),
        ("data: {test: {game: {protocol: kitti_eigen_80}}}", 'Did you mean "kitti_eigen_80m"?'),
        ("data: {targets: null}", "`data.targets` has none"),
        ("losses: {supervised: {truth: null}}", "losses.supervised.truth: is required"),
        ("losses: {supervised: {truth: source.image}}", "cannot compare"),
        ("losses: {distillation: {student: target.student.depths}}", "takes one tensor"),
        ("losses: {supervised: {pred: source.teacher.depths.7}}", "out of range"),
        ("losses: {step: {use: l1}}", "reserved"),
        ("predict: student.hidden", "must name one depth map"),
        ("predict: studnt.depth", 'Did you mean "student"?'),
        ("plugins: [nowhere.py]", "mine.yaml:2 plugins: there is no Python file"),
        ("schedule: {steps: null, epochs: null}", "needs a length"),
        ("schedule: {use: step_decay, steps: 900, drop_at: [800]}", "add `epochs: null`"),
        ("data: {root: 2024}", "looks like a number in quotes"),
        ("data: {root: ~data/kitti}", "Did you mean ~/data/kitti?"),
        ("streams: {v: {from: source, image: source.warp}}\nalso_run: [v.encoder]", "must have the shape"),
        (
            "nets: {idle: {use: monodepth, features: encoder, frozen: true}}\npredict: idle.depth",
            "random weights",
        ),
        ("x: !!python/object/apply:os.getcwd []", 'no key "x"'),
        ("x: " + "[" * 5000, "nested deeper"),
        (
            "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
            "100,000 values",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named(tmp_path, text, message):
    assert message in problems(tiny.write(tmp_path, text))


def test_a_student_whose_head_is_never_trained_is_refused(tmp_path):
    assert "no loss trains heads.0" in problems(tiny.write(tmp_path, "losses: {imitation: null}"))


def test_target_labels_need_an_oracle(tmp_path):
    peek = "streams: {view: {from: target}}\n"
    peek += "losses: {peek: {use: l1, pred: view.teacher.depth, truth: view.depth}}\n"
    assert "target label" in problems(tiny.write(tmp_path, peek))
    assert "target label" in problems(tiny.write(tmp_path), "streams.source.data=game")
    assert zoo.check(tiny.write(tmp_path, peek + "oracle: true"))["oracle"]


def test_extends_in_a_circle_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    (tmp_path / "b.yaml").write_text("extends: a.yaml")
    assert "a.yaml -> b.yaml -> a.yaml" in problems(tmp_path / "a.yaml")


def test_a_recipe_draws_on_a_limited_number_of_files(tmp_path):
    for number in range(70):
        (tmp_path / f"{number}.yaml").write_text(f"extends: ./{number + 1}.yaml")
    assert "at most 64 files" in problems(tmp_path / "0.yaml")


@pytest.mark.parametrize("name", ["2011_09_26", "0010", "off", "'2024'"])
def test_a_folder_keeps_its_name(tmp_path, name):
    file = tiny.write(tmp_path, f"data: {{targets: {{mine: {{use: folder, path: {name}}}}}}}")
    assert recipe_of(file).data.targets["mine"].use.options["path"].name == name.strip("'")


def test_a_setting_that_every_stage_overrules_is_refused(tmp_path):
    assert "stages.adapt.optimizer.lr" in problems("consistency_scenenet_nyu", "optimizer.lr=1")
    (tmp_path / "mine.yaml").write_text("extends: consistency_scenenet_nyu\nstreams: {source: {batch: 4}}")
    assert "mine.yaml:2 streams.source.batch: has no effect" in problems(tmp_path / "mine.yaml")


def test_a_demo_shrinks_a_named_data_file_wherever_it_stands():
    assert recipe_of("source_only", "seed=1", "data=kitti_1to2", demo=True).data.size == (48, 160)


def test_a_demo_shrinks_the_recipe_but_not_what_the_user_set():
    recipe = recipe_of("consistency_vkitti_kitti", "stages.adapt.schedule.steps=7", demo=True)
    adapt = recipe.stages[1]
    assert recipe.data.size == (48, 160)
    assert {
        spec.use.component.name for spec in (*recipe.data.training.values(), *recipe.data.test.values())
    } == {"scenes"}
    assert adapt.schedule.steps == 7
    assert adapt.streams["source"].batch > adapt.streams["target"].batch >= 2


def test_a_parents_demo_block_yields_to_deleted_and_swapped_entries(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("extends: crossadapt_1to3\nlosses: {adversarial: null}\nnets: {teacher: {use: fpn}}")
    recipe = recipe_of(file, demo=True)
    assert "adversarial" not in recipe.stages[0].losses
    assert recipe.nets["student"].use.component.name == "fpn"


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_resolved_recipe_resolves_to_itself(tmp_path, name):
    resolved = resolve(recipe_of(name))
    (tmp_path / "again.yaml").write_text(dump_yaml(resolved))
    assert resolve(recipe_of(tmp_path / "again.yaml")) == resolved
