"""What `--data` means: a folder, a data set's name, one entry, or the test sets of a file."""

import typing
from pathlib import Path
from typing import Any

from zoo.core.recipe.files import as_tree, locate, read_recipe
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.recipe.spec import DatasetSpec, Origin
from zoo.core.yaml_file import Tree, parse_yaml


def choose_test_sets(
    data: str, protocol: str | None, checker: RecipeChecker, keep_root: bool
) -> tuple[dict[str, DatasetSpec], tuple[int, int]]:
    """Also the size that the data asks for, which only rendered scenes need when there is no model."""
    path, datasets = Path(data).expanduser(), {c.name: c for c in checker.registry if c.kind == "dataset"}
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
        tree = read_recipe(locate(data, data=True), data=True)
        tree = tree["data"] if isinstance(tree.get("data"), Tree) else tree
    if isinstance(tree.get("root"), str) and not keep_root:
        checker.root = (tree.where("root").file or Path()).parent / Path(tree["root"]).expanduser()
    specs = {}
    for name, origin in checker.named(Origin(tree, ""), "test", required=True):
        if protocol:
            origin.tree.put("protocol", protocol, as_tree({}).start)
        if spec := checker.dataset(origin, held_out=True):
            specs[name] = spec
    height, width = tree.get("size") or (192, 640)
    return specs, (height, width)
