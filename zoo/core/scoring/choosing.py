"""What `--data` means: a folder, a data set's name, one entry, or the test sets of a file."""

import typing
from pathlib import Path
from typing import Any

from zoo.core.errors import user_path
from zoo.core.recipe.files import as_tree, locate, merge, read_recipe, shipped_data
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.recipe.spec import DatasetSpec, DataSpec, Origin
from zoo.core.yaml_file import Tree, parse_yaml, read_yaml


def choose_test_sets(
    data: str, protocol: str | None, checker: RecipeChecker, keep_root: bool
) -> tuple[dict[str, DatasetSpec], tuple[int, int]]:
    """Also the size that the data asks for, which only rendered scenes need when there is no model."""
    path, datasets = user_path(data), {c.name: c for c in checker.registry if c.kind == "dataset"}
    tree: Any
    if data.lstrip().startswith("{"):
        tree = as_tree({"test": {"data": parse_yaml(data)}})
    elif data in datasets and data != "folder":
        split = datasets[data].options.get("split")
        tests = [
            choice for choice in typing.get_args(split.annotation if split else None) if "test" in str(choice)
        ]
        tree = as_tree({"test": {data: {"use": data, **({"split": tests[0]} if tests else {})}}})
    elif path.is_dir() or (checker.root and (checker.root / path).is_dir()):
        tree = as_tree({"test": {"data": {"use": "folder", "path": data}}})
    else:
        tree = _data_in(data)
    if isinstance(tree.get("root"), str) and not keep_root:
        checker.root = (tree.where("root").file or Path()).parent / user_path(tree["root"])
    specs = {}
    for name, origin in checker.named(Origin(tree, ""), "test", required=True):
        if protocol:
            origin.tree.put("protocol", protocol, as_tree({}).start)
        if spec := checker.dataset(origin, held_out=True):
            specs[name] = spec
    keys = checker.keys(Origin(merge(as_tree({"size": [192, 640]}), tree), ""), DataSpec, also=list(tree))
    return specs, keys["size"] if keys else (0, 0)


def _data_in(name: str) -> Tree:
    """The content of a data file, or the `data` of a recipe."""
    if name not in shipped_data():
        own = read_yaml(file := locate(name))
        if own.keys().isdisjoint(["size", "source", "targets", "test"]):
            return read_recipe(file).get("data") or own
    return read_recipe(locate(name, data=True), data=True)
